"""Each system's last verified delivery: the proof that its webhook works."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from remit.config.snapshot import Config
from remit.events.matching import digest
from remit.store.schema import deliveries
from remit.store.transaction import Transaction
from remit.text import format_time

TOPIC = "deliveries"


def _key_version(config: Config, system: str) -> str:
    return digest(config.secrets.get(f"{system}/webhook", ("", b""))[1])


def note(tx: Transaction, config: Config, system: str, detail: dict[str, Any]) -> None:
    tx.execute(delete(deliveries).where(deliveries.c.system == system))
    tx.execute(
        insert(deliveries).values(system=system, at=tx.now, key_version=_key_version(config, system), detail=detail)
    )
    tx.signal(TOPIC)


def last_delivery(db: Connection, config: Config, system: str) -> dict[str, Any] | None:
    """Its `time`, `events`, `woke` and `problems`. `current_key` is false once the key's file has changed."""
    row = db.execute(select(deliveries).where(deliveries.c.system == system)).first()
    if row is None:
        return None
    return {"time": format_time(row.at), "current_key": row.key_version == _key_version(config, system), **row.detail}
