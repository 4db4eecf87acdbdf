"""Opening a store: its folder, its lock, its key and its lane."""

import contextlib
import fcntl
import hashlib
import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from sqlalchemy import select, update

from remit.errors import Invalid, NotFound, RemitError, Unavailable
from remit.store.chain import Chain, load_chain
from remit.store.database import Database, cause_of
from remit.store.lanes import add_lane, roster
from remit.store.record import unfinished_calls
from remit.store.schema import control
from remit.store.store import Store
from remit.store.writer import Writer

DATABASE_FILE = "remit.db"
KEY_FILE = "record.key"
KEY_VARIABLE = "REMIT_RECORD_KEY_FILE"
REPLICA_FILE = "replica.id"
"""Present in a state folder whose store is in PostgreSQL."""


@contextlib.asynccontextmanager
async def open_store(
    state: Path, url: str | None = None, *, controller: bool = False, key_file: Path | None = None
) -> AsyncIterator[Store]:
    """The store under `state`, or at `url`. A controller has the folder to itself; commands may work beside it."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(state) if controller else contextlib.nullcontext():
        with _naming_faults():
            database = database_of(state, url)
            if (state / REPLICA_FILE).exists() and not database.key_id():
                raise Invalid(
                    f"{database} is empty, but {state} was used with a store, whose pauses and record would be gone; "
                    "check --database, use `remit restore`, or start afresh with a new --state"
                )
            database.migrate()
            chain = _join(database, key_path(state, key_file))
            if database.shared:
                mark_shared(state)
                owner = f"{_place(state) if controller else 'guest'}:{secrets.token_hex(6)}"
                writer = Writer(database, chain, owner, set())
            else:
                with database.engine.connect() as db:
                    open_calls = {call.id for call in unfinished_calls(db, 0)} if controller else None
                writer = Writer(database, chain, "", open_calls)
            writer.connect()
        store = Store(database, chain, writer)
        try:
            yield store
        finally:
            await store.close()


@contextlib.contextmanager
def open_existing(state: Path, url: str | None, key_file: Path | None = None) -> Iterator[tuple[Database, Chain]]:
    """A store to read from. Nothing is made if there is none."""
    if not url and not (state / DATABASE_FILE).exists() and not (state / REPLICA_FILE).exists():
        raise NotFound(f"there is no store in {state}; give the --state of `remit serve`, or a backup")
    with _naming_faults():
        database = database_of(state, url)
        try:
            if not (key_id := database.key_id()):
                raise NotFound(f"there is no store in {database}; give the options of `remit serve`")
            database.migrate()
            yield database, load_chain(key_path(state, key_file), key_id)
        finally:
            database.engine.dispose()


@contextlib.contextmanager
def _naming_faults() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Bulk reads and writes go to the driver directly, and so do their errors.
        if type(getattr(error, "orig", error)).__module__.partition(".")[0] not in ("sqlite3", "psycopg"):
            raise
        raise Unavailable(f"cannot use the store: {cause_of(error)}") from None


def database_of(state: Path, url: str | None) -> Database:
    """Refuses a mix-up that would quietly start an empty store, without the pauses and the record of the real one."""
    file = state / DATABASE_FILE
    if url:
        database = Database(url)
        if database.shared and file.exists():
            raise Invalid(
                f"{state} holds a SQLite store; leave out --database and REMIT_DATABASE to use it, "
                "move it with `remit migrate`, or use another --state"
            )
        return database
    if (state / REPLICA_FILE).exists():
        raise Invalid(f"the store of {state} is in PostgreSQL; give --database, or set REMIT_DATABASE")
    if not file.exists():
        file.touch(mode=0o600)
    return Database(file)


def key_path(state: Path, key_file: Path | None = None) -> Path:
    return key_file or Path(os.environ.get(KEY_VARIABLE) or state / KEY_FILE)


def mark_shared(state: Path) -> None:
    if not (state / REPLICA_FILE).exists():
        (state / REPLICA_FILE).write_text(secrets.token_hex(8) + "\n", encoding="ascii")


def _place(state: Path) -> str:
    """The same at every start on this folder, and different for a copy of it."""
    file = state / REPLICA_FILE
    return hashlib.sha256(repr((socket.gethostname(), file.stat().st_ino, file.read_bytes())).encode()).hexdigest()[:16]


def _join(database: Database, key_file: Path) -> Chain:
    with database.in_turn() as db:
        key_id = db.execute(select(control.c.key_id)).scalar_one()
        chain = load_chain(key_file, key_id)
        if not key_id:
            db.execute(update(control).values(key_id=chain.key_id, roster=roster(chain, [])))
        if not database.shared:
            add_lane(db, chain, 0)
    return chain


@contextlib.contextmanager
def locked(state: Path) -> Iterator[None]:
    with (state / "controller.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RemitError(
                f"another controller is already running on {state}; stop it, or use another --state"
            ) from None
        yield
