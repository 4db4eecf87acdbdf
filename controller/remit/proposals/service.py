"""The one way in which Remit writes to the config repository."""

import asyncio
import builtins
import hashlib
import time
from typing import Any

from sqlalchemy import true

from remit.errors import Invalid
from remit.git import commits
from remit.git.commits import Files
from remit.policy.people import Operator
from remit.proposals import direct, ledger, views
from remit.proposals.accepting import Acceptance
from remit.proposals.context import Context
from remit.proposals.ledger import LIVE, Proposal
from remit.proposals.merges import Merges
from remit.proposals.messages import commit_message
from remit.proposals.pulls import Pulls
from remit.proposals.tips import has_moved
from remit.reconciler.deployment import Deployment
from remit.reconciler.reconciler import Reconciler
from remit.store.ids import new_id
from remit.store.schema import proposals
from remit.store.store import Store
from remit.text import visible

_PUSH_SECONDS = 10
_FORGE_SECONDS = 3
_NAMING_SECONDS = 1


class Proposals:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self._context = context = Context(reconciler, store)
        self._pulls = Pulls(context)
        self._acceptance = Acceptance(context, self._pulls)
        self._merges = Merges(context)
        self.run = self._pulls.run
        """Keeps branches and pull requests current, for as long as the controller runs."""
        reconciler.before_sync.append(self._acceptance.recover)
        reconciler.holds.append(self._merges.reason_to_hold)
        reconciler.after_sync.append(self._after_sync)

    async def _after_sync(self) -> None:
        await self._merges.notice_adoptions()
        if self._merges.awaits_a_name:
            self._merges.awaits_a_name = False
            await self._tell_forge(_NAMING_SECONDS)
        self._pulls.poke()

    async def propose(
        self, files: Files, *, author: str, title: str, rationale: str, agent: str = "", system: str = "", key: str = ""
    ) -> dict[str, str]:
        """Pin the files on the active commit, for the owner of `agent`, or else of `system`, to review.

        An identical open proposal, or an open or rejected one with the same `key`, is returned in place of a new one.
        """
        context, base = self._context, self._context.reconciler.deployment.commit
        present = await asyncio.to_thread(context.changes.at, base, files)
        changed = {path: data for path, data in sorted(files.items()) if data != present[path]}
        # What the files replace is part of it: the same files over a later version are a new proposal.
        digest = hashlib.sha256(repr([(path, present[path], data) for path, data in changed.items()]).encode())
        proposal = await context.store.read(lambda db: ledger.already_raised(db, visible(key), digest.hexdigest()))
        if proposal is None:
            if not changed:
                raise Invalid("this is the running config already, so there is nothing to propose")
            title, rationale = visible(" ".join(title.split())) or "Change the config", visible(rationale, keep="\n\t")
            about = {"author": author, "agent": agent, "system": system, "title": title, "rationale": rationale}
            proposal = await self._raise(base, changed, key=visible(key), digest=digest.hexdigest(), **about)
        return {"proposal": proposal.id, "commit": proposal.commit}

    async def _raise(self, base: str, files: dict[str, bytes | None], **about: Any) -> Proposal:
        context, proposal_id = self._context, new_id()

        def pin() -> tuple[Proposal, bytes]:
            context.changes.valid(base, files)
            repository, author = context.mirror.open(), about["author"]
            text = commit_message(about["title"], about["rationale"], {"Proposal": proposal_id, "Author": author})
            commit = commits.make_commit(repository, [base], files, author=author, text=text)
            places: dict[str, Any] = {"commit": commit, "base": base, "compared_with": base, "examined": base}
            made = Proposal(id=proposal_id, paths=list(files), created_at=time.time(), **places, **about)
            return made, repository[commit].read_raw()

        draft, raw = await asyncio.to_thread(pin)
        proposal = await context.store.write(lambda tx: ledger.add(tx, draft, raw, files))
        if proposal is draft:
            await asyncio.to_thread(context.changes.keep, proposal)
            await context.briefly(self._pulls.push_branch(proposal), _PUSH_SECONDS)
            await self._tell_forge()
        return proposal

    async def commit(
        self,
        files: Files,
        *,
        operator_name: str,
        title: str,
        rationale: str = "",
        author: str = "",
        agent: str = "",
        system: str = "",
        base: str = "",
        approval: str = "",
    ) -> dict[str, Any]:
        """Commit on the head in that person's name, and activate it. The caller has checked that they may.

        It is refused if one of the files has changed since `base`, by default the active commit. The result has
        `commit` and `active`, and also `proposal` where the branch is protected and it became one.
        """
        context = self._context
        base, author = base or context.reconciler.deployment.commit, author or operator_name
        change = direct.Decided(files, base, operator_name, author, title, rationale, agent, approval)
        if written := await context.detach(direct.write(context, change)):
            return dict(written)
        about = {"author": author, "title": title, "rationale": rationale, "agent": agent, "system": system}
        return await self.propose(files, **about) | {"active": False}

    async def preview(self, running: Deployment, files: Files) -> tuple[dict[str, Any], object]:
        """The `diff` and `plan` of valid files, and a value that changes whenever the access that they give does."""
        return await asyncio.to_thread(views.preview, self._context.changes, running, files)

    async def history(self, *, agent: str = "", author: str = "") -> list[dict[str, Any]]:
        """Proposals with their `key`, `status` and `reason`, oldest first. With no figures, it is fit for a Doctor."""
        wanted = {"agent": agent, "author": author}
        found = await self._context.where(*(proposals.c[name] == value for name, value in wanted.items() if value))
        return [proposal.summary() | {"key": proposal.key or None} for proposal in found]

    async def list(self, viewer: Operator, *, only_open: bool = False) -> builtins.list[dict[str, Any]]:
        """Those that wait come first, and then the decided ones; the newest first in each group."""
        found = await self._context.where(proposals.c.status.in_(LIVE) if only_open else true())
        found.sort(key=lambda proposal: (proposal.status not in LIVE, -proposal.created_at))
        return [each.summary() for each in found if viewer.may_see(agent=each.agent, system=each.system)]

    async def show(self, viewer: Operator, start: str, *, replay: bool = True) -> dict[str, Any]:
        """The diff against the running version, the change in access, staleness, and a replay of recorded calls."""
        context = self._context
        proposal, running = await self._find(viewer, start), context.reconciler.deployment
        await context.store.flush()
        view = await asyncio.to_thread(views.describe, context.changes, proposal, running, context.head)
        if proposal.status in LIVE and not context.reconciler.branch.fetch_error:
            asking = asyncio.to_thread(has_moved, context.mirror, proposal)
            view["moved"] = bool(await context.briefly(asking, _FORGE_SECONDS))
        return views.within_sight(view, viewer) | await asyncio.to_thread(
            views.for_viewer, context.changes, context.store, proposal, running, viewer, replay
        )

    async def accept(self, operator: Operator, start: str, commit: str, against: str = "") -> dict[str, Any]:
        """`commit` is the reviewed hash. The result's `status` is `accepted` or `awaiting_merge`."""
        proposal = await self._find(operator, start)
        result: dict[str, Any] = await self._context.detach(
            self._acceptance.accept(operator, proposal, commit, against)
        )
        await self._tell_forge()
        return result

    async def reject(self, operator: Operator, start: str, reason: str = "") -> dict[str, Any]:
        proposal = await self._find(operator, start)
        operator.require_decider("reject this", agent=proposal.agent, system=proposal.system)
        rejected = await self._context.store.write(lambda tx: ledger.reject(tx, proposal, operator.name, reason))
        await self._tell_forge()
        return rejected.summary()

    async def _find(self, viewer: Operator, start: str) -> Proposal:
        return await self._context.store.read(lambda db: ledger.find(db, viewer, start))

    async def _tell_forge(self, seconds: float = _FORGE_SECONDS) -> None:
        """A forge that answers quickly is up to date on return. Any other is left to the background."""
        if self._context.forge.configured and not self._pulls.troubled:
            await self._context.briefly(self._pulls.catch_up(), seconds)
        self._pulls.poke()
