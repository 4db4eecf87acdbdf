"""The record, newest first."""

import time
from dataclasses import replace
from typing import Any

from aiohttp import web
from sqlalchemy import Connection

from remit.console import stretches
from remit.console.visit import PAGE_SIZE, Visit, page
from remit.errors import Invalid, NotFound
from remit.limits import LIMITS
from remit.store import record as entries
from remit.store.transaction import CALL, DECISION
from remit.targets.target import HTTP_STATUS
from remit.text import format_time, parse_since

_STATUSES = [*HTTP_STATUS, "running", "approved"]


def _search(db: Connection, wanted: stretches.Stretch) -> dict[str, Any]:
    """The items, the entry that the next page starts below, and how far back a search got that was cut short."""
    edge = stretches.edge(db, LIMITS.page_entries, wanted.since, wanted.before)
    found = entries.list_items(db, replace(wanted, first=edge.id if edge else 0))[::-1]
    if len(found) > PAGE_SIZE:
        return {"items": found[:PAGE_SIZE], "older": found[PAGE_SIZE - 1]["entry"], "reached": None}
    return {"items": found, "older": edge and edge.id, "reached": edge and format_time(edge.at_ms / 1000)}


@page("/record")
async def log(visit: Visit) -> web.Response:
    agent, actor, action, since = (visit.query(name).strip() for name in ("agent", "actor", "action", "since"))
    try:
        wanted = stretches.Stretch(
            agents=visit.operator.agents_to_list(agent),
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


@page("/record/([0-9]{1,19})")
async def call(visit: Visit, call_id: str) -> web.Response:
    await visit.store.flush()
    found = await visit.store.read(lambda db: entries.find_call(db, min(int(call_id), 2**63 - 1)))
    if found is None or not visit.operator.may_see(agent=found["agent"]):
        raise NotFound(f"there is no call {call_id} that you may see; it may have been archived")
    return await visit.render("call.html", item=found)
