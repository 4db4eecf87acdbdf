"""Reaching into a world's store, and keeping it busy."""

import contextlib
import itertools
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support import postgres

BUSY_AGENT = {
    "agents/support.yaml": """owner: ben
allow: [helpdesk.get_ticket, helpdesk.reply]
ask: [helpdesk.refund]
"""
}
"""With no rate limit."""


def store_options(world):
    return "--state", world.state, *world.database_options


def sql(world, statement):
    if world.database_options:
        return postgres.sql(world.database_options[1], statement)
    with contextlib.closing(sqlite3.connect(world.state / "remit.db", isolation_level=None, timeout=30)) as db:
        return db.execute(statement).fetchall()


def is_ready(world):
    return world.http.get(f"{world.url}/readyz").status_code == 200


def hold_requests(world):
    """The target answers nothing until the returned event is set."""
    release = threading.Event()
    world.target.respond = lambda request: release.wait(120) and {"ok": True}
    return release


def in_background(work):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


@contextlib.contextmanager
def load(step, threads):
    """Run `step(number)` again and again, for two minutes at most. A controller that is down is no error."""
    stop, numbers, deadline = threading.Event(), itertools.count(1), time.monotonic() + 120

    def run():
        while not stop.wait(0.005) and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                step(next(numbers))

    running = [in_background(run) for _ in range(threads)]
    try:
        yield
    finally:
        stop.set()
        for future in running:
            future.result(90)
