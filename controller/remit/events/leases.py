"""A worker's side of a wake-up. It is handed out until one run ends it, or it has failed too often."""

import math
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, update

from remit.config.fields import OWN_SYSTEM
from remit.errors import Forbidden, Invalid, NotFound, RemitError, Unauthenticated
from remit.events.wakeups import topic
from remit.inbox.points import Point, raise_point, resolve
from remit.limits import LIMITS
from remit.store import schema, tokens
from remit.store.controls import EVERY, Pause
from remit.store.schema import wakeups
from remit.store.store import Store
from remit.store.tokens import Caller
from remit.store.transaction import EVENT, Transaction
from remit.text import format_time, plural, visible

OPEN = wakeups.c.status.in_(("waiting", "leased"))
WITHOUT_PAYLOAD = select(*(column for column in wakeups.c if column.name != "payload"))
_FIRST_RETRY_SECONDS = 5
_NOTE_CHARACTERS = 1_000


def alert_key(wakeup_id: str) -> str:
    return f"wakeup:{wakeup_id}"


async def lease_next(
    store: Store, caller: Caller, wait: float, seconds: float, with_token: bool, connected: Callable[[], bool]
) -> dict[str, Any] | None:
    """The agent's oldest wake-up that is due, within `wait` seconds."""
    _check(caller, seconds)

    async def attempt() -> dict[str, Any] | None:
        # A long poll outlives a worker that was stopped, and must not take a wake-up with it.
        due = await store.read(lambda db: _with_work(db, [caller.name]))
        if not connected():
            return {}
        if not due:
            return None
        return await store.write(lambda tx: _lease(tx, caller, seconds, with_token))

    return await store.until(topic(caller.name), attempt, min(wait, LIMITS.wait_seconds), poll=math.inf) or None


async def rouse_waiting(store: Store) -> None:
    """Tell the long polls of what came due with time, or through another replica."""
    if waiting := store.awaited(topic("")):
        for agent in await store.read(lambda db: _with_work(db, waiting)):
            store.signal(topic(agent))


def renew(tx: Transaction, caller: Caller, wakeup_id: str, attempt: int | None, seconds: float) -> dict[str, Any]:
    _check(caller, seconds)
    row, until = _held(tx, caller, wakeup_id, attempt), tx.now + seconds
    _change(tx, row, available_at=until)
    live = (schema.tokens.c.wakeup == row.id) & schema.tokens.c.revoked_at.is_(None)
    tx.execute(update(schema.tokens).where(live).values(expires_at=until))
    return {"id": row.id, "leased_until": format_time(until), "paused": bool(tx.controls.pause_on(row.agent))}


def done(tx: Transaction, caller: Caller, wakeup_id: str, summary: str) -> dict[str, Any]:
    """The work happened, so this counts even after the lease has lapsed. Saying it twice changes nothing."""
    row = _own(tx, caller, wakeup_id)
    if not row.attempts:
        raise RemitError(f"wake-up {row.id} was never handed out; lease it with POST /v1/wakeups/next")
    if row.status in ("done", "withdrawn", "dropped"):
        return {"id": row.id, "status": row.status}
    _end_run(tx, row, status="done", finished_at=tx.now)
    _record(tx, row, row.agent, "wakeup", "done", summary=_note(summary))
    resolve(tx, alert_key(row.id))
    return {"id": row.id, "status": "done"}


def failed(
    tx: Transaction, caller: Caller, wakeup_id: str, attempt: int | None, reason: str, retry_after: float | None
) -> dict[str, Any]:
    row = _held(tx, caller, wakeup_id, attempt)
    wait = _FIRST_RETRY_SECONDS * 4 ** min(row.failures, 4) if retry_after is None else retry_after
    return {"id": row.id, "status": _fail(tx, row, row.agent, _note(reason), wait)}


def release(tx: Transaction, caller: Caller, wakeup_id: str, attempt: int | None, reason: str) -> dict[str, Any]:
    """Hand it back without blame, as when the worker is stopped."""
    row = _held(tx, caller, wakeup_id, attempt)
    _release(tx, row, row.agent, _note(reason))
    return {"id": row.id, "status": "waiting"}


async def take_back_lapsed(store: Store) -> None:
    """For agents whose workers have stopped asking. Asking for the next wake-up does this too."""
    if await store.read(lambda db: db.scalar(select(wakeups.c.id).where(_lapsed(time.time())).limit(1))):
        await store.write(lambda tx: _take_back(tx, _lapsed(tx.now)))


def revoke_tokens(tx: Transaction, wakeup_id: str) -> None:
    tokens.revoke(tx, schema.tokens.c.wakeup == wakeup_id, OWN_SYSTEM, wakeup=wakeup_id)


def _check(caller: Caller, seconds: float = 0) -> None:
    if caller.wakeup:
        raise Forbidden("this token is for the calls of one wake-up; only the worker's own token manages wake-ups")
    if seconds > LIMITS.lease_seconds:
        raise Invalid(f"lease: ask for fewer seconds, and renew; {LIMITS.describe('lease_seconds')}")


def _with_work(db: Connection, agents: list[str]) -> list[str]:
    """Those of the agents that have a wake-up due and are not paused."""
    due = select(wakeups.c.agent).where(wakeups.c.agent.in_(agents), OPEN, wakeups.c.available_at <= time.time())
    found = db.scalars(due.limit(1) if len(agents) == 1 else due.distinct()).all()
    pauses = [Pause(*row) for row in db.execute(select(schema.pauses))] if found else []
    return [agent for agent in found if not any(pause.covers(agent, EVERY) for pause in pauses)]


def _lease(tx: Transaction, caller: Caller, seconds: float, with_token: bool) -> dict[str, Any] | None:
    expired = caller.expires_at is not None and caller.expires_at <= tx.now
    if expired or caller.token_id in tx.controls.revoked_tokens:
        raise Unauthenticated("this token has expired or was revoked; ask an operator for a new one")
    if tx.controls.pause_on(caller.name):
        return None
    mine = wakeups.c.agent == caller.name
    _take_back(tx, mine & _lapsed(tx.now))
    due = select(wakeups).where(mine, wakeups.c.status == "waiting", wakeups.c.available_at <= tx.now)
    row = tx.execute(due.order_by(wakeups.c.available_at).limit(1)).first()
    if row is None:
        return None
    _change(tx, row, status="leased", attempts=row.attempts + 1, available_at=tx.now + seconds)
    leased = {"id": row.id, "event": row.event, "title": row.title, "payload": row.payload}
    leased |= {"attempt": row.attempts + 1, "created": format_time(row.created_at)}
    if with_token:
        issued = tokens.issue(tx, "agent", caller.name, caller.name, seconds, wakeup=row.id, parent=caller.token_id)
        leased["token"] = issued["token"]
    return leased | {"leased_until": format_time(tx.now + seconds)}


def _own(tx: Transaction, caller: Caller, wakeup_id: str) -> Row[Any]:
    _check(caller)
    row = tx.execute(WITHOUT_PAYLOAD.where(wakeups.c.id == wakeup_id, wakeups.c.agent == caller.name)).first()
    if row is None:
        raise NotFound(f"you have no wake-up {wakeup_id[:64]!r}; use the id that POST /v1/wakeups/next returned")
    return row


def _held(tx: Transaction, caller: Caller, wakeup_id: str, attempt: int | None) -> Row[Any]:
    """A lease that has run out is still held until it is taken back."""
    row = _own(tx, caller, wakeup_id)
    if row.status != "leased" or attempt not in (None, row.attempts):
        now = "with another worker" if row.status == "leased" else row.status
        raise RemitError(f"your lease on wake-up {row.id} has ended, and it is {now}; stop working on it")
    return row


def _lapsed(now: float) -> ColumnElement[bool]:
    return (wakeups.c.status == "leased") & (wakeups.c.available_at <= now)


def _take_back(tx: Transaction, which: ColumnElement[bool]) -> None:
    for row in tx.execute(WITHOUT_PAYLOAD.where(which)).all():
        _fail(tx, row, OWN_SYSTEM, "the lease lapsed", None)


def _fail(tx: Transaction, row: Row[Any], actor: str, reason: str, wait: float | None) -> str:
    if tx.controls.pause_on(row.agent):  # A paused agent cannot succeed.
        _release(tx, row, actor, reason)
        return "waiting"
    failures = row.failures + 1
    final = failures >= LIMITS.wakeup_failures
    _record(tx, row, actor, "wakeup", "failed", reason=reason, final=final)
    if not final:
        again = row.created_at if wait is None else tx.now + wait
        _end_run(tx, row, status="waiting", failures=failures, available_at=again)
        return "waiting"
    _end_run(tx, row, status="failed", failures=failures, finished_at=tx.now)
    title = f"A wake-up of {row.agent} failed {plural(failures, 'time')} and is no longer handed out"
    detail = (
        f"Event: {row.event}: {visible(row.title)}\nLast failure: {reason or 'no reason was given'}\n"
        f"Once the cause is mended, run `remit wakeup retry {row.id}`."
    )
    raise_point(tx, Point(alert_key(row.id), "alert", title, detail, agent=row.agent, data={"wakeup": row.id}))
    return "failed"


def _release(tx: Transaction, row: Row[Any], actor: str, reason: str) -> None:
    _end_run(tx, row, status="waiting", available_at=row.created_at)
    _record(tx, row, actor, "wakeup.release", "ok", reason=reason)


def _end_run(tx: Transaction, row: Row[Any], **values: Any) -> None:
    _change(tx, row, **values)
    revoke_tokens(tx, row.id)
    tx.signal(topic(row.agent))


def _change(tx: Transaction, row: Row[Any], **values: Any) -> None:
    tx.execute(update(wakeups).where(wakeups.c.id == row.id).values(values))


def _record(tx: Transaction, row: Row[Any], actor: str, action: str, status: str, **detail: Any) -> None:
    tx.record(
        EVENT, actor, action, status, agent=row.agent, wakeup=row.id, event=row.event, attempt=row.attempts, **detail
    )


def _note(text: str) -> str:
    return visible(text[:_NOTE_CHARACTERS])
