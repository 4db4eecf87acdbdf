"""Checking the record's chain, and reading it out whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import Connection, select

from remit.store.chain import LANES
from remit.store.schema import lanes, record
from remit.store.store import Store
from remit.text import format_time

_PAGE = 1000


@dataclass
class Verification:
    entries: int = 0
    head: str = ""
    """The newest entry's hash. Kept elsewhere, it is an anchor: proof that the record once reached this far."""
    problems: list[str] = field(default_factory=list)


def pages(db: Connection, store: Store, after: int = -1) -> Iterator[list[tuple[Any, ...]]]:
    """Every entry as a plain tuple, in order and a page at a time."""
    query = f"SELECT {','.join(record.columns.keys())} FROM record WHERE id > {store.database.placeholder}"
    cursor: Any = db.connection.cursor()
    while page := cursor.execute(f"{query} ORDER BY id LIMIT {_PAGE}", (after,)).fetchall():
        yield page
        after = page[-1][0]


def verify(
    db: Connection, store: Store, anchors: set[str], progress: Callable[[int], None] = lambda entries: None
) -> Verification:
    """Recompute every hash. Each of `anchors` must be the hash of an entry that is still there."""
    with store.database.snapshot() as db:
        return _verify(db, store, anchors, progress)


def _verify(db: Connection, store: Store, anchors: set[str], progress: Callable[[int], None]) -> Verification:
    found = Verification()
    heads = {row.lane: row.link for row in db.execute(select(lanes))}
    links = [store.chain.start(lane) for lane in range(LANES)]
    starts, unseen, extend = list(links), {bytes.fromhex(anchor) for anchor in anchors}, store.chain.extend
    for page in pages(db, store):
        for row in page:
            lane = row[0] % LANES
            try:
                expected, links[lane] = extend(links[lane], row[:-1])
            except TypeError:  # SQLite lets an edit store bytes where text belongs.
                expected = b""
            if expected != row[-1]:
                found.problems.append(f"entry {row[0]} was edited, or the entry before it was removed or moved")
                return found
            found.entries += 1
        unseen.difference_update(row[-1] for row in page if unseen)
        found.head = page[-1][-1].hex()
        progress(found.entries)
    if any(link != heads.get(lane, starts[lane]) for lane, link in enumerate(links)):
        found.problems.append("the newest entries were removed")
    found.problems += [f"no entry has the hash {anchor.hex()}; the record was cut or replaced" for anchor in unseen]
    return found


def export_lines(page: list[tuple[Any, ...]]) -> bytes:
    """One JSON object a line, with all that the hash covers."""
    lines = []
    for entry_id, at_ms, kind, actor, agent, action, status, commit, rule, parent, took, params, detail, hashed in page:
        entry = {
            "id": str(entry_id),
            "time": format_time(at_ms / 1000),
            "kind": kind,
            "actor": actor,
            "agent": agent,
            "action": action,
            "status": status,
            "commit": commit,
            "rule": rule,
            "parent": str(parent) if parent else None,
            "took_us": took,
            "params": orjson.Fragment(params or "null"),
            "detail": orjson.Fragment(detail or "null"),
            "hash": hashed.hex(),
        }
        lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
    return b"".join(lines)
