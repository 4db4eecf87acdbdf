"""Reading, verifying and exporting the record."""

import asyncio
import contextlib
import time
from functools import partial
from typing import Annotated, Any

import orjson
from aiohttp import web
from pydantic import Field
from sqlalchemy import Connection

from remit.errors import Forbidden, RemitError, Unavailable
from remit.policy.people import Operator
from remit.server.controller import Controller
from remit.server.routing import route
from remit.store import lanes, record, verification
from remit.store.chain import LANES, first_id_at
from remit.store.transaction import CALL, DECISION
from remit.text import parse_since

EntryId = Annotated[int, Field(ge=0, lt=2**63)]
Hash = Annotated[str, Field(pattern=r"^([0-9a-f]{64})?$")]
_FOLLOWED_PER_LANE = 1000
_PROGRESS_SECONDS = 0.1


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
    wanted = _filter(
        operator, agent, since, events, action=action, status=status, after=after, before=before, limit=limit
    )
    await controller.store.flush()
    return await controller.store.read(lambda db: record.list_items(db, wanted))


@route("GET", "/v1/log/follow", "operator")
async def follow(
    controller: Controller,
    operator: Operator,
    cursor: Annotated[str, Field(pattern=r"^([0-9a-f]{1,16}(\.[0-9a-f]{1,16})*)?$", max_length=17 * LANES)] = "",
    agent: str = "",
    action: str = "",
    status: str = "",
    since: str = "",
    events: bool = False,
) -> dict[str, Any]:
    """The `items` that ended on any replica since `cursor`, and the next `cursor`. Ask with none to begin."""
    wanted = _filter(operator, agent, since, events, action=action, status=status, limit=_FOLLOWED_PER_LANE)
    places = {place % LANES: place for place in (int(text, 16) for text in cursor.split(".") if text)}
    if cursor:
        items, places = await controller.store.read(lambda db: record.items_after(db, wanted, places))
    else:
        items, places = [], await controller.store.read(lanes.heads)
    return {"items": items, "cursor": ".".join(f"{place:x}" for place in places.values())}


@route("POST", "/v1/log/verify", "operator")
async def verify(controller: Controller, operator: Operator, anchor: Hash = "") -> dict[str, Any]:
    """Recompute the whole chain, and hold it against the anchor in git. `anchor` is an earlier `head` to look for."""
    _require_whole_record(operator)
    return await controller.upkeep.verify(anchor)


@route("GET", "/v1/log/verify/progress", "operator")
async def verify_with_progress(
    controller: Controller, operator: Operator, request: web.Request, anchor: Hash = ""
) -> web.StreamResponse:
    """The same as lines of JSON: `done` and `total` while it runs, and last the result."""
    _require_whole_record(operator)
    reached: dict[str, int] = {}

    def note(done: int, total: int) -> None:
        if request.transport is None:
            raise Unavailable("nobody waits for the result")
        reached.update(done=done, total=total)

    response, verifying = await _lines(request), asyncio.create_task(controller.upkeep.verify(anchor, note))
    with contextlib.suppress(ConnectionError):
        while not (await asyncio.wait([verifying], timeout=_PROGRESS_SECONDS))[0]:
            if reached:
                await response.write(orjson.dumps(reached) + b"\n")
    try:
        last = await verifying
    except RemitError as error:
        last = {"status": "unavailable", "message": str(error)}
    with contextlib.suppress(ConnectionError):
        await response.write(orjson.dumps(last) + b"\n")
    return response


@route("POST", "/v1/log/anchor", "operator")
async def anchor(controller: Controller, operator: Operator, accept_loss: str = "") -> dict[str, Any]:
    """Anchor the record in git now. With a reason in `accept_loss`, stop looking for anchored entries that are gone."""
    return await controller.upkeep.anchor_now(operator, accept_loss.strip())


@route("GET", "/v1/log/export", "operator")
async def export(
    controller: Controller, operator: Operator, request: web.Request, since: str = "", count: bool = False
) -> web.StreamResponse:
    """Every entry as a line of JSON, with its hash. With `count`, the header `Remit-Entries` says about how many."""
    _require_whole_record(operator)
    store = controller.store
    after = first_id_at(parse_since(since, time.time())) - 1 if since else -1
    await store.flush()
    heads = await store.read(lanes.heads)
    headers = {"Remit-Entries": str(await store.read(partial(verification.count_after, after=after)))} if count else {}
    response, length = await _lines(request, headers), 1

    def read_on(db: Connection) -> tuple[verification.Page, bytes]:
        page = verification.page_after(db, store.database, after, length)
        return page, verification.export_lines(verification.up_to(heads, page))

    while after < max(heads.values(), default=-1):
        page, lines = await store.read(read_on)
        if not page:
            break
        await response.write(lines)
        after, length = page[-1][0], len(page)
    return response


async def _lines(request: web.Request, headers: dict[str, str] | None = None) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"} | (headers or {}))
    await response.prepare(request)
    return response


def _filter(operator: Operator, agent: str, since: str, events: bool, **more: Any) -> record.Filter:
    return record.Filter(
        agents=operator.agents_to_list(agent),
        kinds=None if events else (CALL, DECISION),
        since=parse_since(since, time.time()) if since else None,
        **more,
    )


def _require_whole_record(operator: Operator) -> None:
    if not operator.sees_all:
        raise Forbidden("a member sees only their own agents' calls; ask an auditor, an approver or an admin")
