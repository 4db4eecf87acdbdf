"""An operator's side of the wake-up queues, and their upkeep."""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, null, select, update

from remit.config.fields import OWN_SYSTEM
from remit.errors import RemitError
from remit.events.leases import OPEN, WITHOUT_PAYLOAD, alert_key
from remit.events.wakeups import topic
from remit.inbox.points import resolve
from remit.limits import LIMITS
from remit.policy.people import Operator
from remit.store import ids
from remit.store.schema import wakeups
from remit.store.store import Store
from remit.store.transaction import DECISION, EVENT, Transaction
from remit.text import format_time

_FAILED = wakeups.c.status == "failed"


def list_wakeups(db: Connection, viewer: Operator, agent: str, ended: bool, limit: int) -> list[dict[str, Any]]:
    """The newest, oldest first. Without `ended`, only those that wait, run or have failed."""
    query = WITHOUT_PAYLOAD if ended else WITHOUT_PAYLOAD.where(OPEN | _FAILED)
    if agent:
        viewer.require_sight(agent)
        query = query.where(wakeups.c.agent == agent)
    elif not viewer.sees_all:
        query = query.where(wakeups.c.agent.in_(viewer.agents))
    rows = db.execute(query.order_by(wakeups.c.created_at.desc()).limit(limit)).all()
    shown = ("id", "agent", "status", "event", "title", "attempts")
    return [
        {name: getattr(row, name) for name in shown} | {"created": format_time(row.created_at)} for row in rows[::-1]
    ]


def retry(tx: Transaction, operator: Operator, start: str = "", agent: str = "") -> list[str]:
    """Queue a failed wake-up again, or all of an agent's. Returns their ids."""
    if start:
        seen = [row for row in ids.starting_with(tx.db, wakeups, start) if operator.may_see(agent=row.agent)]
        row = ids.only(seen, start, "wake-up", "remit wakeup list")
        if row.status != "failed":
            raise RemitError(f"wake-up {row.id} is {row.status}; only one that has failed can be retried")
        agent, which = row.agent, wakeups.c.id == row.id
    else:
        operator.config.require_agent(agent)
        which = wakeups.c.agent == agent
    operator.require_decider("retry this", agent=agent)
    again = {"status": "waiting", "failures": 0, "available_at": wakeups.c.created_at, "finished_at": None}
    retried = list(tx.execute(update(wakeups).where(which, _FAILED).values(again).returning(wakeups.c.id)).scalars())
    for wakeup_id in retried:
        tx.record(DECISION, operator.name, "wakeup.retry", agent=agent, wakeup=wakeup_id)
        resolve(tx, alert_key(wakeup_id))
    tx.signal(topic(agent))
    return retried


def drop(tx: Transaction, agents: Collection[str]) -> None:
    """A later agent of the same name must not inherit the work of one that was removed."""
    for agent in agents:
        unfinished = (wakeups.c.agent == agent) & (OPEN | _FAILED)
        for wakeup_id in tx.db.scalars(select(wakeups.c.id).where(wakeups.c.agent == agent, _FAILED)).all():
            resolve(tx, alert_key(wakeup_id))
        if count := tx.execute(update(wakeups).where(unfinished).values(status="dropped", finished_at=tx.now)).rowcount:
            tx.record(EVENT, OWN_SYSTEM, "wakeup.drop", agent=agent, count=count)


async def clear_old_payloads(store: Store) -> None:
    """The row stays, since it is what stops a late redelivery."""
    ended = wakeups.c.status.in_(("done", "withdrawn", "dropped"))
    old = ended & (wakeups.c.finished_at < time.time() - LIMITS.wakeup_payload_days * 86400)
    batch = select(wakeups.c.id).where(old, wakeups.c.payload.is_not(None)).limit(500)
    while found := await store.read(lambda db: db.scalars(batch).all()):
        clearing = update(wakeups).where(wakeups.c.id.in_(found)).values(payload=null())
        await store.write(lambda tx: tx.execute(clearing).rowcount)  # noqa: B023
