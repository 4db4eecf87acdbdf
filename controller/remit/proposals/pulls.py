"""Each proposal's branch and pull request. It all happens beside the reconciler, which never waits for a forge."""

import asyncio
import contextlib
import logging
import time
from functools import partial
from typing import TYPE_CHECKING, Any

from remit.errors import RemitError, only_logged
from remit.git.pushing import BranchMoved, PushRefused, push
from remit.inbox.points import Point, keep_only
from remit.limits import LIMITS
from remit.proposals import ledger, views
from remit.proposals.context import Context
from remit.proposals.ledger import ACCEPTED, LIVE, REJECTED, UNDECIDED, Proposal
from remit.store.schema import proposals

if TYPE_CHECKING:
    from remit.forge import PullRequest

log = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 60
_FAILURES_BEFORE_ALERT = 3
_DELETIONS_A_ROUND = 5


class Pulls:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._one_round = asyncio.Lock()
        self._poked = asyncio.Event()
        self._resume_at = 0.0
        self._failures = 0
        self._alerts: list[Point] | None = None
        self._posted: dict[str, tuple[object, ...]] = {}
        self._ask = context.forge.ask

    @property
    def troubled(self) -> bool:
        return bool(self._failures)

    @property
    def _pause(self) -> float:
        return max(min(0.25 * 2 ** min(self._failures, 10), _LONGEST_PAUSE_SECONDS), self._resume_at - time.monotonic())

    def poke(self) -> None:
        self._poked.set()

    async def run(self) -> None:
        while True:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._poked.wait(), self._pause if self._failures else None)
            self._poked.clear()
            with only_logged(log, "could not follow the proposals"):
                await self.catch_up()

    async def catch_up(self) -> None:
        """Bring branches, pull requests and the store into line. Each step is safe to repeat, on any replica."""
        context = self._context
        async with self._one_round:
            if context.reconciler.current is None or time.monotonic() < self._resume_at:
                return
            unfinished, faults = await context.where(proposals.c.finished.is_(False)), []
            try:
                asks = unfinished and context.forge.configured
                listed = await self._ask(lambda forge: forge.open_pulls()) if asks else []
            except RemitError as error:
                listed, faults = None, [error]
            for proposal in unfinished:
                try:
                    await self._follow(proposal, listed)
                except RemitError as error:
                    faults.append(error)
                    if hasattr(error, "retry_after"):  # The forge is away, so only git is tried for the rest.
                        listed = None
            await self._report(faults)
            if not faults:
                await self._delete_old_branches()

    async def _delete_old_branches(self) -> None:
        """The private ref and the store keep the commit. A branch that has moved holds somebody's work, and stays."""
        context = self._context
        old = proposals.c.decided_at < time.time() - LIMITS.decided_branch_seconds
        for proposal in (await context.where(proposals.c.finished, proposals.c.pushed, old))[:_DELETIONS_A_ROUND]:
            with contextlib.suppress(PushRefused):
                await asyncio.to_thread(push, context.mirror, "", proposal.branch, proposal.commit)
            await context.store.write(partial(ledger.note, proposal=proposal, pushed=False))

    async def _report(self, faults: list[RemitError]) -> None:
        self._failures = self._failures + 1 if faults else 0
        self._resume_at = time.monotonic() + max((getattr(each, "retry_after", 0) or 0 for each in faults), default=0)
        if faults and self._failures < _FAILURES_BEFORE_ALERT:  # A forge takes a moment to notice a push.
            log.info("could not follow the proposals: %s", faults[0])
            return
        title = "Proposals' branches or pull requests are not up to date"
        alerts = [Point("proposals:behind", "alert", title, str(fault)) for fault in faults[:1]]
        if alerts != self._alerts:
            await self._context.store.write(lambda tx: keep_only(tx, "proposals:", alerts))
            self._alerts = alerts

    async def _follow(self, proposal: Proposal, listed: "list[PullRequest] | None") -> None:
        store = self._context.store
        if proposal.status in LIVE:
            await self.push_branch(proposal)
        if proposal.status in UNDECIDED and self._context.forge.configured and listed is not None:
            pull = next((each for each in listed if each.number == proposal.pull), None) or await self.pull_of(proposal)
            if pull.state == "open":
                await self._post(proposal, pull)
            elif pull.state == "merged" and self._posted.get(proposal.id) != (pull.merge_commit,):
                self._posted[proposal.id] = (pull.merge_commit,)
                self._context.reconciler.poke()
            elif pull.state == "closed":
                decider, reason = f"forge:{pull.closed_by or 'unknown'}", "Its pull request was closed."
                with contextlib.suppress(RemitError):  # It was decided meanwhile.
                    await store.write(lambda tx: ledger.reject(tx, proposal, decider, reason))
        elif proposal.status in (ACCEPTED, REJECTED) and (listed is not None or not proposal.pull):
            await self._finish(proposal, listed or [])

    async def push_branch(self, proposal: Proposal) -> None:
        if proposal.pushed:
            return
        context = self._context
        await asyncio.to_thread(context.changes.require_commit, proposal)
        with contextlib.suppress(BranchMoved):  # It was pushed before, and somebody has added to it.
            await asyncio.to_thread(push, context.mirror, proposal.commit, proposal.branch, "")
        await context.store.write(lambda tx: ledger.note(tx, proposal, pushed=True))

    async def pull_of(self, proposal: Proposal) -> "PullRequest":
        if proposal.pull:
            return await self._ask(lambda forge: forge.pull(proposal.pull))
        from remit.proposals import pull_text

        title, base = pull_text.title(proposal), self._context.mirror.branch
        body = pull_text.body(await self._view(proposal))
        pull = await self._ask(lambda forge: forge.open_pull(proposal.branch, base, title, body))
        await self._context.store.write(lambda tx: ledger.note(tx, proposal, pull=pull.number, pull_url=pull.url))
        return pull

    async def _view(self, proposal: Proposal) -> dict[str, Any]:
        context = self._context
        running = context.reconciler.deployment
        return await asyncio.to_thread(views.describe, context.changes, proposal, running, context.head)

    async def _post(self, proposal: Proposal, pull: "PullRequest") -> None:
        """Keep the status and the plan current."""
        from remit.proposals import pull_text

        context = self._context
        inputs = (
            pull.head,
            context.reconciler.deployment.commit,
            context.head,
            proposal.compared_with,
            proposal.merge_commit,
        )
        posted = self._posted.get(proposal.id, ())
        if not pull.head or posted[:-1] == inputs:
            return
        view = await self._view(proposal)
        fault, body = pull_text.fault(proposal, view, pull.head), pull_text.body(view)
        await self._ask(lambda forge: forge.set_status(pull.head, not fault, fault or pull_text.AS_PROPOSED))
        if proposal.pull and posted[-1:] != (hash(body),):
            await self._ask(lambda forge: forge.update_body(pull.number, body))
        self._posted[proposal.id] = (*inputs, hash(body))

    async def _finish(self, proposal: Proposal, listed: "list[PullRequest]") -> None:
        context, merger = self._context, ""
        number = proposal.pull or next((pull.number for pull in listed if pull.branch == proposal.branch), 0)
        if number and self._context.forge.configured:
            from remit.proposals import pull_text

            comment = pull_text.closing_comment(proposal)
            if proposal.status == REJECTED:
                await self._ask(lambda forge: forge.set_status(proposal.commit, False, "Rejected."))
            if not proposal.decided_by.startswith("forge:"):
                pull = await self._ask(lambda forge: forge.close_pull(number, comment))
                merger = f"forge:{pull.merged_by}" if pull.merged_by else ""
        if not proposal.decided_by:
            decider = merger or context.committer_of(proposal.merge_commit)
            await context.store.write(lambda tx: ledger.name_decider(tx, proposal, decider))
        await context.store.write(lambda tx: ledger.finish(tx, proposal, merger))
        self._posted.pop(proposal.id, None)
