"""Connecting a system, step by step. The CLI and the console both call this, and it remembers nothing.

Each edit returns the `state`, with `change`: the `commit` and whether it is `active`, also the `proposal` where the
branch is protected, or None if the config said so already.
"""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from sqlalchemy import Connection

from remit.config import editing
from remit.config.snapshot import System
from remit.errors import Forbidden, Invalid, NotFound, RemitError
from remit.gateway.errands import Errands
from remit.policy.people import Operator
from remit.proposals.service import Proposals
from remit.reconciler.deployment import Deployment
from remit.reconciler.reconciler import Reconciler
from remit.setup import edits, offers, probing
from remit.setup.deposits import seal
from remit.setup.edits import Assignment, Placement
from remit.setup.steps import Survey
from remit.store.store import Store
from remit.text import did_you_mean

State = dict[str, Any]
NewMcp = Literal["none", "bearer"]
"""How a new MCP plugin authenticates."""


class Wizard:
    def __init__(
        self,
        reconciler: Reconciler,
        store: Store,
        proposals: Proposals,
        errands: Errands,
        public_url: Callable[[], str],
        refusals: Mapping[str, dict[str, str]],
    ) -> None:
        self._reconciler = reconciler
        self._store = store
        self._proposals = proposals
        self._errands = errands
        self._public_url = public_url
        self._refusals = refusals

    async def plugins(self, operator: Operator, catalogue: str = "") -> list[dict[str, str]]:
        """What a new system can be connected with."""
        operator.require_admin("connect a system")
        return await asyncio.to_thread(offers.list_offers, self._reconciler.deployment.config, catalogue)

    async def state(self, viewer: Operator, name: str, plugin: str = "", catalogue: str = "") -> State:
        """For a system that does not exist yet, the steps are those of `plugin`, or else of the plugin of its name."""
        edits.require_name("a system", name)
        if not viewer.may_see(system=name):
            raise Forbidden(f"a member sees only the systems that they own, and {name} is not yours")
        if catalogue:
            viewer.require_admin("read another catalogue")
        running = self._reconciler.deployment
        system, offer = running.config.systems.get(name), None
        with contextlib.suppress(*(() if plugin and not system else (NotFound,))):
            offer = await self._offer(running, system.spec.plugin if system else plugin or name, catalogue)

        def survey(db: Connection) -> list[dict[str, Any]]:
            model = offer.file.model if offer else None
            return Survey(db, running, viewer, name, model, self._public_url(), self._refusals.get(name)).steps()

        steps = await self._store.read(survey)
        return {
            "system": name,
            "exists": system is not None,
            "commit": running.commit,
            "done": all(step["done"] for step in steps),
            "may_edit": viewer.role == "admin",
            "plugin": offer and offer.describe(),
            "steps": steps,
        }

    async def enable(
        self,
        operator: Operator,
        name: str,
        where: Placement,
        *,
        plugin: str = "",
        catalogue: str = "",
        mcp: NewMcp | None = None,
    ) -> State:
        """Write or change the system's file, and install its plugin in the same commit if the repository lacks it."""
        running = await self._for_editing(operator, name)
        config, present = running.config, running.config.systems.get(name)
        plugin = plugin or (present.spec.plugin if present else name)
        edits.require_name("a plugin", plugin)
        if present and plugin != present.spec.plugin:
            raise Invalid(f"{name} has the plugin {present.spec.plugin}; connect {plugin} under another name")
        if mcp or (where.command and plugin not in config.plugins):
            offer = offers.mcp_offer(config, plugin, bearer=mcp == "bearer")
        else:
            offer = await self._offer(running, plugin, catalogue)
        files = edits.system_files(config, name, offer, where, operator.name)
        title = f"Change the system {name}" if present else f"Connect {name}"
        rationale = f"Installs the plugin {plugin} {offer.version}." if offer.version else ""
        change = await self._write(operator, running, name, files, title, rationale)
        return await self.state(operator, name, "" if offer.source == offers.NEW else plugin, catalogue) | change

    async def deposit(
        self, operator: Operator, name: str, values: Mapping[str, str], origins: Sequence[str] | None = None
    ) -> State:
        """Encrypt secrets in one commit. `origins` is where the person was told that they would go."""
        running = await self._for_editing(operator, name)
        system = _system(running, name)
        edits.require_usable(system, values)
        if origins is not None and tuple(origins) != system.origins:
            raise RemitError(f"{name} now points at {' and '.join(system.origins)}, so nothing was written; look again")
        files = await self._sealed(running, name, values)
        change = await self._write(operator, running, name, files, f"Deposit {', '.join(sorted(values))} for {name}")
        return await self.state(operator, name) | change

    async def assign(self, operator: Operator, name: str, wanted: Assignment) -> State:
        """Grant an agent the system's actions: reads run, and by default each write waits for a person."""
        running = await self._for_editing(operator, name)
        files = edits.agent_files(running.policy, _system(running, name), wanted, operator.name)
        change = await self._write(operator, running, name, files, f"Give {wanted.agent} access to {name}")
        return await self.state(operator, name) | change

    async def webhook(self, operator: Operator, name: str, *, replace: bool = False, public_url: str = "") -> State:
        """Make a key, unless there is one. It is returned as `key` this once, and can never be read again."""
        running = await self._for_editing(operator, name)
        system, settings = _system(running, name), running.config.settings_file
        if system.plugin.webhook is None:
            raise Invalid(f"the plugin {system.spec.plugin} takes no webhooks")
        step = next(step for step in (await self.state(operator, name))["steps"] if step["name"] == "webhook")
        lacks_key = not (step["has_key"] or step["proposal"] or step["key_from_sender"])
        key = edits.new_webhook_key(system) if replace or lacks_key else None
        files = await self._sealed(running, name, {"webhook": key} if key else {})
        if public_url:
            files[settings.path] = editing.set_key(
                settings.data, "public_url", edits.checked_url("public_url", public_url)
            )
        change = await self._write(operator, running, name, files, f"Set up the webhook of {name}")
        return await self.state(operator, name) | change | {"key": key}

    async def test(self, operator: Operator, name: str) -> State:
        """Run the plugin's probe through the gateway. The outcome is under `test`."""
        operator.require_decider("test this system", system=name)
        edits.require_name("a system", name)
        running = self._reconciler.deployment
        system = _system(running, name)
        if system.plugin.probe and not running.config.actions[f"{name}.{system.plugin.probe}"].read_only:
            operator.require_admin("run a probe that is not `read_only`")
        outcome = await probing.run_test(self._errands, self._store, running, system, operator.name)
        return await self.state(operator, name) | {"test": outcome}

    async def _for_editing(self, operator: Operator, name: str) -> Deployment:
        """The newest good commit, so that an edit builds on one that was made by hand a moment ago."""
        operator.require_admin("connect a system")
        edits.require_name("a system", name)
        await self._reconciler.sync()
        return self._reconciler.deployment

    async def _offer(self, running: Deployment, plugin: str, catalogue: str) -> offers.Offer:
        files = self._reconciler.mirror.files
        return await asyncio.to_thread(
            lambda: offers.find_offer(running.config, files(running.commit), plugin, catalogue)
        )

    async def _sealed(self, running: Deployment, name: str, values: Mapping[str, str]) -> dict[str, bytes]:
        def encrypt() -> dict[str, bytes]:
            files = self._reconciler.mirror.files(running.commit)
            return dict(seal(running.config, files, name, secret, value) for secret, value in values.items())

        return await asyncio.to_thread(encrypt)

    async def _write(
        self, operator: Operator, running: Deployment, name: str, files: dict[str, bytes], title: str, why: str = ""
    ) -> State:
        def differing() -> dict[str, bytes]:
            present = self._reconciler.mirror.files(running.commit)
            return {path: data for path, data in files.items() if present.get(path) != data}

        if not (changed := await asyncio.to_thread(differing)):
            return {"change": None}
        written = await self._proposals.commit(
            changed, operator_name=operator.name, title=title, rationale=why, system=name, base=running.commit
        )
        return {"change": written | {"files": sorted(changed)}}


def _system(running: Deployment, name: str) -> System:
    if name not in running.config.systems:
        hint = (
            did_you_mean(name, running.targets.by_system) or f"; enable it first, with `remit connect {name} --url URL`"
        )
        raise NotFound(f"the active commit has no system '{name}'{hint}")
    return running.config.systems[name]
