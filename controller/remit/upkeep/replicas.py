"""Ending the calls that a controller left in flight when it died."""

import logging
import time
from collections.abc import Collection
from functools import partial

from sqlalchemy import select

from remit.gateway import admission
from remit.limits import LIMITS
from remit.store import lanes, schema
from remit.store.store import Store
from remit.store.transaction import Transaction
from remit.text import plural

log = logging.getLogger(__name__)

_Absent = tuple[int, str, int]
"""A lane, its owner and its last commit."""


def recover_all(tx: Transaction) -> int:
    """For a store that no other controller uses. Returns how many calls were open."""
    used = tx.db.scalars(select(schema.lanes.c.lane).where(lanes.IN_USE)).all()
    return _recover(tx, used)


def _recover(tx: Transaction, which: Collection[int]) -> int:
    cut_off = sum(admission.recover(tx, lane) for lane in which)
    for lane in which:
        lanes.free(tx.db, lane)
    return cut_off


class Watch:
    """A lane's lock is also lost when the database restarts, so its owner gets time to come back."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._absent_since: dict[_Absent, float] = {}
        self._connection = 0

    async def at_start(self) -> None:
        if self._store.database.shared:
            await self.look()
        else:
            _report(await self._store.write(recover_all))

    async def look(self) -> None:
        # Only an absence that this replica saw all through counts: its own outage may be the other's too.
        known = self._absent_since if self._connection == self._store.writer.connections else {}
        self._absent_since, self._connection = {}, self._store.writer.connections
        absent = await self._store.read(lambda db: lanes.unattended(db, self._store.lane))
        now = time.monotonic()
        self._absent_since = {(row.lane, row.owner, row.batch): now for row in absent}
        self._absent_since |= {key: since for key, since in known.items() if key in self._absent_since}
        dead = {
            key
            for key, since in self._absent_since.items()
            if self._is_known_dead(key[1]) or now - since >= LIMITS.replica_grace_seconds
        }
        if dead:
            _report(await self._store.write(partial(self._give_up, dead)))

    def _is_known_dead(self, owner: str) -> bool:
        """It signed off, or it ran on the state folder that this process now has to itself."""
        return owner.partition(":")[0] in ("", self._store.writer.owner.partition(":")[0])

    def _give_up(self, dead: set[_Absent], tx: Transaction) -> int:
        return _recover(tx, [row.lane for row in lanes.unattended(tx.db, self._store.lane) if tuple(row) in dead])


def _report(cut_off: int) -> None:
    if cut_off:
        log.warning(
            "recorded %s as unknown, for want of an outcome when the controller stopped", plural(cut_off, "call")
        )
