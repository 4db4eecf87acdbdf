"""Cron wake-ups. Times that were missed, or that came while one still waited, make one wake-up."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim
from sqlalchemy import select

from remit.config.agents import AgentFile
from remit.config.snapshot import Config
from remit.events import timers, wakeups
from remit.events.running import Running
from remit.store import schema
from remit.store.store import Store
from remit.store.transaction import Transaction

EVENT_NAME = "remit.schedule"
_KIND = "schedule"


def next_time(agent: AgentFile, after: float) -> float | None:
    moments = CronSim(agent.schedule, datetime.fromtimestamp(after, ZoneInfo(agent.timezone)))
    # In the hour that comes twice, the first match can lie in the past.
    return next((moment.timestamp() for moment in moments if moment.timestamp() > after), None)


def adopt(tx: Transaction, config: Config) -> None:
    agents = {name: file.model for name, file in config.agents.items() if file.model.schedule}
    wanted = {name: f"{agent.schedule} {agent.timezone}" for name, agent in agents.items()}
    timers.keep_only(tx, _KIND, wanted, lambda name: next_time(agents[name], tx.now))


async def fire_due(store: Store, running: Running) -> None:
    if not any(file.model.schedule for file in running.config.agents.values()):
        return
    if await store.read(lambda db: timers.due(db, _KIND, time.time())):
        await store.write(lambda tx: _fire(tx, running))


def _fire(tx: Transaction, running: Running) -> None:
    if tx.controls.active_commit != running.commit:
        return
    queue = schema.wakeups.c
    for timer in timers.due(tx.db, _KIND, tx.now):
        agent = running.config.agents[timer.name].model
        timers.change(tx, _KIND, timer.name, due_at=next_time(agent, tx.now))
        waiting = select(queue.id).where(
            queue.agent == timer.name, queue.status == "waiting", queue.event == EVENT_NAME
        )
        if tx.db.scalar(waiting.limit(1)) is None:
            due = datetime.fromtimestamp(timer.due_at, ZoneInfo(agent.timezone)).isoformat()
            payload = {"schedule": agent.schedule, "timezone": agent.timezone, "due": due}
            wakeups.enqueue(tx, timer.name, f"schedule:{timer.due_at:.0f}", EVENT_NAME, f"Scheduled for {due}", payload)
