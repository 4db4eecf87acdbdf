"""Opening a store: its folder, its lock, its key and its lane."""

import contextlib
import fcntl
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from sqlalchemy import URL, Connection, insert, select, update
from sqlalchemy.exc import ArgumentError, DBAPIError

from remit.errors import Invalid, RemitError, Unavailable
from remit.store.chain import Chain, load_chain
from remit.store.database import Database
from remit.store.record import unfinished_calls
from remit.store.schema import control, lanes
from remit.store.store import Store
from remit.store.writer import Writer

DATABASE_FILE = "remit.db"
KEY_FILE = "record.key"


@contextlib.asynccontextmanager
async def open_store(state: Path, url: str | None = None, *, controller: bool = False) -> AsyncIterator[Store]:
    """The store under `state`, or at `url`. A controller has the folder to itself; commands may work beside it."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(state) if controller else contextlib.nullcontext():
        if url is None:
            (state / DATABASE_FILE).touch(mode=0o600)
        try:
            database = Database(url or URL.create("sqlite", database=str(state / DATABASE_FILE)).render_as_string())
            database.migrate()
            with database.engine.connect() as db:
                chain, lane = _join(database, db, state)
                open_calls = {call.id for call in unfinished_calls(db, lane)} if controller else None
        except ArgumentError:
            raise Invalid("--database takes a URL like postgresql://user@host/remit") from None
        except DBAPIError as error:
            raise Unavailable(f"cannot open the store: {str(error.orig).strip()}") from None
        store = Store(database, chain, lane, Writer(database, chain, lane, open_calls))
        try:
            yield store
        finally:
            await store.close()


def _join(database: Database, db: Connection, state: Path) -> tuple[Chain, int]:
    lane = 0
    for statement in filter(None, (database.begin, database.take_turn)):
        db.exec_driver_sql(statement)
    try:
        chain = load_chain(state / KEY_FILE, db.execute(select(control.c.key_id)).scalar_one())
        db.execute(update(control).values(key_id=chain.key_id))
        if db.scalar(select(lanes.c.lane).where(lanes.c.lane == lane)) is None:
            db.execute(insert(lanes).values(lane=lane, last_id=lane, link=chain.start(lane), open_from=0))
    finally:
        db.exec_driver_sql("COMMIT")
    return chain, lane


@contextlib.contextmanager
def _locked(state: Path) -> Iterator[None]:
    with (state / "controller.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RemitError(
                f"another controller is already running on {state}; stop it, or use another --state"
            ) from None
        yield
