"""One commit, shared by all the jobs that were waiting for it."""

import time
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, TypeVar

import orjson
from sqlalchemy import Connection, CursorResult, Executable, select, update

from remit.store.chain import LANES, first_id_at
from remit.store.controls import Controls, read_controls
from remit.store.database import Database, without_nul
from remit.store.schema import control

T = TypeVar("T")
Entry = tuple[int, int, str, str, str, str, str, str, str, int, int, str, str]
"""A row of the record, less its hash."""

CALL, DECISION, EVENT = "call", "decision", "event"
READING, WRITING = STARTED = "reading", "writing"
"""The status of the entry that is written before a target is contacted. Its outcome is a later entry."""


class _ControlsChanged(BaseException):
    """Another replica changed them before this one's turn came. No job may catch it."""


class Transaction:
    """What a job given to `Store.write` works with. A job that raises leaves nothing behind."""

    def __init__(
        self,
        database: Database,
        db: Connection,
        after: int,
        controls: Controls,
        open_calls: Container[int],
        adrift: Sequence[int],
    ) -> None:
        self.now = time.time()
        self.controls = controls
        self.open_calls = open_calls
        """This writer's calls that awaited their outcome when the batch began."""
        self.adrift = adrift
        """The lanes of replicas that vanished with calls in flight, and are not given up yet."""
        self.ran_sql = False
        self.entries: list[Entry] = []
        self.signals: set[str] = set()
        self._database = database
        self._db = db
        self._at_ms = int(self.now * 1000)
        self._last_id = max(after, first_id_at(self.now) + after % LANES)
        self._in_savepoint = False

    def run(self, job: Callable[["Transaction"], T]) -> T:
        entries, controls = len(self.entries), self.controls
        try:
            return job(self)
        except _ControlsChanged:
            del self.entries[entries:]
            return self.run(job)
        except Exception:
            del self.entries[entries:]
            self.controls = controls
            if self._in_savepoint and not self._db.invalidated:
                self._db.exec_driver_sql("ROLLBACK TO SAVEPOINT job")
            raise
        finally:
            if self._in_savepoint and not self._db.invalidated:
                self._in_savepoint = False
                self._db.exec_driver_sql("RELEASE SAVEPOINT job")

    @property
    def db(self) -> Connection:
        """The connection. From here on the job sees, and is the only one to change, the state of all replicas."""
        if not self._in_savepoint:
            if not self.ran_sql:
                self.ran_sql = True
                self._take_turn()
            self._db.exec_driver_sql("SAVEPOINT job")
            self._in_savepoint = True
        return self._db

    def _take_turn(self) -> None:
        if self._database.take_turn:
            self._db.exec_driver_sql(self._database.take_turn)
            if self._db.scalar(select(control.c.epoch)) != self.controls.epoch:
                self.controls = read_controls(self._db, self.now)
                raise _ControlsChanged

    @property
    def connected(self) -> bool:
        return not self._db.invalidated

    def execute(
        self, statement: Executable, values: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None
    ) -> CursorResult[Any]:
        return self.db.execute(statement, values)

    def record_call(
        self,
        agent: str,
        action: str,
        status: str,
        commit: str,
        rule: str,
        params: str = "",
        detail: str = "",
        parent: int = 0,
        took_us: int = 0,
    ) -> int:
        self._last_id = entry_id = self._last_id + LANES
        self.entries.append(
            (entry_id, self._at_ms, CALL, agent, agent, action, status, commit, rule, parent, took_us, params, detail)
        )
        return entry_id

    def record(self, kind: str, actor: str, action: str, status: str = "ok", *, agent: str = "", **detail: Any) -> int:
        """Record a `DECISION` under the name of whoever made it, or an `EVENT`. `agent` is the one concerned."""
        self._last_id = entry_id = self._last_id + LANES
        details = orjson.dumps(detail).decode() if detail else ""
        commit, actor, agent = self.controls.active_commit, without_nul(actor), without_nul(agent)
        self.entries.append((entry_id, self._at_ms, kind, actor, agent, action, status, commit, "", 0, 0, "", details))
        return entry_id

    def controls_changed(self) -> None:
        """Call it after changing anything that `Controls` holds. Every later call, on any replica, then sees it."""
        self.execute(update(control).values(epoch=control.c.epoch + 1))
        self.controls = read_controls(self.db, self.now)
        self.signal("controls")

    def signal(self, topic: str) -> None:
        """Once this is committed, wake whoever waits on the topic in `Store.until`."""
        self.signals.add(topic)
