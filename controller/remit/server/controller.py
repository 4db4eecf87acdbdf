"""The services of one running controller, wired together."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from remit.autopilot import actions as autopilot_actions
from remit.autopilot import gate
from remit.doctor.actions import DoctorActions
from remit.doctor.record import tallies
from remit.doctor.record.service import WorkRecords
from remit.doctor.rounds import Rounds
from remit.events.service import Events
from remit.gateway import approvals
from remit.gateway.call import OwnAction
from remit.gateway.errands import Errands
from remit.gateway.gateway import Gateway
from remit.gateway.identities import Identities
from remit.git import program
from remit.git.mirror import Mirror
from remit.monitoring.metrics import Metrics
from remit.proposals.service import Proposals
from remit.reconciler.reconciler import Reconciler
from remit.reconciler.signers import set_up_signing
from remit.selfservice import agents as selfservice
from remit.setup.commands import CommandApprovals
from remit.setup.discovery import Discovery
from remit.store.opening import open_store
from remit.store.store import Store
from remit.upkeep.chores import Chore
from remit.upkeep.service import Schedule, Upkeep

if TYPE_CHECKING:
    from remit.setup.wizard import Wizard


@dataclass(frozen=True)
class Options:
    """What `remit serve` was started with."""

    repo: str
    state: Path
    branch: str
    host: str
    port: int
    interval: float
    database: str | None
    record_key: Path | None = None
    upkeep: Schedule = field(default_factory=Schedule)
    tls: tuple[Path, Path] | None = None
    """The certificate chain and its key."""
    allowed_signers: Path | None = None
    signing_key: Path | None = None
    traces: bool = False


class Controller:
    def __init__(self, options: Options, store: Store) -> None:
        self.options = options
        self.store = store
        self.address = ""
        """The URL that it listens on, once it does."""
        self.inner_address = ""
        """Where its own workers reach it, with no TLS."""
        self.mirror = Mirror(options.state / "mirror.git", options.repo, options.branch)
        self.reconciler = Reconciler(self.mirror, store)
        # Before the services add holds of their own, so that a missing signature is the reason given.
        if signers := set_up_signing(self.mirror, store, options.allowed_signers, options.signing_key):
            self.reconciler.holds.append(signers.reason_to_hold)
        self._make_services(self.reconciler, store)
        self._offer_own_actions(store)
        self.reconciler.on_activation += [approvals.void_outdated, self.events.adopt, gate.close_departed]
        self.chores = self._chores(store)

    def _make_services(self, reconciler: Reconciler, store: Store) -> None:
        self.identities = Identities(reconciler, store)
        self.gateway = Gateway(reconciler, store)
        self.gateway.admission.runs = gate.Settlement()
        self.metrics = Metrics(self.gateway.meter, reconciler, store)
        self.upkeep = Upkeep(store, self.mirror, self.options.state, self.options.upkeep)
        self.proposals = Proposals(reconciler, store)
        self.discovery = Discovery(reconciler, store, self.proposals)
        self.commands = CommandApprovals(reconciler, store)
        self.errands = Errands(reconciler, store)
        self.events = Events(
            store, lambda: reconciler.deployment, self.errands.run, lambda: self.public_url, reconciler.poke
        )
        self.work_records = WorkRecords(reconciler, store)
        self.rounds = Rounds(reconciler, store, lambda: self.inner_address)

    def _offer_own_actions(self, store: Store) -> None:
        actions = self.gateway.own.actions
        actions |= selfservice.own_actions(self.proposals, store)
        actions |= autopilot_actions.own_actions(store)
        actions |= DoctorActions(self.work_records, self.proposals, store, self.options.state).by_name()
        actions["remit.wait_for_approval"] = OwnAction(
            lambda call: approvals.wait_for(store, call.agent, call.params["approval"], call.params["seconds"])
        )

    def _chores(self, store: Store) -> list[Chore]:
        by_the_clock = [
            Chore(1, partial(approvals.expire, store)),
            Chore(1, self.events.tick),
            Chore(1, self.events.notify),
            Chore(2, partial(gate.release_holds, store)),
            Chore(2, self.rounds.handle_due),
            Chore(10, partial(tallies.catch_up, store)),
            *self.upkeep.chores(),
        ]
        # These sleep until they are signalled. The rest only keeps one that fails from spinning.
        on_a_signal = [Chore(0.1, self.discovery.follow), Chore(0.1, self.commands.watch)]
        if store.database.shared:
            on_a_signal.append(Chore(0.05, self.reconciler.follow_replicas))
        return by_the_clock + on_a_signal

    @functools.cached_property
    def wizard(self) -> "Wizard":
        from remit.setup.wizard import Wizard

        refusals = self.events.webhooks.last_refusals
        return Wizard(self.reconciler, self.store, self.proposals, self.errands, lambda: self.public_url, refusals)

    @property
    def public_url(self) -> str:
        """Where people and webhooks reach this controller."""
        current = self.reconciler.current
        return ((current and current.config.settings.public_url) or self.address).rstrip("/")

    @contextlib.asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        loops = [self.reconciler.run(self.options.interval), self.proposals.run()]
        tasks = [asyncio.create_task(work) for work in (*loops, *(chore.repeat() for chore in self.chores))]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            program.stop_all()
            await asyncio.gather(*tasks, self.events.close(), return_exceptions=True)


@contextlib.asynccontextmanager
async def open_controller(options: Options) -> AsyncIterator[Controller]:
    """A controller that runs the last good commit, if there is one, before git has been asked anything."""
    async with open_store(options.state, options.database, controller=True, key_file=options.record_key) as store:
        controller = Controller(options, store)
        try:
            await controller.upkeep.watch.at_start()
            await controller.reconciler.resume()
            yield controller
        finally:
            await controller.reconciler.close()
