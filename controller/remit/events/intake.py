"""Turning events into wake-ups, and remembering what was seen."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, insert, select

from remit.events import wakeups
from remit.events.matching import Event
from remit.store.schema import control, sightings
from remit.store.transaction import Transaction

_PER_QUERY = 500

Addressed = list[tuple[Event, list[str]]]
"""Events, each with the agents that it wakes."""


def wake(tx: Transaction, commit: str, addressed: Addressed) -> list[str]:
    """Queue the wake-ups that are new, and return their agents. `commit` is the one that addressed them."""
    present = None
    if commit != tx.controls.active_commit:  # The newer commit may have removed an agent, with its wake-ups.
        present = tx.execute(select(control.c.names)).scalar_one()["agent"]
    return [
        agent
        for event, agents in addressed
        for agent in agents
        if (present is None or agent in present)
        and wakeups.enqueue(tx, agent, event.key, event.name, event.title, event.payload)
    ]


def unseen(db: Connection, source: str, keys: Collection[str]) -> set[str]:
    listed, left = list(keys), set(keys)
    for start in range(0, len(listed), _PER_QUERY):
        among = sightings.c.key.in_(listed[start : start + _PER_QUERY])
        left.difference_update(db.scalars(select(sightings.c.key).where(sightings.c.source == source, among)))
    return left


def mark_seen(tx: Transaction, source: str, keys: Collection[str]) -> None:
    if keys:
        tx.execute(insert(sightings), [{"source": source, "key": key} for key in keys])


def forget(tx: Transaction, source: str) -> None:
    tx.execute(delete(sightings).where(sightings.c.source == source))
