"""Remit and its peers on the same work: a tool call that reads 1 kB from a REST API, with the credential added."""

import contextlib
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import target
from benchmarks.harness import Load, load, mcp_call, megabytes, rest_call
from benchmarks.peers.starting import PEERS
from benchmarks.site import Site

TITLE = "Side by side"
CONNECTIONS = 32
ROUNDS = 3


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(target.serving(folder)).url
        site = Site(folder / "remit", url)
        remit, token = stack.enter_context(site.serving()), site.token("support")
        contestants = {
            "Remit, REST": (remit, rest_call(site.port, token, "helpdesk.get_ticket")),
            "Remit, MCP 2025-11-25": (remit, mcp_call(site.port, token, "helpdesk__get_ticket")),
            "Remit, MCP 2026-07-28": (remit, mcp_call(site.port, token, "helpdesk__get_ticket", current=True)),
        }
        for name, start in PEERS.items():
            process, port, token = stack.enter_context(start(url, folder))
            # Each peer is measured on the protocol revision that it serves faster.
            eras = [mcp_call(port, token, "get_ticket", current=current) for current in (False, True)]
            load(eras[0], CONNECTIONS, 1)
            contestants[name] = process, max(eras, key=lambda work: load(work, CONNECTIONS, 2).rate)
        processes = {process for process, _ in contestants.values()}

        def turn(name: str, connections: int) -> Load:
            process, work = contestants[name]
            with _frozen(processes - {process}):
                return load(work, connections, seconds)

        # Taking turns spreads a slow spell of the machine over all of them.
        rounds = [{name: turn(name, CONNECTIONS) for name in contestants} for _ in range(ROUNDS)]
        answered = sum(found.calls for each in rounds for name, found in each.items() if name.startswith("Remit"))
        rates = {name: [each[name].rate for each in rounds] for name in contestants}
        fastest_peer = max(median(rates[name]) for name in PEERS)
        for name, (process, _) in contestants.items():
            alone = turn(name, 1)
            yield {
                "Gateway": name,
                "Calls/s": round(median(rates[name])),
                "Range": f"{min(rates[name]):,.0f}–{max(rates[name]):,.0f}",
                "× fastest peer": round(median(rates[name]) / fastest_peer, 2),
                "p50 ms": round(alone.p50_ms, 2),
                "p99 ms": round(alone.p99_ms, 2),
                "Peak MB": round(megabytes(process.pid)),
            }
        verified = site.admin.post("/v1/log/verify")
        if not verified["ok"] or verified["entries"] < 2 * answered:
            raise SystemExit(f"the record does not hold all {answered:,} calls: {verified}")


@contextlib.contextmanager
def _frozen(processes: set[subprocess.Popen]) -> Iterator[None]:
    """They share a core, so one's background work would slow another's turn."""
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)
