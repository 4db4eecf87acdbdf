"""References between files: names, patterns and the parameters that conditions read."""

from collections.abc import Collection, Iterator
from typing import Any

from remit.config import own
from remit.config.agents import EFFECTS, AgentFile, RoleFile, RuleEntry, glob
from remit.config.fields import OWN_SYSTEM
from remit.config.files import File
from remit.config.problems import Problem
from remit.config.snapshot import Action, Config
from remit.text import did_you_mean


def check_references(config: Config, role_names: Collection[str], broken_systems: Collection[str]) -> Iterator[Problem]:
    checks = _Checks(config, role_names, broken_systems)
    yield from checks.settings()
    for system in config.system_files.values():
        yield from checks.owner(system)
    for role in config.roles.values():
        yield from checks.rules(role)
    for name, agent in config.agents.items():
        yield from checks.agent(name, agent)
    for name, (path, _) in config.secrets.items():
        if (holder := name.partition("/")[0]) not in (*config.systems, *broken_systems):
            message = f"there is no system '{holder}'{did_you_mean(holder, config.systems)}"
            yield Problem(path, 1, message, warning=True)


def granted_by(config: Config, pattern: str) -> list[Action]:
    """What the pattern grants. Remit's own actions must be named in full."""
    return [action for action in config.matching(pattern) if not action.own or action.name == pattern]


class _Checks:
    def __init__(self, config: Config, role_names: Collection[str], broken_systems: Collection[str]) -> None:
        self._config = config
        self._role_names = role_names
        self._broken_systems = broken_systems
        self._faults: dict[tuple[str, object, bool], list[tuple[str, str, bool]]] = {}
        self._events = [own.REPORT_EVENT]
        self._events += [f"{name}.{event}" for name, system in config.systems.items() for event in system.plugin.events]

    def settings(self) -> Iterator[Problem]:
        file, settings = self._config.settings_file, self._config.settings
        if not file.path:
            return
        if "admin" not in settings.operators.values():
            yield file.problem("nobody is an admin; give one operator the role admin", "operators")
        if OWN_SYSTEM in settings.operators:
            yield file.problem(f"the name '{OWN_SYSTEM}' is Remit's own; choose another", "operators", OWN_SYSTEM)
        yield from self.rules(file, guard_rails=True)
        yield from self._mapped_identities()
        if settings.notify and not self._is_broken(name := settings.notify.action):
            action = self._config.actions.get(name)
            if action is None or action.own:
                message = f"no system has the action '{name}'{did_you_mean(name, self._config.actions)}"
                yield file.problem(message, "notify", "action")

    def _mapped_identities(self) -> Iterator[Problem]:
        # Warnings, so that a mapping left behind cannot hold up the removal of its agent or operator.
        file, settings, agents = self._config.settings_file, self._config.settings, self._config.agents
        for name in settings.sso.operators if settings.sso else ():
            if name not in settings.operators:
                message = f"there is no operator '{name}'{did_you_mean(name, settings.operators)}"
                yield file.problem(message, "sso", "operators", name, warning=True)
        for name, workload in settings.workloads.items():
            for index, mapping in enumerate(workload.agents):
                if mapping.agent not in agents:
                    message = f"there is no agent '{mapping.agent}'{did_you_mean(mapping.agent, agents)}"
                    yield file.problem(message, "workloads", name, "agents", index, warning=True)

    def owner(self, file: File[Any]) -> Iterator[Problem]:
        owner, operators = file.model.owner, self._config.settings.operators
        if owner and operators and owner not in operators:
            hint = did_you_mean(owner, operators) or "; add them to remit.yaml"
            yield file.problem(f"there is no operator '{owner}'{hint}", "owner")

    def agent(self, name: str, file: File[AgentFile]) -> Iterator[Problem]:
        agent = file.model
        if name in self._config.settings.operators:
            yield file.problem(f"an operator is named '{name}' too, and the record must tell them apart; rename one")
        yield from self.owner(file)
        yield from self.rules(file)
        for index, role in enumerate(agent.roles):
            if role not in self._role_names:
                yield file.problem(f"there is no role '{role}'{did_you_mean(role, self._role_names)}", "roles", index)
        for index, entry in enumerate(agent.wake_on):
            if not any(map(glob(entry.event).fullmatch, self._events)) and not self._is_broken(entry.event):
                message = f"'{entry.event}' matches no event{did_you_mean(entry.event, self._events)}"
                yield file.problem(message, "wake_on", index)
        if (
            agent.model
            and not self._is_broken(chat := f"{agent.model.system}.chat")
            and chat not in self._config.actions
        ):
            hint = did_you_mean(chat, self._config.actions)
            yield file.problem(f"'{agent.model.system}' is not a system with a chat action{hint}", "model", "system")
        yield from self._grants_fit_the_kind(file)

    def _grants_fit_the_kind(self, file: File[AgentFile]) -> Iterator[Problem]:
        agent = file.model
        sources: list[tuple[RoleFile, tuple[str | int, ...]]] = [(agent, ())]
        roles = self._config.roles
        sources += [(roles[name].model, ("roles", index)) for index, name in enumerate(agent.roles) if name in roles]
        for source, location in sources:
            for effect in ("allow", "ask"):
                for index, entry in enumerate(getattr(source, effect)):
                    if message := self._misfit(agent, entry.action):
                        yield file.problem(message, *(location or (effect, index)))

    def _misfit(self, agent: AgentFile, pattern: str) -> str:
        if pattern in own.DOCTOR_ONLY and agent.kind != "doctor":
            return f"only an agent of `kind: doctor` may have {pattern}"
        if pattern in own.WATCHER_HAS and agent.kind != "watcher":
            return f"only an agent of `kind: watcher` may have {pattern}"
        if agent.kind == "doctor":
            fitting = {
                *own.DOCTOR_ONLY,
                *own.EVERY_AGENT_HAS,
                "remit.propose",
                agent.model and f"{agent.model.system}.chat",
            }
            for action in granted_by(self._config, pattern):
                if action.name not in fitting:
                    return f"a doctor changes nothing, so it cannot have {action.name}; remove this grant"
        return ""

    def rules(self, file: File[Any], *, guard_rails: bool = False) -> Iterator[Problem]:
        for effect in EFFECTS:
            for index, entry in enumerate(getattr(file.model, effect, ())):
                grants = effect != "deny" and not guard_rails
                key = entry.action, entry.when, grants
                if key not in self._faults:
                    self._faults[key] = list(self._rule_faults(entry, grants))
                for part, message, mild in self._faults[key]:
                    yield file.problem(message, effect, index, part, warning=mild or (guard_rails and part == "action"))

    def _rule_faults(self, entry: RuleEntry, grants: bool) -> Iterator[tuple[str, str, bool]]:
        pattern = entry.action
        if self._is_broken(pattern):
            return
        actions = granted_by(self._config, pattern) if grants else self._config.matching(pattern)
        if not actions:
            system = self._config.systems.get(pattern.partition(".")[0])
            if system and system.plugin.protocol == "mcp" and not system.plugin.actions:
                yield "action", f"'{system.name}' has no tools yet; run `remit plugin discover {system.name}`", True
            elif self._config.matching(pattern):
                yield "action", f"'{pattern}' grants nothing; name each of Remit's own actions in full", pattern == "*"
            else:
                yield "action", f"'{pattern}' matches no action{did_you_mean(pattern, self._config.actions)}", False
        elif entry.when:
            for name in sorted(entry.when.fields_of("action") - actions[0].facts.keys()):
                yield "when", f"`action` has no field '{name}'{did_you_mean(name, actions[0].facts)}", False
            for name in sorted(entry.when.fields_of("agent")):
                yield "when", f"`agent` is the agent's name and has no field '{name}'; write agent == '…'", False
            read, tested = entry.when.parameters
            known = {name for action in actions for name in action.operation.properties}
            for name in sorted(read | tested):
                lacking = [action for action in actions if name not in action.operation.always_present]
                if name not in known and not any(action.operation.open_ended for action in actions):
                    yield "when", f"{pattern} has no parameter '{name}'{did_you_mean(name, known)}", False
                elif lacking and name not in tested:
                    remedy = (
                        f"write has(params.{name}) && …" if name.isidentifier() else f'write "{name}" in params && …'
                    )
                    yield "when", f"a call of {lacking[0].name} may lack '{name}'; {remedy}", False

    def _is_broken(self, pattern: str) -> bool:
        head = pattern.partition(".")[0]
        return any(glob(head).fullmatch(name) for name in self._broken_systems)
