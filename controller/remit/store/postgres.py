"""What only PostgreSQL needs: connections that give up on a silent server, and signals between replicas."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from sqlalchemy import Engine, event

from remit.errors import Invalid
from remit.limits import LIMITS
from remit.store.database import Database, without_nul

CHANNEL = "remit"
_RETRY_SECONDS = 0.5
_CLIENT_SETTINGS: dict[str, Any] = {
    "connect_timeout": LIMITS.database_seconds,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "autocommit": True,
    "client_encoding": "utf8",
    "application_name": "remit",
}
# The server frees the locks of a host that vanished, and no server default may weaken a commit or hide another's.
_SESSION_SETTINGS = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET tcp_user_timeout = 25000; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""


class _GaveUp(Exception):
    pass


class Impatient(psycopg.Connection[Any]):
    """A server that hangs keeps its sockets open, so only the client can end the wait."""

    database: Database
    patience = float("inf")
    """Seconds for one statement. With no limit of its own, it gives up once the writer has."""

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except _GaveUp as reason:
            self.pgconn.finish()
            raise psycopg.OperationalError(str(reason)) from None

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        began = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if not ready and time.monotonic() - began > self.patience:
                    raise _GaveUp(f"the database did not answer in time; {LIMITS.describe('database_seconds')}")
                if not ready and self.patience == Impatient.patience and self.database.away:
                    raise _GaveUp(self.database.away)
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


def prepare(engine: Engine, database: Database) -> None:
    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, arguments: Any, options: dict[str, Any]) -> Impatient:
        connection = Impatient.connect(*arguments, **_CLIENT_SETTINGS | options)
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise Invalid(f"{database} is in {encoding}, which cannot hold all text; make one with --encoding UTF8")
        connection.database, connection.patience = database, LIMITS.database_seconds
        connection.execute(_SESSION_SETTINGS)
        del connection.patience
        return connection

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def spell_nul(_db: Any, _cursor: Any, statement: str, values: Any, _context: Any, _many: bool) -> tuple[str, Any]:
        def spelled(row: Any) -> Any:
            return {name: without_nul(value) for name, value in row.items()} if isinstance(row, dict) else row

        return statement, [spelled(row) for row in values] if isinstance(values, list) else spelled(values)


async def listen(database: Database, hear: Callable[[str], None]) -> None:
    """Pass on what any replica signals, for as long as this runs. Waiters also poll, so a gap only delays them."""
    loop = asyncio.get_running_loop()
    while True:
        with contextlib.suppress(psycopg.Error):
            _, options = database.engine.dialect.create_connect_args(database.engine.url)
            async with await psycopg.AsyncConnection.connect(**_CLIENT_SETTINGS | dict(options)) as connection:
                await connection.execute(f"LISTEN {CHANNEL}")
                # The driver's own loop for this wakes ten times a second.
                readable, socket = asyncio.Event(), connection.fileno()
                while True:
                    while notice := connection.pgconn.notifies():
                        hear(notice.extra.decode())
                    loop.add_reader(socket, readable.set)
                    try:
                        await readable.wait()
                    finally:
                        loop.remove_reader(socket)
                    readable.clear()
                    connection.pgconn.consume_input()
        await asyncio.sleep(_RETRY_SECONDS)
