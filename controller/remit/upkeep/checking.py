"""`log verify`: the chain, held against its anchors."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from remit.store.chain import Chain
from remit.store.database import Database
from remit.store.opening import open_existing
from remit.store.verification import Progress, verify
from remit.upkeep import anchors, archives


def check(
    database: Database,
    chain: Chain,
    anchor: anchors.Anchor | None,
    head: str = "",
    progress: Progress | None = None,
    archive: Path | None = None,
) -> dict[str, Any]:
    """`anchor` must have been fetched before this, or it could be newer than what is read."""
    archived = partial(archives.check, archive) if archive else None
    found = verify(database, chain, anchor.marks if anchor else None, [head] if head else [], archived, progress)
    return {"ok": not found.problems, **asdict(found), "anchor": anchor and anchor.describe()}


def check_offline(
    state: Path,
    url: str | None,
    key_file: Path | None,
    repo: str | None,
    head: str,
    progress: Progress | None,
    archive: Path | None,
) -> dict[str, Any]:
    with open_existing(state, url, key_file) as (database, chain):
        anchor = None
        if source := repo or anchors.noted_source(state):
            with anchors.beside(state, source, chain) as copy:
                anchor = copy.newest()
        return check(database, chain, anchor, head, progress, archive)
