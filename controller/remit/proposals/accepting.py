"""Accepting: a merge commit whose tree is the head plus the pinned files, pushed by compare-and-swap.

The merge commit is stored before it is pushed. Pushing it again is harmless, and once the branch has moved on without
it, it can never land. So whoever finds a stored intent, after any crash, can bring it to one end or the other.
"""

import asyncio
import re
from typing import Any

from remit.errors import Invalid, RemitError, Unavailable
from remit.git import commits
from remit.git.program import GitError
from remit.git.pushing import BranchMoved, BranchProtected, PushRefused, push
from remit.policy.people import Operator
from remit.proposals import ledger, views
from remit.proposals.authority import require_authority
from remit.proposals.changes import Stale
from remit.proposals.context import Context
from remit.proposals.ledger import ACCEPTED, ACCEPTING, UNDECIDED, Proposal
from remit.proposals.messages import commit_message
from remit.proposals.protected import branch_is_protected, merge_in_forge
from remit.proposals.pulls import Pulls
from remit.store.schema import proposals

ATTEMPTS = 5
_RECOVERY_SECONDS = 5


class Acceptance:
    def __init__(self, context: Context, pulls: Pulls) -> None:
        self._context = context
        self._pulls = pulls
        self._under_way: set[str] = set()

    async def accept(self, operator: Operator, proposal: Proposal, commit: str, against: str) -> dict[str, Any]:
        context = self._context
        operator.require_decider("accept this", agent=proposal.agent, system=proposal.system)
        if not _names(commit, proposal.commit):
            raise RemitError(
                f"proposal {proposal.id} is pinned to {proposal.commit}, not {commit[:40]}, and no other commit can "
                f"be accepted; review it with `remit proposal show {proposal.id}`"
            )
        async with context.writing:
            protected = await branch_is_protected(context)
            for attempts_left in reversed(range(ATTEMPTS)):
                try:
                    waiting_for = await self._attempt(operator, proposal, against, protected)
                    break
                except (BranchMoved, BranchProtected) as refusal:
                    protected = protected or isinstance(refusal, BranchProtected)
                    if not attempts_left or (protected and not context.forge.configured):
                        raise
            await context.reconciler.sync()
        proposal = await context.again(proposal)
        if proposal.status == ACCEPTED:
            return proposal.summary() | await context.outcome(proposal.merge_commit)
        if not waiting_for:
            raise RemitError(
                "\n".join(["the forge merged it, but it is not active:", *context.reconciler.branch.obstacles()])
            )
        return proposal.summary() | {"active": False, "message": f"Accepted, and awaiting merge: {waiting_for}"}

    async def _attempt(self, operator: Operator, proposal: Proposal, against: str, protected: bool) -> str:
        """Returns what the forge still waits for, if anything."""
        context = self._context
        head = await context.writable_head()
        proposal = await context.again(proposal)
        if proposal.status not in UNDECIDED:
            raise RemitError(f"{proposal.standing}, so there is nothing to accept")
        merge = await asyncio.to_thread(self._reviewed_merge, operator, proposal, head, against)
        self._under_way.add(proposal.id)
        try:
            if protected:
                return await merge_in_forge(context, self._pulls, proposal, operator.name, head, merge)
            intent = await context.store.write(
                lambda tx: ledger.intend(tx, proposal, operator.name, merge_commit=merge, compared_with=head)
            )
            await self._carry_out(intent)
            return ""
        finally:
            self._under_way.discard(proposal.id)

    def _reviewed_merge(self, operator: Operator, proposal: Proposal, head: str, against: str) -> str:
        changes, running = self._context.changes, self._context.reconciler.deployment
        changes.require_commit(proposal)
        files = changes.files_of(proposal)
        merged = changes.valid(head, files)
        # The sync may have brought a commit that changes what this operator may do.
        role = running.config.settings.operators.get(operator.name, "auditor")
        require_authority(Operator(operator.name, role, running.config), changes.load(head, {})[0], merged, files)
        state = views.staleness(changes, proposal, running.commit, head)
        if state["stale"] and not (against and _names(against, state["against"])):
            raise Stale(_stale_message(proposal, state, against), status="stale", running=running.commit, **state)
        trailers = {"Proposal": proposal.id, "Author": proposal.author, "Decided-By": operator.name}
        trailers["Compared-With"] = state["against"] if state["stale"] else ""
        text = commit_message(f"Accept {proposal.branch}: {proposal.title}", "", trailers)
        repository = self._context.mirror.open()
        return commits.make_commit(repository, [head, proposal.commit], files, author=operator.name, text=text)

    async def _carry_out(self, intent: Proposal) -> None:
        store, merge = self._context.store, intent.merge_commit
        try:
            await land(self._context, merge, intent.compared_with)
        except PushRefused:
            await store.write(lambda tx: ledger.reopen(tx, intent))
            raise
        except GitError as error:
            raise Unavailable(f"{error}; the acceptance is stored, and is completed when git answers") from None
        await store.write(lambda tx: ledger.close_as_accepted(tx, intent, merge, intent.decided_by))

    async def recover(self) -> None:
        """Finish the acceptances that a crash or an outage cut off. It runs before each look at the branch."""
        for intent in await self._context.where(proposals.c.status == ACCEPTING):
            if intent.id not in self._under_way:
                self._under_way.add(intent.id)
                await self._context.briefly(self._resume(intent), _RECOVERY_SECONDS)

    async def _resume(self, intent: Proposal) -> None:
        context = self._context
        try:
            if not intent.merge_commit:
                await context.store.write(lambda tx: ledger.await_merge(tx, intent))
                return
            await asyncio.to_thread(context.mirror.fetch)
            # Another replica's merge commit is only here once it has landed. Until then, it is left to that replica.
            if context.mirror.has(intent.merge_commit):
                await self._carry_out(intent)
            else:
                await context.store.write(lambda tx: ledger.reopen_if_abandoned(tx, intent))
        finally:
            self._under_way.discard(intent.id)


async def land(context: Context, commit: str, head: str) -> None:
    """Move the branch from `head` to the commit. After `PushRefused` it is not there; after `GitError` it may be."""
    mirror = context.mirror
    try:
        await asyncio.to_thread(push, mirror, commit, mirror.branch, head)
    except (PushRefused, GitError) as error:
        now = await asyncio.to_thread(mirror.fetch)
        if await asyncio.to_thread(mirror.follows, now, commit):
            return  # Only the answer was lost, or an earlier push of it got there first.
        if now != head:
            raise BranchMoved(f"the branch {mirror.branch} keeps moving; try again") from None
        raise error if isinstance(error, PushRefused) else PushRefused(str(error)) from None


def _names(given: str, commit: str) -> bool:
    if not re.fullmatch("[0-9a-fA-F]{7,64}", given):
        raise Invalid(f"{given[:80]!r} is not a commit's hash; copy it from `remit proposal show`")
    return commit.startswith(given.lower())


def _stale_message(proposal: Proposal, state: dict[str, Any], against: str) -> str:
    from remit.policy.plan_text import as_text

    parts = [f"proposal {proposal.id} is stale: {'; '.join(state['stale_reasons'])}."]
    if against:
        parts.append(f"You compared it with {against}, but the version to compare it with is now {state['against']}.")
    if state["undoes"]:
        parts.append(f"Accepting it would undo this:\n{state['undoes'].rstrip()}")
    if state["pulls_in"]:
        parts.append(f"Accepting it would pull in this:\n{as_text(state['pulls_in']).rstrip()}")
    parts.append(
        f"Review it with `remit proposal show {proposal.id}`. To take it whole, add --against {state['against']}"
    )
    return "\n".join(parts)
