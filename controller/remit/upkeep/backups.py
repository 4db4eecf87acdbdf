"""Backups, restoring one, and moving a store to PostgreSQL.

A backup is a state folder with a SQLite store, whichever database it was taken from.
"""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import func, select

from remit.errors import Invalid, RemitError
from remit.gateway import approvals
from remit.store import schema, tokens
from remit.store.chain import Chain, load_chain
from remit.store.copying import copy_store
from remit.store.database import Database
from remit.store.opening import (
    DATABASE_FILE,
    KEY_FILE,
    REPLICA_FILE,
    key_path,
    locked,
    mark_shared,
    open_existing,
    open_store,
)
from remit.store.transaction import EVENT, Transaction
from remit.store.verification import Verification, verify
from remit.text import format_time
from remit.upkeep.files import sync, written_whole
from remit.upkeep.replicas import recover_all

MOVED_FILE = "remit.db.moved"
_RESTORED = "the store was restored from a backup"


def back_up(state: Path, url: str | None, key_file: Path | None, folder: Path, *, with_key: bool) -> Verification:
    """Copy the store as of one moment while it is in use, and verify the copy."""
    if folder.exists() and any(folder.iterdir()):
        raise Invalid(f"{folder} is not empty; name a new folder for each backup")
    with open_existing(state, url, key_file) as (source, chain), _draft_in(folder) as draft:
        with _new_file(draft) as copy:
            copy_store(source, copy)
            found = verify(copy, chain)
        if with_key:
            _copy_key(key_path(state, key_file), folder / KEY_FILE)
        _put_in_place(draft, folder)
    return found


async def restore(
    backup: Path, state: Path, url: str | None, key_file: Path | None, actor: str, *, keep_tokens: bool, broken: bool
) -> dict[str, Any]:
    """Make a new store from a backup, without the powers that may have ended since it was taken."""
    key = backup / KEY_FILE if (backup / KEY_FILE).exists() else key_path(state, key_file)
    if not (backup / DATABASE_FILE).exists():
        raise Invalid(f"{backup} is not a backup; give a folder that `remit backup` made")
    with open_existing(backup, None, key) as (source, chain), _draft_in(state) as draft, locked(state):
        _require_vacant(state, url, key_path(state, key_file), chain)
        found = verify(source, chain)
        if found.problems and not broken:
            raise RemitError(f"the backup does not verify: {found.problems[0]}; use another, or --even-if-broken")
        with _new_file(draft) as copy:
            copy_store(source, copy)
        async with open_store(draft, controller=True, key_file=key) as store:
            ended = await store.write(partial(_end_stale_powers, actor, keep_tokens))
        if not key_path(state, key_file).exists():
            _copy_key(key, key_path(state, key_file))
        if url:
            with _closing(Database(draft / DATABASE_FILE)) as copy, _closing(Database(url)) as target:
                copy_store(copy, target)
            mark_shared(state)
        else:
            _put_in_place(draft, state)
    return {"entries": found.entries, "problems": found.problems, **ended}


def _require_vacant(state: Path, url: str | None, key_file: Path, chain: Chain) -> None:
    names = [DATABASE_FILE, f"{DATABASE_FILE}-wal", *([] if url else [REPLICA_FILE])]
    if any((state / name).exists() for name in names):
        raise Invalid(f"{state} already has a store, and nothing was changed; restore into a new --state")
    if key_file.exists():
        load_chain(key_file, chain.key_id)


def _end_stale_powers(actor: str, keep_tokens: bool, tx: Transaction) -> dict[str, Any]:
    """An approval may have been spent since, and a token revoked."""
    newest = tx.db.scalar(select(func.max(schema.record.c.at_ms)))
    granted = set(tx.db.scalars(select(schema.approvals.c.id).where(schema.approvals.c.status == "approved")))
    live = schema.tokens.c.expires_at.is_(None) | (schema.tokens.c.expires_at > tx.now)
    ended = {
        "newest": newest and format_time(newest / 1000),
        "unknown_calls": recover_all(tx),
        "voided_approvals": approvals.void(tx, actor, _RESTORED, lambda row: row.id in granted),
        "revoked_tokens": 0 if keep_tokens else len(tokens.revoke(tx, live, actor, reason=_RESTORED)),
    }
    tx.record(EVENT, actor, "restore", "ok", agent="", **ended)
    return ended


def move_to_postgres(state: Path, url: str, key_file: Path | None) -> Verification:
    """Nothing is ended here: the old file is retired, so the store carries on exactly where it was."""
    if not (state / DATABASE_FILE).exists():
        raise Invalid(f"there is no SQLite store in {state}; give the --state that `remit serve` used")
    with locked(state):
        with open_existing(state, None, key_file) as (source, chain), _closing(Database(url)) as target:
            with source.in_turn():  # No command may revoke a token behind the copy.
                before = verify(source, chain)
                copy_store(source, target)
                if verify(target, chain) != before:
                    raise RemitError(f"the copy in {target} differs from the store; drop it. The store is unchanged")
                mark_shared(state)
            _fold_in_log(source)
        (state / DATABASE_FILE).rename(state / MOVED_FILE)
    return before


@contextlib.contextmanager
def _draft_in(folder: Path) -> Iterator[Path]:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as draft:
        yield Path(draft)


@contextlib.contextmanager
def _closing(database: Database) -> Iterator[Database]:
    try:
        yield database
    finally:
        database.engine.dispose()


def _new_file(folder: Path) -> contextlib.AbstractContextManager[Database]:
    (folder / DATABASE_FILE).touch(mode=0o600)
    return _closing(Database(folder / DATABASE_FILE))


def _fold_in_log(database: Database) -> None:
    """Afterwards the one file holds everything."""
    with database.engine.connect() as db:
        db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _put_in_place(draft: Path, folder: Path) -> None:
    with _closing(Database(draft / DATABASE_FILE)) as database:
        _fold_in_log(database)
    (draft / DATABASE_FILE).rename(folder / DATABASE_FILE)
    sync(folder)


def _copy_key(source: Path, target: Path) -> None:
    with written_whole(target) as file:
        file.write(source.read_bytes())
