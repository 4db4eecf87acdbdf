"""A person's side of an approval, and what else ends one: time, a pause or a commit."""

import time
from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import Row, select, update

from remit.config.fields import OWN_SYSTEM
from remit.errors import Invalid, RemitError
from remit.events import wakeups
from remit.gateway.parking import own_approval, topic
from remit.inbox import items, points
from remit.limits import LIMITS
from remit.policy.people import Operator
from remit.reconciler.departures import Names
from remit.reconciler.deployment import Deployment
from remit.store.schema import approvals
from remit.store.store import Store
from remit.store.transaction import DECISION, EVENT, Transaction
from remit.text import format_time, visible

_OPEN = approvals.c.status.in_(("pending", "approved"))
_ROWS_AT_ONCE = 1000
_LIGHT_COLUMNS = [approvals.c[name] for name in ("id", "agent", "action", "definition", "status")]


def decide(
    tx: Transaction, operator: Operator, start: str, *, approve: bool, reason: str = "", digest: str = ""
) -> dict[str, Any]:
    """Approve or reject. `digest`, if given, must be the one that was shown."""
    row = items.find(tx.db, operator, start)
    if not items.is_approval(row):
        remedy = f"remit proposal show {row.id}" if row.kind == "proposal" else f"remit show {row.id}"
        raise RemitError(f"{row.id} is an open point ({row.kind}), not an approval; see `{remedy}`")
    if row.admin_only and approve:
        operator.require_admin("approve this")
    operator.require_decider("decide this", agent=row.agent, system=row.system)
    if digest and digest != items.shown_digest(row):
        raise RemitError("these are not the values that you were shown; look at the approval again")
    if not approve and not reason.strip():
        raise Invalid("give a reason; the agent is told it")
    was = items.approval_status(row, tx.now)
    if was != "pending" and (approve or was != "approved"):
        by = f" (decided by {row.decided_by})" if row.decided_by else ""
        raise RemitError(f"approval {row.id} is {was}{by}, so there is nothing to decide")
    status, reason = "approved" if approve else "rejected", visible(reason.strip(), keep="\n")
    expires_at = tx.now + operator.config.settings.approvals.expire_after
    changes = {"status": status, "decided_by": operator.name, "decided_at": tx.now, "note": reason}
    tx.execute(update(approvals).where(approvals.c.id == row.id).values(expires_at=expires_at, **changes))
    about = {"approval": row.id, "subject": row.action, "waited": round(tx.now - row.created_at, 1), "reason": reason}
    tx.record(DECISION, operator.name, "approve" if approve else "reject", status, agent=row.agent, **about)
    if row.agent:
        _wake(tx, row, status, operator.name, reason)
    tx.signal(topic(row.id))
    tx.signal(points.TOPIC)
    return {
        "id": row.id,
        "status": status,
        "agent": row.agent,
        "action": row.action,
        "expires": format_time(expires_at),
    }


def _wake(tx: Transaction, row: Row[Any], status: str, decider: str, reason: str) -> None:
    payload = {
        "approval": row.id,
        "status": status,
        "action": row.action,
        "params": orjson.loads(row.params),
        "decided_by": decider,
        "reason": reason,
        "original": wakeups.original_event(tx, row.context.get("wakeup")),
    }
    key = topic(row.id)
    if row.status == "approved":  # The approval is being taken back.
        wakeups.withdraw(tx, row.agent, key)
        key += ":withdrawn"
    title = f"{decider} {status} {row.action}"
    if status in ("expired", "void"):
        key, title = f"{key}:{status}", f"The approval for {row.action} is {status}"
    wakeups.enqueue(tx, row.agent, key, f"remit.{status}", title, payload)


def void(tx: Transaction, actor: str, reason: str, which: Callable[[Row[Any]], bool]) -> int:
    """Void the open approvals that `which` picks, and return how many."""
    rows = [
        row for row in tx.execute(select(*_LIGHT_COLUMNS).where(_OPEN, approvals.c.expires_at > tx.now)) if which(row)
    ]
    _end(tx, rows, "void", actor, reason)
    return len(rows)


def void_outdated(tx: Transaction, deployment: Deployment, departed: Names) -> None:
    """Void what nobody could use under this commit."""
    actions = deployment.config.actions

    def outdated(row: Row[Any]) -> bool:
        changed = row.action not in actions or actions[row.action].definition != row.definition
        return bool(row.agent) and (changed or row.agent in departed.get("agent", ()))

    void(tx, OWN_SYSTEM, "a commit changed the action, its target or the agent", outdated)


async def expire(store: Store) -> None:
    due = select(*_LIGHT_COLUMNS).where(_OPEN, approvals.c.expires_at <= time.time())
    if await store.read(lambda db: db.execute(due.limit(1)).first()):
        await store.write(lambda tx: _end(tx, list(tx.execute(due)), "expired", OWN_SYSTEM, ""))


def _end(tx: Transaction, rows: list[Row[Any]], status: str, actor: str, reason: str) -> None:
    parked_in: dict[str, str | None] = {}
    # Every call waits for this, so there is no statement for each row.
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        these = approvals.c.id.in_([row.id for row in rows[start : start + _ROWS_AT_ONCE]])
        tx.execute(update(approvals).where(these).values(status=status, note=reason))
        contexts = tx.execute(select(approvals.c.id, approvals.c.context).where(these))
        parked_in |= {row.id: row.context.get("wakeup") for row in contexts}
    for row in rows:
        unheard = row.status == "pending" or wakeups.withdraw(tx, row.agent, topic(row.id))
        if unheard and (wakeup := parked_in[row.id]) and wakeups.left_unfinished(tx, wakeup):
            _wake(tx, tx.execute(select(approvals).where(approvals.c.id == row.id)).one(), status, actor, reason)
        action = "expire" if status == "expired" else status
        tx.record(EVENT, actor, action, status, agent=row.agent, approval=row.id, subject=row.action, reason=reason)
        tx.signal(topic(row.id))
        tx.signal(points.TOPIC)


async def wait_for(store: Store, agent: str, approval_id: str, seconds: float) -> dict[str, Any]:
    """An agent's view of its approval, once it is decided or the time is up."""
    view: dict[str, Any] = {}

    async def decided() -> bool | None:
        row = await store.read(lambda db: own_approval(agent, approval_id, db))
        status = items.approval_status(row, time.time())
        view.update(approval=row.id, status=status, action=row.action, expires=format_time(row.expires_at))
        view.update(decided_by=row.decided_by or None, reason=row.note or None)
        return True if status != "pending" else None

    await store.until(topic(approval_id), decided, min(seconds, LIMITS.wait_seconds))
    return view
