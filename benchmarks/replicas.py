"""Calls through one and two replicas on a PostgreSQL that syncs each commit. All of it shares this machine's cores."""

import contextlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import target
from benchmarks.harness import cpu_seconds, load, rest_call
from benchmarks.site import Site
from benchmarks.timing import expect
from tests.support.postgres import Postgres, sql

TITLE = "Replicas on PostgreSQL"
_CONNECTIONS = 32
_CALLS = {"reads": ("helpdesk.get_ticket", '{"id":%d}'), "writes": ("helpdesk.refund", '{"id":%d,"amount":5}')}


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(contextlib.closing(Postgres(durable=True))).new_database()
        expect([sql(url, f"SHOW {setting}") for setting in ("fsync", "synchronous_commit")], [[("on",)]] * 2)
        first = Site(folder / "remit", stack.enter_context(target.serving(folder)).url, database=url)
        ports, pids, answered = [], [], 0
        for replica in (first, first.replica(folder / "second")):
            pids.append(stack.enter_context(replica.serving(core=None)).pid)
            ports.append(replica.port)
            for kind, call in _CALLS.items():
                works = [rest_call(port, first.token("support"), *call) for port in ports]
                row: dict[str, object] = {"Measure": f"{len(ports)} replica{'s' * (len(ports) > 1)}, {kind}"}
                for connections in (_CONNECTIONS, _CONNECTIONS * 10):
                    before = sum(map(cpu_seconds, pids)), _server_seconds(url)
                    with ThreadPoolExecutor() as pool:
                        runs = list(
                            pool.map(partial(load, connections=connections // len(works), seconds=seconds), works)
                        )
                    answered += (calls := sum(run.calls for run in runs))
                    spent = sum(map(cpu_seconds, pids)) - before[0], _server_seconds(url) - before[1]
                    cost = " + ".join(f"{each / calls * 1e6:.0f}" for each in spent)
                    row[f"{connections} connections (CPU a call, Remit + PostgreSQL)"] = (
                        f"{sum(run.rate for run in runs):,.0f} calls/s ({cost} µs)"
                    )
                yield row | {"Goal": "1,160 calls/s is 100 million a day"}
        expect(json.loads(first.remit("log", "verify", "--json"))["ok"], True)
        [(recorded,)] = sql(url, "SELECT count(*) FROM record WHERE kind = 'call' AND status = 'ok'")
        expect(min(recorded, answered), answered)


def _server_seconds(url: str) -> float:
    """The CPU time of PostgreSQL's processes, less the one that answers this."""
    processes = sql(url, "SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
    total = 0.0
    for (pid,) in processes:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += cpu_seconds(pid)
    return total
