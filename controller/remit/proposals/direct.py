"""A commit on the head in a person's name, for a change that they have already decided on."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any

from remit.errors import RemitError
from remit.git import commits
from remit.git.commits import Files
from remit.git.pushing import BranchMoved, BranchProtected
from remit.proposals.accepting import ATTEMPTS, land
from remit.proposals.context import Context
from remit.proposals.messages import commit_message
from remit.proposals.protected import branch_is_protected
from remit.store.transaction import DECISION, Transaction


@dataclass(frozen=True)
class Decided:
    files: Files
    base: str
    decider: str
    author: str
    title: str
    rationale: str
    agent: str
    approval: str


async def write(context: Context, change: Decided) -> dict[str, Any] | None:
    """None where the branch is protected."""
    async with context.writing:
        protected = await branch_is_protected(context)
        for _ in range(ATTEMPTS):
            head = await context.writable_head()
            commit = await asyncio.to_thread(_commit_on, context, change, head)
            if commit != head:
                if protected:
                    return None
                try:
                    await land(context, commit, head)
                except BranchMoved:
                    continue
                except BranchProtected:
                    return None
                await context.store.write(partial(_record, change, commit))
            return {"commit": commit} | await context.outcome(commit)
    raise RemitError(f"the branch {context.mirror.branch} keeps moving, so nothing was written; try again")


def _commit_on(context: Context, change: Decided, head: str) -> str:
    changes, files = context.changes, change.files
    before, now = changes.at(change.base, files), changes.at(head, files)
    if now == dict(files):
        return head
    if changed := [path for path in files if before[path] != now[path]]:
        raise RemitError(f"{changed[0]} has just changed on the branch, so nothing was written; look at it again")
    changes.valid(head, files)
    if change.approval and changes.access(change.base, files) != changes.access(head, files):
        raise RemitError("this would now give other access than was approved, so nothing was written; ask again")
    trailers = {"Author": change.author, "Decided-By": change.decider, "Approval": change.approval}
    text = commit_message(change.title, change.rationale, trailers)
    return commits.make_commit(context.mirror.open(), [head], files, author=change.decider, text=text)


def _record(change: Decided, commit: str, tx: Transaction) -> None:
    about = {"title": change.title, "author": change.author, "approval": change.approval or None}
    tx.record(
        DECISION,
        change.decider,
        "commit",
        "ok",
        agent=change.agent,
        written=commit,
        paths=sorted(change.files),
        **about,
    )
