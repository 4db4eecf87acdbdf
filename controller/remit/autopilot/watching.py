"""A watcher's side of the log. Its one option is its own keep, on another agent's routine entry."""

from typing import Any

from sqlalchemy import Connection, select

from remit.autopilot import answers, entries, notices
from remit.autopilot.entries import PENDING, STATUS, WATCHER_KEEP, Entry
from remit.config.snapshot import Config
from remit.errors import Forbidden, NotFound
from remit.events import wakeups
from remit.limits import LIMITS
from remit.store.ids import new_id
from remit.store.schema import decisions, runs
from remit.store.schema import wakeups as wakeup_table
from remit.store.store import Store
from remit.store.transaction import Transaction

_TOPIC = "routine-decisions"
_EVENT = "remit.routine_decisions"
_LISTED = 500


def watchers_of(config: Config, agent: str = "") -> list[str]:
    """The watchers that may keep this agent's entries."""
    return [name for name, file in config.agents.items() if file.model.kind == "watcher" and name != agent]


def _keepable(db: Connection, watcher: str, limit: int) -> list[Entry]:
    return list(entries.load(db, PENDING, decisions.c.routine, runs.c.agent != watcher, limit=limit))


def list_pending(db: Connection, watcher: str) -> list[dict[str, Any]]:
    """What it may keep comes first, so that a long queue for people cannot crowd that out."""
    keepable = _keepable(db, watcher, _LISTED)
    others = entries.load(db, PENDING, ~decisions.c.routine | (runs.c.agent == watcher), limit=_LISTED - len(keepable))
    return [_summary(entry, [WATCHER_KEEP]) for entry in keepable] + [_summary(entry, []) for entry in others]


def _summary(entry: Entry, options: list[str]) -> dict[str, Any]:
    shown = {name: getattr(entry, name) for name in ("agent", "run", "item", "kind", "routine", "reason")}
    return {"entry": entry.id, **shown, "title": entries.headline(entry), "options": options}


def decide(tx: Transaction, config: Config, watcher: str, entry_id: str, option: str) -> dict[str, Any]:
    found = entries.load(tx.db, decisions.c.id == entry_id) if entry_id.isalnum() else ()
    if not found:
        raise NotFound(f"there is no entry {entry_id!r}; remit.pending_decisions lists them")
    entry = found[0]
    if option != WATCHER_KEEP:
        raise Forbidden(f"{option!r} is not a watcher's option; run only what remit.pending_decisions lists")
    if entry.agent == watcher:
        raise Forbidden(f"entry {entry.id} is your own; leave it for another watcher or a person")
    if not entry.routine:
        raise Forbidden(f"entry {entry.id} is not routine: {entry.reason}. Leave it for a person")
    if entry.option or entry.run_status != "open":
        state = f"{STATUS[entry.option]} by {entry.decided_by}" if entry.option else "in a closed run"
        raise Forbidden(f"entry {entry.id} is already {state}; go on to the next")
    kept = answers.write_answer(tx, entry, watcher, WATCHER_KEEP)
    call_off_watchers(tx, config)
    return {"entry": kept.id, "status": STATUS[kept.option], "decided_by": watcher, "notice": notices.keep_notice(kept)}


def _unstarted_calls(tx: Transaction, watchers: list[str]) -> dict[str, str]:
    """Watcher → the key of its wake-up that it has not yet taken."""
    waiting = (wakeup_table.c.event == _EVENT) & (wakeup_table.c.status == "waiting")
    waiting &= wakeup_table.c.agent.in_(watchers)
    return {row.agent: row.key for row in tx.execute(select(wakeup_table.c.agent, wakeup_table.c.key).where(waiting))}


def call_watchers(tx: Transaction, watchers: list[str]) -> None:
    """Wake each watcher that has something to keep, once however many entries arrive."""
    called = _unstarted_calls(tx, watchers)
    for watcher in watchers:
        if watcher not in called and _keepable(tx.db, watcher, 1):
            wakeups.enqueue(tx, watcher, f"routine:{new_id()}", _EVENT, "Routine decisions are waiting", {})
    tx.signal(_TOPIC)


def call_off_watchers(tx: Transaction, config: Config) -> None:
    for watcher, key in _unstarted_calls(tx, watchers_of(config)).items():
        if not _keepable(tx.db, watcher, 1):
            wakeups.withdraw(tx, watcher, key)


async def wait_for_work(store: Store, config: Config, watcher: str, seconds: float) -> bool:
    """Whether there is an entry to keep, as soon as there is. An idle watcher thus adds nothing to the record."""
    if watcher not in watchers_of(config):
        raise Forbidden(f"{watcher} is not a watcher; use the token of an agent of `kind: watcher`")

    async def any_work() -> bool | None:
        return bool(await store.read(lambda db: _keepable(db, watcher, 1))) or None

    return bool(await store.until(_TOPIC, any_work, min(seconds, LIMITS.wait_seconds)))
