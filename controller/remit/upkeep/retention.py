"""Moving old entries from the record to archive files, and deleting runtime state that is long over."""

import asyncio
import itertools
import time
from array import array
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, delete, select, tuple_, update

from remit.errors import Unavailable
from remit.store import lanes, schema
from remit.store.chain import first_id_at
from remit.store.record import unfinished_calls
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.store.verification import Page, pages, read_floor, up_to
from remit.upkeep import archives

_PAGES_PER_FILE = 250
_ROWS_PER_JOB = 1000
_LEAST_SECONDS = 86400
"""However short the retention, a retry or a redelivered webhook is recognised for this long."""

_Step = tuple[Sequence[int], bytes]
"""Entries to delete, and the floor after that."""


async def apply(store: Store, seconds: float, folder: Path, actor: str) -> dict[str, int]:
    """Archive and prune what is older than `seconds`. Entries that do not verify stay, and this raises `Broken`."""
    archived, now = 0, time.time()
    async with store.exclusive("retention"):
        while not store.stopping and (moved := await _archive_one_file(store, now - seconds, folder, actor)):
            archived += moved
        pruned = [await _prune(store, *rule) for rule in _finished(now - max(seconds, _LEAST_SECONDS))]
    return {"archived": archived, "pruned": sum(pruned)}


async def _archive_one_file(store: Store, before: float, folder: Path, actor: str) -> int:
    written = await asyncio.to_thread(store.read_now, partial(_write_file, store, before, folder))
    if written is None:
        return 0
    path, floor, steps = written
    for ids, next_floor in steps:
        await store.write(partial(_raise_floor, floor, ids, next_floor))
        floor = next_floor
    count = sum(len(ids) for ids, _ in steps)
    await store.write(lambda tx: tx.record(EVENT, actor, "archive", file=path.name, entries=count))
    return count


def _write_file(
    store: Store, before: float, folder: Path, db: Connection
) -> tuple[Path, bytes | None, list[_Step]] | None:
    floor, walk, heads = db.scalar(select(schema.control.c.floor)), read_floor(db, store.chain), lanes.heads(db)
    # A call in flight needs its first entry, to be recovered from.
    end = min([first_id_at(before), *(call.id for call in unfinished_calls(db))])
    due = ([row for row in up_to(heads, page) if row[0] < end] for page in pages(db, store.database))
    old = itertools.takewhile(lambda page: page and not store.stopping, itertools.islice(due, _PAGES_PER_FILE))
    if (first := next(old, None)) is None:
        return None
    steps: list[_Step] = []

    def verified() -> Iterator[Page]:
        for page in itertools.chain([first], old):
            walk.advance(page)
            steps.append((array("q", (row[0] for row in page)), walk.sealed()))
            yield page

    return archives.write(folder, walk, verified()), floor, steps


def _raise_floor(floor: bytes | None, ids: Sequence[int], next_floor: bytes, tx: Transaction) -> None:
    if tx.db.scalar(select(schema.control.c.floor)) != floor:
        raise Unavailable("another process is archiving the record; try again later")
    tx.execute(delete(schema.record).where(schema.record.c.id.in_(list(ids))))
    tx.execute(update(schema.control).values(floor=next_floor))


def _finished(before: float) -> list[tuple[Table, ColumnElement[bool]]]:
    """Whatever could still matter stays: failed wake-ups, dismissed points, doubts, and tokens that never expire."""
    wakeups, keys, approvals, points = schema.wakeups.c, schema.idempotency.c, schema.approvals.c, schema.points.c
    return [
        (schema.wakeups, (wakeups.finished_at < before) & (wakeups.status != "failed")),
        (schema.idempotency, (keys.created_at < before) & (keys.answer.is_not(None) | keys.call.is_(None))),
        (schema.approvals, (approvals.expires_at < before) & (approvals.agent != "")),
        (schema.points, (points.closed_at < before) & (points.status == "resolved")),
        (schema.tokens, schema.tokens.c.expires_at < before),
        (schema.tallies, schema.tallies.c.end_id < first_id_at(before)),
    ]


async def _prune(store: Store, table: Table, over: ColumnElement[bool]) -> int:
    some = select(*table.primary_key).where(over).limit(_ROWS_PER_JOB)
    count = 0
    # Searching may take long, so it is done outside the writer's turn.
    while not store.stopping and (keys := await store.read(lambda db: [tuple(row) for row in db.execute(some)])):
        count += await store.write(partial(_delete, table, over & tuple_(*table.primary_key).in_(keys)))
    return count


def _delete(table: Table, which: ColumnElement[bool], tx: Transaction) -> int:
    return tx.execute(delete(table).where(which)).rowcount
