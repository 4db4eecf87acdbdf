"""The upkeep that a running controller does by itself."""

import asyncio
import functools
import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from remit.config.fields import OWN_SYSTEM
from remit.errors import Invalid, Unavailable
from remit.git.mirror import Mirror
from remit.git.program import GitError
from remit.inbox.points import Point, keep_only
from remit.policy.people import Operator
from remit.store.schema import points
from remit.store.store import Store
from remit.store.transaction import DECISION
from remit.store.verification import Broken, Progress, describe_cut, missing_marks, newest_marks
from remit.upkeep import anchors, checking, retention
from remit.upkeep.chores import Chore
from remit.upkeep.replicas import Watch

log = logging.getLogger(__name__)

_HOUR = 3600
_SETTLE_SECONDS = 60
_LOOSE_OBJECTS = 1000


@dataclass(frozen=True)
class Schedule:
    anchor_every: float | None = 600
    retain: float | None = None
    archive: Path | None = None


class Upkeep:
    def __init__(self, store: Store, mirror: Mirror, state: Path, schedule: Schedule) -> None:
        self.watch = Watch(store)
        self._store = store
        self._mirror = mirror
        self._state = state
        self._schedule = schedule
        self._anchoring = asyncio.Lock()
        self._anchored: dict[int, str] = {}
        self._due_at = 0.0
        anchors.note_source(state, mirror.source)

    def chores(self) -> list[Chore]:
        schedule, chores = self._schedule, [Chore(_HOUR, self._tidy_mirrors, _SETTLE_SECONDS)]
        if self._store.database.shared:
            chores.append(Chore(1, self.watch.look))
        if every := schedule.anchor_every:
            pace = min(every, _SETTLE_SECONDS)
            chores.append(Chore(pace, functools.partial(self._anchor_if_due, every), pace))
        if schedule.retain and schedule.archive:
            retain = functools.partial(self._retain, schedule.retain, schedule.archive)
            chores.append(Chore(min(schedule.retain, _HOUR), retain))
        return chores

    @functools.cached_property
    def _anchors(self) -> anchors.Anchors:
        return anchors.Anchors(self._state / anchors.FOLDER, self._mirror.source, self._store.chain)

    async def verify(self, head: str = "", progress: Progress | None = None) -> dict[str, Any]:
        def note(done: int, total: int) -> None:
            if self._store.stopping:
                raise Unavailable("the controller is stopping; verify again")
            if progress:
                progress(done, total)

        async with self._anchoring:
            anchor = await asyncio.to_thread(lambda: self._anchors.newest())
        await self._store.flush()
        return await asyncio.to_thread(checking.check, self._store.database, self._store.chain, anchor, head, note)

    async def anchor_now(self, operator: Operator, accept_loss: str = "") -> dict[str, Any]:
        """`accept_loss` explains why anchored entries are gone. They are then no longer looked for."""
        operator.require_admin("anchor the record")
        async with self._anchoring:
            newest, missing = await self._compare()
            if accept_loss and not missing:
                raise Invalid("no anchored entry is missing, so there is no loss to accept")
            if accept_loss:
                lost = {str(entry): digest for entry, digest in missing.items()}
                await self._store.write(
                    lambda tx: tx.record(DECISION, operator.name, "accept_loss", lost=lost, reason=accept_loss)
                )
                missing = {}
            added = await self._add(newest, missing)
        return added.describe() | {"problems": [describe_cut(missing)] if missing else []}

    async def _anchor_if_due(self, every: float) -> None:
        if time.time() < self._due_at or await self._store.read(newest_marks) == self._anchored:
            return
        self._due_at = time.time() + every
        async with self._anchoring:
            newest, missing = await self._compare()
            marks = await self._store.read(newest_marks)
            if not newest.withdrawn and marks | missing == newest.marks:
                self._anchored = marks
            elif not newest.withdrawn and 0 <= time.time() - newest.at < every:
                self._due_at = newest.at + every
            else:
                await self._add_or_alert(newest, missing)

    async def _compare(self) -> tuple[anchors.Anchor, dict[int, str]]:
        newest = await asyncio.to_thread(lambda: self._anchors.newest())
        if newest.fetch_error:
            raise Unavailable(f"cannot fetch the anchors: {newest.fetch_error}")
        missing = await self._store.read(lambda db: missing_marks(db, self._store.chain, newest.marks))
        await self._report_loss(missing)
        return newest, missing

    async def _add(self, newest: anchors.Anchor, missing: dict[int, str]) -> anchors.Anchor:
        await self._store.flush()
        marks = await self._store.read(newest_marks)
        added = await asyncio.to_thread(self._anchors.add, newest, marks | missing)
        self._anchored = marks
        await self._report_loss(missing)
        await self._alert("anchor-push", "", "")
        return added

    async def _add_or_alert(self, newest: anchors.Anchor, missing: dict[int, str]) -> None:
        try:
            await self._add(newest, missing)
        except GitError as error:
            if (await self._compare())[0].parents == newest.parents:  # Otherwise another replica was quicker.
                remedy = f"{error}. Let Remit push to {newest.ref}, or start it with --no-anchors."
                await self._alert("anchor-push", "The record cannot be anchored", remedy)

    async def _report_loss(self, missing: dict[int, str]) -> None:
        await self._alert("anchor-loss", "The record has lost entries", describe_cut(missing) if missing else "")

    async def _retain(self, seconds: float, folder: Path) -> None:
        try:
            await retention.apply(self._store, seconds, folder, OWN_SYSTEM)
            fault = ""
        except Broken as error:
            fault = f"{error}; see `remit log verify`"
        except OSError as error:
            fault = f"cannot write to {folder} ({error.strerror}); check --archive"
        await self._alert("retention", "Old entries cannot be archived, and stay in the record", fault)

    async def _alert(self, matter: str, title: str, detail: str) -> None:
        """With no detail, the matter is over."""
        key = f"upkeep:{matter}"
        if await self._store.read(lambda db: _detail_of(db, key)) != detail:
            await self._store.write(
                lambda tx: keep_only(tx, key, [Point(key, "alert", title, detail)] if detail else [])
            )
            if detail:
                log.warning("%s: %s", title, detail)

    async def _tidy_mirrors(self) -> None:
        await asyncio.to_thread(tidy, self._mirror)
        if (self._state / anchors.FOLDER).exists():
            async with self._anchoring:
                await asyncio.to_thread(lambda: tidy(self._anchors.mirror))


def tidy(mirror: Mirror) -> None:
    """Pack what has piled up. Git keeps unreachable objects for two weeks, so a commit being built is safe."""
    mirror.git("-c", f"gc.auto={_LOOSE_OBJECTS}", "-c", "gc.pruneExpire=2.weeks.ago", "gc", "--auto", "--quiet")


def _detail_of(db: Connection, key: str) -> str:
    return db.scalar(select(points.c.detail).where(points.c.key == key, points.c.status != "resolved")) or ""
