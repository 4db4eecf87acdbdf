"""Deciding a call. Deny beats ask, ask beats allow, and with no grant there is no call."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from remit.config import own
from remit.config.agents import EFFECTS, Effect, RuleEntry
from remit.config.expressions import EvaluationError, Expression
from remit.config.files import File
from remit.config.snapshot import Action, Config
from remit.policy.numerals import Forms, forms_compared, in_forms


@dataclass(frozen=True)
class Verdict:
    effect: Effect
    rule: str
    """The entry that decided, such as `ask helpdesk.refund when params.amount > 50`."""
    place: str = ""
    """Its `file:line`, if it is written anywhere."""
    reason: str = ""

    @cached_property
    def cited(self) -> str:
        return f"{self.place} {self.rule}" if self.place else self.rule


NO_GRANT = Verdict("deny", "no grant")
_ALWAYS_PARKED = Verdict("ask", "always asks", reason="A person approves every call of this action.")


@dataclass(frozen=True, eq=False)
class Rule:
    effect: Effect
    entry: RuleEntry
    file: File[Any] | None = None
    location: tuple[str | int, ...] = ()
    guard_rail: bool = False

    def grants(self, action: Action) -> bool:
        return self.effect != "deny" and not self.guard_rail and (not action.own or self.entry.action == action.name)

    @property
    def role(self) -> str:
        path = self.file.path if self.file else ""
        return path.removeprefix("roles/").rpartition(".")[0] if path.startswith("roles/") else ""

    def route_to(self, action: Action) -> str:
        """How the rule comes to name the action, unless the agent's own file does so outright."""
        pattern = "" if self.entry.action == action.name else self.entry.action
        return " ".join(filter(None, [pattern, pattern and self.role and "in", self.role and f"the role {self.role}"]))

    @property
    def text(self) -> str:
        when = f" when {' '.join(self.entry.when.source.split())}" if self.entry.when else ""
        return f"{self.effect} {self.entry.action}{when}"

    @cached_property
    def verdict(self) -> Verdict:
        return Verdict(self.effect, self.text, self.file.place(*self.location) if self.file else "", self.entry.reason)


class Access:
    """The rules that bear on one agent calling one action, strictest first.

    Each comes with what is left of its condition: none if that holds for every such call.
    """

    def __init__(self, agent: str, action: Action, terms: Sequence[tuple[Rule, Expression | None]]) -> None:
        self.agent = agent
        self.action = action
        self.terms = terms
        conditions = [when for _, when in terms if when]
        self.conditional = bool(conditions)
        self.reads_settled = any("settled" in condition.variables for condition in conditions)

    @property
    def rules(self) -> list[Rule]:
        return [rule for rule, _ in self.terms]

    @cached_property
    def possible(self) -> bool:
        """Whether any call could be granted."""
        denied = any(rule.effect == "deny" and not when for rule, when in self.terms)
        return not denied and any(rule.grants(self.action) for rule in self.rules)

    @cached_property
    def _fixed(self) -> Verdict:
        return self._strictest(self.rules)

    @cached_property
    def _forms(self) -> dict[Rule, Forms]:
        operation = self.action.operation
        return {rule: forms for rule, when in self.terms if when and (forms := forms_compared(when, operation))}

    def decide(self, params: dict[str, Any], settled: bool = False) -> Verdict:
        if not self.conditional:
            return self._fixed
        scope = {"params": params, "agent": self.agent, "action": self.action.facts, "settled": settled}
        matching = []
        for rule, when in self.terms:
            if self._forms:
                scope["params"] = in_forms(params, self._forms.get(rule, {}))
            try:
                if when is None or when.holds(scope):
                    matching.append(rule)
            except EvaluationError as error:
                reason = f"The rule could not be evaluated ({error}), so it denies."
                return Verdict("deny", rule.text, rule.verdict.place, reason)
        return self._strictest(matching)

    def refusal(self) -> Verdict:
        """Why no call at all is `possible`."""
        return self._strictest([rule for rule, when in self.terms if not when])

    def _strictest(self, matching: Sequence[Rule]) -> Verdict:
        if matching and matching[0].effect == "deny":
            return matching[0].verdict
        if not any(rule.grants(self.action) for rule in matching):
            return NO_GRANT
        if matching[0].effect == "allow" and self.action.name in own.ALWAYS_PARKED:
            return _ALWAYS_PARKED
        return matching[0].verdict


class Policy:
    """One config's rules, sorted out for each agent when it is first asked about."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._guard_rails = list(_rules_in(config.settings_file, guard_rail=True))
        self._role_rules = {name: list(_rules_in(file)) for name, file in config.roles.items()}
        self._access: dict[str, dict[str, Access]] = {}
        self._reaches: dict[tuple[str, Expression | None, str], _Reach] = {}

    def rules_of(self, agent: str) -> list[Rule]:
        """The agent's own rules, its roles', what its kind and model imply, and the guard rails; strictest first."""
        file = self.config.agents[agent]
        spec = file.model
        rules = [*_rules_in(file), *(rule for role in spec.roles for rule in self._role_rules[role])]
        if spec.model:
            rules.append(Rule("allow", RuleEntry(action=f"{spec.model.system}.chat"), file, ("model",)))
        rules += [*_STANDING, *(_WATCHING if spec.kind == "watcher" else ()), *self._guard_rails]
        return sorted(rules, key=_strictest_first)

    def access_of(self, agent: str) -> dict[str, Access]:
        """Each action that one of the agent's own or its roles' rules names. Any other is denied."""
        if (known := self._access.get(agent)) is not None:
            return known
        access = self.access_to(agent, self.config.actions.keys())
        if agent in self.config.agents:
            self._access[agent] = access
        return access

    def access_to(self, agent: str, actions: Set[str]) -> dict[str, Access]:
        """The part of `access_of` that concerns these actions. It is not kept, so it suits a look at every agent."""
        if agent not in self.config.agents:
            return {}
        bearing: dict[str, list[tuple[Rule, Expression | None]]] = defaultdict(list)
        for rule in self.rules_of(agent):
            reach = {} if rule.guard_rail else self._reach(rule, agent)
            for name in reach.keys() & actions:
                bearing[name].append((rule, reach[name][1]))
        for rule in self._guard_rails:
            reach = self._reach(rule, agent)
            for name in reach.keys() & bearing.keys():
                bearing[name].append((rule, reach[name][1]))
                bearing[name].sort(key=lambda term: _strictest_first(term[0]))
        return {name: Access(agent, self.config.actions[name], bearing[name]) for name in sorted(bearing)}

    def _reach(self, rule: Rule, agent: str) -> "_Reach":
        """The actions that a rule can match. A condition that no call's values bear on is settled here, once."""
        pattern, when = rule.entry.action, rule.entry.when
        key = pattern, when, agent if when and "agent" in when.variables else ""
        if key not in self._reaches:
            reach: _Reach = {}
            for action in filter(partial(_bears_on, rule), self.config.matching(pattern)):
                reach[action.name] = action, when
                if when and when.variables.isdisjoint(("params", "settled")):
                    with suppress(EvaluationError):  # It stays a condition, and denies each call.
                        if when.holds({"agent": agent, "action": action.facts}):
                            reach[action.name] = action, None
                        else:
                            del reach[action.name]
            self._reaches[key] = reach
        return self._reaches[key]

    def actions_of(self, agent: str) -> list[Action]:
        """What the agent is listed: the actions that it could be granted, on enabled systems."""
        access = self.access_of(agent).values()
        return [each.action for each in access if each.possible and each.action.system.spec.enabled]

    def decide(self, agent: str, action: str, params: dict[str, Any], settled: bool = False) -> Verdict:
        """The verdict on parameters that are already checked."""
        access = self.access_of(agent).get(action)
        if access is None:
            return NO_GRANT
        return access.decide(params, settled) if access.possible else access.refusal()


_Reach = dict[str, tuple[Action, Expression | None]]


def _strictest_first(rule: Rule) -> int:
    return -EFFECTS.index(rule.effect)


def _bears_on(rule: Rule, action: Action) -> bool:
    # A broad pattern must not take away an agent's means to report an obstacle or to use an approval.
    return action.name not in own.EVERY_AGENT_HAS or rule.entry.action.startswith("remit.")


def _rules_in(file: File[Any], *, guard_rail: bool = False) -> Iterator[Rule]:
    for effect in EFFECTS:
        for index, entry in enumerate(getattr(file.model, effect, ())):
            yield Rule(effect, entry, file, (effect, index), guard_rail)


_STANDING = [Rule("allow", RuleEntry(action=name)) for name in sorted(own.EVERY_AGENT_HAS)]
_WATCHING = [Rule("allow", RuleEntry(action=name)) for name in sorted(own.WATCHER_HAS)]
