"""Which steps a system needs, and how far each is, worked out afresh from the active commit and the record."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Connection, select

from remit.config.files import kind_and_name
from remit.config.plugins import PluginFile
from remit.config.snapshot import System
from remit.events import deliveries, matching
from remit.policy.people import Operator
from remit.proposals import ledger
from remit.reconciler.deployment import Deployment
from remit.setup.edits import ISSUED_BY_SENDER
from remit.setup.probing import last_test
from remit.store.schema import approvals, proposals
from remit.targets.commands import command_digest, standing
from remit.targets.credentials import Unusable
from remit.text import plural

Step = dict[str, Any]
STEPS = ("enable", "credentials", "assign", "webhook", "test")

_WHERE_TO_ENTER = {
    "gitea": "In the repository's or organisation's Settings, Webhooks, add one of the type Gitea. The key is its "
    "Secret; choose all events. Gitea calls a private address only if [webhook] ALLOWED_HOST_LIST permits it.",
    "github": "In the repository's or organisation's Settings, Webhooks, add one. The key is its Secret; choose the "
    "events for issues, comments and pull requests.",
    "gitlab": "In the project's Settings, Webhooks, add one. The key is its Secret token; choose the events for "
    "issues, comments and merge requests.",
    "zammad": "Under Manage, Webhook, add one. The key is its HMAC SHA1 Signature Token. Add a trigger for it.",
    "slack": "In the app's Event Subscriptions, enter the address as Request URL. "
    "Deposit the app's Signing Secret first, with `--secret webhook`.",
    "stripe": "Add the address as a webhook endpoint. Deposit its signing secret with `--secret webhook`.",
}


@dataclass(frozen=True)
class Survey:
    """Its methods may decrypt secrets, so use it from a thread."""

    db: Connection
    running: Deployment
    viewer: Operator
    name: str
    plugin: PluginFile | None
    """None while it is not known which plugin a new system will have."""
    public_url: str
    refusal: dict[str, str] | None

    def steps(self) -> list[Step]:
        system, waiting = self.running.config.systems.get(self.name), self._proposals()
        found = []
        for name in self._needed(system):
            step: Step = {
                "name": name,
                "done": False,
                "detail": "Enable the system first.",
                "proposal": waiting.get(name),
            }
            if name == "webhook":
                step |= self._webhook_address()
            if system:
                step |= getattr(self, f"_{name}")(system)
            elif name == "enable":
                step["detail"] = f"There is no systems/{self.name}.yaml in the active commit."
            if step["proposal"]:
                step["detail"] += f" Proposal {step['proposal']['id']} counts once it is accepted and active."
            found.append(step)
        return found

    def _needed(self, system: System | None) -> list[str]:
        if (plugin := self.plugin) is None:
            return list(STEPS)
        needs = {
            "credentials": system.secret_names if system else plugin.auth.secret_names,
            "webhook": plugin.webhook,
            "test": plugin.probe or plugin.protocol == "mcp",
        }
        return [name for name in STEPS if needs.get(name, True)]

    def _proposals(self) -> dict[str, dict[str, Any]]:
        """For each step, the newest undecided proposal that bears on it."""
        live = ledger.where(self.db, proposals.c.system == self.name, proposals.c.status.in_(ledger.LIVE))
        return {
            step: {"id": each.id, "commit": each.commit, "status": each.status, "url": each.pull_url or None}
            for each in sorted(live, key=lambda each: each.created_at)
            for step in self._steps_of(each.paths)
        }

    def _steps_of(self, paths: list[str]) -> Iterator[str]:
        named = {kind_and_name(path) or ("", "") for path in paths}
        if ("systems", self.name) in named:
            yield "enable"
            return
        for kind, name in named:
            if kind == "secrets":
                yield "webhook" if name == f"{self.name}/webhook" else "credentials"
            elif kind in ("agents", "plugins"):
                yield "assign"

    def _enable(self, system: System) -> Step:
        spec = system.spec
        step = {"url": spec.url, "command": spec.command, "token_url": spec.token_url, "options": system.options}
        if not spec.enabled:
            return step | {"detail": f"It is disabled in {self.running.config.system_files[self.name].path}."}
        if spec.command:
            mine = standing(time.time()) & (approvals.c.call_digest == command_digest(system))
            asked = self.db.execute(select(approvals.c.id, approvals.c.status).where(mine)).first()
            if asked and asked.status == "rejected":
                return step | {"detail": "An admin rejected its command. Give another.", "rejected": True}
            if not asked or asked.status == "pending":
                where = f"approve {asked.id}" if asked else "inbox"
                detail = f"Its command starts once an admin has approved it: `remit {where}`."
                return step | {"detail": detail, "approval": asked and asked.id}
        return step | {"done": True, "detail": f"The plugin {spec.plugin}, at {system.destination}"}

    def _secret(self, name: str, origins: tuple[str, ...]) -> dict[str, Any]:
        problem = None
        try:
            if not self.running.targets.vault.secret(self.name, name, origins).strip():
                problem = f"the secret '{name}' is empty"
        except Unusable as error:
            problem = str(error).partition("deposit it with")[0].removesuffix("if that is right, ").rstrip("; ")
        return {"name": name, "done": problem is None, "problem": problem}

    def _credentials(self, system: System) -> Step:
        secrets = [self._secret(name, system.origins) for name in system.secret_names]
        problems = "; ".join(secret["problem"] for secret in secrets if secret["problem"])
        deposited = f"{', '.join(system.secret_names)}: deposited for {' and '.join(system.origins)} only"
        detail = f"Not usable: {problems}." if problems else deposited
        return {"done": not problems, "detail": detail, "secrets": secrets, "origins": system.origins}

    def _assign(self, system: System) -> Step:
        granted = [each for agent in self.running.config.agents if (each := self._access(system, agent))]
        shown = [each for each in granted if self.viewer.may_see(agent=each["name"])]
        if granted:
            others = len(granted) - len(shown[:5])
            detail = "; ".join([*map(_access_text, shown[:5]), *([plural(others, "other agent")] if others else [])])
        elif system.plugin.actions:
            detail = "No agent is granted any of its actions."
        else:
            detail = "It has no actions yet. An MCP server's tools are proposed once Remit has reached it."
        candidates = [agent for agent in self.running.config.agents if self.viewer.may_see(agent=agent)]
        step = {"done": bool(granted), "detail": detail, "agents": shown, "candidates": candidates}
        return step | {"actions": len(system.plugin.actions)}

    def _access(self, system: System, agent: str) -> dict[str, Any] | None:
        counts = Counter(
            "conditional" if access.conditional else access.decide({}).effect
            for access in self.running.policy.access_of(agent).values()
            if access.action.system.name == system.name and access.possible
        )
        return {"name": agent} | {kind: counts[kind] for kind in ("allow", "ask", "conditional")} if counts else None

    def _webhook_address(self) -> Step:
        scheme = self.plugin.webhook.signature if self.plugin and self.plugin.webhook else None
        return {
            "url": f"{self.public_url}/hooks/{self.name}",
            "local_only": urlsplit(self.public_url).hostname in ("127.0.0.1", "localhost", "::1", "0.0.0.0", "::"),
            "signature": scheme,
            "key_from_sender": scheme in ISSUED_BY_SENDER,
            "instructions": _WHERE_TO_ENTER.get(scheme or "", "Add a webhook there, with the key as its secret."),
        }

    def _webhook(self, system: System) -> Step:
        config, key = self.running.config, self._secret("webhook", ())
        last = deliveries.last_delivery(self.db, config, self.name)
        woken = {
            agent for event in system.plugin.events for agent in matching.listeners(config, f"{self.name}.{event}")
        }
        done = bool(key["done"] and last and last["current_key"])
        if not key["done"]:
            detail = f"It takes no deliveries: {key['problem']}."
        elif done and last:
            detail = f"A signed delivery arrived at {last['time']}."
        else:
            detail = (
                f"The key is deposited. No delivery signed with it has arrived{' since it changed' if last else ''}."
            )
        if self.refusal and key["done"]:
            detail += f" One was refused at {self.refusal['time']}: {self.refusal['reason']}."
        if key["done"] and not woken:
            detail += " No agent wakes on its events."
        wakes = sorted(agent for agent in woken if self.viewer.may_see(agent=agent))
        return {"done": done, "detail": detail, "has_key": key["done"], "wakes": wakes, "refusal": self.refusal}

    def _test(self, system: System) -> Step:
        last, obstacle = (
            last_test(self.db, self.running.config, system),
            self.running.targets.by_system[self.name].obstacle,
        )
        if obstacle:
            return {"detail": "The system is not ready for a test.", "obstacle": obstacle}
        if last is None:
            return {"detail": "It has not been tested."}
        if not last["current"]:
            return {"detail": f"Its address, settings or secrets have changed since the test at {last['time']}."}
        if last["passed"]:
            return {"done": True, "detail": f"Passed at {last['time']}.", "last": last}
        return {"detail": f"Failed at {last['time']}: {last['message']} {last['advice']}", "last": last}


def _access_text(access: dict[str, Any]) -> str:
    words = {"allow": "allowed", "ask": "on approval", "conditional": "on conditions"}
    return f"{access['name']}: " + ", ".join(f"{access[kind]} {word}" for kind, word in words.items() if access[kind])
