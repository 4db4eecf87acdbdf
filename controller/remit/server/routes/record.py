"""Reading, verifying and exporting the record."""

import time
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field

from remit.errors import Forbidden
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store import record, verification
from remit.store.chain import first_id_at
from remit.store.transaction import CALL, DECISION
from remit.text import parse_since

EntryId = Annotated[int, Field(ge=0, lt=2**63)]


@route("GET", "/v1/log", "operator")
async def log(
    controller: Controller,
    operator: Operator,
    agent: str = "",
    action: str = "",
    status: str = "",
    since: str = "",
    events: bool = False,
    after: EntryId | None = None,
    before: EntryId | None = None,
    limit: Annotated[int, Field(ge=1, le=2000)] = 100,
) -> list[dict[str, Any]]:
    """The newest calls and decisions, oldest first. `after` and `before` take an item's `entry`."""
    if agent:
        operator.require_sight(agent)
    wanted = record.Filter(
        agents=[agent] if agent else None if operator.sees_all else operator.agents,
        action=action,
        status=status,
        kinds=None if events else (CALL, DECISION),
        since=parse_since(since, time.time()) if since else None,
        after=after,
        before=before,
        limit=limit,
    )
    await controller.store.flush()
    return await controller.store.read(lambda db: record.list_items(db, wanted))


@route("POST", "/v1/log/verify", "operator")
async def verify(
    controller: Controller, operator: Operator, anchor: Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")] = ""
) -> dict[str, Any]:
    """Recompute the whole chain. `anchor` is an earlier `head`, which must still be in it."""
    _require_whole_record(operator)
    store = controller.store
    await store.flush()
    found = await store.read(lambda db: verification.verify(db, store, {anchor} - {""}))
    return {"ok": not found.problems, "entries": found.entries, "head": found.head, "problems": found.problems}


@route("GET", "/v1/log/export", "operator")
async def export(
    controller: Controller, operator: Operator, request: web.Request, since: str = ""
) -> web.StreamResponse:
    """Every entry as a line of JSON, with its hash."""
    _require_whole_record(operator)
    store = controller.store
    after = first_id_at(parse_since(since, time.time())) - 1 if since else -1
    await store.flush()
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    while page := await store.read(lambda db: next(verification.pages(db, store, after), None)):  # noqa: B023
        await response.write(verification.export_lines(page))
        after = page[-1][0]
    return response


def _require_whole_record(operator: Operator) -> None:
    if not operator.sees_all:
        raise Forbidden("a member sees only their own agents' calls; ask an auditor, an approver or an admin")
