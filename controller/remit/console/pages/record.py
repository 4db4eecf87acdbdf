"""The record, newest first."""

import time
from dataclasses import dataclass, replace
from typing import Any

from aiohttp import web
from sqlalchemy import ColumnElement, Connection, select

from remit.console.visit import PAGE_SIZE, Visit, page
from remit.errors import Invalid, NotFound
from remit.store import record as entries
from remit.store.schema import record
from remit.store.transaction import CALL, DECISION
from remit.targets.target import HTTP_STATUS
from remit.text import format_time, parse_since

_SEARCHED_ENTRIES = 250_000
"""The record has no index but time, so one page looks at this many entries and then offers to go on."""
_STATUSES = [*HTTP_STATUS, "running", "approved"]


@dataclass(frozen=True)
class _Stretch(entries.Filter):
    first: int = 0

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*super().conditions(), record.c.id >= self.first]


def _search(db: Connection, wanted: _Stretch) -> dict[str, Any]:
    """The items, the entry that the next page starts below, and how far back a search got that was cut short."""
    in_period = entries.Filter(since=wanted.since, before=wanted.before).conditions()
    newest = select(record.c.id, record.c.at_ms).where(*in_period).order_by(record.c.id.desc())
    edge = db.execute(newest.offset(_SEARCHED_ENTRIES).limit(1)).first()
    found = entries.list_items(db, replace(wanted, first=edge.id if edge else 0))[::-1]
    if len(found) > PAGE_SIZE:
        return {"items": found[:PAGE_SIZE], "older": found[PAGE_SIZE - 1]["entry"], "reached": None}
    return {"items": found, "older": edge and edge.id, "reached": edge and format_time(edge.at_ms / 1000)}


@page("/record")
async def log(visit: Visit) -> web.Response:
    viewer = visit.operator
    agent, actor, action, since = (visit.query(name).strip() for name in ("agent", "actor", "action", "since"))
    if agent:
        viewer.require_sight(agent)
    try:
        wanted = _Stretch(
            agents=[agent] if agent else None if viewer.sees_all else viewer.agents,
            actor=actor,
            action=action,
            status=visit.query("status"),
            kinds=None if visit.query("events") else (CALL, DECISION),
            since=parse_since(since, time.time()) if since else None,
            before=visit.number("before") or None,
            limit=PAGE_SIZE + 1,
        )
    except Invalid as error:
        visit.refusal = error
        return await visit.render("record.html", statuses=_STATUSES, items=[], older=None, reached=None)
    await visit.store.flush()
    return await visit.render(
        "record.html", statuses=_STATUSES, **await visit.store.read(lambda db: _search(db, wanted))
    )


@page("/record/(?P<call>[0-9]{1,19})")
async def call(visit: Visit, call_id: str) -> web.Response:
    await visit.store.flush()
    found = await visit.store.read(lambda db: entries.find_call(db, min(int(call_id), 2**63 - 1)))
    if found is None or not visit.operator.may_see(agent=found["agent"]):
        raise NotFound(f"there is no call {call_id} that you may see; it may have been archived")
    return await visit.render("call.html", item=found)
