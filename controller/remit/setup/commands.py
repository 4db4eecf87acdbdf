"""Asking an admin before a system's `command` starts. The approval lasts while that command is in the config."""

import asyncio
import shlex
import time
from functools import partial
from typing import Any

from sqlalchemy import Connection, insert, select, update

from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Config, System
from remit.inbox import points
from remit.jsontext import canonical
from remit.reconciler.departures import Names
from remit.reconciler.deployment import Deployment
from remit.reconciler.reconciler import Reconciler
from remit.store.database import without_nul
from remit.store.ids import new_id
from remit.store.schema import approvals
from remit.store.store import Store
from remit.store.transaction import EVENT, Transaction
from remit.targets.commands import ABOUT_COMMANDS, ACTION, UNAPPROVED, command_digest, standing

_DESCRIPTION = (
    "Start this MCP server on the controller's machine, now and at each restart, until its command or env changes. "
    "It runs as Remit's user, so it can read Remit's keys and store."
)
_WATCH_SECONDS = 60
_EFFECT_SECONDS = 5


class CommandApprovals:
    def __init__(self, reconciler: Reconciler, store: Store) -> None:
        self._reconciler = reconciler
        self._store = store
        self._pending = asyncio.Event()
        reconciler.on_activation.append(_follow_commit)
        reconciler.after_sync.append(self._settle)

    async def _settle(self) -> None:
        """Make an approval last, and ask again where a question expired or was voided."""
        current = self._reconciler.current
        if current is None or not (commands := _commands(current.config)):
            return
        answers = await self._store.read(_answers)
        statuses = {answers.get(digest) for digest, system in commands.items() if system.spec.enabled}
        if statuses & {None, "approved"} and not await self._store.write(partial(_ask, current)):
            return
        if "approved" in statuses:
            self._reconciler.poke()  # The approval may have come after this sync made its targets.
        if statuses & {None, "pending"}:
            self._pending.set()

    async def in_effect(self, approval: str) -> None:
        """Wait briefly until the approval of a command counts, so that the decider's next step sees it."""
        named = select(approvals.c.system).where(approvals.c.id == approval)
        system = await self._store.read(lambda db: db.execute(named).scalar_one())
        deadline = time.monotonic() + _EFFECT_SECONDS
        while time.monotonic() < deadline:
            target = self._reconciler.deployment.targets.by_system.get(system)
            if target is None or target.obstacle != UNAPPROVED:
                return
            await asyncio.sleep(0.02)

    async def watch(self) -> None:
        """Start a command as soon as it is decided, not at the next look at the branch."""
        await self._pending.wait()
        before = await self._store.read(_answers)

        async def decided() -> bool | None:
            return "approved" in before.values() or await self._store.read(_answers) != before or None

        if "pending" not in before.values() or await self._store.until(points.TOPIC, decided, _WATCH_SECONDS):
            self._pending.clear()
            await self._reconciler.sync()


def _commands(config: Config) -> dict[str, System]:
    return {command_digest(system): system for system in config.systems.values() if system.spec.command}


def _answers(db: Connection) -> dict[str, str]:
    query = select(approvals.c.call_digest, approvals.c.status).where(standing(time.time()))
    return {row.call_digest: row.status for row in db.execute(query)}


def _follow_commit(tx: Transaction, deployment: Deployment, departed: Names) -> None:
    """An approval ends with its command, so that a revert does not bring an old one back unasked."""
    gone = approvals.c.call_digest.not_in(list(_commands(deployment.config)))
    reason = "a commit changed or removed the command"
    for row in tx.execute(select(approvals.c.id, approvals.c.system).where(standing(tx.now), gone)).all():
        tx.execute(update(approvals).where(approvals.c.id == row.id).values(status="void", note=reason))
        tx.record(EVENT, OWN_SYSTEM, "void", "void", approval=row.id, subject=ACTION, system=row.system, reason=reason)
        tx.signal(points.TOPIC)
    _ask(deployment, tx)


def _ask(deployment: Deployment, tx: Transaction) -> bool:
    """False if there is no command, or another replica has moved on to a later commit."""
    commands = _commands(deployment.config)
    if not commands or tx.controls.active_commit != deployment.commit:
        return False
    approved = ABOUT_COMMANDS & (approvals.c.status == "approved") & (approvals.c.expires_at > tx.now)
    tx.execute(update(approvals).where(approved).values(status="used"))
    answers = _answers(tx.db)
    for digest, system in commands.items():
        if digest not in answers and system.spec.enabled:
            tx.execute(insert(approvals).values(_question(tx, deployment, digest, system)))
            tx.signal(points.TOPIC)
    return True


def _question(tx: Transaction, deployment: Deployment, digest: str, system: System) -> dict[str, Any]:
    command = system.spec.command or []
    return {
        "id": new_id(),
        "status": "pending",
        "system": system.name,
        "action": ACTION,
        "title": f"Start the command of {system.name}",
        "params": canonical({"command": command, "env": system.spec.env}).decode(),
        "call_digest": digest,
        "admin_only": True,
        "created_at": tx.now,
        "expires_at": tx.now + deployment.config.settings.approvals.expire_after,
        "context": {
            "description": _DESCRIPTION,
            "target": without_nul(shlex.join(command)),
            "commit": deployment.commit,
        },
    }
