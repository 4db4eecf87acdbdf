"""Telling people of new approvals and alerts. It reads the inbox by itself, so no call ever waits for it."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import orjson
from sqlalchemy import CompoundSelect, Connection, func, literal, select, union_all, update

from remit.config.expressions import EvaluationError
from remit.config.fields import OWN_SYSTEM
from remit.config.settings import Notify
from remit.config.snapshot import Config
from remit.events import notices, timers
from remit.events.running import Errand, Running
from remit.inbox import items
from remit.inbox.points import Point, raise_point, resolve
from remit.policy.people import Operator
from remit.store.schema import approvals, points
from remit.store.store import Store
from remit.store.transaction import Transaction
from remit.targets.target import Answer, not_reached

_KIND = "notify"
_OWN_ALERTS = "notify:"
_GATHER_SECONDS = 1
_GAP_SECONDS = 5
_LONGEST_RETRY_SECONDS = 60
_FAILURES_BEFORE_ALERT = 3
_STOP_SECONDS = 5
_PER_STATEMENT = 500


def adopt(tx: Transaction, config: Config) -> None:
    """A new commit may have mended the cause of a failure, so it ends the wait for a retry."""
    timers.keep_only(tx, _KIND, {_KIND: ""} if config.settings.notify else {}, lambda _: tx.now)
    timers.change(tx, _KIND, _KIND, due_at=tx.now)
    if config.settings.notify is None:
        resolve(tx, f"{_OWN_ALERTS}failing")


class Notifier:
    def __init__(self, store: Store, errand: Errand, public_url: Callable[[], str]) -> None:
        self._store = store
        self._errand = errand
        self._public_url = public_url

    async def send_due(self, running: Running) -> None:
        notify = running.config.settings.notify
        if notify is None:
            return
        planned = await self._store.read(partial(self._plan, running.config))
        if not planned or not await self._store.write(partial(_take_turn, running)):
            return
        faults = []
        for covered, item in planned:
            sending = asyncio.create_task(self._send(notify, covered, item))
            try:
                faults.append(await asyncio.shield(sending))
            except asyncio.CancelledError:  # A message that is cut off would never be sent again.
                await asyncio.wait([sending], timeout=_STOP_SECONDS)
                raise
        await self._store.write(partial(_conclude, notify, next(filter(None, faults), "")))

    def _plan(self, config: Config, db: Connection) -> list[tuple[list[str], notices.Item]]:
        now = time.time()
        unsent = {row.id: row for row in db.execute(_unsent(now))} if timers.due(db, _KIND, now) else {}
        if not any(row.created_at <= now - _GATHER_SECONDS for row in unsent.values()):
            return []
        url = self._public_url()
        found = [
            notices.notice(item, row.action, row.detail, url)
            for item in items.list_items(db, Operator(OWN_SYSTEM, "auditor", config))
            if (row := unsent.get(item["id"]))
        ]
        return notices.messages(found, url)

    async def _send(self, notify: Notify, covered: list[str], item: notices.Item) -> str:
        """Why the message was not sent, if it was not."""
        # Marked first: after a crash nobody knows whether it arrived, and it is not repeated.
        if not await self._store.write(partial(_mark, covered, True)):
            return ""
        try:
            params = orjson.loads(orjson.dumps(notify.params and notify.params.evaluate({"item": item})))
        except (EvaluationError, TypeError) as error:
            answer = not_reached(f"`notify.params` in remit.yaml could not be evaluated: {error}")
        else:
            answer = await self._errand(notify.action, params, "notify")
        if answer.status == "unknown":
            await self._store.write(partial(_raise_doubt, answer), insist=True)
        elif answer.status != "ok":
            await self._store.write(partial(_mark, covered, False), insist=True)
            return f"{answer.message} {(answer.result or b'')[:300].decode(errors='ignore')}".strip()
        return ""


def _unsent(now: float) -> CompoundSelect[Any]:
    asked = select(approvals.c.id, approvals.c.created_at, approvals.c.action, literal("").label("detail"))
    raised = select(points.c.id, points.c.created_at, literal(""), func.substr(points.c.detail, 1, 2000))
    # An alert about notifications must not set off another.
    alerts = (points.c.kind == "alert") & ~points.c.key.startswith(_OWN_ALERTS)
    return union_all(
        asked.where(approvals.c.status == "pending", ~approvals.c.notified, approvals.c.expires_at > now),
        raised.where(points.c.status == "open", ~points.c.notified, alerts),
    )


def _take_turn(running: Running, tx: Transaction) -> bool:
    if tx.controls.active_commit != running.commit or not timers.due(tx.db, _KIND, tx.now):
        return False
    timers.change(tx, _KIND, _KIND, due_at=tx.now + _GAP_SECONDS)
    return True


def _mark(covered: list[str], notified: bool, tx: Transaction) -> int:
    """Returns how many changed."""
    return sum(
        tx.execute(
            update(table)
            .where(table.c.id.in_(covered[start : start + _PER_STATEMENT]), table.c.notified != notified)
            .values(notified=notified)
        ).rowcount
        for table in (approvals, points)
        for start in range(0, len(covered), _PER_STATEMENT)
    )


def _raise_doubt(answer: Answer, tx: Transaction) -> None:
    key = f"{_OWN_ALERTS}unknown"
    resolve(tx, key)  # One that was dismissed would hide this.
    raise_point(tx, Point(key, "alert", "A notification may not have arrived, and is not sent again", answer.message))


def _conclude(notify: Notify, fault: str, tx: Transaction) -> None:
    timer, key = timers.find(tx.db, _KIND, _KIND), f"{_OWN_ALERTS}failing"
    if timer is None or not (fault or timer.failures):
        return
    if not fault:
        timers.change(tx, _KIND, _KIND, failures=0)
        resolve(tx, key)
        return
    failures = timer.failures + 1
    wait = min(2 ** min(timer.failures, 20), _LONGEST_RETRY_SECONDS)
    timers.change(tx, _KIND, _KIND, failures=failures, due_at=tx.now + wait)
    if failures >= _FAILURES_BEFORE_ALERT:
        title = f"Notifications through {notify.action} keep failing, so nobody is told of what waits"
        raise_point(tx, Point(key, "alert", title, fault, system=notify.action.partition(".")[0]))
