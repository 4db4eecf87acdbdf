"""Webhooks, polls, schedules and notifications, as one controller runs them."""

import time
from collections.abc import Callable, Mapping

from remit.events import leases, notifications, polls, queues, schedules
from remit.events.running import Current, Errand, Running
from remit.events.webhooks import Webhooks
from remit.store.store import Store
from remit.store.transaction import Transaction

_SWEEP_SECONDS = 30
_CLEARING_SECONDS = 6 * 3600


class Events:
    def __init__(
        self, store: Store, current: Current, errand: Errand, public_url: Callable[[], str], poke: Callable[[], None]
    ) -> None:
        self.webhooks = Webhooks(store, current, poke)
        self._store = store
        self._current = current
        self._polls = polls.Polls(store, errand)
        self._notifier = notifications.Notifier(store, errand, public_url)
        # Not at once: workers could not renew while the controller was away, and get the chance first.
        self._sweep_at = self._clear_at = time.monotonic() + _SWEEP_SECONDS

    def adopt(self, tx: Transaction, running: Running, departed: Mapping[str, set[str]]) -> None:
        """Follow a commit that is being made active."""
        queues.drop(tx, departed.get("agent", ()))
        for part in (schedules, polls, notifications):
            part.adopt(tx, running.config)

    async def tick(self) -> None:
        """Start what is due. Call it every second."""
        running, now = self._current(), time.monotonic()
        await leases.rouse_waiting(self._store)
        await self._polls.start_due(running)
        await schedules.fire_due(self._store, running)
        if now >= self._sweep_at:
            self._sweep_at = now + _SWEEP_SECONDS
            await leases.take_back_lapsed(self._store)
        if now >= self._clear_at:
            self._clear_at = now + _CLEARING_SECONDS
            await queues.clear_old_payloads(self._store)

    async def notify(self) -> None:
        """Apart from `tick`, since it waits for the system that carries the message."""
        await self._notifier.send_due(self._current())

    async def close(self) -> None:
        await self._polls.close()
