"""Stored counts of the record's older stretches, so that a work record reads few entries however many there are.

They are derived and can be deleted at any time. Whatever they do not cover is counted from the record itself.
"""

import time
from functools import partial

from sqlalchemy import Connection, func, insert, select

from remit.doctor.record.counting import EVERYBODY, Tally, count_into
from remit.limits import LIMITS
from remit.store.chain import first_id_at
from remit.store.schema import record, tallies
from remit.store.store import Store
from remit.store.transaction import Transaction

_NO_END = 2**63 - 1
# An entry gets its id before it is committed, and replicas' clocks differ a little.
_SETTLED_SECONDS, _SETTLED_SECONDS_SHARED = 2, 120


def tally_since(db: Connection, agent: str, since: float) -> tuple[Tally, Tally]:
    """The agent's figures from that time on, and everybody's activations."""
    first = first_id_at(since)
    found = {agent: Tally(), EVERYBODY: Tally()}
    stored = db.execute(select(tallies).where(tallies.c.agent.in_(found), tallies.c.first_id >= first)).all()
    for row in stored:
        found[row.agent].add_bytes(row.figures)
    for start, end in sorted((row.first_id, row.end_id) for row in stored if row.agent == EVERYBODY):
        if first < start:
            count_into(found, db, first, start, agent)
        first = end
    count_into(found, db, first, _NO_END, agent)
    return found[agent], found[EVERYBODY]


async def catch_up(store: Store) -> None:
    """Count and store every full stretch. With none, it only reads."""
    settled = first_id_at(time.time() - (_SETTLED_SECONDS_SHARED if store.database.shared else _SETTLED_SECONDS))
    while not store.stopping and (stretch := await store.read(partial(_count_next, settled))):
        await store.write(partial(_keep, *stretch))


def _counted_up_to(db: Connection) -> int | None:
    newest = select(tallies.c.end_id).where(tallies.c.agent == EVERYBODY).order_by(tallies.c.first_id.desc())
    end: int | None = db.scalar(newest.limit(1))
    return end


def _count_next(settled: int, db: Connection) -> tuple[int, int, dict[str, bytes]] | None:
    first = _counted_up_to(db) or db.scalar(select(func.min(record.c.id))) or 0
    following = select(record.c.id).where(record.c.id >= first, record.c.id < settled).order_by(record.c.id)
    end = db.scalar(following.offset(LIMITS.tally_entries).limit(1))
    if end is None:
        return None
    counted = {EVERYBODY: Tally()}  # Its row also marks the stretch as counted.
    count_into(counted, db, first, end)
    return first, end, {agent: tally.to_bytes() for agent, tally in counted.items()}


def _keep(first: int, end: int, counted: dict[str, bytes], tx: Transaction) -> None:
    if _counted_up_to(tx.db) in (None, first):  # Otherwise another replica was quicker.
        rows = [{"agent": agent, "first_id": first, "end_id": end, "figures": data} for agent, data in counted.items()]
        tx.execute(insert(tallies), rows)
