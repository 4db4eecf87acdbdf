"""The one list of what waits for a person, as each operator may see it."""

import hashlib
import time
from typing import Any

import orjson
from sqlalchemy import Connection, Row, select, update

from remit.errors import RemitError
from remit.inbox.points import TOPIC
from remit.policy.people import Operator
from remit.store import ids
from remit.store.schema import approvals, points
from remit.store.transaction import DECISION, Transaction
from remit.text import format_time

_ORDER = {kind: rank for rank, kind in enumerate(("alert", "proposal", "decision", "finding", "note"))}
_ELSEWHERE = {"proposal": "remit proposal reject ID", "decision": "remit autopilot pending"}


def list_items(db: Connection, viewer: Operator) -> list[dict[str, Any]]:
    """What holds an agent up comes first, longest wait on top. Then open points, by kind."""
    now = time.time()
    shared = ("id", "agent", "system", "title", "created_at")
    waiting = select(*(approvals.c[name] for name in shared)).where(
        approvals.c.status == "pending", approvals.c.expires_at > now
    )
    raised = select(*(points.c[name] for name in (*shared, "kind", "blocking"))).where(points.c.status == "open")
    rows: list[Any] = [(*row, "approval", True) for row in db.execute(waiting)]
    rows += db.execute(raised)
    rows.sort(key=lambda row: (-1 if row[6] else _ORDER[row[5]], row[4]))
    return [_summary(viewer, now, *row) for row in rows if viewer.may_see(agent=row[1], system=row[2])]


def _summary(
    viewer: Operator,
    now: float,
    item_id: str,
    agent: str,
    system: str,
    title: str,
    at: float,
    kind: str,
    blocking: bool,
) -> dict[str, Any]:
    return {
        "id": item_id,
        "kind": kind,
        "blocking": blocking,
        "agent": agent or None,
        "system": system or None,
        "owner": viewer.config.owner_of(agent=agent, system=system) or None,
        "title": title,
        "created": format_time(at),
        "waiting_seconds": max(0, round(now - at)),
    }


def find(db: Connection, viewer: Operator, start: str) -> Row[Any]:
    """The approval or point that an id, which may be abbreviated, means to this viewer. Open ones win."""
    for live in (True, False):
        rows = ids.starting_with(db, approvals, start, approvals.c.status == "pending" if live else None)
        rows += ids.starting_with(db, points, start, points.c.status == "open" if live else None)
        if rows := [row for row in rows if viewer.may_see(agent=row.agent, system=row.system)]:
            break
    return ids.only(rows, start, "item", "remit inbox")


def is_approval(row: Row[Any]) -> bool:
    return "call_digest" in row._fields


def approval_status(row: Row[Any], now: float) -> str:
    return "expired" if row.status in ("pending", "approved", "rejected") and row.expires_at <= now else str(row.status)


def shown_digest(row: Row[Any]) -> str:
    """Covers all that an approval binds, so that a form can say what it displayed."""
    return hashlib.sha256(orjson.dumps([row.id, row.call_digest, row.definition, row.version])).hexdigest()


def describe(row: Row[Any], viewer: Operator) -> dict[str, Any]:
    """An item in full."""
    now = time.time()
    may_decide = viewer.may_decide(agent=row.agent, system=row.system)
    basics = (viewer, now, row.id, row.agent, row.system, row.title, row.created_at)
    if not is_approval(row):
        rest = {"status": row.status, "author": row.author, "detail": row.detail, "may_decide": may_decide}
        return dict(row.data) | _summary(*basics, row.kind, row.blocking and row.status == "open") | rest
    status, context = approval_status(row, now), dict(row.context)
    if "edits" in context and not viewer.may_see(agent=context["edits"]):  # Their agent asks to edit another's.
        del context["diff"], context["plan"]
    return {
        **context,
        **_summary(*basics, "approval", status == "pending"),
        "status": status,
        "action": row.action,
        "params": orjson.loads(row.params),
        "digest": shown_digest(row),
        "expires": format_time(row.expires_at),
        "admin_only": row.admin_only,
        "may_decide": viewer.role == "admin" if row.admin_only else may_decide,
        "decided_by": row.decided_by or None,
        "note": row.note or None,
        "call": row.call and str(row.call),
    }


def dismiss(tx: Transaction, operator: Operator, start: str) -> dict[str, Any]:
    row = find(tx.db, operator, start)
    operator.require_decider("dismiss this", agent=row.agent, system=row.system)
    if is_approval(row):
        raise RemitError(f"an agent is waiting for {row.id}; answer it with `remit approve` or `remit reject`")
    if row.kind in _ELSEWHERE:
        raise RemitError(f"a {row.kind} needs an answer; use `{_ELSEWHERE[row.kind].replace('ID', row.id)}`")
    if row.status == "open":
        closing = {"status": "dismissed", "closed_at": tx.now, "closed_by": operator.name}
        tx.execute(update(points).where(points.c.id == row.id).values(closing))
        tx.record(DECISION, operator.name, "dismiss", agent=row.agent, item=row.id, title=row.title)
        tx.signal(TOPIC)
    return {"id": row.id, "status": "dismissed"}
