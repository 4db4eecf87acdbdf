"""The record has no index but time, so one page reads only so much of it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from remit.store.record import Filter
from remit.store.schema import record


@dataclass(frozen=True)
class Stretch(Filter):
    first: int = 0

    def conditions(self) -> list[ColumnElement[bool]]:
        return [*super().conditions(), record.c.id >= self.first]


def edge(db: Connection, entries: int, since: float | None, before: int | None = None) -> Row[Any, Any] | None:
    """The `id` and `at_ms` of the entry that lies so many back. None if the period has fewer."""
    newest = select(record.c.id, record.c.at_ms).where(*Filter(since=since, before=before).conditions())
    return db.execute(newest.order_by(record.c.id.desc()).offset(entries).limit(1)).first()
