"""Open points: alerts, proposals, findings, notes and autopilot decisions."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, insert, select, update

from remit.store.database import without_nul
from remit.store.ids import new_id
from remit.store.schema import points
from remit.store.transaction import Transaction

Kind = Literal["alert", "proposal", "decision", "finding", "note"]
TOPIC = "inbox"


@dataclass(frozen=True)
class Point:
    key: str
    """Names the matter. While it is open or dismissed, raising it again adds nothing."""
    kind: Kind
    title: str
    detail: str = ""
    agent: str = ""
    system: str = ""
    """The owner of `agent`, or else of `system`, is its addressee. With neither it is for admins and approvers."""
    author: str = "remit"
    blocking: bool = False
    data: dict[str, Any] = field(default_factory=dict)
    """Further fields for its views."""


def raise_point(tx: Transaction, point: Point, point_id: str = "") -> str:
    """Open the point, or bring its text up to date. Returns its id."""
    values = vars(point) | {name: without_nul(getattr(point, name)) for name in ("key", "title", "detail")}
    known = tx.db.scalar(select(points.c.id).where(points.c.key == values["key"], points.c.status != "resolved"))
    if known:
        tx.execute(update(points).where(points.c.id == known).values(values))
    else:
        known = point_id or new_id()
        tx.execute(insert(points).values(id=known, status="open", created_at=tx.now, **values))
    tx.signal(TOPIC)
    return str(known)


def resolve(tx: Transaction, key: str) -> None:
    """The matter is over. If it comes up again, that is a new point."""
    _resolve(tx, points.c.key == key)


def keep_only(tx: Transaction, prefix: str, current: Iterable[Point]) -> None:
    """Make `current` the only points whose keys start with `prefix`."""
    kept = [raise_point(tx, point) for point in current]
    _resolve(tx, points.c.key.startswith(prefix, autoescape=True) & points.c.id.not_in(kept))


def _resolve(tx: Transaction, which: ColumnElement[bool]) -> None:
    unresolved = points.c.status.in_(("open", "dismissed"))
    if tx.execute(update(points).where(which, unresolved).values(status="resolved", closed_at=tx.now)).rowcount:
        tx.signal(TOPIC)
