"""The services of one running controller, wired together."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from remit.autopilot import actions as autopilot_actions
from remit.autopilot import gate
from remit.doctor.actions import DoctorActions
from remit.doctor.record import tallies
from remit.doctor.record.service import WorkRecords
from remit.doctor.rounds import Rounds
from remit.errors import RemitError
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
from remit.upkeep.service import Schedule, Upkeep

if TYPE_CHECKING:
    from remit.setup.wizard import Wizard

log = logging.getLogger(__name__)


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
        self.identities = Identities(self.reconciler, store)
        self.gateway = Gateway(self.reconciler, store)
        self.metrics = Metrics(self.gateway.meter, self.reconciler, store)
        if signers := set_up_signing(self.mirror, store, options.allowed_signers, options.signing_key):
            self.reconciler.holds.append(signers.reason_to_hold)
        self.background: list[Callable[[], Coroutine[Any, Any, None]]] = [
            lambda: self.reconciler.run(options.interval),
            lambda: every(1, lambda: approvals.expire(store)),
        ]
        """Each runs as a task for as long as the controller does."""

        self.upkeep = Upkeep(store, self.mirror, options.state, options.upkeep)
        self.background += [
            partial(every, chore.every, chore.work, chore.first_after) for chore in self.upkeep.chores()
        ]
        if store.database.shared:
            self.background.append(lambda: every(0.05, self.reconciler.follow_replicas))
        self.proposals = Proposals(self.reconciler, store)
        self.background.append(self.proposals.run)
        self.discovery = Discovery(self.reconciler, store, self.proposals)
        self.commands = CommandApprovals(self.reconciler, store)
        self.background += [lambda: every(0.1, self.discovery.follow), lambda: every(0.1, self.commands.watch)]
        self.gateway.own.actions |= selfservice.own_actions(self.proposals, store)
        self.reconciler.on_activation.append(approvals.void_outdated)
        self.errands = Errands(self.reconciler, store)
        self.events = Events(
            store, lambda: self.reconciler.deployment, self.errands.run, lambda: self.public_url, self.reconciler.poke
        )
        self.reconciler.on_activation.append(self.events.adopt)
        self.background += [lambda: every(1, self.events.tick), lambda: every(1, self.events.notify)]
        self.reconciler.on_activation.append(gate.close_departed)
        self.gateway.admission.runs = gate.Settlement()
        self.gateway.own.actions |= autopilot_actions.own_actions(store)
        self.background.append(lambda: every(2, lambda: gate.release_holds(store)))
        self.work_records = WorkRecords(self.reconciler, store)
        self.gateway.own.actions |= DoctorActions(self.work_records, self.proposals, store, options.state).by_name()
        self.rounds = Rounds(self.reconciler, store, lambda: self.inner_address)
        self.background += [
            lambda: every(10, lambda: tallies.catch_up(store)),
            lambda: every(2, self.rounds.handle_due),
        ]
        self.gateway.own.actions["remit.wait_for_approval"] = OwnAction(
            lambda call: approvals.wait_for(store, call.agent, call.params["approval"], call.params["seconds"])
        )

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
        tasks = [asyncio.create_task(work()) for work in self.background]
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


async def every(seconds: float, work: Callable[[], Awaitable[object]], first_after: float = 0) -> None:
    """Do the work again and again. One failure does not end it."""
    await asyncio.sleep(first_after)
    while True:
        try:
            await work()
        except RemitError as error:
            log.debug("background work failed: %s", error)
        except Exception:
            log.exception("background work failed")
        await asyncio.sleep(seconds)
