"""A call's side of an approval: asking the question, finding its answer and spending it."""

from typing import Any

import orjson
from sqlalchemy import Connection, Row, func, insert, select, update

from remit.config import own
from remit.errors import NotFound
from remit.events import wakeups
from remit.gateway.call import Call
from remit.inbox import points
from remit.inbox.items import approval_status
from remit.jsontext import canonical
from remit.limits import LIMITS
from remit.policy.rules import NO_GRANT, Verdict
from remit.store.ids import new_id
from remit.store.schema import approvals
from remit.store.transaction import Transaction
from remit.targets.target import Answer
from remit.text import format_time, plural

_TITLE_VALUES_CHARACTERS = 80


def topic(approval_id: str) -> str:
    return f"approval:{approval_id}"


def denial(name: str, verdict: Verdict, hint: str = "") -> Answer:
    if verdict is NO_GRANT:
        why = f"You have no grant for {name} with these values{hint or '.'}"
    else:
        why = f"{name} is denied by the rule `{verdict.rule}` ({verdict.place}). {verdict.reason}".strip()
    return Answer("denied", f"{why} If you need it, report that with remit.report; do not work around it.")


def own_approval(agent: str, approval_id: str, db: Connection) -> Row[Any]:
    mine = (approvals.c.id == approval_id) & (approvals.c.agent == agent)
    row = db.execute(select(approvals).where(mine)).first() if approval_id.isalnum() else None
    if row is None:
        raise NotFound(f"you have no approval {approval_id[:64]!r}; use the id that the parked call returned")
    return row


def approved_call(agent: str, approval_id: str, db: Connection) -> tuple[str, dict[str, Any]]:
    row = own_approval(agent, approval_id, db)
    return row.action, orjson.loads(row.params)


def find_approval_or_park(tx: Transaction, call: Call, doubt: int | None) -> Answer | None:
    """None if an approval covers the call. It is then noted on the call, to be spent when that is recorded."""
    identical = select(*(column for column in approvals.c if column.name not in ("params", "context")))
    identical = identical.where(approvals.c.call_digest == call.digest)
    earlier = tx.execute(identical.order_by(approvals.c.created_at.desc()).limit(100)).all()
    covering = [
        row for row in earlier if (row.definition, row.version) == (call.action.definition, call.binding.version)
    ]
    pending = ""
    for row in covering:
        status = approval_status(row, tx.now)
        if doubt and status in ("approved", "pending") and not _warns_of_a_repeat(tx, row.id):
            continue
        if status == "approved":
            call.approval, call.approved_by = row.id, row.decided_by
            return None
        if status == "pending":  # An older one may be approved: it was given back when nothing reached the target.
            pending = pending or row.id
        if status == "rejected":
            message = f"{row.decided_by} rejected this call: {row.note} Do not repeat it."
            return Answer("rejected", message, more={"approval": row.id, "reason": row.note})
    if pending:
        return _parked(pending, "It is still waiting for a person.", repeated=True)
    return _park(tx, call, doubt, next((row for row in earlier if row.status == "used"), None))


def _warns_of_a_repeat(tx: Transaction, approval_id: str) -> bool:
    """Only a person who was told of the earlier call can agree to sending it again."""
    return bool(tx.execute(select(approvals.c.context).where(approvals.c.id == approval_id)).scalar_one()["warning"])


def _park(tx: Transaction, call: Call, doubt: int | None, used: Row[Any] | None) -> Answer:
    pending = (approvals.c.status == "pending") & (approvals.c.agent == call.agent)
    if tx.execute(select(func.count()).where(pending)).scalar_one() >= LIMITS.pending_approvals:
        message = f"Too many of your calls are waiting for a person; {LIMITS.describe('pending_approvals')}."
        return Answer("limited", message, more={"retry_after": 60})
    action, params, approval_id = call.action, canonical(call.params).decode(), new_id()
    warning = None
    if doubt:
        warning = f"An identical call ({doubt}) was already sent and its outcome is unknown. It may have taken effect."
    elif used:
        warning = f"An identical call already ran, under approval {used.id} of {format_time(used.decided_at)}."
    context = {
        "description": action.operation.spec.description,
        "target": f"{action.operation.method} {action.system.destination.rstrip('/')}{call.prepared.path}"
        if action.operation.method
        else action.system.destination,
        "rule": call.verdict.cited,
        "reason": call.verdict.reason or None,
        "warning": warning,
        "commit": call.deployment.commit,
        "wakeup": wakeups.being_handled(tx, call.agent, call.caller.wakeup),
    }
    # A list shows values whole or not at all.
    values = params if len(params) <= _TITLE_VALUES_CHARACTERS else f"with {plural(len(call.params), 'value')}"
    tx.execute(
        insert(approvals).values(
            id=approval_id,
            status="pending",
            agent=call.agent,
            system=action.system.name,
            action=call.name,
            title=f"{call.name} {values}",
            params=params,
            call_digest=call.digest,
            definition=action.definition,
            version=call.binding.version,
            admin_only=call.name in own.SELF_SERVICE,
            created_at=tx.now,
            expires_at=tx.now + call.deployment.config.settings.approvals.expire_after,
            context=context | call.binding.shown,
        )
    )
    tx.signal(points.TOPIC)
    return _parked(approval_id, " ".join(filter(None, ["It waits for a person.", call.verdict.reason, warning])))


def _parked(approval_id: str, why: str, repeated: bool = False) -> Answer:
    message = (
        f"This call is parked as approval {approval_id} and has not run. {why} Carry on with other work, and later "
        f"repeat the same call with the same values, or call remit.run_approved with this approval."
    )
    return Answer("parked", message, more={"approval": approval_id, "repeated": repeated})


def spend(tx: Transaction, call: Call) -> None:
    tx.execute(update(approvals).where(approvals.c.id == call.approval).values(status="used", call=call.id))
    wakeups.withdraw(tx, call.agent, topic(call.approval))
    tx.signal(topic(call.approval))


def refund(tx: Transaction, call: Call) -> None:
    """Nothing reached the target, so the approval still stands, unless a pause came meanwhile."""
    status = "void" if tx.controls.pause_on(call.agent, call.name) else "approved"
    tx.execute(update(approvals).where(approvals.c.id == call.approval).values(status=status, call=None))
