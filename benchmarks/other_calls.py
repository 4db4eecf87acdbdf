"""Other kinds of call than the plain read, over REST."""

import asyncio
import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import aiohttp

from benchmarks import target
from benchmarks.harness import LOAD_CORE, MARKER, Work, cpu_seconds, free_port, load, rest_call, running
from benchmarks.peers.starting import sdk_server
from benchmarks.site import Site

TITLE = "Other calls"
AUTH = {"type": "header", "value": "Bearer {token}"}


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    with contextlib.ExitStack() as stack:
        nginx, slow_port = stack.enter_context(target.serving(folder)), free_port()
        stack.enter_context(running([sys.executable, "-m", "benchmarks.slow_target", slow_port], slow_port, LOAD_CORE))
        _, mcp_port, mcp_token = stack.enter_context(sdk_server(nginx.url, folder, LOAD_CORE))
        site = Site(folder / "remit", nginx.url)
        systems = {
            "tls": {"plugin": "helpdesk", "url": nginx.tls_url, "ca_file": "ca.pem"},
            "slow": {"plugin": "helpdesk", "url": f"http://127.0.0.1:{slow_port}"},
            "files": {"plugin": "files", "url": nginx.url},
            "tools": {"plugin": "tools", "url": f"http://127.0.0.1:{mcp_port}/mcp"},
        }
        schema = {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]}
        site.write({f"systems/{name}.yaml": system for name, system in systems.items()})
        site.write(
            {
                "ca.pem": nginx.ca,
                "plugins/files.yaml": {"auth": AUTH, "actions": {"large": {"path": "/large", "max_result": "2MB"}}},
                "plugins/tools.yaml": {
                    "protocol": "mcp",
                    "auth": AUTH,
                    "actions": {"get_ticket": {"input_schema": schema, "read_only": True}},
                },
                "agents/any.yaml": {
                    "allow": ["*"],
                    "ask": [{"action": "helpdesk.refund", "when": "params.amount > 50"}],
                },
            }
        )
        for name in systems:
            site.remit("secret", "set", name, "token", stdin=mcp_token if name == "tools" else target.CREDENTIAL)
        site.commit()
        remit, token = stack.enter_context(site.serving()), site.token("any")
        for name, action, arguments in (
            ("A read of 1 kB", "helpdesk.get_ticket", '{"id":%d}'),
            ("A write, with a condition to evaluate", "helpdesk.refund", '{"id":%d,"amount":20}'),
            ("A read over TLS", "tls.get_ticket", '{"id":%d}'),
            ("A read from an MCP server", "tools.get_ticket", '{"id":%d}'),
            ("A read of 1 MB", "files.large", "{}"),
        ):
            work = rest_call(site.port, token, action, arguments)
            alone, before = load(work, 1, max(1, seconds // 2)), cpu_seconds(remit.pid)
            crowd = load(work, 32, seconds)
            used = cpu_seconds(remit.pid) - before
            yield {
                "Call": name,
                "Calls/s": round(crowd.rate),
                "CPU µs a call": round(used / crowd.calls * 1e6),
                "p50 ms": round(alone.p50_ms, 2),
            }
        took = asyncio.run(_all_at_once(rest_call(site.port, token, "slow.get_ticket"), 1000))
        yield {
            "Call": f"1,000 at once to a target that takes 1 s: all answered in {took:.2f} s",
            "Calls/s": "",
            "CPU µs a call": "",
            "p50 ms": "",
        }


async def _all_at_once(work: Work, count: int) -> float:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), headers=work.headers) as session:

        async def call(number: int) -> str:
            async with session.post(f"http://127.0.0.1:{work.port}{work.path}", data=work.body % number) as response:
                return await response.text()

        began = time.perf_counter()
        answers = await asyncio.gather(*map(call, range(count)))
        took = time.perf_counter() - began
    if wrong := [answer for answer in answers if MARKER not in answer]:
        raise SystemExit(f"{len(wrong)} wrong responses, such as: {wrong[0]}")
    return took
