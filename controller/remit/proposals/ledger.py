"""Proposals in the store, and each step from one status to the next.

open → accepting → accepted, or back to open if git did not take it
open → (accepting →) awaiting_merge → accepted, where the branch is protected
open, awaiting_merge → rejected
"""

from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from remit.errors import RemitError
from remit.inbox.points import Point, raise_point, resolve
from remit.limits import LIMITS
from remit.policy.people import Operator
from remit.store import ids
from remit.store.schema import proposal_files, proposals
from remit.store.transaction import DECISION, EVENT, Transaction
from remit.text import format_time, visible

OPEN, ACCEPTING, AWAITING_MERGE, ACCEPTED, REJECTED = "open", "accepting", "awaiting_merge", "accepted", "rejected"
UNDECIDED = (OPEN, AWAITING_MERGE)
LIVE = (*UNDECIDED, ACCEPTING)
BRANCH_PREFIX = "proposals/"


@dataclass(frozen=True)
class Proposal:
    id: str
    key: str
    digest: str
    author: str
    agent: str
    system: str
    title: str
    rationale: str
    paths: list[str]
    commit: str
    base: str
    compared_with: str
    """Staleness is measured from here: the base, or a later head on which somebody accepted it."""
    examined: str
    """Up to this commit, the branch is known not to have taken it in."""
    created_at: float
    status: str = OPEN
    decided_at: float | None = None
    decided_by: str = ""
    reason: str = ""
    merge_commit: str = ""
    """While `accepting`, the commit that is being pushed. While `awaiting_merge`, one put on the pull request."""
    pushed: bool = False
    pull: int = 0
    pull_url: str = ""
    finished: bool = False
    """Neither git nor the forge has anything more to learn about it."""

    @property
    def branch(self) -> str:
        return BRANCH_PREFIX + self.id

    @property
    def standing(self) -> str:
        words = {ACCEPTING: "being accepted", AWAITING_MERGE: "awaiting merge, accepted"}.get(self.status, self.status)
        return f"proposal {self.id} is {words}" + (f" by {self.decided_by}" if self.decided_by else "")

    def summary(self) -> dict[str, Any]:
        always = {name: getattr(self, name) for name in ("id", "status", "title", "author", "commit", "base", "paths")}
        optional = {
            name: getattr(self, name) or None for name in ("agent", "system", "decided_by", "reason", "pull_url")
        }
        times = {"created": format_time(self.created_at), "decided": self.decided_at and format_time(self.decided_at)}
        merged = self.merge_commit if self.status == ACCEPTED else None
        return always | optional | times | {"branch": self.branch, "pull": self.pull or None, "merge_commit": merged}


_COLUMNS = [proposals.c[field.name] for field in fields(Proposal)]


def where(db: Connection, *conditions: ColumnElement[bool]) -> list[Proposal]:
    """Oldest first."""
    return [Proposal(*row) for row in db.execute(select(*_COLUMNS).where(*conditions).order_by(proposals.c.created_at))]


def get(db: Connection, proposal_id: str) -> Proposal:
    return where(db, proposals.c.id == proposal_id)[0]


def find(db: Connection, viewer: Operator, start: str) -> Proposal:
    """The proposal that an id, which may be abbreviated, means to this viewer."""
    rows = ids.starting_with(db, proposals, start.removeprefix(BRANCH_PREFIX))
    rows = [row for row in rows if viewer.may_see(agent=row.agent, system=row.system)]
    return get(db, ids.only(rows, start, "proposal", "remit proposal list").id)


def contents(db: Connection, proposal: Proposal) -> tuple[bytes, dict[str, bytes | None]]:
    """Its commit object and its files, from which any replica can make the commit again."""
    raw = db.execute(select(proposals.c.raw_commit).where(proposals.c.id == proposal.id)).scalar_one()
    files = select(proposal_files.c.path, proposal_files.c.data).where(proposal_files.c.proposal == proposal.id)
    return raw, {row.path: row.data for row in db.execute(files)}


def already_raised(db: Connection, key: str, digest: str) -> Proposal | None:
    same = where(db, proposals.c.status.in_(LIVE), proposals.c.digest == digest)
    if key:
        same += where(db, proposals.c.key == key, proposals.c.status != ACCEPTED)
    return same[0] if same else None


def add(tx: Transaction, proposal: Proposal, raw: bytes, files: dict[str, bytes | None]) -> Proposal:
    if known := already_raised(tx.db, proposal.key, proposal.digest):
        return known
    waiting = select(func.count()).where(proposals.c.status.in_(LIVE), proposals.c.author == proposal.author)
    if tx.execute(waiting).scalar_one() >= LIMITS.open_proposals:
        raise RemitError(f"too many proposals of {proposal.author} are open; {LIMITS.describe('open_proposals')}")
    tx.execute(insert(proposals).values(raw_commit=raw, **vars(proposal)))
    tx.execute(insert(proposal_files), [{"proposal": proposal.id, "path": p, "data": d} for p, d in files.items()])
    about = {"agent": proposal.agent, "system": proposal.system, "author": proposal.author}
    data = {"proposal": proposal.id, "commit": proposal.commit}
    point = Point(_point_key(proposal), "proposal", proposal.title, proposal.rationale, data=data, **about)  # type: ignore[arg-type]
    raise_point(tx, point, proposal.id)
    _record(tx, EVENT, proposal.author, "propose", OPEN, proposal, title=proposal.title)
    return proposal


def change(tx: Transaction, seen: Proposal, **values: Any) -> bool:
    """Change it, unless its status has moved on since it was seen."""
    unmoved = [proposals.c[name] == getattr(seen, name) for name in ("id", "status", "merge_commit", "decided_by")]
    return bool(tx.execute(update(proposals).where(*unmoved).values(values)).rowcount)


def note(tx: Transaction, proposal: Proposal, **values: Any) -> None:
    """Keep a fact that is true whatever the status."""
    tx.execute(update(proposals).where(proposals.c.id == proposal.id).values(values))


def mark_examined(tx: Transaction, which: list[Proposal], commit: str) -> None:
    tx.execute(update(proposals).where(proposals.c.id.in_([each.id for each in which])).values(examined=commit))


def finish(tx: Transaction, seen: Proposal, merger: str) -> None:
    """`merger` is who merged its pull request, if anybody did."""
    if not get(tx.db, seen.id).finished:
        note(tx, seen, finished=True)
        if merger and seen.decided_by:
            _record(tx, DECISION, visible(merger), "proposal_merge", "ok", seen)


def intend(tx: Transaction, seen: Proposal, decider: str, **values: Any) -> Proposal:
    """Store an acceptance before git hears of it. From here on it cannot be rejected, or accepted again."""
    if not change(tx, seen, status=ACCEPTING, decided_by=decider, decided_at=tx.now, **values):
        raise RemitError(get(tx.db, seen.id).standing)
    return get(tx.db, seen.id)


def reopen(tx: Transaction, seen: Proposal) -> None:
    change(tx, seen, status=OPEN, decided_by="", decided_at=None, merge_commit="", compared_with=seen.base)


def reopen_if_abandoned(tx: Transaction, seen: Proposal) -> None:
    """Once no push that began with the intent can still be running."""
    if tx.now > (seen.decided_at or 0) + LIMITS.git_seconds:
        reopen(tx, seen)


def await_merge(tx: Transaction, seen: Proposal, offered: str = "") -> None:
    if change(tx, seen, status=AWAITING_MERGE, merge_commit=offered):
        _record(tx, DECISION, seen.decided_by, "proposal_accept", AWAITING_MERGE, seen)


def close_as_accepted(tx: Transaction, seen: Proposal, merge_commit: str, decider: str, reason: str = "") -> bool:
    """With no decider yet, `name_decider` follows once the forge has said who it was."""
    if not change(tx, seen, status=ACCEPTED, merge_commit=merge_commit, decided_at=tx.now, reason=reason):
        return False
    resolve(tx, _point_key(seen))
    if decider:
        name_decider(tx, get(tx.db, seen.id), decider)
    return True


def name_decider(tx: Transaction, seen: Proposal, decider: str) -> None:
    if change(tx, seen, decided_by=visible(decider)):
        _record(tx, DECISION, visible(decider), "proposal_accept", ACCEPTED, seen, merge_commit=seen.merge_commit)


def reject(tx: Transaction, seen: Proposal, decider: str, reason: str) -> Proposal:
    reason, decider = visible(reason.strip(), keep="\n"), visible(decider)
    rejection = {"status": REJECTED, "decided_by": decider, "decided_at": tx.now, "reason": reason}
    if seen.status not in UNDECIDED or not change(tx, seen, **rejection):
        raise RemitError(f"{get(tx.db, seen.id).standing}, so it cannot be rejected")
    resolve(tx, _point_key(seen))
    _record(tx, DECISION, decider, "proposal_reject", REJECTED, seen, reason=reason)
    return get(tx.db, seen.id)


def _point_key(proposal: Proposal) -> str:
    return f"proposal:{proposal.id}"


def _record(tx: Transaction, kind: str, actor: str, action: str, status: str, about: Proposal, **more: str) -> None:
    tx.record(kind, actor, action, status, agent=about.agent, proposal=about.id, pinned=about.commit, **more)
