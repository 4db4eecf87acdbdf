"""Reviewing what agents decided on long runs. A run's name may hold any character, so it travels in the query."""

from typing import Any

from aiohttp import web
from sqlalchemy import Connection

from remit.autopilot import review
from remit.console.visit import Visit, page


@page("/autopilot")
async def autopilot(visit: Visit) -> web.Response:
    viewer, closed = visit.operator, bool(visit.query("closed"))

    def read(db: Connection) -> dict[str, Any]:
        runs = visit.paged(review.visible_runs(db, viewer, closed=closed)[::-1], "runs", 20)
        standings = [review.standing_of(db, run) for run in runs.rows]
        return {"pending": visit.paged(review.list_pending(db, viewer), size=20), "runs": runs, "standings": standings}

    return await visit.render("autopilot.html", **await visit.store.read(read))


@page("/autopilot/run")
async def run(visit: Visit) -> web.Response:
    which = visit.operator, visit.query("run"), visit.query("agent")
    gate, entries = await visit.store.read(lambda db: (review.check_gate(db, *which), review.list_entries(db, *which)))
    return await visit.render("run.html", gate=gate, entries=visit.paged(entries, size=20))


@page("/autopilot/entries/*")
async def entry(visit: Visit, entry_id: str) -> web.Response:
    shown = await visit.store.read(lambda db: review.show_entry(db, visit.operator, entry_id))
    return await visit.render("entry.html", entry=shown)


async def decide(visit: Visit, *_: str) -> web.Response:
    entry_id, option, reason = visit.shown("entry"), visit.field("do"), visit.field("reason")
    visit.shown("version")
    version = visit.number("version")
    done = await visit.store.write(
        lambda tx: review.decide(tx, visit.operator, entry_id, option, reason=reason, version=version)
    )
    return visit.go_to(notice=f"You {done['status']} the decision on {done['item']}.")


for place in (autopilot, run, entry):
    place.forms.update(keep=decide, overturn=decide)


@run.form("close")
async def close(visit: Visit) -> web.Response:
    which = visit.operator, visit.query("run"), visit.query("agent")
    await visit.store.write(lambda tx: review.close(tx, *which, visit.field("reason")))
    return visit.go_to(notice="The run is closed.")
