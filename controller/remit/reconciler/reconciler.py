"""Fetch, check, activate. A commit applies whole or not at all, and calls never wait on any of it."""

import asyncio
import contextlib
import dataclasses
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from sqlalchemy import select, update

from remit.config.fields import OWN_SYSTEM
from remit.config.problems import Problem
from remit.errors import Invalid, Unavailable, only_logged
from remit.git.mirror import Mirror
from remit.git.program import GitError
from remit.inbox.points import Point, keep_only
from remit.limits import LIMITS
from remit.policy.people import Operator
from remit.policy.rules import Policy
from remit.reconciler.departures import Names, departures, drops_all, names_in
from remit.reconciler.deployment import BranchState, Deployment
from remit.reconciler.loading import load_policy
from remit.store import schema, tokens
from remit.store.store import Store
from remit.store.transaction import DECISION, EVENT, Transaction
from remit.targets.connecting import Targets
from remit.targets.target import NotReady, Target
from remit.text import format_time

log = logging.getLogger(__name__)

_CATCH_UP_SECONDS = 5

Hold = Callable[[str, str], Awaitable[str | None]]
"""Given the active commit (empty at first) and the head: the reason to hold the head, if there is one."""


class Reconciler:
    def __init__(self, mirror: Mirror, store: Store) -> None:
        self.mirror = mirror
        self.branch = BranchState()
        self.current: Deployment | None = None
        self.holds: list[Hold] = []
        self.on_activation: list[Callable[[Transaction, Deployment, Names], None]] = []
        """Run in the transaction that makes a commit active, so once across all replicas, with the names that left."""
        self.before_sync: list[Callable[[], Awaitable[None]]] = []
        """Run before each look at the branch. They must not call `sync`."""
        self.after_sync: list[Callable[[], Awaitable[None]]] = []
        """Run after each look at the branch, before `sync` returns. They must not call `sync`."""
        self._store = store
        self._one_at_a_time = asyncio.Lock()
        self._poked = asyncio.Event()
        self._followed = ""
        self._switched = asyncio.Event()
        self._last_loaded: tuple[str, Policy | None, list[Problem]] | None = None
        self._last_alerts: list[Point] | None = None
        self._retiring: dict[Target, asyncio.Task[None]] = {}

    @property
    def deployment(self) -> Deployment:
        if self.current is None:
            raise Unavailable("no commit is active yet; `remit status` says why")
        return self.current

    def status(self, viewer: Operator | None) -> dict[str, Any]:
        """As far as the viewer may see. There is none until a commit is active, since no roles exist yet."""
        branch, current = self.branch, self.current
        systems = current.readiness() if current else []
        return {
            "active": current and current.commit,
            "head": branch.head or None,
            **branch.report(viewer),
            "held": bool(branch.held),
            "repo": self.mirror.shown_source,
            "branch": self.mirror.branch,
            "fetched": branch.fetched_at and format_time(branch.fetched_at),
            "systems": [each for each in systems if viewer is None or viewer.may_see(system=each["name"])],
        }

    async def resume(self) -> None:
        """Run the commit that the store says is active, from the mirror alone."""
        active, _ = await self._stored()
        if active and (self.current is None or self.current.commit != active) and self.mirror.has(active):
            policy, self.branch.problems = await self._load(active)
            if policy:
                await asyncio.to_thread(self.mirror.keep, f"active/{active}", active)
                self._switch(await self._prepare(active, policy))
                await asyncio.to_thread(self.mirror.keep_only, "active", active)

    async def require_current(self) -> None:
        loaded = self.deployment.commit
        if self._store.database.shared and (active := (await self._stored())[0]) != loaded:
            await self.catch_up(active)

    async def follow_replicas(self) -> None:
        """Return once another replica has activated a commit, and this one has set out to load it."""

        async def moved() -> str | None:
            active, _ = await self._stored()
            return active if active not in ("", self._followed, self.current and self.current.commit) else None

        if active := await self._store.until("controls", moved, LIMITS.wait_seconds):
            self._followed = active
            self.poke()

    async def run(self, interval: float) -> None:
        while True:
            self._poked.clear()
            with only_logged(log, "could not sync", warn=True):
                await self.sync()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._poked.wait(), interval)

    def poke(self) -> None:
        """Look at the branch soon."""
        self._poked.set()

    async def catch_up(self, commit: str) -> None:
        """Wait until this process has moved on to a commit that another made active."""
        if self.current and self.current.commit == commit:
            return
        self.poke()
        try:
            await asyncio.wait_for(self._switched.wait(), _CATCH_UP_SECONDS)
        except TimeoutError:
            raise Unavailable(
                f"this controller has not loaded the active commit {commit[:12]} yet; try again"
            ) from None

    async def sync(self, adopt: str = "", by: str = "") -> None:
        """Look at the branch now. `adopt` names the head, which is then activated even if it would be held."""
        async with self._one_at_a_time:
            await self.resume()
            for preparation in self.before_sync:
                await preparation()
            stored = await self._stored()
            if await self._fetch():
                await self._fetch_active(stored[0])
                await self.resume()
                if adopt and (len(adopt) < 7 or not self.branch.head.startswith(adopt)):
                    raise Invalid(f"the head is {self.branch.head}, not {adopt[:40]}; look at it, then adopt that")
                await self._consider(self.branch.head, *stored, adopter=by if adopt else "")
            await self._retry_systems()
            await self._publish_alerts()
            for follow_up in self.after_sync:
                await follow_up()

    async def adopt(self, operator: Operator, head: str) -> None:
        operator.require_admin("adopt a held commit")
        await self.sync(head, operator.name)

    async def close(self) -> None:
        for waiting in self._retiring.values():
            waiting.cancel()
        targets = [*self._retiring, *(self.current.targets.by_system.values() if self.current else ())]
        await asyncio.gather(*(target.close() for target in targets), return_exceptions=True)

    async def _stored(self) -> tuple[str, Names]:
        query = select(schema.control.c.active_commit, schema.control.c.names)
        active, names = await self._store.read(lambda db: db.execute(query).one())
        return active, {kind: set(held) for kind, held in (names or {"agent": (), "operator": ()}).items()}

    async def _fetch(self) -> bool:
        try:
            head = await asyncio.to_thread(self.mirror.fetch)
        except GitError as error:
            self.branch.fetch_error = str(error)
            return False
        if head != self.branch.head:
            self.branch = BranchState(head)
        self.branch.fetch_error, self.branch.fetched_at = "", time.time()
        return True

    async def _fetch_active(self, active: str) -> None:
        """A new replica may find that the branch was rewritten, and no longer leads to the active commit."""
        if active and not self.mirror.has(active):
            with contextlib.suppress(GitError):
                await asyncio.to_thread(self.mirror.git, "fetch", "-q", "--no-tags", "--", self.mirror.source, active)

    async def _load(self, commit: str) -> tuple[Policy | None, list[Problem]]:
        if self._last_loaded is None or self._last_loaded[0] != commit:
            self._last_loaded = commit, *await asyncio.to_thread(lambda: load_policy(self.mirror.files(commit)))
        return self._last_loaded[1:]

    async def _consider(self, head: str, active: str, before: Names, adopter: str) -> None:
        policy, self.branch.problems = await self._load(head)
        if policy is None or head == active:
            self.branch.held = ""
            return
        after = names_in(policy.config)
        self.branch.held = "" if adopter else await self._reason_to_hold(active, head, before, after)
        if self.branch.held:
            return
        gone = await asyncio.to_thread(departures, self.mirror, active, head, before, after) if active else {}
        deployment = await self._prepare(head, policy)
        await asyncio.to_thread(self.mirror.keep, f"active/{head}", head)
        if await self._store.write(lambda tx: self._activate(tx, deployment, active, gone, adopter)):
            self._switch(deployment)
            await asyncio.to_thread(self.mirror.keep_only, "active", head)
        else:
            await self.resume()

    async def _reason_to_hold(self, active: str, head: str, before: Names, after: Names) -> str:
        if active and not await asyncio.to_thread(self.mirror.follows, head, active):
            return f"the branch was rewritten or rewound, so it no longer holds the active commit {active[:12]}"
        if drops_all(before["agent"], after["agent"]):
            return f"it drops all {len(before['agent'])} agents, which would revoke their tokens for good"
        for hold in self.holds:
            if reason := await hold(active, head):
                return reason
        return ""

    async def _prepare(self, commit: str, policy: Policy) -> Deployment:
        earlier = self.current.targets if self.current else None
        targets = await asyncio.to_thread(Targets, policy.config, self._store, earlier)
        return Deployment(commit, policy.config, policy, targets)

    def _activate(self, tx: Transaction, deployment: Deployment, replaces: str, gone: Names, adopter: str) -> bool:
        names = {kind: sorted(held) for kind, held in names_in(deployment.config).items()}
        swap = update(schema.control).where(schema.control.c.active_commit == replaces)
        if not tx.execute(swap.values(active_commit=deployment.commit, names=names)).rowcount:
            return False  # Another replica got there first.
        tx.controls_changed()
        if adopter:
            tx.record(DECISION, adopter, "adopt", previous=replaces)
        tx.record(EVENT, OWN_SYSTEM, "activate", previous=replaces)
        for kind, departed in gone.items():
            if departed:
                held_by = (schema.tokens.c.kind == kind) & schema.tokens.c.name.in_(departed)
                tokens.revoke(tx, held_by, OWN_SYSTEM, reason=f"a commit removed the {kind}")
        for follow_up in self.on_activation:
            follow_up(tx, deployment, gone)
        return True

    def _switch(self, deployment: Deployment) -> None:
        earlier, self.current = self.current, deployment
        if earlier is None or earlier.commit != deployment.commit:
            log.info("commit %s is active", deployment.commit[:12])
        for started in deployment.targets.by_system.values():
            started.start()
        self._switched.set()
        self._switched = asyncio.Event()
        for target in earlier.targets.dropped_by(deployment.targets) if earlier else ():
            self._retiring[target] = task = asyncio.create_task(target.retire())
            task.add_done_callback(lambda _, target=target: self._retiring.pop(target))  # type: ignore[misc]

    async def _retry_systems(self) -> None:
        """A key can arrive without a commit."""
        current = self.current
        if current and any(isinstance(target, NotReady) for target in current.targets.by_system.values()):
            targets = await asyncio.to_thread(Targets, current.config, self._store, current.targets)
            self._switch(dataclasses.replace(current, targets=targets))

    async def _publish_alerts(self) -> None:
        alerts = self.branch.alerts() + (self.current.alerts() if self.current else [])
        if alerts != self._last_alerts:
            await self._store.write(lambda tx: keep_only(tx, "sync:", alerts))
            for alert in [alert for alert in alerts if alert not in (self._last_alerts or ())]:
                log.warning("%s: %s", alert.title, alert.detail)
            self._last_alerts = alerts
