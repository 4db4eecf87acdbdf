"""Replaying, querying, verifying and exporting the record, each as the command that a person types."""

import json
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import busy_site
from benchmarks.busy_site import count
from benchmarks.site import REMIT, Site
from benchmarks.timing import Figure, at_both_sizes, expect, once, peak_megabytes, shown, timed

TITLE = "Work on the record"
_QUERIES = {
    "the newest 50": ((), 50),
    "one agent's newest 50": (("--agent", "agent-77"), 50),
    "an agent whose only call is the oldest": (("--agent", "watcher"), 1),
    "a status that only the oldest call has": (("--status", "denied"), 1),
}


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    return at_both_sizes(busy_site.USUAL, partial(_figures, folder))


def _figures(folder: Path, factor: int) -> Iterator[Figure]:
    with busy_site.serving(folder, factor) as (site, controller):

        def report(*arguments: str) -> object:
            return json.loads(site.remit(*arguments, "--json"))

        for label, (options, found) in _QUERIES.items():
            listing = partial(report, "log", "--limit", "50", *options)
            yield f"`remit log`: {label}", timed(lambda: len(listing()), found), ""  # noqa: B023
        calls = count(site, "SELECT count(*) FROM record WHERE agent = 'agent-77' AND kind = 'call' AND parent = 0")
        yield "`remit record`", timed(lambda: report("record", "agent-77")["calls"], calls), "0.5 s at the larger size"
        yield _replay(site)

        entries, output = count(site, "SELECT count(*) FROM record"), folder / "output"
        verifying = _watched(site, controller, output, "log", "verify", "--json")
        expect([json.loads(output.read_bytes())[key] for key in ("ok", "entries")], [True, entries])
        yield "`remit log verify`; peak memory of the command and the controller", verifying, "flat memory"
        exporting = _watched(site, controller, output, "log", "export")
        with output.open("rb") as lines:
            expect(sum(line.endswith(b'"}\n') for line in lines), entries)
        yield "`remit log export`; the same", exporting, "flat memory"


def _replay(site: Site) -> Figure:
    role = site.repo / "roles/ticket-reader.yaml"
    before = role.read_text()
    rules = [{"action": f"helpdesk.{name}", "when": "params.id > 900000"} for name in ("get_ticket", "refund")]
    role.write_text(f"{before}ask: {json.dumps(rules)}\n")
    wanted = count(
        site,
        "SELECT count(*) FROM record WHERE status IN ('reading', 'writing') AND json_extract(params, '$.id') > 9e5",
    )
    took = timed(lambda: json.loads(site.remit("plan", "HEAD", "--replay", "--json"))["replay"]["changed"], wanted)
    role.write_text(before)
    return "`remit plan --replay`, with a new condition on every call", took, "3 s, then linear"


def _watched(site: Site, controller: subprocess.Popen, output: Path, *arguments: str) -> str:
    with output.open("wb") as file:
        start = partial(subprocess.Popen, [REMIT, *arguments], env=site.env, stdout=file)
        (command, server), seconds = once(lambda: peak_megabytes(start(), [controller.pid]))
    return f"{shown(seconds)}; {command:.0f} MB, {server:.0f} MB"
