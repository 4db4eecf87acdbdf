"""Asking a system what is new, where nothing can call in. The first answer only says what is old."""

import asyncio
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import orjson

from remit.config.expressions import EvaluationError
from remit.config.fields import OWN_SYSTEM
from remit.config.plugins import Poll
from remit.config.snapshot import Config, System
from remit.errors import Invalid, only_logged
from remit.events import intake, matching, timers
from remit.events.running import Errand, Running
from remit.inbox.points import Point, raise_point, resolve
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.targets.target import Answer

log = logging.getLogger(__name__)

_KIND = "poll"
_FAILURES_BEFORE_ALERT = 3
_FIRST_RETRY_SECONDS = 5


@dataclass(frozen=True)
class _Polled:
    system: System
    event: str
    poll: Poll

    @property
    def name(self) -> str:
        return f"{self.system.name}.{self.event}"

    @property
    def definition(self) -> str:
        """Covers whatever could make old items look new."""
        entry = self.system.plugin.events[self.event].model_dump(include={"when", "id"})
        action = self.system.plugin.actions[self.poll.action].model_dump(include={"path", "select", "body", "tool"})
        poll = self.poll.model_dump(exclude={"every"})
        return matching.digest([self.system.destination, self.system.options, entry, action, poll])


def _wanted(config: Config) -> Iterator[_Polled]:
    for system in config.systems.values():
        for event, entry in system.plugin.events.items():
            if entry.poll and matching.listeners(config, f"{system.name}.{event}"):
                yield _Polled(system, event, entry.poll)


def _source(name: str) -> str:
    return f"poll:{name}"


def adopt(tx: Transaction, config: Config) -> None:
    wanted = {polled.name: polled for polled in _wanted(config)}
    definitions = {name: polled.definition for name, polled in wanted.items()}
    for name in timers.keep_only(tx, _KIND, definitions, lambda _: tx.now):
        intake.forget(tx, _source(name))
        resolve(tx, _source(name))
    for name, polled in wanted.items():  # A shorter `every` holds at once.
        timer = timers.find(tx.db, _KIND, name)
        if timer and timer.due_at > tx.now + polled.poll.every:
            timers.change(tx, _KIND, name, due_at=tx.now + polled.poll.every)


class Polls:
    def __init__(self, store: Store, errand: Errand) -> None:
        self._store = store
        self._errand = errand
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._config: Config | None = None
        self._wanted: dict[str, _Polled] = {}

    async def start_due(self, running: Running) -> None:
        """Each runs as its own task, so that a slow system delays no other."""
        if self._config is not running.config:
            self._config, self._wanted = running.config, {polled.name: polled for polled in _wanted(running.config)}
        if not self._wanted:
            return
        for timer in await self._store.read(lambda db: timers.due(db, _KIND, time.time())):
            polled = self._wanted.get(timer.name)
            if polled and timer.name not in self._tasks and not running.targets.by_system[polled.system.name].obstacle:
                self._tasks[timer.name] = asyncio.create_task(self._poll(running, polled))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _poll(self, running: Running, polled: _Polled) -> None:
        try:
            with only_logged(log, f"could not poll {polled.name}"):
                if await self._store.write(partial(_claim, running, polled)):
                    await self._ask(running, polled)
        finally:
            del self._tasks[polled.name]

    async def _ask(self, running: Running, polled: _Polled) -> None:
        action = f"{polled.system.name}.{polled.poll.action}"
        answer = await self._errand(action, polled.poll.params, f"poll {polled.name}")
        try:
            addressed, problems = await asyncio.to_thread(_address, running, polled, answer)
        except Invalid as error:
            await self._store.write(partial(_failed, polled, str(error)))
        else:
            await self._store.write(partial(_keep, running, polled, addressed, problems))


def _claim(running: Running, polled: _Polled, tx: Transaction) -> bool:
    timer = timers.find(tx.db, _KIND, polled.name)
    if timer is None or timer.due_at > tx.now or tx.controls.active_commit != running.commit:
        return False
    # Until a poll has said what is old, new items cannot be told apart, so that one is tried again soon.
    wait = (
        polled.poll.every if timer.primed else min(polled.poll.every, _FIRST_RETRY_SECONDS << min(timer.failures, 20))
    )
    timers.change(tx, _KIND, polled.name, due_at=tx.now + wait)
    return True


def _items(polled: _Polled, answer: Answer) -> list[Any]:
    if answer.status != "ok":
        raise Invalid(f"{polled.poll.action} ended as {answer.status}: {answer.message}")
    items = orjson.loads(answer.result or b"null")
    try:
        if polled.poll.items:
            items = polled.poll.items.evaluate({"body": items, "headers": {}, "options": polled.system.options})
        if items is not None and not isinstance(items, list):
            raise EvaluationError("it gives no list")
        return list(orjson.loads(orjson.dumps(items or [], option=orjson.OPT_NON_STR_KEYS)))
    except (EvaluationError, TypeError) as error:
        raise Invalid(f"`poll.items` does not fit the result ({error}); correct it in the plugin") from None


def _address(running: Running, polled: _Polled, answer: Answer) -> tuple[intake.Addressed, list[str]]:
    problems: list[str] = []
    listening = matching.listeners(running.config, polled.name)
    events = {
        event.key: event
        for item in running.targets.redactor.scrub_value(_items(polled, answer))
        if (event := matching.recognise(polled.system, polled.event, item, {}, matching.digest(item), problems))
    }
    addressed = [(event, matching.woken_by(event, listening, problems)) for event in events.values()]
    return addressed, sorted(set(problems))[:20]


def _keep(running: Running, polled: _Polled, addressed: intake.Addressed, problems: list[str], tx: Transaction) -> None:
    timer, source = timers.find(tx.db, _KIND, polled.name), _source(polled.name)
    if timer is None or timer.definition != polled.definition:
        return
    new = intake.unseen(tx.db, source, [event.key for event, _ in addressed])
    intake.mark_seen(tx, source, new)
    if not timer.primed:
        timers.change(tx, _KIND, polled.name, primed=True, due_at=tx.now + polled.poll.every)
        tx.record(EVENT, OWN_SYSTEM, "poll", "primed", event=polled.name, old=len(new), problems=problems)
    elif new:
        woke = intake.wake(tx, running.commit, [(event, agents) for event, agents in addressed if event.key in new])
        detail: dict[str, Any] = {
            "event": polled.name,
            "new": len(new),
            "woke": sorted(set(woke)),
            "problems": problems,
        }
        tx.record(EVENT, OWN_SYSTEM, "poll", "accepted" if woke else "ignored", **detail)
    if timer.failures:
        timers.change(tx, _KIND, polled.name, failures=0)
        resolve(tx, source)


def _failed(polled: _Polled, why: str, tx: Transaction) -> None:
    if timer := timers.find(tx.db, _KIND, polled.name):
        timers.change(tx, _KIND, polled.name, failures=timer.failures + 1)
        if timer.failures + 1 >= _FAILURES_BEFORE_ALERT:
            title = f"Polling for {polled.name} keeps failing, so it wakes nobody"
            raise_point(tx, Point(_source(polled.name), "alert", title, why[:1000], system=polled.system.name))
