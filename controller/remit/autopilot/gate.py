"""When a run is clear for an automatic merge, and `settled`, which enforces it."""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import Connection, delete, insert, select, update

from remit.autopilot import entries, notices
from remit.autopilot.entries import KEEP, WATCHER_KEEP, Run
from remit.config.fields import OWN_SYSTEM
from remit.events import wakeups
from remit.gateway.approvals import void
from remit.gateway.call import Call
from remit.reconciler.departures import Names
from remit.reconciler.deployment import Deployment
from remit.store.schema import approvals, decisions, run_holds, runs
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.text import plural


def missing_from(db: Connection, run: Run) -> list[dict[str, Any]]:
    """What keeps the run from being clear: each a `what`, a `message` and the `entries` concerned."""
    if run.status != "open":
        how = f"call {run.call} has used it" if run.status == "used" else f"{run.closed_by} closed it"
        return [{"what": "closed", "message": f"The run is over: {how}.", "entries": []}]
    light = [decisions.c[name] for name in ("id", "kind", "option", "overturned_after")]
    log = db.execute(select(*light).where(decisions.c.run_id == run.id).order_by(decisions.c.position)).all()
    last, missing = log[-1], []

    def add(what: str, concerned: list[str], message: str) -> None:
        if concerned:
            counted = message.format(decisions=plural(len(concerned), "decision"), count=len(concerned))
            missing.append({"what": what, "message": counted, "entries": concerned})

    add("pending", [entry.id for entry in log if not entry.option], "Nobody has answered {decisions}.")
    add(
        "watcher-kept",
        [entry.id for entry in log if entry.option == WATCHER_KEEP and entry.kind == "question"],
        "A person must answer each question, and only a watcher has kept {count}.",
    )
    add(
        "overturned",
        [entry.id for entry in log if entry.overturned_after >= len(log)],
        "A person overturned {decisions} since the last entry; the agent must rework that and log a new phase.",
    )
    if last.kind != "phase":
        add("phase", [last.id], "The last entry is not a phase; the agent must log one.")
    elif run.used_through >= len(log):
        add("phase", [last.id], "The run was closed after its last phase; the agent must log a new one.")
    elif last.option != KEEP:
        add("phase", [last.id], "No person has kept the last phase.")
    return missing


def open_runs(db: Connection, agent: str) -> Sequence[Run]:
    return db.execute(select(runs).where(runs.c.agent == agent, runs.c.status == "open").order_by(runs.c.name)).all()


class Settlement:
    """The gateway's `Runs`. It works inside the transaction that admits a call, so calls take turns at a run."""

    def clear_run(self, tx: Transaction, agent: str) -> str | None:
        return _clear_run(tx.db, agent)

    def close(self, tx: Transaction, call: Call) -> None:
        this = (runs.c.agent == call.agent) & (runs.c.name == call.closed_run)
        tx.execute(update(runs).where(this).values(status="used", call=call.id, used_through=runs.c.length))
        tx.record(EVENT, OWN_SYSTEM, "use-run", "used", agent=call.agent, run=call.closed_run, call=str(call.id))
        # If this call was parked before, approving that now would send it a second time.
        twins = set(tx.db.scalars(select(approvals.c.id).where(approvals.c.call_digest == call.digest)))
        void(tx, OWN_SYSTEM, "a clear run let the same call through", lambda row: row.id in twins)
        for approval in twins:
            wakeups.withdraw(tx, call.agent, _settled_key(tx, call.agent, call.closed_run, approval))

    def reopen(self, tx: Transaction, call: Call) -> None:
        this = (runs.c.agent == call.agent) & (runs.c.call == call.id) & (runs.c.status == "used")
        if tx.execute(update(runs).where(this).values(status="open", call=None, used_through=0)).rowcount:
            tx.record(EVENT, OWN_SYSTEM, "reopen-run", agent=call.agent, run=call.closed_run, call=str(call.id))

    def hold(self, tx: Transaction, call: Call, approval: str) -> None:
        if not tx.db.scalar(select(run_holds.c.approval).where(run_holds.c.approval == approval)):
            tx.execute(insert(run_holds).values(approval=approval, agent=call.agent))
            _update_blocking(tx, call.agent)


def _clear_run(db: Connection, agent: str) -> str | None:
    unclosed = open_runs(db, agent)
    return str(unclosed[0].name) if len(unclosed) == 1 and not missing_from(db, unclosed[0]) else None


def _update_blocking(tx: Transaction, agent: str) -> None:
    notices.update_points(tx, agent, entries.load(tx.db, entries.PENDING, runs.c.agent == agent))


def _settled_key(tx: Transaction, agent: str, run: str, approval: str) -> str:
    found = tx.execute(select(runs.c.id, runs.c.length).where(runs.c.agent == agent, runs.c.name == run)).one()
    return f"settled:{approval}:{found.id}:{found.length}"


def wake_if_settled(tx: Transaction, agent: str) -> None:
    """Tell an agent that a call which was parked for its run can go now."""
    if (held := entries.held_calls(tx.db, agent)) and (run := _clear_run(tx.db, agent)):
        for parked in held:
            step = "Repeat this call with the same values. The run lets one call through."
            payload = {"run": run, "action": parked.action, "params": orjson.loads(parked.params), "next": step}
            key = _settled_key(tx, agent, run, parked.id)
            wakeups.enqueue(tx, agent, key, "remit.settled", f"The run {run} is clear for {parked.action}", payload)


async def release_holds(store: Store) -> None:
    """Once a parked call is answered, void or expired, the decisions behind it hold nothing up."""
    ended = select(run_holds).outerjoin(approvals, approvals.c.id == run_holds.c.approval)
    ended = ended.where(approvals.c.status.is_distinct_from("pending"))

    def release(tx: Transaction) -> None:
        holds = tx.execute(ended).all()
        tx.execute(delete(run_holds).where(run_holds.c.approval.in_([hold.approval for hold in holds])))
        for agent in {hold.agent for hold in holds}:
            _update_blocking(tx, agent)

    if await store.read(lambda db: db.execute(ended.limit(1)).first()):
        await store.write(release)


def close_run(tx: Transaction, run: Run, closer: str, kind: str, reason: str) -> None:
    """End a run without letting a call through. Its entries stay, and what was pending leaves the inbox."""
    closing = {"status": "closed", "closed_by": closer, "used_through": run.length}
    tx.execute(update(runs).where(runs.c.id == run.id).values(closing))
    pending = entries.load(tx.db, decisions.c.run_id == run.id, entries.UNANSWERED)
    tx.record(kind, closer, "close-run", "closed", agent=run.agent, run=run.name, pending=len(pending), reason=reason)
    notices.update_points(tx, run.agent, pending)
    notices.update_note(tx, run.id)


def close_departed(tx: Transaction, _: Deployment, departed: Names) -> None:
    """A later agent of the same name must not inherit a clear run."""
    for agent in departed.get("agent", ()):
        for run in open_runs(tx.db, agent):
            close_run(tx, run, OWN_SYSTEM, EVENT, "a commit removed the agent")
