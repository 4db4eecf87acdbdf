"""A controller that has been at work for a while. It is made once for each size, and suites share it."""

import contextlib
import functools
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import generated
from benchmarks.harness import free_port
from benchmarks.site import Site
from benchmarks.timing import expect
from remit.client.connection import Connection
from remit.limits import LIMITS
from remit.store.opening import DATABASE_FILE

AGENTS, OPEN_ITEMS, CALLS = 100, 500, 100_000
USUAL = f"{AGENTS} agents, {OPEN_ITEMS} open items, {CALLS:,} calls"
WEBHOOK_KEY = "hook-3Jd8Pq1Ys6Mw9Xe2"
_PARKING_AGENTS = 20


@contextlib.contextmanager
def serving(folder: Path, factor: int) -> Iterator[tuple[Site, subprocess.Popen]]:
    site = _made(folder.parent / f"busy-{factor}", factor)
    count(site, "SELECT count(*) FROM record")  # The figures are for a store that the system has in its cache.
    with site.serving(core=None) as controller:
        yield site, controller


def count(site: Site, query: str) -> int:
    """Asked of the store itself, to check Remit's answers by."""
    with contextlib.closing(sqlite3.connect(site.state / DATABASE_FILE)) as db:
        return db.execute(query).fetchone()[0]


def park(agent: Connection, ticket: int) -> str:
    answer = agent.call("helpdesk.refund", {"id": ticket, "amount": 900})
    expect(answer["status"], "parked")
    return answer["approval"]


@functools.cache
def _made(folder: Path, factor: int) -> Site:
    site = Site(folder, f"http://127.0.0.1:{free_port()}")  # No call of these suites gets as far as the target.
    site.remit("secret", "set", "helpdesk", "webhook", stdin=WEBHOOK_KEY)
    site.write(generated.wide_plugin(200) | generated.agents(AGENTS * factor))
    site.commit()
    names = [f"agent-{number}" for number in range(AGENTS * factor)]
    with site.serving(core=None):
        commit = site.admin.get("/v1/status")["active"]
        # The one call of a rare agent, with a rare status, lies behind all the others.
        expect(Connection(site.url, site.token("watcher")).call("helpdesk.whoami", {})["status"], "denied")
    generated.fill_record(site.state, CALLS * factor, names, commit)
    with site.serving(core=None), ThreadPoolExecutor(_PARKING_AGENTS) as pool:
        agents = [Connection(site.url, site.token(name)) for name in names[:_PARKING_AGENTS]]
        list(pool.map(park, agents * (OPEN_ITEMS * factor // len(agents)), range(OPEN_ITEMS * factor)))
        # A controller tallies calls as they come, and so must have caught up with these.
        untallied = "SELECT count(*) FROM record WHERE id >= (SELECT coalesce(max(end_id), 0) FROM tallies)"
        while count(site, untallied) > LIMITS.tally_entries:
            time.sleep(1)
    return site
