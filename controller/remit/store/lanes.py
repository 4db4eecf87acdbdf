"""Who writes on which lane of a shared database.

A process holds its lane by a session lock, and names itself in the lane's row. The lock says that it is connected
now; the name lets it come back after a lost connection, and tells it if another replica gave it up meanwhile.
"""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, insert, select, text, update

from remit.errors import Unavailable
from remit.store.chain import LANES, Chain
from remit.store.database import transaction
from remit.store.schema import control, lanes

LANE_LOCKS = 0x72656D01
IN_USE = (lanes.c.owner != "") | (lanes.c.open_from <= lanes.c.last_id)
_END_OLD_SESSIONS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = :name AND pid <> pg_backend_pid()"
)


def roster(chain: Chain, present: Iterable[int]) -> bytes:
    return chain.extend(b"", ["roster", sorted(present)])[0]


def add_lane(db: Connection, chain: Chain, lane: int) -> None:
    """Call it in a transaction."""
    if lane in heads(db):
        return
    stored, present = db.scalar(select(control.c.roster).with_for_update()), heads(db)
    db.execute(insert(lanes).values(lane=lane, last_id=lane, link=chain.start(lane), open_from=lane + 1))
    # Making a removed lane anew must not cover up its removal.
    intact = stored == roster(chain, present)
    db.execute(update(control).values(roster=roster(chain, [*present, lane]) if intact else None))


def hold(db: Connection, chain: Chain, owner: str, earlier: int | None) -> tuple[int, bool]:
    """Lock a lane for this session: the `earlier` one if it is still the owner's. Also says whether it is.

    When this returns, the owner's earlier sessions have ended, so their last commit either happened or never will.
    """
    name = f"remit {owner}"
    db.execute(select(func.set_config("application_name", name, False)))
    db.execute(_END_OLD_SESSIONS, {"name": name})
    if earlier is not None:
        ours = (lanes.c.lane == earlier) & (lanes.c.owner == owner)
        if db.scalar(select(lanes.c.lane).where(ours)) is not None:
            db.execute(select(func.pg_advisory_lock(LANE_LOCKS, earlier)))
            if _sign(db, earlier, owner, ours):
                return earlier, True
    taken = set(db.scalars(select(lanes.c.lane).where(IN_USE)))
    for lane in range(LANES):
        if lane not in taken and db.scalar(select(func.pg_try_advisory_lock(LANE_LOCKS, lane))):
            with transaction(db, "BEGIN"):
                add_lane(db, chain, lane)
            if _sign(db, lane, owner, (lanes.c.lane == lane) & ~IN_USE):
                return lane, False
    raise Unavailable(f"all {LANES} lanes of the record are taken; stop a replica")


def _sign(db: Connection, lane: int, owner: str, condition: ColumnElement[bool]) -> bool:
    signed = db.execute(update(lanes).where(condition).values(owner=owner)).rowcount > 0
    if not signed:
        db.execute(select(func.pg_advisory_unlock(LANE_LOCKS, lane)))
    return signed


def leave(db: Connection, owner: str) -> None:
    db.execute(update(lanes).where(lanes.c.owner == owner).values(owner=""))


def unattended(db: Connection, but: int) -> list[Row[Any]]:
    """Lanes in use whose owner is not connected. It cannot come back before this transaction ends."""
    unlocked = func.pg_try_advisory_xact_lock_shared(LANE_LOCKS, lanes.c.lane)
    query = select(lanes.c.lane, lanes.c.owner, lanes.c.batch)
    return list(db.execute(query.where(case((IN_USE & (lanes.c.lane != but), unlocked), else_=False))))


def adrift_sql(but: int) -> str:
    """An expression for the unattended lanes that have calls in flight."""
    return (
        f"ARRAY(SELECT lane FROM lanes WHERE CASE WHEN lane <> {but} AND open_from <= last_id "
        f"THEN pg_try_advisory_xact_lock_shared({LANE_LOCKS}, lane) END)"
    )


def free(db: Connection, lane: int) -> None:
    """Every call of the lane has its outcome, so anyone may take it."""
    db.execute(update(lanes).where(lanes.c.lane == lane).values(owner="", open_from=lanes.c.last_id + 1))


def heads(db: Connection) -> dict[int, int]:
    """Each lane's newest id. A lane commits in order, so nothing up to it can still appear."""
    return {row.lane: row.last_id for row in db.execute(select(lanes.c.lane, lanes.c.last_id))}
