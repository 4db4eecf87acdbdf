"""Merges that Remit did not push. One that brought exactly the pinned files closes its proposal; any other is held."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from remit.errors import Unavailable
from remit.proposals import ledger
from remit.proposals.authority import needs_admin
from remit.proposals.context import Context
from remit.proposals.ledger import LIVE, OPEN, REJECTED, Proposal
from remit.proposals.tips import fetch_moved_tips
from remit.proposals.tracing import Arrival, Tracer
from remit.store.schema import proposals
from remit.store.transaction import Transaction
from remit.text import visible


@dataclass(frozen=True)
class Finding:
    arrival: Arrival
    fault: str


class Merges:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._last_hold: tuple[object, str] = (None, "")
        self._examined = ""
        self.awaits_a_name = False
        """A proposal was just closed, and only the forge knows by whom."""

    async def reason_to_hold(self, active: str, head: str) -> str | None:
        """It looks at all that is not yet active, so a held head stays held whatever is committed on top."""
        known = await self._context.where() if active else []
        if not known:
            return None
        if self._last_hold[0] == (active, head, known):
            return self._last_hold[1]
        await asyncio.to_thread(fetch_moved_tips, self._context.mirror, known)
        findings = await asyncio.to_thread(self._examine, known, active, head)
        if faults := [finding.fault for finding in findings if finding.fault]:
            self._last_hold = (active, head, known), "; ".join(faults[:5])
            return self._last_hold[1]
        await self._close(findings)
        return None

    async def notice_adoptions(self) -> None:
        """An adopted head was not examined on its way in, and the proposals in it are running now."""
        context, running = self._context, self._context.reconciler.current
        if running is None or running.commit == self._examined:
            return
        active = running.commit
        behind = await context.where(proposals.c.status.in_(LIVE), proposals.c.examined != active)
        known = await context.where() if behind else []
        for start in {proposal.examined for proposal in behind}:
            if await asyncio.to_thread(context.mirror.follows, active, start):
                findings = await asyncio.to_thread(self._examine, known, start, active)
                await self._close([each for each in findings if each.arrival.proposal.examined == start])
        if behind:
            await context.store.write(lambda tx: ledger.mark_examined(tx, behind, active))
        self._examined = active

    async def _close(self, findings: Sequence[Finding]) -> None:
        def close(tx: Transaction) -> None:
            for finding, decider in closing:
                proposal, commit = ledger.get(tx.db, finding.arrival.proposal.id), finding.arrival.commit
                if proposal.status == REJECTED:
                    raise Unavailable(f"{proposal.standing} just as it was merged; sync again")
                if proposal.status in LIVE:
                    reason = finding.fault and f"An admin adopted it, although {finding.fault}."
                    ledger.close_as_accepted(tx, proposal, commit, decider, reason)

        closing = [(each, self._decider(each.arrival)) for each in findings if each.arrival.proposal.status in LIVE]
        if closing:
            await self._context.store.write(close)
            self.awaits_a_name |= any(not decider for _, decider in closing)

    def _decider(self, arrival: Arrival) -> str:
        if arrival.proposal.status != OPEN:
            return arrival.proposal.decided_by
        return "" if self._context.forge.configured else self._context.committer_of(arrival.commit)

    def _examine(self, known: Sequence[Proposal], old: str, new: str) -> list[Finding]:
        """What came in between the commits and still stands."""
        repository = self._context.mirror.open()
        for proposal in known:
            if proposal.commit not in repository:
                self._context.changes.files_of(proposal)
        findings = []
        for candidates in Tracer(self._context.mirror, known, old, new).arrivals():
            finding = min((Finding(each, self._fault(each)) for each in candidates), key=lambda each: bool(each.fault))
            if not finding.fault or not (self._restored(finding.arrival, old, new) or self._harmless(finding.arrival)):
                findings.append(finding)
        return findings

    def _fault(self, arrival: Arrival) -> str:
        changes, proposal = self._context.changes, arrival.proposal
        files, merged = changes.files_of(proposal), f"commit {arrival.commit[:12]} merged proposal {proposal.id}"
        if proposal.status == REJECTED:
            return f"{merged}, which {proposal.decided_by} rejected"
        now = changes.at(arrival.commit, files)
        if others := sorted((arrival.paths - files.keys()) | {path for path in files if now[path] != files[path]}):
            return f"{merged} with other contents than were proposed, in {visible(', '.join(others[:5]))}"
        stale = changes.drift(proposal, arrival.before).reasons
        return f"{merged}, which is stale ({stale[0]})" if stale else ""

    def _restored(self, arrival: Arrival, old: str, new: str) -> bool:
        """Whether each file that it changed is back as it was, or was since set to the pinned version on purpose."""
        changes, paths = self._context.changes, dict.fromkeys(arrival.paths)
        active, before, merged, now = (changes.at(each, paths) for each in (old, arrival.before, arrival.commit, new))
        pinned = {} if arrival.proposal.status == REJECTED else changes.files_of(arrival.proposal)
        sound = not changes.drift(arrival.proposal, arrival.before).reasons

        def mended(path: str) -> bool:
            if now[path] == before[path] or (now[path] == active[path] != merged[path]):
                return True
            return path in pinned and now[path] == pinned[path] and (sound or merged[path] != pinned[path])

        return all(map(mended, paths))

    def _harmless(self, arrival: Arrival) -> bool:
        """A revocation that somebody typed is not held for looking like a proposal."""
        if arrival.certain:
            return False
        old, new = (self._context.changes.load(commit, {})[0] for commit in (arrival.before, arrival.commit))
        return new is not None and not needs_admin(old, new, dict.fromkeys(arrival.paths), free=frozenset())
