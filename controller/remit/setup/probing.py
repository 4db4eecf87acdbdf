"""Testing a system's connection. The result stands only for the address and the secrets that it was made with."""

from typing import Any

import orjson
from sqlalchemy import Connection, delete, insert, select

from remit.config.snapshot import Config, System
from remit.gateway.errands import Errands
from remit.jsontext import digest_of
from remit.reconciler.deployment import Deployment
from remit.setup.failures import advice_for, cause_of
from remit.store.schema import connection_tests
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.targets.target import Answer, Target
from remit.text import format_time, visible

_RESULT_BYTES = 2000


def fingerprint(config: Config, system: System) -> str:
    """All that a test depends on. Secrets enter as ciphertext, so this says nothing about their values."""
    probe = config.actions.get(f"{system.name}.{system.plugin.probe}")
    sealed = [config.secrets.get(f"{system.name}/{name}", ("", b""))[1].hex() for name in system.secret_names]
    place = system.spec.model_dump(exclude={"owner", "title", "enabled"})
    parts = [place, system.plugin.auth.model_dump(), system.ca.hex(), probe and probe.definition, sealed]
    return digest_of(parts)


async def run_test(errands: Errands, store: Store, running: Deployment, system: System, who: str) -> dict[str, Any]:
    """`passed`, `message`, and on failure `cause` and `advice`. The system's own `result` is returned but not kept."""
    target = running.targets.by_system[system.name]
    if target.obstacle:
        answer, cause = Answer("unavailable", f"{system.name} is not ready: {target.obstacle}"), "not_ready"
    else:
        if system.plugin.probe:
            answer = await errands.run(f"{system.name}.{system.plugin.probe}", {}, f"connection test by {who}")
        else:
            await store.write(lambda tx: tx.record(EVENT, who, "test_connection", "started", system=system.name))
            answer = await _knock(target)
        cause = cause_of(system, answer)
    message = answer.message
    if system.plugin.probe and answer.status == "ok":
        message = f"{system.name}.{system.plugin.probe} answered{' with a web page' if cause else ''}."
    outcome = {"passed": not cause, "message": visible(message[:1000]), "cause": cause or None}
    outcome["advice"] = advice_for(system, cause) if cause else None

    def keep(tx: Transaction) -> None:
        tx.record(EVENT, who, "test_connection", "failed" if cause else "ok", system=system.name, cause=cause)
        tx.execute(delete(connection_tests).where(connection_tests.c.system == system.name))
        row = {"system": system.name, "at": tx.now, "fingerprint": mark, "detail": outcome | {"by": who}}
        tx.execute(insert(connection_tests).values(row))

    mark = fingerprint(running.config, system)
    if not target.obstacle:
        await store.write(keep)
    short = answer.result and len(answer.result) <= _RESULT_BYTES
    return outcome | {"result": orjson.loads(answer.result or b"") if short else None}


async def _knock(target: Target) -> Answer:
    target.calls += 1  # A new commit then leaves it open until this is over.
    try:
        return await target.test_connection()
    finally:
        target.calls -= 1


def last_test(db: Connection, config: Config, system: System) -> dict[str, Any] | None:
    """`current` is false once anything that it depended on has changed."""
    row = db.execute(select(connection_tests).where(connection_tests.c.system == system.name)).first()
    if row is None:
        return None
    return {"time": format_time(row.at), "current": row.fingerprint == fingerprint(config, system), **row.detail}
