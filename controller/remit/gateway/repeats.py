"""Keeping a write from being sent twice: idempotency keys, and doubt after an unknown outcome."""

import dataclasses
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from remit.gateway.call import Call, call_digest
from remit.store.record import unfinished_calls
from remit.store.schema import doubts, idempotency
from remit.store.store import Store
from remit.store.transaction import WRITING, Transaction
from remit.targets.target import Answer

_TOPIC = "answers"
_KEY_CHARACTERS = 255
IN_FLIGHT = Answer(
    "unknown", "The first call with this Idempotency-Key has not ended yet. Ask again with the same key."
)


def _under_key(call: Call) -> ColumnElement[bool]:
    return (idempotency.c.agent == call.agent) & (idempotency.c.key == call.idempotency_key)


def recorded_answer(tx: Transaction, call: Call) -> Answer | None:
    """What to say in place of sending, if the key was used before. A new key is bound to these values."""
    if len(call.idempotency_key) > _KEY_CHARACTERS or not call.idempotency_key.isprintable():
        return Answer("invalid", f"An Idempotency-Key has at most {_KEY_CHARACTERS} printable characters.")
    row = tx.execute(select(idempotency).where(_under_key(call))).first()
    if row is None:
        values = {"agent": call.agent, "key": call.idempotency_key, "call_digest": call.digest, "created_at": tx.now}
        tx.execute(insert(idempotency).values(values))
        return None
    if row.call_digest != call.digest:
        return Answer("invalid", "This Idempotency-Key was used for other values. Use a new key for a new call.")
    return _answer_in(row)


def earlier_answer(tx: Transaction, call: Call) -> Answer | None:
    """The answer to this same call under its key. It binds no key, since the call is refused otherwise."""
    if not (call.idempotency_key and call.idempotency_key.isprintable()):
        return None
    row = tx.execute(select(idempotency).where(_under_key(call), idempotency.c.call_digest == call.digest)).first()
    return _answer_in(row) if row else None


def _answer_in(row: Row[Any]) -> Answer | None:
    return _replay(row.answer) if row.answer else IN_FLIGHT if row.call else None


def claim_key(tx: Transaction, call: Call) -> None:
    tx.execute(update(idempotency).where(_under_key(call)).values(call=call.id))


def keep_answer(tx: Transaction, call_id: int, answer: Answer) -> None:
    """Keep the answer for retries. If nothing reached the target, a retry may try again."""
    kept = dataclasses.asdict(answer) | {"result": answer.result and answer.result.decode()}
    values: dict[str, Any] = {"answer": orjson.dumps(kept)} if answer.reached else {"call": None}
    tx.execute(update(idempotency).where(idempotency.c.call == call_id).values(values))
    tx.signal(_TOPIC)


def _replay(stored: bytes) -> Answer:
    kept = orjson.loads(stored)
    return Answer(**kept | {"result": kept["result"] and kept["result"].encode(), "replayed": True})


async def wait_for_answer(store: Store, call: Call) -> Answer:
    def look(db: Connection) -> Answer | None:
        row = db.execute(select(idempotency).where(_under_key(call))).one()
        if row.call is None:
            return Answer("failed", "The first call with this Idempotency-Key did not reach the target. Try again.")
        return _replay(row.answer) if row.answer else None

    return await store.until(_TOPIC, lambda: store.read(look), call.action.operation.spec.timeout + 5) or IN_FLIGHT


def doubt_about(tx: Transaction, call: Call) -> int | None:
    """The identical write whose outcome is unknown, if there is one."""
    # A client whose replica died resends at once, long before that replica is given up.
    for lane in () if call.action.read_only else tx.adrift:
        for row in unfinished_calls(tx.db, lane):
            if row.status == WRITING and call_digest(row.agent, row.action, orjson.loads(row.params)) == call.digest:
                return int(row.id)
    if (call.agent, call.name) not in tx.controls.doubted:
        return None
    earlier: int | None = tx.db.scalar(select(doubts.c.call).where(doubts.c.call_digest == call.digest))
    return earlier


def doubt(tx: Transaction, digest: str, agent: str, action: str, call_id: int) -> None:
    tx.execute(delete(doubts).where(doubts.c.call_digest == digest))
    tx.execute(insert(doubts).values(call_digest=digest, agent=agent, action=action, call=call_id))
    tx.controls_changed()


def clear_doubt(tx: Transaction, call: Call) -> None:
    """A person approved sending it again, and this time the outcome is known."""
    if doubt_about(tx, call):
        tx.execute(delete(doubts).where(doubts.c.call_digest == call.digest))
        tx.controls_changed()
