"""Whether an admin has approved a system's `command`. `remit.setup.commands` asks the question."""

import time

from sqlalchemy import ColumnElement, Connection, select

from remit.config.snapshot import System
from remit.jsontext import digest_of
from remit.store.schema import approvals
from remit.targets.credentials import Unusable

ACTION = "start_command"
UNAPPROVED = "its command starts once an admin has approved it; see `remit inbox`"
ABOUT_COMMANDS = (approvals.c.agent == "") & (approvals.c.action == ACTION)


def command_digest(system: System) -> str:
    """All that an approval of a command covers."""
    return digest_of([ACTION, system.name, system.spec.command, system.spec.env])


def standing(now: float) -> ColumnElement[bool]:
    """The questions and answers about commands that still count. One that was used does not expire."""
    unexpired = approvals.c.expires_at > now
    live = approvals.c.status.in_(("pending", "approved", "rejected", "used"))
    return ABOUT_COMMANDS & live & (unexpired | (approvals.c.status == "used"))


def require_approval(system: System, db: Connection) -> None:
    answers = select(approvals.c.status, approvals.c.decided_by, approvals.c.note).where(standing(time.time()))
    row = db.execute(answers.where(approvals.c.call_digest == command_digest(system))).first()
    if row is None or row.status == "pending":
        raise Unusable(UNAPPROVED)
    if row.status == "rejected":
        raise Unusable(f"{row.decided_by} rejected its command ({row.note}); change systems/{system.name}.yaml")
