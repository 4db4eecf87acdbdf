"""The transactions around a call: the one that admits it, and the one that records its outcome."""

from typing import Any, Protocol

import orjson

from remit.config.fields import OWN_SYSTEM
from remit.errors import Unauthenticated
from remit.gateway import parking, repeats
from remit.gateway.call import Call, call_digest
from remit.store.record import unfinished_calls
from remit.store.transaction import EVENT, READING, WRITING, Transaction
from remit.targets.target import Answer
from remit.text import visible

_REFUSED_PARAMS_BYTES = 64_000


class Outdated(Exception):
    """The call was decided under a commit that is no longer the active one."""

    def __init__(self, commit: str) -> None:
        self.commit = commit


class Runs(Protocol):
    """The autopilot's part in `settled`."""

    def clear_run(self, tx: Transaction, agent: str) -> str | None:
        """The run that makes the agent settled, if it is."""

    def close(self, tx: Transaction, call: Call) -> None:
        """`call.closed_run` let this call through."""

    def reopen(self, tx: Transaction, call: Call) -> None:
        """That call did not take effect after all."""

    def hold(self, tx: Transaction, call: Call, approval: str) -> None:
        """The call is parked, and would not be if its agent were settled."""


class Admission:
    runs: Runs | None = None

    def admit(self, call: Call, tx: Transaction) -> Answer | None:
        """Record the call. With no answer, it may be sent once this is committed."""
        controls = tx.controls
        if call.caller.token_id in controls.revoked_tokens:
            raise Unauthenticated("this token was revoked; ask an operator for a new one")
        if controls.active_commit != call.deployment.commit:
            raise Outdated(controls.active_commit)
        answer = self._obstacle(call, tx)
        if answer is None:
            self._start(call, tx)
        elif answer is not repeats.IN_FLIGHT:
            _record_refusal(call, answer, tx)
        return answer

    def _obstacle(self, call: Call, tx: Transaction) -> Answer | None:
        if tx.controls.pauses and (pause := tx.controls.pause_on(call.agent, call.name)):
            reason = f": {pause.reason}" if pause.reason else ""
            return Answer("paused", f"{pause.paused_by} has paused this{reason}. Stop, and do not work around it.")
        if call.refusal:
            return (call.unbound and repeats.earlier_answer(tx, call)) or call.refusal
        if call.access.reads_settled and self.runs and (run := self.runs.clear_run(tx, call.agent)):
            unsettled, call.verdict = call.verdict, call.access.decide(call.params, settled=True)
            call.closed_run = run if call.verdict.effect == "allow" != unsettled.effect else ""
        if call.verdict.effect == "deny":
            return parking.denial(call.name, call.verdict)
        if call.idempotency_key and (recorded := repeats.recorded_answer(tx, call)):
            return recorded
        doubt = repeats.doubt_about(tx, call) if tx.controls.doubted or tx.adrift else None
        if (doubt or call.named_approval or call.verdict.effect == "ask") and (
            waiting := parking.find_approval_or_park(tx, call, doubt)
        ):
            self._note_hold(call, waiting, tx)
            return waiting
        return not_ready(call) if call.target.obstacle else None

    def _note_hold(self, call: Call, answer: Answer, tx: Transaction) -> None:
        asked = call.access.reads_settled and call.verdict.effect == "ask" and answer.status == "parked"
        if asked and self.runs and answer.more and call.access.decide(call.params, settled=True).effect == "allow":
            self.runs.hold(tx, call, answer.more["approval"])

    def _start(self, call: Call, tx: Transaction) -> None:
        action, detail = call.access.action, ""
        params = "" if action.operation.spec.usage and action.read_only else orjson.dumps(call.params).decode()
        if call.approval or call.closed_run:
            detail = _detail({"approval": call.approval, "approved_by": call.approved_by, "settled": call.closed_run})
        status = READING if action.read_only else WRITING
        commit, rule = call.deployment.commit, call.verdict.cited
        call.id = tx.record_call(call.caller.name, call.name, status, commit, rule, params, detail)
        if call.approval:
            parking.spend(tx, call)
        if call.idempotency_key:
            repeats.claim_key(tx, call)
        if call.closed_run and self.runs:
            self.runs.close(tx, call)

    def conclude(self, call: Call, answer: Answer, took_us: int, tx: Transaction) -> None:
        if call.id not in tx.open_calls:  # Another replica took this one for dead, and its `unknown` stands.
            about = {"call": str(call.id), "subject": call.name}
            tx.record(EVENT, OWN_SYSTEM, "late_outcome", answer.status, agent=call.agent, **about)
            return
        detail = "" if answer.status == "ok" and answer.usage is None else _about(answer)
        commit, rule = call.deployment.commit, call.verdict.cited
        tx.record_call(call.caller.name, call.name, answer.status, commit, rule, "", detail, call.id, took_us)
        if answer.status == "unknown" and not call.action.read_only:
            repeats.doubt(tx, call.digest, call.agent, call.name, call.id)
        elif call.approval and answer.reached:
            repeats.clear_doubt(tx, call)
        elif call.approval:
            parking.refund(tx, call)
        if call.idempotency_key:
            repeats.keep_answer(tx, call.id, answer)
        if call.closed_run and self.runs and not answer.reached:
            self.runs.reopen(tx, call)

    def withdraw(self, call: Call, answer: Answer, tx: Transaction) -> None:
        """The call was never sent, since nobody heard whether its admission was committed. It may have been."""
        if call.id in tx.open_calls:
            self.conclude(call, answer, 0, tx)


def not_ready(call: Call) -> Answer:
    return Answer("unavailable", f"The system {call.action.system.name} is not ready: {call.target.obstacle}")


def recover(tx: Transaction, lane: int) -> int:
    """Give each call that a stopped controller left in flight the outcome `unknown`. Returns how many."""
    answer = Answer("unknown", "The controller stopped while this call was in flight. Check whether it took effect.")
    calls = unfinished_calls(tx.db, lane)
    for row in calls:
        tx.record_call(row.agent, row.action, "unknown", row.config, row.rule, "", _about(answer), row.id)
        repeats.keep_answer(tx, row.id, answer)
        if row.status == WRITING:
            repeats.doubt(
                tx, call_digest(row.agent, row.action, orjson.loads(row.params)), row.agent, row.action, row.id
            )
    return len(calls)


def _record_refusal(call: Call, answer: Answer, tx: Transaction) -> None:
    private = call.access is not None and call.access.action.operation.spec.usage is not None
    keep = isinstance(call.params, dict) and answer.status != "limited" and not private
    params = orjson.dumps(call.params) if keep else b""
    if len(params) > _REFUSED_PARAMS_BYTES:
        params = b""
    rule = "" if answer.status in ("limited", "paused") else call.verdict.cited
    status = "replayed" if answer.replayed else answer.status
    name = visible(call.name[:200])
    tx.record_call(call.agent, name, status, call.deployment.commit, rule, params.decode(), _about(answer, private))


def _about(answer: Answer, private: bool = False) -> str:
    more = answer.more or {}
    kept = {key: more.get(key) for key in ("approval", "target_status", "parameters", "repeated")}
    message = "" if private or answer.status in ("ok", "parked") else answer.message[:1000]
    return _detail(kept | {"message": message, "usage": answer.usage})


def _detail(fields: dict[str, Any]) -> str:
    return orjson.dumps({key: value for key, value in fields.items() if value}).decode()
