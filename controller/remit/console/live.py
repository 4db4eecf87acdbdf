"""A quick look at the inbox, for the count on every page and for knowing when to draw the list again."""

import hashlib
import time
from dataclasses import dataclass

from sqlalchemy import Connection, func, select, true

from remit.policy.people import Operator
from remit.store.schema import approvals, points


@dataclass(frozen=True)
class Pulse:
    waiting: int
    """How many items hold an agent up."""
    mark: str
    """Changes when what the viewer sees in the inbox does."""


def pulse(db: Connection, viewer: Operator) -> Pulse:
    pending = (approvals.c.status == "pending") & (approvals.c.expires_at > time.time())
    is_open = points.c.status == "open"
    waiting, seen = 0, []
    for table, which, blocking in ((approvals, pending, true()), (points, is_open, points.c.blocking)):
        whose = [] if viewer.sees_all else [table.c.agent, table.c.system]
        figures = func.count().filter(blocking), func.count(), func.max(table.c.created_at)
        query = select(*figures, func.sum(func.length(table.c.title)), *whose).where(which)
        for row in db.execute(query.group_by(*whose).order_by(*whose)):
            if viewer.sees_all or viewer.may_see(agent=row.agent, system=row.system):
                waiting += row[0]
                seen.append(tuple(row))
    return Pulse(waiting, hashlib.sha256(repr(seen).encode()).hexdigest()[:16])
