"""Committing a batch of jobs, and chaining the entries that they recorded."""

import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import InterfaceError, OperationalError

from remit.store.chain import Chain
from remit.store.controls import Controls, read_controls
from remit.store.database import Database
from remit.store.schema import record
from remit.store.transaction import STARTED, Entry, Transaction

Job = Callable[[Transaction], Any]
_ROWS_PER_INSERT = 128
_COLUMNS = len(record.columns)


class Writer:
    """Used from one thread. A batch of plain calls costs five statements, however many calls it holds."""

    def __init__(self, database: Database, chain: Chain, lane: int, open_calls: set[int] | None) -> None:
        """`open_calls` is None for a guest, such as the CLI, which writes on the controller's lane."""
        self._database = database
        self._chain = chain
        self._lane = lane
        self._open_calls = open_calls
        self._db: Connection | None = None
        self._controls: Controls | None = None
        self._read_head = f"SELECT last_id, link, open_from, epoch FROM lanes, control WHERE lane = {lane}"
        self._write_head = self._sql(f"UPDATE lanes SET last_id = ?, link = ?, open_from = ? WHERE lane = {lane}")

    def _sql(self, statement: str) -> str:
        return statement.replace("?", self._database.placeholder)

    def commit(self, jobs: Sequence[Job]) -> tuple[list[Any], set[str]]:
        """Each job's result or exception, and the topics signalled. If this raises, the batch is not committed."""
        try:
            self._db = db = self._db or self._database.engine.connect()
            return self._commit(db, jobs)
        except Exception:
            self.close()
            raise

    def _commit(self, db: Connection, jobs: Sequence[Job]) -> tuple[list[Any], set[str]]:
        cursor: Any = db.connection.cursor()
        cursor.execute(self._database.begin)
        last_id, link, open_from, epoch = cursor.execute(self._read_head).fetchone()
        if self._controls is None or self._controls.epoch != epoch:
            self._controls = read_controls(db, time.time())
        tx = Transaction(self._database, db, self._lane, last_id, self._controls)
        results = []
        for job in jobs:
            try:
                results.append(tx.run(job))
            except (OperationalError, InterfaceError):
                raise
            except Exception as error:
                results.append(error)
        open_calls = self._still_open(tx.entries)
        if tx.entries:
            last_id = tx.entries[-1][0]
            if open_calls is not None:
                open_from = min(open_calls, default=last_id + 1)
            cursor.execute(self._write_head, (last_id, self._append(cursor, link, tx.entries), open_from))
        cursor.execute("COMMIT")
        self._controls, self._open_calls = tx.controls, open_calls
        return results, tx.signals

    def _still_open(self, entries: list[Entry]) -> set[int] | None:
        if self._open_calls is None:
            return None
        started = self._open_calls.union([entry[0] for entry in entries if entry[6] in STARTED])
        return started.difference([entry[9] for entry in entries])

    def _append(self, cursor: Any, link: bytes, entries: list[Entry]) -> bytes:
        # One statement for many rows: executemany gives up the interpreter lock for each, and waits to get it back.
        for start in range(0, len(entries), _ROWS_PER_INSERT):
            values: list[Any] = []
            for entry in entries[start : start + _ROWS_PER_INSERT]:
                entry_hash, link = self._chain.extend(link, entry)
                values += entry
                values.append(entry_hash)
            cursor.execute(_insert_rows(len(values) // _COLUMNS, self._database.placeholder), values)
        return link

    def close(self) -> None:
        """Drop the connection, which rolls back whatever it had begun."""
        if self._db is not None:
            with contextlib.suppress(Exception):
                self._db.invalidate()
                self._db.close()
        self._db = self._controls = None


@functools.cache
def _insert_rows(count: int, placeholder: str) -> str:
    row = f"({','.join([placeholder] * _COLUMNS)})"
    return f"INSERT INTO record ({','.join(record.columns.keys())}) VALUES {','.join([row] * count)}"
