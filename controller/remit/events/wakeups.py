"""Each agent's queue of wake-ups."""

from typing import Any

from sqlalchemy import insert, select, update

from remit.store.database import without_nul
from remit.store.ids import new_id
from remit.store.schema import wakeups
from remit.store.transaction import Transaction


def topic(agent: str) -> str:
    return f"wakeups:{agent}"


def enqueue(tx: Transaction, agent: str, key: str, event: str, title: str, payload: Any) -> str | None:
    """Wake the agent, unless this `key` already did. Returns the wake-up's id if it is new."""
    if tx.db.scalar(select(wakeups.c.id).where(wakeups.c.agent == agent, wakeups.c.key == key)):
        return None
    wakeup_id = new_id()
    values = {"agent": agent, "key": key, "event": event, "title": without_nul(title), "payload": payload}
    tx.execute(insert(wakeups).values(id=wakeup_id, status="waiting", created_at=tx.now, available_at=tx.now, **values))
    tx.signal(topic(agent))
    return wakeup_id


def withdraw(tx: Transaction, agent: str, key: str) -> bool:
    """Take back a wake-up that nobody has started on, because its work is done. Returns whether there was one."""
    unstarted = (wakeups.c.agent == agent) & (wakeups.c.key == key) & (wakeups.c.status == "waiting")
    return bool(tx.execute(update(wakeups).where(unstarted).values(status="withdrawn", finished_at=tx.now)).rowcount)


def being_handled(tx: Transaction, agent: str, wakeup_id: str) -> str | None:
    """The wake-up that a call belongs to: the one that its token names, or else the agent's only leased one."""
    if wakeup_id:
        return wakeup_id
    leased = (wakeups.c.agent == agent) & (wakeups.c.status == "leased") & (wakeups.c.available_at > tx.now)
    found = tx.db.scalars(select(wakeups.c.id).where(leased).limit(2)).all()
    return found[0] if len(found) == 1 else None


def left_unfinished(tx: Transaction, wakeup_id: str | None) -> bool:
    """Whether the work that parked a call would be forgotten, now that no decision will come."""
    facts = select(wakeups.c.agent, wakeups.c.status, wakeups.c.event).where(wakeups.c.id == wakeup_id)
    row = tx.execute(facts).first() if wakeup_id else None
    # An agent that asks again after each expiry would be woken for ever.
    if row is None or row.event == "remit.expired":
        return False
    return bool(row.status == "done" or (row.status == "leased" and not tx.controls.pause_on(row.agent)))


def original_event(tx: Transaction, wakeup_id: str | None) -> dict[str, Any] | None:
    """The event that started a piece of work, however many approvals came in between."""
    row = wakeup_id and tx.execute(select(wakeups).where(wakeups.c.id == wakeup_id)).first()
    if not row:
        return None
    if row.key.startswith("approval:"):
        return row.payload and row.payload["original"]  # type: ignore[no-any-return]
    return {"event": row.event, "title": row.title, "payload": row.payload}
