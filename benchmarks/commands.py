"""Everyday commands, from the start of the process to its end, and how soon a waiting agent hears."""

import hmac
import itertools
import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import busy_site
from benchmarks.busy_site import park
from benchmarks.site import Site
from benchmarks.timing import Figure, at_both_sizes, timed
from remit.client.connection import Connection

TITLE = "Commands, approvals and wake-ups"


def measure(folder: Path, seconds: int) -> Iterator[dict[str, object]]:
    return at_both_sizes(busy_site.USUAL, partial(_figures, folder))


def _figures(folder: Path, factor: int) -> Iterator[Figure]:
    with busy_site.serving(folder, factor) as (site, _), ThreadPoolExecutor(1) as pool:
        active, waiting = site.admin.get("/v1/status")["active"], busy_site.OPEN_ITEMS * factor
        yield "`remit --help`", timed(lambda: "approve" in site.remit("--help"), True), "100 ms"
        yield "`remit status`", timed(lambda: active[:7] in site.remit("status"), True), "250 ms"
        yield "`remit inbox`", timed(lambda: site.remit("inbox").count("helpdesk.refund"), waiting), "250 ms"

        def wait_on(ask: Callable[[], Any]) -> Future[Any]:
            answer = pool.submit(ask)
            time.sleep(0.05)
            return answer

        yield _webhook(site, wait_on)
        yield from _approvals(site, wait_on)


def _approvals(site: Site, wait_on: Callable[..., Future[Any]]) -> Iterator[Figure]:
    agent, tickets = Connection(site.url, site.token("agent-99")), itertools.count()
    parked: list[str] = []
    yield "Parking a call", timed(lambda: parked.append(park(agent, next(tickets))), None), ""

    def park_if_none() -> None:
        parked[:] = parked or [park(agent, next(tickets))]

    approving = timed(lambda: "Approved" in site.remit("approve", parked.pop(), "--yes"), True, park_if_none)
    yield "`remit approve`", approving, "250 ms"
    heard: list[Future[Any]] = []

    def wait() -> None:
        park_if_none()
        heard.append(wait_on(partial(agent.get, f"/v1/approvals/{parked[-1]}", wait=30)))

    def approve() -> str:
        site.admin.post(f"/v1/inbox/{parked.pop()}/approve")
        return heard.pop().result()["status"]

    yield "From an approval until the waiting agent hears", timed(approve, "approved", wait), ""
    for left in parked:
        site.admin.post(f"/v1/inbox/{left}/reject", reason="The benchmark is over.")


def _webhook(site: Site, wait_on: Callable[..., Future[Any]]) -> Figure:
    agent, tickets = Connection(site.url, site.token("support")), itertools.count()
    leases: list[Future[Any]] = []

    def finish() -> None:
        while leases:
            agent.post(f"/v1/wakeups/{leases.pop().result()['id']}/done")

    def wait() -> None:
        finish()
        leases.append(wait_on(partial(agent.post, "/v1/wakeups/next", wait=30)))

    def deliver() -> bool:
        title = f"Ticket {next(tickets)}"
        body = json.dumps({"type": "reply", "author": "kim", "ticket": {"title": title}}).encode()
        signature = hmac.digest(busy_site.WEBHOOK_KEY.encode(), body, "sha256").hex()
        site.admin.send("POST", "/hooks/helpdesk", content=body, headers={"X-Hub-Signature-256": f"sha256={signature}"})
        return title in leases[0].result()["title"]

    took = timed(deliver, True, wait)
    finish()
    return "From a webhook until the waiting agent wakes", took, ""
