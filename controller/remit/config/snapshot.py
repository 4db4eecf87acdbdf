"""One commit's configuration, whole and checked."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from remit.config.actions import Operation
from remit.config.agents import AgentFile, PolicyTests, RoleFile, glob
from remit.config.fields import OWN_SYSTEM, origin_of
from remit.config.files import File
from remit.config.plugins import SECRET_REFERENCE, PluginFile
from remit.config.settings import Settings
from remit.config.systems import SystemFile
from remit.errors import NotFound
from remit.jsontext import canonical
from remit.text import did_you_mean

COMMAND_ORIGIN = "command"


@dataclass(frozen=True, eq=False)
class System:
    name: str
    spec: SystemFile
    plugin: PluginFile
    ca: bytes = b""

    @property
    def options(self) -> dict[str, str]:
        defaults = {name: option.default for name, option in self.plugin.options.items() if option.default is not None}
        return defaults | self.spec.options

    @property
    def secret_names(self) -> list[str]:
        """The secrets that a call needs. The webhook's key is not among them."""
        in_env = SECRET_REFERENCE.findall(" ".join(self.spec.env.values()))
        return list(dict.fromkeys(in_env if self.spec.command else self.plugin.auth.secret_names))

    @property
    def origins(self) -> tuple[str, ...]:
        """Everywhere that its secrets go."""
        if self.spec.command:
            return (COMMAND_ORIGIN,)
        further = [self.options.get(name) for name, option in self.plugin.options.items() if option.url]
        return tuple(dict.fromkeys(origin_of(url) for url in (self.spec.url, self.spec.token_url, *further) if url))

    @property
    def destination(self) -> str:
        return self.spec.url or " ".join(self.spec.command or [self.name])


class Action:
    """An operation on one system: what rules name and agents call."""

    def __init__(self, system: System, operation: Operation) -> None:
        self.name = f"{system.name}.{operation.name}"
        self.system = system
        self.operation = operation
        self.read_only = operation.read_only
        self.own = system.name == OWN_SYSTEM

    @functools.cached_property
    def facts(self) -> dict[str, Any]:
        """What a condition sees as `action`."""
        return {"name": self.name, "read_only": self.read_only, "method": self.operation.method}

    @functools.cached_property
    def definition(self) -> str:
        """A digest of what the action does and where. An approval is bound to it."""
        target = self.system.spec.model_dump(exclude={"owner", "title", "enabled"}, exclude_defaults=True)
        parts = (self.operation.spec, self.system.plugin.auth)
        described = [target, self.operation.input_schema, *(part.model_dump(exclude_defaults=True) for part in parts)]
        return hashlib.sha256(canonical(described) + self.system.ca).hexdigest()


@dataclass(frozen=True, eq=False)
class Config:
    settings_file: File[Settings]
    agents: Mapping[str, File[AgentFile]]
    roles: Mapping[str, File[RoleFile]]
    plugins: Mapping[str, File[PluginFile]]
    system_files: Mapping[str, File[SystemFile]]
    tests: Mapping[str, File[PolicyTests]]
    systems: Mapping[str, System]
    actions: Mapping[str, Action]
    secrets: Mapping[str, tuple[str, bytes]]
    """The path and ciphertext of each secret, by `system/name`."""
    _matches: dict[str, list[Action]] = field(default_factory=dict, repr=False)

    @property
    def settings(self) -> Settings:
        return self.settings_file.model

    def matching(self, pattern: str) -> list[Action]:
        if "*" not in pattern:
            return [self.actions[pattern]] if pattern in self.actions else []
        if pattern not in self._matches:
            matches = glob(pattern).fullmatch
            self._matches[pattern] = [action for name, action in self.actions.items() if matches(name)]
        return self._matches[pattern]

    def require_agent(self, name: str) -> None:
        if name not in self.agents:
            raise NotFound(f"there is no agent {name!r}{did_you_mean(name, self.agents)}")

    def owner_of(self, *, agent: str = "", system: str = "") -> str:
        """The operator who owns that agent, or else that system. Empty if there is none."""
        if agent in self.agents:
            return self.agents[agent].model.owner
        return self.systems[system].spec.owner if system in self.systems else ""
