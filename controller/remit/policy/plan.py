"""What a change of config really does: who gains or loses what, and what now points elsewhere."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from remit.config import own
from remit.config.agents import EFFECTS, Effect
from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Action, Config
from remit.jsontext import digest_of
from remit.policy.rules import Access, Policy

_ALWAYS = frozenset({""})
_THRESHOLD = re.compile(r"(?P<value>params[\w.]+) *(?P<side>[<>])=? *(?P<bound>-?\d+(\.\d+)?)")
_ROLE_REACH = {None: 0, "auditor": 1, "member": 2, "approver": 3, "admin": 4}
_ONLY_WORDS = {"title", "description", "owner"}


@dataclass(frozen=True)
class Standing:
    """An agent's access to one action, whichever rules spell it. Each set holds conditions; "" always holds."""

    effect: Effect = "deny"
    """The most that any call can get."""
    granted: frozenset[str] = frozenset()
    asked: frozenset[str] = frozenset()
    denied: frozenset[str] = frozenset()
    via: tuple[str, ...] = field(default=(), compare=False)

    def widens(self, before: "Standing") -> bool:
        """Whether some call might get more than it did. A changed condition counts, unless it plainly tightens."""
        if self.effect == "deny" or before.effect == "deny":
            return self.effect != "deny"
        kept = _covers(self.asked, before.asked) and _covers(self.denied, before.denied)
        return not (kept and _covers(before.granted, self.granted))

    def conditions(self) -> list[str]:
        kinds = (("only", self.granted), ("ask", self.asked), ("deny", self.denied))
        return [f"{word} when {when}" for word, conditions in kinds for when in sorted(conditions) if when]


def _covers(wider: frozenset[str], narrower: frozenset[str]) -> bool:
    """Whether it is certain that one of `wider` holds whenever one of `narrower` does."""
    return "" in wider or all(any(_implies(one, other) for other in wider) for one in narrower - wider)


def _implies(condition: str, other: str) -> bool:
    one, two = _THRESHOLD.fullmatch(condition), _THRESHOLD.fullmatch(other)
    if not (one and two) or one.group("value", "side") != two.group("value", "side"):
        return False
    low, high = (two, one) if one["side"] == ">" else (one, two)
    return float(low["bound"]) < float(high["bound"])


def standing_of(access: Access | None) -> Standing:
    if access is None or not access.possible:
        return Standing()
    terms = [(rule, when.source if when else "") for rule, when in access.terms]
    granting = [(rule, when) for rule, when in terms if rule.grants(access.action)]
    asked = {when for rule, when in terms if rule.effect == "ask"}
    if access.action.name in own.ALWAYS_PARKED or all(rule.effect == "ask" for rule, _ in granting):
        asked.add("")
    granted = {when for _, when in granting}
    return Standing(
        effect="ask" if "" in asked else "allow",
        granted=_ALWAYS if "" in granted else frozenset(granted),
        asked=_ALWAYS if "" in asked else frozenset(asked),
        denied=frozenset(when for rule, when in terms if rule.effect == "deny"),
        via=tuple(dict.fromkeys(filter(None, (rule.route_to(access.action) for rule, _ in granting)))),
    )


def standings(policy: Policy, agent: str) -> dict[str, Standing]:
    """Each action that the agent could be granted."""
    return {name: standing_of(access) for name, access in policy.access_of(agent).items() if access.possible}


def access_fingerprint(policy: Policy, agent: str) -> str:
    """Changes when the agent can do more or less, or one of its actions becomes another request."""
    described = []
    for name, standing in standings(policy, agent).items():
        operation = policy.config.actions[name].operation
        request = [operation.method, operation.spec.path, sorted(operation.properties), operation.open_ended]
        described.append([name, standing.effect, standing.conditions(), *request])
    return digest_of(described)


@dataclass(frozen=True)
class Plan:
    agents: list[dict[str, Any]]
    others: list[dict[str, Any]]
    """Changes to systems, actions, operators, settings and secrets."""

    @property
    def widens(self) -> bool:
        return any(item["widens"] for item in (*self.agents, *self.others))

    def as_json(self) -> dict[str, Any]:
        return {"widens": self.widens, "agents": self.agents, "others": self.others}


def make_plan(old: Policy, new: Policy, agents: Collection[str] | None = None) -> Plan:
    """With `agents`, only their part of it."""
    before, after = old.config, new.config
    names = sorted({*before.agents, *after.agents} if agents is None else agents)
    reshaped = {name for name, *_ in _shapes(before) ^ _shapes(after)}
    planned = []
    for name in names:
        # Access to an action can differ only if the action does, or a rule that names it.
        patterns = {pattern for pattern, *_ in _rule_terms(old, name) ^ _rule_terms(new, name)}
        touched = {action.name for pattern in patterns for action in after.matching(pattern)}
        access = list(_access_changes(old, new, name, touched | reshaped)) if touched or reshaped else []
        was, now = (config.agents[name].model if name in config.agents else None for config in (before, after))
        fields = sorted(_differences(was, now).keys() - set(EFFECTS)) if was and now else []
        if access or fields or (was is None) != (now is None):
            change = "changed" if was and now else "added" if now else "removed"
            widens = any(item["widens"] for item in access)
            planned.append({"agent": name, "change": change, "widens": widens, "fields": fields, "access": access})
    return Plan(planned, list(_other_changes(before, after)) if agents is None else [])


def _shapes(config: Config) -> set[tuple[Any, ...]]:
    return {(name, *action.facts.values()) for name, action in config.actions.items()}


def _rule_terms(policy: Policy, agent: str) -> set[tuple[Any, ...]]:
    rules = policy.rules_of(agent) if agent in policy.config.agents else ()
    return {(rule.entry.action, rule.effect, rule.entry.when, rule.guard_rail) for rule in rules}


def _access_changes(old: Policy, new: Policy, agent: str, actions: set[str]) -> Iterator[dict[str, Any]]:
    before, after = old.access_to(agent, actions), new.access_to(agent, actions)
    stays = agent in old.config.agents and agent in new.config.agents
    for name in sorted(before.keys() | after.keys()):
        was, now = standing_of(before.get(name)), standing_of(after.get(name))
        if was == now or (name in own.EVERY_AGENT_HAS and not stays):
            continue
        change = "gained" if was.effect == "deny" else "lost" if now.effect == "deny" else "moved"
        yield {
            "action": name,
            "change": "conditions" if was.effect == now.effect else change,
            "widens": now.widens(was),
            "before": was.effect,
            "after": now.effect,
            "conditions_before": was.conditions(),
            "conditions_after": now.conditions(),
            "via": list(now.via or was.via) + ([] if name in old.config.actions else ["a new action"]),
            "read_only": (new.config.actions.get(name) or old.config.actions[name]).read_only,
        }


def _differences(was: BaseModel, now: BaseModel) -> dict[str, tuple[Any, Any]]:
    if was is now or was == now:
        return {}
    before, after = was.model_dump(mode="json"), now.model_dump(mode="json")
    return {key: (before[key], after[key]) for key in before if before[key] != after[key]}


def _other(kind: str, name: str, key: str, before: Any, after: Any, widens: bool) -> dict[str, Any]:
    return {"kind": kind, "name": name, "key": key, "before": before, "after": after, "widens": widens}


def _other_changes(before: Config, after: Config) -> Iterator[dict[str, Any]]:
    for name in sorted(before.settings.operators | after.settings.operators):
        was, now = before.settings.operators.get(name), after.settings.operators.get(name)
        if was != now:
            yield _other("operator", name, "role", was, now, _ROLE_REACH[now] > _ROLE_REACH[was] or now == "auditor")
    for key, values in _differences(before.settings, after.settings).items():
        if key not in ("operators", *EFFECTS):
            yield _other("setting", "remit.yaml", key, *values, widens=key != "approvals" and values[1] is not None)
    for name in sorted({*before.systems, *after.systems} - {OWN_SYSTEM}):
        yield from _system_changes(before, after, name)
    for name in sorted(before.actions.keys() & after.actions.keys()):
        yield from _action_changes(before.actions[name], after.actions[name])
    for name in sorted({*before.secrets, *after.secrets}):
        if (old := before.secrets.get(name)) != (new := after.secrets.get(name)):
            yield _other("secret", name, "value", old and "a value", new and ("another" if old else "a value"), False)


def _system_changes(before: Config, after: Config, name: str) -> Iterator[dict[str, Any]]:
    was, now = before.systems.get(name), after.systems.get(name)
    if not (was and now):
        yield _other("system", name, "target", was and was.destination, now and now.destination, now is not None)
        return
    for key, values in _differences(was.spec, now.spec).items():
        yield _other("system", name, key, *values, widens=key not in _ONLY_WORDS and values[1] is not False)
    if was.ca != now.ca and was.spec.ca_file == now.spec.ca_file:
        yield _other("system", name, "certificate authority", "one", "another", True)
    if was.plugin is not now.plugin:
        keys = {"auth", "protocol", "description", "webhook", "events", "options"}
        old, new = (system.plugin.model_dump(mode="json", include=keys, exclude_defaults=True) for system in (was, now))
        for key in sorted(key for key in keys if old.get(key) != new.get(key)):
            yield _other("system", name, f"plugin's {key}", old.get(key), new.get(key), key in ("auth", "protocol"))


def _action_changes(was: Action, now: Action) -> Iterator[dict[str, Any]]:
    if was.operation is not now.operation:
        changed = _differences(was.operation.spec, now.operation.spec)
        if (defs := tuple(action.operation.input_schema.get("$defs") for action in (was, now)))[0] != defs[1]:
            changed["defs"] = defs[0], defs[1]
        for key, values in changed.items():
            yield _other("action", now.name, key, *values, widens=key not in _ONLY_WORDS | {"timeout", "max_result"})
