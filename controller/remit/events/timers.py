"""When periodic work is next due. It is kept in the store, so that it outlives a restart and happens once."""

from collections.abc import Callable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from remit.store.schema import timers
from remit.store.transaction import Transaction


def keep_only(
    tx: Transaction, kind: str, wanted: Mapping[str, str], first_due: Callable[[str], float | None]
) -> list[str]:
    """`wanted` gives each name's definition. A changed one starts afresh. Returns the names that changed or left."""
    known = {row.name: row.definition for row in tx.execute(select(timers).where(timers.c.kind == kind))}
    ended = [name for name, definition in known.items() if wanted.get(name) != definition]
    if ended:
        tx.execute(delete(timers).where(timers.c.kind == kind, timers.c.name.in_(ended)))
    fresh = [
        {"kind": kind, "name": name, "definition": definition, "due_at": first_due(name)}
        for name, definition in wanted.items()
        if known.get(name) != definition
    ]
    if fresh:
        tx.execute(insert(timers), fresh)
    return ended


def due(db: Connection, kind: str, now: float) -> list[Row[Any]]:
    return list(db.execute(select(timers).where(timers.c.kind == kind, timers.c.due_at <= now)))


def find(db: Connection, kind: str, name: str) -> Row[Any] | None:
    return db.execute(select(timers).where(_one(kind, name))).first()


def change(tx: Transaction, kind: str, name: str, **values: Any) -> None:
    tx.execute(update(timers).where(_one(kind, name)).values(values))


def _one(kind: str, name: str) -> ColumnElement[bool]:
    return (timers.c.kind == kind) & (timers.c.name == name)
