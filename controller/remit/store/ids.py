"""Random ids that people can abbreviate."""

import re
import secrets
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, select, true

from remit.errors import Invalid, NotFound


def new_id() -> str:
    return secrets.token_hex(6)


def starting_with(db: Connection, table: Table, start: str, where: ColumnElement[bool] | None = None) -> list[Row[Any]]:
    """The first few rows whose id starts so."""
    if not re.fullmatch(r"[0-9a-f]{1,12}", start):
        return []
    within = table.c.id.between(start.ljust(12, "0"), start.ljust(12, "f"))
    return list(db.execute(select(table).where(within, true() if where is None else where).limit(5)))


def only(rows: list[Row[Any]], start: str, what: str, lister: str) -> Row[Any]:
    """The one row that an abbreviated id means."""
    if not rows:
        raise NotFound(f"there is no {what} {start[:64]!r}; `{lister}` lists them")
    if len(rows) > 1:
        raise Invalid(f"{start!r} could mean {' or '.join(row.id for row in rows)}; give more of the id")
    return rows[0]
