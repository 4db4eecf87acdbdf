"""What the parts of this package share."""

import asyncio
import contextlib
from collections.abc import Awaitable
from typing import Any

import pygit2
from sqlalchemy import ColumnElement

from remit.errors import RemitError, Unavailable
from remit.proposals import ledger
from remit.proposals.changes import Changes
from remit.proposals.forges import CurrentForge
from remit.proposals.ledger import Proposal
from remit.proposals.tracing import is_remits
from remit.reconciler.reconciler import Reconciler
from remit.store.store import Store


class Context:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self.reconciler = reconciler
        self.store = store
        self.mirror = reconciler.mirror
        self.changes = Changes(self.mirror, store)
        self.forge = CurrentForge(reconciler)
        self.writing = asyncio.Lock()
        """Held while this process writes to the branch. Between replicas, the push's compare-and-swap decides."""
        self._detached: set[asyncio.Future[Any]] = set()

    @property
    def head(self) -> str:
        return self.reconciler.branch.head or self.reconciler.deployment.commit

    def committer_of(self, commit: str) -> str:
        """The decider of a merge made with plain git. A fast-forward leaves no trace of who it was."""
        merge = self.mirror.open()[commit].peel(pygit2.Commit)
        return "git:unknown" if is_remits(merge) else f"git:{merge.committer.raw_name.decode(errors='replace')}"

    async def where(self, *conditions: ColumnElement[bool]) -> list[Proposal]:
        return await self.store.read(lambda db: ledger.where(db, *conditions))

    async def again(self, proposal: Proposal) -> Proposal:
        return await self.store.read(lambda db: ledger.get(db, proposal.id))

    async def writable_head(self) -> str:
        """The branch's head, just fetched."""
        await self.reconciler.sync()
        branch = self.reconciler.branch
        if branch.fetch_error:
            raise Unavailable(f"nothing was written: {branch.fetch_error}")
        if branch.held:
            raise RemitError(f"nothing was written, because {branch.obstacles()[0]}")
        return branch.head

    async def outcome(self, commit: str) -> dict[str, Any]:
        """Sync, and say whether the commit now runs."""
        await self.reconciler.sync()
        active = self.reconciler.deployment.commit
        runs = await asyncio.to_thread(lambda: self.mirror.has(commit) and self.mirror.follows(active, commit))
        return {"active": runs, "problems": [] if runs else self.reconciler.branch.obstacles()}

    def detach(self, work: Awaitable[Any]) -> "asyncio.Future[Any]":
        """Work that goes on even if whoever asked for it hangs up or stops waiting."""
        task = asyncio.ensure_future(work)
        self._detached.add(task)
        task.add_done_callback(self._detached.discard)
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return asyncio.shield(task)

    async def briefly(self, work: Awaitable[Any], seconds: float) -> Any:
        """Its result, or None if it is refused or takes longer."""
        with contextlib.suppress(TimeoutError, RemitError):
            return await asyncio.wait_for(self.detach(work), seconds)
        return None
