"""Reading the record.

A call that was sent has two entries: one written before, with its parameters, and its outcome, whose `parent` is the
first. A refused call, a decision and an event have one. An item, as people see it, joins the two.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Row, Select, func, select

from remit.store.chain import first_id_at
from remit.store.lanes import heads
from remit.store.schema import LANE_OF_ENTRY, lanes, record
from remit.store.transaction import CALL, STARTED
from remit.text import format_time

_start = record.alias("start")


@dataclass(frozen=True)
class Filter:
    agents: Collection[str] | None = None
    actor: str = ""
    action: str = ""
    """A pattern in which `*` matches any run of characters."""
    status: str = ""
    kinds: Collection[str] | None = None
    since: float | None = None
    after: int | None = None
    """With it, the oldest items after this entry. Without it, the newest."""
    before: int | None = None
    limit: int = 100

    def conditions(self) -> list[ColumnElement[bool]]:
        pattern = self.action.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_").replace("*", "%")
        wanted = [
            None if self.agents is None else record.c.agent.in_(self.agents),
            None if self.kinds is None else record.c.kind.in_(self.kinds),
            record.c.actor == self.actor if self.actor else None,
            record.c.action.like(pattern, escape="\\") if pattern else None,
            None if self.since is None else since(self.since),
            None if self.before is None else record.c.id < self.before,
        ]
        return [condition for condition in wanted if condition is not None]


def since(seconds: float) -> ColumnElement[bool]:
    """Entries from this time on, found through the primary key."""
    return (record.c.id >= first_id_at(seconds)) & (record.c.at_ms >= int(seconds * 1000))


def on_lane(lane: int) -> ColumnElement[bool]:
    return LANE_OF_ENTRY == lane  # noqa: SIM300


def _with_start() -> Select[Any]:
    start = [_start.c[name].label(f"start_{name}") for name in ("at_ms", "params", "detail")]
    return select(record, *start).outerjoin(_start, _start.c.id == record.c.parent)


def _ended(wanted: Filter) -> Select[Any]:
    status = record.c.status == wanted.status if wanted.status else record.c.status.not_in(STARTED)
    return _with_start().where(status, *wanted.conditions()).limit(wanted.limit)


def list_items(db: Connection, wanted: Filter) -> list[dict[str, Any]]:
    """Oldest first. Calls in flight are included as `running`, except when reading on from an entry."""
    query = _ended(wanted)
    if wanted.after is not None:
        return [_item(row) for row in db.execute(query.where(record.c.id > wanted.after).order_by(record.c.id))]
    # In flight first: a call that ends between the two queries is then seen twice, rather than missed.
    running = [row.id for row in unfinished_calls(db)] if wanted.status in ("", "running") else []
    rows = list(db.execute(query.order_by(record.c.id.desc())))
    if running := sorted(set(running) - {row.parent for row in rows})[-1000:]:
        rows += db.execute(_with_start().where(record.c.id.in_(running), *wanted.conditions()))
    return [_item(row) for row in sorted(rows, key=lambda row: row.id)[-wanted.limit :]]


def items_after(db: Connection, wanted: Filter, places: dict[int, int]) -> tuple[list[dict[str, Any]], dict[int, int]]:
    """The ended items past a reader's place in each lane, and its new places. None is missed or given twice.

    One id would not do as a place: another replica may yet commit a lower one.
    """
    reached = heads(db)
    found: list[Row[Any]] = []
    for lane, head in reached.items():
        if head > (place := places.get(lane, lane)):
            unread = on_lane(lane) & record.c.id.between(place + 1, head)
            rows = db.execute(_ended(wanted).where(unread).order_by(record.c.id)).all()
            reached[lane] = rows[-1].id if len(rows) == wanted.limit else head
            found += rows
    return [_item(row) for row in sorted(found, key=lambda row: row.id)], reached


def find_call(db: Connection, call: int) -> dict[str, Any] | None:
    """The call with this id, with its outcome if it has one."""
    first = db.execute(_with_start().where(record.c.id == call, record.c.kind == CALL)).first()
    if first and first.status in STARTED:
        ending = _with_start().where(record.c.id > call, record.c.parent == call).order_by(record.c.id).limit(1)
        first = db.execute(ending).first() or first
    return first and _item(first)


def unfinished_calls(db: Connection, lane: int | None = None) -> Sequence[Row[Any]]:
    """The first entries of calls that have no outcome, on one lane or on all."""
    heads = select(lanes) if lane is None else select(lanes).where(lanes.c.lane == lane)
    oldest = db.scalar(heads.where(lanes.c.open_from <= lanes.c.last_id).with_only_columns(func.min(lanes.c.open_from)))
    if oldest is None:
        return []
    ended = select(_start.c.parent).where(_start.c.id >= oldest, _start.c.parent >= oldest)
    query = select(record).where(record.c.id >= oldest, record.c.status.in_(STARTED), record.c.id.not_in(ended))
    return db.execute(query if lane is None else query.where(on_lane(lane))).all()


def _item(row: Row[Any]) -> dict[str, Any]:
    # Ids are text because they are too large for JavaScript's numbers.
    item = {
        "id": str(row.parent or row.id),
        "time": format_time((row.start_at_ms or row.at_ms) / 1000),
        "kind": row.kind,
        "actor": row.actor,
        "agent": row.agent,
        "action": row.action,
        "status": "running" if row.status in STARTED else row.status,
        "commit": row.config,
        "rule": row.rule,
    }
    try:
        if params := row.start_params or row.params:
            item["params"] = orjson.loads(params)
        if row.parent:
            item["ms"] = row.took_us / 1000
        for detail in filter(None, (row.start_detail, row.detail)):
            item |= {key: value for key, value in orjson.loads(detail).items() if key not in item}
    except (ValueError, AttributeError):  # One edited entry must not hide the rest.
        item["message"] = "this entry is damaged; run `remit log verify`"
    return item | {"entry": str(row.id), "hash": row.hash.hex()}
