"""The plain read with a large config and record, and while the controller does heavy work."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import generated, target
from benchmarks.harness import Work, load, megabytes, rest_call
from benchmarks.site import Site

TITLE = "Calls at scale"
CALLS = 1_000_000


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    with target.serving(folder) as nginx:
        site = Site(folder / "remit", nginx.url)
        with site.serving() as remit:
            work = rest_call(site.port, site.token("support"), "helpdesk.get_ticket")
            runs, memory = [], []
            while sum(run.calls for run in runs) < CALLS:
                runs.append(load(work, 32, seconds))
                memory.append(megabytes(remit.pid, "VmRSS"))
            usual = sum(run.calls for run in runs) / sum(run.seconds for run in runs)
            yield _row("The first 1,000,000 calls", f"{usual:,.0f} calls/s", "")
            tenth = memory[len(memory) // 10]
            yield _row(
                "Memory after 100,000 and 1,000,000 of them", f"{tenth:.0f} MB, {memory[-1]:.0f} MB", "flat, 120 MB"
            )

            rules = "".join(
                f"  - {{action: wide.set_{number // 2}, when: params.amount > {number}}}\n" for number in range(200)
            )
            support = (site.repo / "agents/support.yaml").read_text().replace("ask:\n", f"ask:\n{rules}")
            site.write(generated.wide_plugin(200) | generated.agents(1000) | {"agents/support.yaml": support})
            site.commit()
            yield _slowest_while("1,000 new agents activate", work, lambda: site.remit("sync"))
            rate = load(work, 32, seconds * 3).rate
            yield _row(
                "Then, with 1,000 agents and 200 rules", f"{rate:,.0f} calls/s, {rate / usual:.0%} of that", "80%"
            )

            site.write(
                {"roles/ticket-reader.yaml": {"allow": [{"action": "helpdesk.get_ticket", "when": "params.id > 9"}]}}
            )
            yield _slowest_while("they are replayed", work, lambda: site.remit("plan", "HEAD", "--replay"))
            yield _slowest_while(
                "they are exported", work, lambda: site.remit("log", "export", "-o", str(folder / "out"))
            )
            yield _slowest_while("they are verified", work, lambda: site.remit("log", "verify"))


def _row(measure: str, result: str, goal: str) -> dict[str, object]:
    return {"Measure": measure, "Result": result, "Goal": goal}


def _slowest_while(what: str, work: Work, heavy: Callable[[], object]) -> dict[str, object]:
    with ThreadPoolExecutor(1) as pool:
        running, slowest = pool.submit(lambda: (time.sleep(0.2), heavy())), 0.0
        while not running.done():
            slowest = max(slowest, load(work, 1, 2).slowest_ms)
        running.result()
    return _row(f"The slowest call while {what}", f"{slowest:.0f} ms", "50 ms")
