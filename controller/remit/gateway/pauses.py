"""The kill switch. It lives in the store, so it works with git down and no revert undoes it."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from remit.errors import Forbidden, NotFound
from remit.events import wakeups
from remit.gateway import approvals
from remit.policy.people import Operator
from remit.store.controls import EVERY, Pause
from remit.store.schema import pauses
from remit.store.transaction import DECISION, Transaction
from remit.text import did_you_mean, format_time, visible


def pause(tx: Transaction, operator: Operator, agent: str, action: str = EVERY, reason: str = "") -> dict[str, Any]:
    """Stop an agent, or all for `*`, from calling the actions that match."""
    config = operator.config
    if agent != EVERY:
        config.require_agent(agent)
    operator.require_decider("pause this", agent="" if agent == EVERY else agent)
    if not config.matching(action):
        raise NotFound(f"{action!r} matches no action, so nothing was paused{did_you_mean(action, config.actions)}")
    this = (pauses.c.agent == agent) & (pauses.c.action == action)
    stop = Pause(agent, action, visible(reason), operator.name, tx.now)
    # A member must not make another's pause their own, and so liftable, by repeating it.
    if operator.role != "member":
        tx.execute(delete(pauses).where(this))
    if tx.execute(select(pauses).where(this)).first() is None:
        tx.execute(insert(pauses).values(asdict(stop)))
    tx.controls_changed()
    tx.record(DECISION, operator.name, "pause", agent=agent, subject=action, reason=stop.reason)
    voided = approvals.void(
        tx, operator.name, "paused", lambda row: bool(row.agent) and stop.covers(row.agent, row.action)
    )
    return {"agent": agent, "action": action, "voided": voided}


def resume(tx: Transaction, operator: Operator, agent: str, action: str = "", reason: str = "") -> dict[str, Any]:
    """Lift that agent's pauses, or just the one on `action`. `*` lifts only those that were set for all."""
    operator.require_decider("resume this", agent="" if agent == EVERY else agent)
    which = (pauses.c.agent == agent) & (pauses.c.action == action if action else pauses.c.action != "")
    lifted = tx.execute(delete(pauses).where(which).returning(pauses.c.paused_by)).scalars().all()
    if operator.role == "member" and (others := set(lifted) - {operator.name}):
        raise Forbidden(f"{others.pop()} paused this; ask them, an approver or an admin to resume it")
    if not lifted and agent != EVERY:
        operator.config.require_agent(agent)
    if lifted:
        tx.controls_changed()
        tx.record(DECISION, operator.name, "resume", agent=agent, subject=action or EVERY, reason=reason)
    for name in operator.config.agents if agent == EVERY else [agent]:
        tx.signal(wakeups.topic(name))
    remaining = [stop for stop in list_pauses(tx.db, operator) if agent == EVERY or stop["agent"] in (agent, EVERY)]
    return {"agent": agent, "lifted": len(lifted), "still_paused": remaining}


def list_pauses(db: Connection, viewer: Operator) -> list[dict[str, Any]]:
    return [
        {
            "agent": row.agent,
            "action": row.action,
            "reason": row.reason,
            "by": row.paused_by,
            "since": format_time(row.created_at),
        }
        for row in db.execute(select(pauses).order_by(pauses.c.created_at))
        if row.agent == EVERY or viewer.may_see(agent=row.agent)
    ]
