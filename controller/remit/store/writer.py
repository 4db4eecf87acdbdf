"""Committing a batch of jobs, and chaining the entries that they recorded."""

import contextlib
import functools
import logging
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from remit.errors import Unavailable
from remit.limits import LIMITS
from remit.store import lanes, schema
from remit.store.chain import LANES, Chain
from remit.store.controls import Controls, read_controls
from remit.store.database import Database, cause_of, without_nul
from remit.store.schema import record
from remit.store.transaction import STARTED, Entry, Transaction

log = logging.getLogger(__name__)

Job = Callable[[Transaction], Any]
_ROWS_PER_INSERT = 64
_ROWS_STEP = 4
_COLUMNS = len(record.columns)
_AT_ONCE_SECONDS = 1
_TOPIC_CHARACTERS = 1000


class Unconfirmed(Unavailable):
    """The answer to a COMMIT was lost. The write may have happened."""


@dataclass(slots=True)
class _Commit:
    """How to tell later whether a commit happened, and what follows if it did."""

    lane: int
    batch: int
    last_id: int
    last_hash: bytes
    open_calls: set[int] | None


class Writer:
    """Used from one thread. A batch of plain calls costs five statements, however many calls it holds."""

    def __init__(self, database: Database, chain: Chain, owner: str, open_calls: set[int] | None) -> None:
        """`open_calls` is None for a guest on SQLite, such as the CLI, which writes on the controller's lane."""
        self.lane = 0
        self.owner = owner
        self.connections = 0
        self.open_calls = open_calls
        self.unconfirmed: _Commit | None = None
        self._database = database
        self._chain = chain
        self._db: Connection | None = None
        self._controls: Controls | None = None
        self._newest_id = 0
        self._batch = random.getrandbits(62)

    def connect(self) -> Connection:
        if self._db is None:
            self._db = self._database.engine.connect()
            try:
                if self._database.shared:
                    self._hold_lane(self._db)
                self._newest_id = max([self._newest_id, *lanes.heads(self._db).values()])
                self._cursor: Any = self._db.connection.cursor()
            except BaseException:
                self._disconnect()
                raise
            self.connections += 1
            others = f"(SELECT max(last_id) FROM lanes), {lanes.adrift_sql(self.lane)}"
            self._read_head = (
                f"SELECT last_id, link, open_from, epoch, {others if self._database.shared else 'last_id, NULL'} "
                f"FROM lanes, control WHERE lane = {self.lane}"
            )
            write_head = f"UPDATE lanes SET last_id = ?, link = ?, open_from = ?, batch = ? WHERE lane = {self.lane}"
            self._write_head = write_head.replace("?", self._database.placeholder)
        return self._db

    def _hold_lane(self, db: Connection) -> None:
        driver: Any = db.connection.driver_connection
        driver.patience = LIMITS.database_seconds
        # A replica that freezes during its turn loses it before the others lose patience.
        db.exec_driver_sql(f"SET idle_in_transaction_session_timeout = {LIMITS.database_seconds * 800}")
        self.lane, kept = lanes.hold(db, self._chain, self.owner, self.lane if self.connections else None)
        if self.connections and not kept:
            log.warning("this replica was away for so long that another gave its calls in flight up as unknown")
            self.open_calls = set()
            if self.unconfirmed:
                self.unconfirmed.open_calls = set()

    def commit(self, jobs: Sequence[Job]) -> tuple[list[Any], set[str]]:
        """Each job's result or exception, and the topics signalled.

        After `Unconfirmed`, call `settle` before the next batch. After any other error nothing is committed.
        """
        try:
            cursor, tx, head = self._or_reconnect(self._begin, self._begin)
            results = self._run(tx, jobs)
            self.unconfirmed = self._finish(cursor, tx, *head)
        except Exception:
            self._disconnect()
            raise
        try:
            self._or_reconnect(lambda: cursor.execute("COMMIT"), self._confirm)
        except Exception as error:
            self._disconnect()
            if self.unconfirmed:
                raise Unconfirmed(cause_of(error)) from None
            raise
        if self.unconfirmed:
            self.open_calls, self.unconfirmed = self.unconfirmed.open_calls, None
        self._controls = tx.controls
        return results, tx.signals

    def settle(self) -> bool:
        """Whether the unconfirmed commit happened."""
        try:
            db, commit = self.connect(), self.unconfirmed
            assert commit
            marked = select(schema.lanes.c.batch).where(schema.lanes.c.lane == commit.lane)
            # Someone else may have written on the lane since.
            kept = select(record.c.hash).where(record.c.id == commit.last_id)
            happened = bool(db.scalar(marked) == commit.batch or db.scalar(kept) == commit.last_hash)
        except Exception:
            self._disconnect()
            raise
        if happened:
            self.open_calls = commit.open_calls
        self.unconfirmed = None
        return happened

    def _confirm(self) -> None:
        if self.unconfirmed and not self.settle():
            raise Unavailable("the commit failed")

    def _or_reconnect(self, step: Callable[[], Any], instead: Callable[[], Any]) -> Any:
        """A connection that was dropped is replaced at once. A database that hangs is not waited for twice."""
        began, connected = time.monotonic(), self._db is not None
        try:
            return step()
        except Exception:
            if not (connected and self._database.shared) or time.monotonic() - began > _AT_ONCE_SECONDS:
                raise
        self._disconnect()
        return instead()

    def _begin(self) -> tuple[Any, Transaction, tuple[int, bytes, int]]:
        db, cursor = self.connect(), self._cursor
        cursor.execute(self._database.begin)
        last_id, link, open_from, epoch, newest, adrift = cursor.execute(self._read_head).fetchone()
        if self._controls is None or self._controls.epoch != epoch:
            self._controls = read_controls(db, time.time())
        # Ids follow every entry that is committed, whatever the replicas' clocks say, and are never handed out twice.
        after = max(newest, self._newest_id) // LANES * LANES + self.lane
        tx = Transaction(self._database, db, after, self._controls, self.open_calls or (), adrift or ())
        return cursor, tx, (last_id, link, open_from)

    def _run(self, tx: Transaction, jobs: Sequence[Job]) -> list[Any]:
        results = []
        for job in jobs:
            try:
                results.append(tx.run(job))
            except Exception as error:
                if self._database.is_outage(error):
                    raise
                results.append(error)
            if tx.ran_sql and not tx.connected:  # The job swallowed the error.
                raise Unavailable("the connection was lost")
        return results

    def _finish(self, cursor: Any, tx: Transaction, last_id: int, link: bytes, open_from: int) -> _Commit | None:
        """None if the batch changed nothing."""
        if not (tx.entries or tx.ran_sql or tx.signals):
            return None
        open_calls, last_hash = self._still_open(tx.entries), b""
        if tx.entries:
            self._newest_id = last_id = tx.entries[-1][0]
            if open_calls is not None:
                open_from = min(open_calls, default=last_id + 1)
            append = self._copy if self._database.shared else self._insert
            last_hash, link = append(cursor, link, tx.entries)
        self._batch += 1
        if tx.entries or self._database.shared:
            cursor.execute(self._write_head, (last_id, link, open_from, self._batch))
        if tx.signals and self._database.shared:
            from remit.store.postgres import CHANNEL

            notices = [f"{self.owner} {without_nul(topic[:_TOPIC_CHARACTERS])}" for topic in tx.signals]
            cursor.execute("SELECT pg_notify(%s, notice) FROM unnest(%s::text[]) notice", (CHANNEL, notices))
        return _Commit(self.lane, self._batch, last_id, last_hash, open_calls)

    def _still_open(self, entries: list[Entry]) -> set[int] | None:
        if self.open_calls is None:
            return None
        still_open = self.open_calls.copy()
        for entry in entries:
            if entry[9]:
                still_open.discard(entry[9])
            elif entry[6] in STARTED:
                still_open.add(entry[0])
        return still_open

    def _insert(self, cursor: Any, link: bytes, entries: list[Entry]) -> tuple[bytes, bytes]:
        # One statement for many rows: executemany gives up the interpreter lock for each, and waits to get it back.
        for start in range(0, len(entries), _ROWS_PER_INSERT):
            values: list[Any] = []
            for entry in entries[start : start + _ROWS_PER_INSERT]:
                entry_hash, link = self._chain.extend(link, entry)
                values += entry
                values.append(entry_hash)
            # Each size is a prepared statement of its own, at 2 kB a row, so empty rows round it up.
            values += [0] * (-len(values) % (_ROWS_STEP * _COLUMNS))
            cursor.execute(_insert_rows(len(values) // _COLUMNS), values)
        return entry_hash, link

    def _copy(self, cursor: Any, link: bytes, entries: list[Entry]) -> tuple[bytes, bytes]:
        with cursor.copy(f"COPY record ({','.join(record.columns.keys())}) FROM STDIN") as copy:
            for entry in entries:
                values = tuple(map(without_nul, entry)) if "\0" in "".join(entry[2:9]) else entry
                entry_hash, link = self._chain.extend(link, values)
                copy.write_row((*values, entry_hash))
        return entry_hash, link

    def close(self) -> None:
        if self._database.shared and self._db is not None:
            with contextlib.suppress(Exception):  # The other replicas free the lane later.
                lanes.leave(self._db, self.owner)
                self._db.execute(select(func.pg_advisory_unlock_all()))
        self._disconnect()

    def _disconnect(self) -> None:
        """Drop the connection, which rolls back whatever it had begun."""
        if self._db is not None:
            with contextlib.suppress(Exception):
                self._cursor.close()
            with contextlib.suppress(Exception):
                self._db.invalidate()
                self._db.close()
        self._db = self._controls = None


@functools.cache
def _insert_rows(count: int) -> str:
    row = f"({','.join('?' * _COLUMNS)})"
    rows = f"SELECT * FROM (VALUES {','.join([row] * count)}) WHERE column1"
    return f"INSERT INTO record ({','.join(record.columns.keys())}) {rows}"
