"""Reviews that the controller runs itself: when an operator asks, and when a doctor's schedule wakes it.

Each gets a token for that one review, and calls the controller's own address like any agent's program.
"""

import asyncio
import contextlib
import logging
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from remit.config.fields import OWN_SYSTEM
from remit.doctor.actions import doctors_in
from remit.errors import Invalid, NotFound, RemitError
from remit.events import leases, schedules
from remit.policy.people import Operator
from remit.reconciler.reconciler import Reconciler
from remit.store import schema, tokens
from remit.store.store import Store
from remit.store.tokens import Caller
from remit.text import plural

if TYPE_CHECKING:
    from remit.client.connection import Connection

T = TypeVar("T")
log = logging.getLogger(__name__)

_TOKEN_SECONDS = 4 * 3600
_LEASE_SECONDS = 120


class Rounds:
    def __init__(self, reconciler: Reconciler, store: Store, address: Callable[[], str]) -> None:
        self._reconciler = reconciler
        self._store = store
        self._address = address
        self._one_at_a_time: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run_for(self, operator: Operator, doctor: str = "") -> dict[str, Any]:
        """One review now, by the named doctor or the only one. It returns when that is done."""
        operator.require_decider("run the Doctor")
        doctors = doctors_in(operator.config)
        if not doctors:
            raise NotFound("no agent is of `kind: doctor`; copy agents/doctor.yaml from what `remit init` makes")
        if doctor not in doctors and (doctor or len(doctors) > 1):
            raise Invalid(f"name one of the doctors with --agent: {', '.join(doctors)}")
        name = doctor or doctors[0]
        async with self._one_at_a_time[name]:
            issued = await self._store.write(lambda tx: tokens.issue(tx, "agent", name, operator.name, _TOKEN_SECONDS))
            try:
                return await self._as_agent(issued["token"], _review)
            finally:
                await self._store.write(lambda tx: tokens.revoke(tx, schema.tokens.c.id == issued["id"], OWN_SYSTEM))

    async def handle_due(self) -> None:
        """Work off a wake-up of each doctor that has a schedule. The lease makes that one replica's job."""
        config = self._reconciler.deployment.config
        for name in doctors_in(config):
            if config.agents[name].model.schedule and not self._one_at_a_time[name].locked():
                caller = Caller("", "agent", name)
                async with self._one_at_a_time[name]:
                    if wakeup := await leases.lease_next(self._store, caller, 0, _LEASE_SECONDS, True, lambda: True):
                        await self._handle(caller, wakeup)

    async def _handle(self, caller: Caller, wakeup: dict[str, Any]) -> None:
        held: dict[str, Any] = {"caller": caller, "wakeup_id": wakeup["id"], "attempt": wakeup["attempt"]}
        work = self._as_agent(wakeup["token"], partial(_answer, wakeup))
        try:
            while not (await asyncio.wait([work], timeout=_LEASE_SECONDS / 4))[0]:
                await self._store.write(partial(leases.renew, seconds=_LEASE_SECONDS, **held))
            summary = work.result()
        except (RemitError, asyncio.CancelledError) as error:
            work.cancel()
            if self._store.stopping or not isinstance(error, RemitError):
                self._store.write_soon(
                    partial(_quietly, partial(leases.release, reason="the controller stopped", **held))
                )
                raise
            log.warning("the review by %s failed: %s", caller.name, error)
            await self._store.write(partial(leases.failed, reason=str(error), retry_after=None, **held))
        else:
            await self._store.write(lambda tx: leases.done(tx, caller, wakeup["id"], summary))

    def _as_agent(self, token: str, work: Callable[["Connection"], T]) -> "asyncio.Future[T]":
        """On a thread that cannot hold up a shutdown, as a slow model would."""
        outcome: Future[T] = Future()
        address = self._address().replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")

        def run() -> None:
            from remit.client.connection import Connection

            try:
                connection = Connection(address, token)
                with connection.http:
                    outcome.set_result(work(connection))
            except Exception as error:
                outcome.set_exception(error)

        outcome.set_running_or_notify_cancel()
        threading.Thread(target=run, name="doctor", daemon=True).start()
        return asyncio.wrap_future(outcome)


def _quietly(job: Callable[[Any], object], tx: Any) -> None:
    with contextlib.suppress(RemitError):  # The lease had already ended.
        job(tx)


def _review(connection: "Connection") -> dict[str, Any]:
    from remit.doctor.review import review

    return review(connection)


def _answer(wakeup: dict[str, Any], connection: "Connection") -> str:
    """Handle the wake-up, and say how it went."""
    from remit.doctor import briefing
    from remit.doctor.loop import run_loop

    if wakeup["event"] != schedules.EVENT_NAME and connection.get("/v1/me")["model"]:
        return run_loop(connection, briefing.for_wakeup(wakeup)).summary
    if wakeup["event"] == "remit.approved":
        return str(connection.call("remit.run_approved", {"approval": wakeup["payload"]["approval"]})["message"])
    if wakeup["event"] == "remit.rejected":
        return "Nothing is left to do."
    done = _review(connection)
    # A model that was stopped is no reason to run, and pay for, the whole review again.
    model = f" The model: {done['model']['summary']}" if done["model"] else ""
    return (
        f"Reviewed {plural(len(done['reviewed']), 'agent')} and raised {plural(len(done['raised']), 'point')}.{model}"
    )
