"""Counting a stretch of the record in SQL. The counts of two stretches add up to those of both."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import JSON, ColumnElement, Connection, Select, case, cast, func, literal_column, select, type_coerce

from remit.store.schema import record
from remit.store.transaction import CALL, STARTED

EVERYBODY = ""
"""In place of an agent: activations concern them all."""
FAILURES = ("failed", "unknown")
LATEST_FAILURES = 10

_APPROVAL_ENDINGS = ("approve", "reject", "expire", "void")
# Each step divides the next, so the slots of a short stretch fit into those of any longer one.
_STEPS_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 7 * 86400, 28 * 86400)
_MOST_SLOTS = 100
_column = record.c


@dataclass(slots=True)
class Figures:
    count: int = 0
    total: float = 0
    """Microseconds, seconds waited, tokens or bursts, by the kind of fact."""
    last_ms: int = 0
    last_call: int = 0

    def add(self, count: int, total: float = 0, last_ms: int = 0, last_call: int = 0) -> None:
        self.count += count
        self.total += float(total)
        self.last_ms = max(self.last_ms, last_ms)
        self.last_call = max(self.last_call, last_call)


Fact = tuple[str, tuple[Any, ...], tuple[Any, ...]]
"""An agent, a key that starts with the kind of fact, and the arguments of `Figures.add`."""


class Tally:
    """One agent's figures by key."""

    def __init__(self) -> None:
        self.figures: dict[tuple[Any, ...], Figures] = defaultdict(Figures)

    def of_kind(self, kind: str) -> list[tuple[tuple[Any, ...], Figures]]:
        return [(key[1:], figures) for key, figures in self.figures.items() if key[0] == kind]

    def to_bytes(self) -> bytes:
        return orjson.dumps([(key, (f.count, f.total, f.last_ms, f.last_call)) for key, f in self.figures.items()])

    def add_bytes(self, stored: bytes) -> None:
        for key, figures in orjson.loads(stored):
            self.figures[tuple(key)].add(*figures)


def step_for(span_ms: int) -> int:
    """The width of a slot, in milliseconds, in a series that covers this long."""
    return 1000 * next((step for step in _STEPS_SECONDS if span_ms <= step * 1000 * _MOST_SLOTS), _STEPS_SECONDS[-1])


def count_into(tallies: dict[str, Tally], db: Connection, first: int, end: int, agent: str | None = None) -> None:
    """Add the entries from `first` up to `end`: those of one agent, or of all."""
    within: ColumnElement[bool] = _column.id.between(first, end - 1)
    times = select(_column.at_ms).where(within).limit(1)
    if (began := db.scalar(times.order_by(_column.id))) is None:
        return
    step = step_for(db.scalars(times.order_by(_column.id.desc())).one() - began)
    if agent is not None:
        within &= _column.agent.in_((agent, EVERYBODY))
    facts = list(_outcomes(db, within))
    calls = [key for _, key, _ in facts if key[0] == "call"]
    if calls:
        facts += [*_series(db, within, step), *_repeats(db, within)]
    if any(key[3] in FAILURES for key in calls):
        facts += _latest_failures(db, within)
    for name, key, figures in facts:
        tallies.setdefault(name, Tally()).figures[key].add(*figures)


def _number(value: int) -> ColumnElement[int]:
    return literal_column(str(value), _column.id.type)


def _from_detail(db: Connection, *path: str) -> Any:
    if db.dialect.name == "sqlite":
        return type_coerce(func.nullif(_column.detail, ""), JSON)[path]
    # PostgreSQL refuses JSON that spells a NUL.
    return cast(func.nullif(func.replace(_column.detail, "\\u0000", "\\ufffd"), ""), JSON)[path]


def _grouped(keys: list[Any], *figures: Any) -> Select[*tuple[Any, ...]]:
    # By position, since PostgreSQL cannot tell that two expressions with bound values are the same.
    positions = [_number(position + 1) for position in range(len(keys))]
    return select(*(key.label(f"key_{index}") for index, key in enumerate(keys)), *figures).group_by(*positions)


def _outcomes(db: Connection, within: ColumnElement[bool]) -> Iterator[Fact]:
    cause = case(
        (_column.detail == "", None),
        (_column.action == "wakeup", None),
        (_column.kind != CALL, _column.detail),
        (_column.status == "invalid", _from_detail(db, "parameters").as_string()),
        (_column.status == "failed", func.cast(_from_detail(db, "target_status").as_integer(), _column.rule.type)),
    )
    rule = case((_column.status.in_(("denied", "parked")), _column.rule))
    # Calls that took about as long share a band, whose mean then stands for each of them.
    took = _column.took_us
    bands = [(took < _number(20 * unit), took - took % _number(unit)) for unit in (500, 5_000, 50_000, 500_000)]
    band = case((_column.parent == 0, None), *bands, else_=took - took % _number(5_000_000))
    tokens = [
        func.sum(case((_column.detail != "", _tokens(db, direction))))
        for direction in ("input_tokens", "output_tokens")
    ]
    call_id = case((_column.parent == 0, _column.id), else_=_column.parent)
    keys = [_column.agent, _column.action, _column.status, band, _column.kind, _column.config, rule, cause]
    query = _grouped(keys, func.count(), func.sum(took), func.max(_column.at_ms), func.max(call_id), *tokens)
    counted = (_column.kind == CALL) | _column.action.in_((*_APPROVAL_ENDINGS, "wakeup", "activate"))
    for row in db.execute(query.where(within, _column.status.not_in(STARTED), counted)):
        agent, action, status, took_about, kind, commit, cited, why, count, took_us, last_ms, last_call, *used = row
        if kind == CALL:
            yield agent, ("call", commit, action, status, cited or "", why or ""), (count, 0, last_ms, last_call)
            if took_about is not None:
                yield agent, ("latency", commit, action, took_about), (count, took_us)
            for direction, amount in zip(("input_tokens", "output_tokens"), used, strict=True):
                if amount:
                    yield agent, ("usage", action, direction), (count, amount)
        elif action == "wakeup":
            yield agent, ("wakeup", commit, status), (count, 0, last_ms)
        elif action == "activate":
            yield agent, ("activation", last_ms, commit, orjson.loads(why)["previous"]), (count,)
        elif why and "subject" in (about := orjson.loads(why)):
            key = ("approval", about["subject"], status, about["reason"] if status == "rejected" else "")
            yield agent, key, (count, about.get("waited", 0) * count, last_ms)


def _tokens(db: Connection, direction: str) -> Any:
    # A model server chooses these values, and PostgreSQL fails on one that is no number.
    value = _from_detail(db, "usage", direction)
    if db.dialect.name == "sqlite":
        return value.as_float()
    return case((func.json_typeof(value) == "number", value.as_float()))


def _series(db: Connection, within: ColumnElement[bool], step: int) -> Iterator[Fact]:
    slot = _column.at_ms - _column.at_ms % _number(step)
    query = _grouped([slot, _column.agent, _column.status], func.count())
    for start, agent, status, count in db.execute(
        query.where(within, _column.status.not_in(STARTED), _column.kind == CALL)
    ):
        yield agent, ("slot", start, status), (count,)


def _repeats(db: Connection, within: ColumnElement[bool]) -> Iterator[Fact]:
    """Calls that were sent again with the same values within one minute of the clock."""
    minute = _column.at_ms - _column.at_ms % _number(60_000)
    keys = [minute, _column.params, _column.agent, _column.action, _column.config]
    last = func.max(_column.at_ms).label("at_ms"), func.max(_column.id).label("call")
    alike = _grouped(keys, func.count().label("count"), *last)
    sent = alike.where(within, _column.status.in_(STARTED), _column.params != "").having(func.count() > 1).subquery()
    figures = func.sum(sent.c["count"] - 1), func.count(), func.max(sent.c.at_ms), func.max(sent.c.call)
    for agent, action, commit, count, bursts, last_ms, call in db.execute(_grouped(list(sent.c)[2:5], *figures)):
        yield agent, ("repeat", commit, action), (int(count), bursts, last_ms, call)


def _latest_failures(db: Connection, within: ColumnElement[bool]) -> Iterator[Fact]:
    """Their times tell a system that is failing now from one that fails now and then."""
    rank = func.row_number().over(partition_by=(_column.agent, _column.action), order_by=_column.id.desc())
    answered = _from_detail(db, "target_status").as_integer().label("answered")
    failures = select(_column.agent, _column.action, _column.status, answered, _column.at_ms, rank.label("rank"))
    ranked = failures.where(within, _column.status.in_(FAILURES), _column.kind == CALL).subquery()
    for agent, action, status, target_status, at_ms, _ in db.execute(
        select(ranked).where(ranked.c.rank <= LATEST_FAILURES)
    ):
        yield agent, ("failure", action, status, str(target_status or ""), at_ms), (1,)
