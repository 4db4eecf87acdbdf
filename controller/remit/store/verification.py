"""Checking the record's chain, and reading it out whole."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import orjson
from sqlalchemy import Connection, func, select

from remit.errors import RemitError
from remit.pacing import give_way
from remit.store.chain import LANES, Chain
from remit.store.database import Database
from remit.store.lanes import roster
from remit.store.schema import control, lanes, record
from remit.text import format_time, plural

if TYPE_CHECKING:
    from remit.store.seals import Seal

_PAGE = 1000
_PAGE_CHARACTERS = 2_000_000

Page = list[tuple[Any, ...]]
"""Entries as plain tuples, in order."""
Marks = Mapping[int, str]
"""The ids and hashes of entries that the record once held."""
Progress = Callable[[int, int], None]
"""Told how many entries are done, of how many."""


class Broken(RemitError):
    """The chain does not hold."""


class Walk:
    """A point on the way along the chain. The one where the archived entries end is called the floor."""

    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.entries = 0
        self.last_ids = list(range(LANES))
        self.links = [chain.start(lane) for lane in range(LANES)]

    @classmethod
    def resume(cls, chain: Chain, sealed: bytes | None) -> Self:
        walk = cls(chain)
        if sealed is not None:
            if (state := _floor_seal(chain).open(sealed)) is None:
                raise Broken("the note of where the archived entries end was edited")
            walk.entries, reached = state
            for last_id, link in reached:
                walk.last_ids[last_id % LANES], walk.links[last_id % LANES] = last_id, bytes.fromhex(link)
        return walk

    def sealed(self) -> bytes:
        """A link in the open would let anyone name that entry as the end of the record."""
        reached = [(last, link.hex()) for last, link in zip(self.last_ids, self.links, strict=True) if last >= LANES]
        return _floor_seal(self.chain).close([self.entries, reached])

    def has_passed(self, entry_id: int) -> bool:
        return entry_id <= self.last_ids[entry_id % LANES]

    def advance(self, page: Page) -> None:
        links, last_ids, extend = self.links, self.last_ids, self.chain.extend
        for row in page:
            lane = row[0] % LANES
            try:
                expected, links[lane] = extend(links[lane], row[:-1])
            except TypeError:  # SQLite lets an edit store bytes where text belongs.
                expected = b""
            if expected != row[-1]:
                raise Broken(f"entry {row[0]} was edited, or the entry before it was removed or moved")
            last_ids[lane] = row[0]
            self.entries += 1


def _floor_seal(chain: Chain) -> "Seal":
    from remit.store.seals import Seal

    return Seal(chain, "floor")


def read_floor(db: Connection, chain: Chain) -> Walk:
    return Walk.resume(chain, db.scalar(select(control.c.floor)))


@dataclass
class Verification:
    entries: int = 0
    archived: int = 0
    """How many more were moved to the archive."""
    archived_checked: int = 0
    head: str = ""
    """The newest entry's hash. Kept elsewhere, it is an anchor: proof that the record once reached this far."""
    problems: list[str] = field(default_factory=list)


def pages(db: Connection, database: Database) -> Iterator[Page]:
    page = page_after(db, database, -(2**63))
    while page:
        yield page
        page = page_after(db, database, page[-1][0], len(page))


def page_after(db: Connection, database: Database, after: int, last_length: int = _PAGE) -> Page:
    """Fewer entries make a page where they are large. The length of the last page is a guide to how many."""
    following = f"FROM record WHERE id > {database.placeholder} ORDER BY id LIMIT {database.placeholder}"
    weight = f"SELECT sum(size) FROM (SELECT length(params) + length(detail) AS size {following}) AS sizes"
    give_way()
    cursor: Any = db.connection.cursor()
    count = min(_PAGE, last_length * 2)
    while count > 1 and (cursor.execute(weight, (after, count)).fetchall()[0][0] or 0) > _PAGE_CHARACTERS:
        count = max(1, count // 4)
    page: Page = cursor.execute(f"SELECT {','.join(record.columns.keys())} {following}", (after, count)).fetchall()
    return page


def count_after(db: Connection, after: int = -(2**63)) -> int:
    return db.execute(select(func.count()).where(record.c.id > after)).scalar_one()


def up_to(heads: Mapping[int, int], page: Page) -> Page:
    """Reading with no snapshot, a lane could have holes past the head that it had at the start."""
    return [row for row in page if row[0] <= heads.get(row[0] % LANES, -1)]


def newest_marks(db: Connection) -> dict[int, str]:
    newest = select(record.c.id, record.c.hash).where(record.c.id.in_(select(lanes.c.last_id)))
    return {row.id: row.hash.hex() for row in db.execute(newest)}


def missing_marks(db: Connection, chain: Chain, marks: Marks) -> dict[int, str]:
    """Those that are neither in the record nor archived."""
    rows = db.execute(select(record.c.id, record.c.hash).where(record.c.id.in_(marks))).all()
    held, floor = {(row.id, row.hash.hex()) for row in rows}, read_floor(db, chain)
    return dict(mark for mark in marks.items() if mark not in held and not floor.has_passed(mark[0]))


def describe_cut(missing: Marks) -> str:
    count = plural(len(missing), "anchored entry is", "anchored entries are")
    return (
        f"{count} gone ({', '.join(map(str, sorted(missing)[:5]))}): the record's end was cut off, or an older store "
        f"was restored. If that is explained, an admin runs `remit log anchor --accept-loss REASON`"
    )


def verify(
    database: Database,
    chain: Chain,
    marks: Marks | None = None,
    hashes: Collection[str] = (),
    archive: Callable[[Walk], Iterable[Page]] | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Recompute every hash. Each of `marks` and `hashes` must be an entry that is still there.

    `archive` is given the floor, and yields the archived entries as it checks them.
    """
    found, unseen = Verification(), {bytes.fromhex(text) for text in hashes}
    with database.reading(), database.snapshot() as db:
        try:
            walk = read_floor(db, chain)
            found.archived = walk.entries
            total = count_after(db) if progress else 0
            total += found.archived if archive else 0
            for page in archive(walk) if archive else ():
                found.archived_checked += len(page)
                unseen.difference_update(row[-1] for row in page if unseen)
                if progress:
                    progress(found.archived_checked, total)
            for page in pages(db, database):
                walk.advance(page)
                found.entries, found.head = walk.entries - found.archived, page[-1][-1].hex()
                unseen.difference_update(row[-1] for row in page if unseen)
                if progress:
                    progress(found.archived_checked + found.entries, total)
        except Broken as error:
            found.problems.append(str(error))
            return found
        if not _ends_at_the_heads(db, walk):
            found.problems.append("the newest entries were removed")
        if db.scalar(select(control.c.roster)) != roster(chain, db.scalars(select(lanes.c.lane))):
            found.problems.append("a whole lane of entries was removed")
        if marks and (missing := missing_marks(db, chain, marks)):
            found.problems.append(describe_cut(missing))
    or_archived = ", unless that entry is in the archive" if found.archived > found.archived_checked else ""
    found.problems += [
        f"no entry has the hash {lost.hex()}; the record was cut or replaced{or_archived}" for lost in unseen
    ]
    return found


def _ends_at_the_heads(db: Connection, walk: Walk) -> bool:
    heads = {row.lane: (row.last_id, row.link) for row in db.execute(select(lanes))}
    return all(
        end == heads.get(lane, (lane, walk.chain.start(lane)))
        for lane, end in enumerate(zip(walk.last_ids, walk.links, strict=True))
    )


@functools.lru_cache(maxsize=64)
def _second(timestamp: int) -> str:
    return format_time(timestamp).removesuffix(".000Z")


def export_lines(page: Page) -> bytes:
    """One JSON object a line, with all that the hash covers."""
    lines = []
    for entry_id, at_ms, kind, actor, agent, action, status, commit, rule, parent, took, params, detail, hashed in page:
        entry = {
            "id": str(entry_id),
            "time": f"{_second(at_ms // 1000)}.{at_ms % 1000:03}Z",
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
