"""Following each MCP server's tools: what is new or changed becomes a proposal, and what is amiss an open point."""

import asyncio
import hashlib
from typing import TYPE_CHECKING, Any

from sqlalchemy import select

from remit.config.fields import OWN_SYSTEM
from remit.errors import Invalid, NotFound, RemitError, Unavailable
from remit.inbox.points import Point, keep_only
from remit.policy.people import Operator
from remit.proposals import ledger
from remit.proposals.service import Proposals
from remit.reconciler.deployment import Deployment
from remit.reconciler.reconciler import Reconciler
from remit.store import schema
from remit.store.store import Store
from remit.store.transaction import Transaction
from remit.targets.mcp.attempts import Trouble
from remit.targets.mcp.link import Link
from remit.targets.mcp.target import McpTarget
from remit.text import did_you_mean, plural, visible

if TYPE_CHECKING:
    from remit.setup.pinning import Pinning

_PREFIX = "discovery:"


class Discovery:
    def __init__(self, reconciler: Reconciler, store: Store, proposals: Proposals) -> None:
        self._reconciler = reconciler
        self._store = store
        self._proposals = proposals
        self._news = asyncio.Event()
        self._reviewed: dict[str, tuple[tuple[object, ...], list[Point]]] = {}
        self._published: dict[str, list[Point] | None] | None = None
        reconciler.after_sync.append(self._look)

    async def _look(self) -> None:
        self._news.set()

    async def tools_of(self, operator: Operator, system: str) -> dict[str, Any]:
        """What the server offers at this moment, redacted."""
        deployment = self._reconciler.deployment
        operator.require_decider("list this server's tools", system=system)
        if (target := deployment.targets.by_system.get(system)) is None:
            hint = did_you_mean(system, deployment.targets.by_system) or f"; commit systems/{system}.yaml first"
            raise NotFound(f"the active commit has no system {system!r}{hint}")
        if deployment.config.systems[system].plugin.protocol != "mcp":
            raise Invalid(f"{system} is not an MCP server; only a plugin with `protocol: mcp` has tools to discover")
        if not isinstance(target, McpTarget):
            raise Unavailable(f"{system} is not ready: {target.obstacle}")
        try:
            tools = await target.list_now()
        except Trouble as trouble:
            raise Unavailable(f"{system} was not reached: {trouble}") from None
        return {"system": system, "plugin": deployment.config.systems[system].spec.plugin, "tools": [*tools.values()]}

    async def follow(self) -> None:
        """Wait for a new commit or a new listing, and deal with it."""
        await self._news.wait()
        self._news.clear()
        if (deployment := self._reconciler.current) is None:
            return
        targets = deployment.targets.by_system
        links = {name: target.link for name, target in targets.items() if isinstance(target, McpTarget)}
        self._reviewed = {name: reviewed for name, reviewed in self._reviewed.items() if name in links}
        for link in links.values():
            link.on_news = self._news.set
        found = {name: await self._review(deployment, name, link) for name, link in links.items()}
        # Until a server has answered or failed, a point from before a restart may still be true.
        known = {name: found[name] if link.tools is not None or link.trouble else None for name, link in links.items()}
        if known != self._published:
            await self._store.write(lambda tx: _publish(tx, known))
            self._published = known

    async def _review(self, deployment: Deployment, system: str, link: Link) -> list[Point]:
        unreached = [_point(system, "alert", f"The MCP server of {system} cannot be reached", link.trouble, once=True)]
        state = deployment.commit, link.tools
        if link.tools is not None and self._reviewed.get(system, (None,))[0] != state:
            found, done = await self._compare(deployment, system, link.tools)
            self._reviewed[system] = state if done else (), found
        return (unreached if link.trouble else []) + self._reviewed.get(system, ((), []))[1]

    async def _compare(self, deployment: Deployment, system: str, tools: dict[str, Any]) -> tuple[list[Point], bool]:
        """The points to raise, and whether it is no use trying again with the same commit and tools."""
        from remit.setup.pinning import pin_tools

        file = deployment.config.plugins[deployment.config.systems[system].spec.plugin]
        found = []
        try:
            pinning = await asyncio.to_thread(pin_tools, file, tools.values())
            found = _notes(system, file.path, pinning)
            return found, await self._propose(deployment, system, file.path, pinning)
        except RemitError as error:
            detail = f"{error}\nThey stay withheld. Run `remit plugin discover {system}`, mend this, and commit."
            found.append(_point(system, "alert", f"The tools of {system} cannot be proposed", detail, once=True))
            return found, isinstance(error, Invalid)

    async def _propose(self, deployment: Deployment, system: str, path: str, pinning: "Pinning") -> bool:
        """Leave at most one proposal open for the system. False if another commit became active meanwhile."""
        same_tools = f"tools:{system}:{pinning.digest}:"
        key = same_tools + hashlib.sha256(pinning.data).hexdigest()[:16]
        ours = schema.proposals.c.key.startswith(f"tools:{system}:")
        earlier = await self._store.read(lambda db: ledger.where(db, ours))
        if outdated := [each.id for each in earlier if each.status == ledger.OPEN and each.key != key]:
            await self._store.write(lambda tx: _withdraw(tx, outdated, deployment.commit))
        if self._reconciler.deployment.commit != deployment.commit:
            return False
        if pinning.digest and not any(e.status == ledger.REJECTED and e.key.startswith(same_tools) for e in earlier):
            title, rationale = _summary(system, pinning)
            await self._proposals.propose(
                {path: pinning.data}, author=OWN_SYSTEM, title=title, rationale=rationale, system=system, key=key
            )
        return True


def _publish(tx: Transaction, known: dict[str, list[Point] | None]) -> None:
    unresolved = schema.points.c.status.in_(("open", "dismissed")) & schema.points.c.key.startswith(_PREFIX)
    for system in {*known, *tx.db.scalars(select(schema.points.c.system).where(unresolved))}:
        if (current := known.get(system, [])) is not None:
            keep_only(tx, f"{_PREFIX}{system}:", current)


def _withdraw(tx: Transaction, outdated: list[str], commit: str) -> None:
    still_open = schema.proposals.c.id.in_(outdated) & (schema.proposals.c.status == ledger.OPEN)
    for proposal in ledger.where(tx.db, still_open) if tx.controls.active_commit == commit else ():
        ledger.note(tx, proposal, key="")  # No person refused these tools, so they may be proposed again.
        ledger.reject(tx, proposal, OWN_SYSTEM, "The server's tools or the plugin file have changed since.")


def _summary(system: str, pinning: "Pinning") -> tuple[str, str]:
    counts = {"new tool": len(pinning.added), "changed tool": len(pinning.changed)}
    title = f"{system} offers {' and '.join(plural(count, noun) for noun, count in counts.items() if count)}"
    lines = [f"New: {name}" for name in pinning.added]
    lines += [f"Changed: {name} ({', '.join(keys)})" for name, keys in pinning.changed.items()]
    advice = (
        "These are withheld until this is accepted. The server wrote the texts, and agents will read them. "
        "Check each `read_only: true`: it comes from the server's own hint."
    )
    return title, "\n".join([advice, "", *lines[:50], *([f"… and {len(lines) - 50:,} more"] if lines[50:] else [])])


def _notes(system: str, path: str, pinning: "Pinning") -> list[Point]:
    found = []
    if pinning.gone:
        detail = f"{', '.join(pinning.gone)}\nAgents no longer see them. Remove them from {path} and from any rule."
        found.append(_point(system, "note", f"{system} no longer offers {plural(len(pinning.gone), 'tool')}", detail))
    if pinning.skipped:
        detail = "\n".join(visible(f"{name[:200]}: {why[:300]}") for name, why in pinning.skipped.items())
        title = f"{plural(len(pinning.skipped), 'tool')} of {system} cannot be used"
        found.append(_point(system, "note", title, detail))
    return found


def _point(system: str, kind: Any, title: str, detail: str, *, once: bool = False) -> Point:
    """With `once`, other details are still the same matter."""
    matter = hashlib.sha256((title if once else detail).encode()).hexdigest()[:16]
    return Point(f"{_PREFIX}{system}:{matter}", kind, title, detail, system=system)
