"""A target for each system of a commit. One that did not change is kept, with its connections."""

import contextlib
import functools
from collections import defaultdict
from dataclasses import dataclass, field

from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Config, System
from remit.secrets.redaction import Redactor
from remit.store.store import Store
from remit.targets.commands import require_approval
from remit.targets.credentials import Credential, Credentials, Unusable, Vault, fill, static_credential
from remit.targets.http import HttpTarget
from remit.targets.installed import installed_plugin
from remit.targets.mcp.target import McpTarget
from remit.targets.python import PythonTarget
from remit.targets.target import NotReady, Target


@dataclass(frozen=True)
class Installation:
    """All that a target is made from."""

    system: System = field(compare=False)
    secrets: dict[str, str] = field(repr=False)
    redacted: frozenset[str] = field(repr=False)
    """Its own secrets, and those of other systems at the same origin, which the target could echo as well."""
    settings: tuple[object, ...] = ()


class Targets:
    """Making these decrypts secrets, so do it in a thread."""

    def __init__(self, config: Config, store: Store, earlier: "Targets | None" = None) -> None:
        self.vault: Vault = Vault(config, earlier.vault if earlier else None)
        self.by_system: dict[str, Target] = {}
        self._installations: dict[str, Installation] = {}
        systems = [system for name, system in config.systems.items() if name != OWN_SYSTEM]
        known_at: dict[str, set[str]] = defaultdict(set)
        for system in systems:
            for name in [*system.secret_names, *(["webhook"] if system.plugin.webhook else [])]:
                with contextlib.suppress(Unusable):
                    # A user name is no secret, and redacting it would mangle every result that mentions the account.
                    if f"{{{name}}}" != system.plugin.auth.username or "{" not in system.plugin.auth.password:
                        known_at[system.origins[0]].add(self.vault.secret(system.name, name, ()))
        self.secret_values = frozenset[str]().union(*known_at.values())
        for system in systems:
            try:
                self._connect(system, frozenset(known_at[system.origins[0]]), store, earlier)
            except Unusable as error:
                self.by_system[system.name] = NotReady(str(error))

    def _connect(self, system: System, redacted: frozenset[str], store: Store, earlier: "Targets | None") -> None:
        name = system.name
        if not system.spec.enabled:
            raise Unusable(f"it is disabled; set `enabled: true` in systems/{name}.yaml")
        secrets = {secret: self.vault.secret(name, secret, system.origins) for secret in system.secret_names}
        installation = Installation(system, secrets, redacted, _settings(system))
        unchanged = earlier is not None and earlier._installations.get(name) == installation
        self.by_system[name] = earlier.by_system[name] if earlier and unchanged else _target_for(installation, store)
        self._installations[name] = installation

    @functools.cached_property
    def redactor(self) -> Redactor:
        """For every system's secrets. What comes in by itself is stored, so it must hold none of them."""
        return Redactor(self.secret_values)

    def dropped_by(self, later: "Targets") -> list[Target]:
        return [target for name, target in self.by_system.items() if later.by_system.get(name) is not target]


def _settings(system: System) -> tuple[object, ...]:
    spec, plugin = system.spec, system.plugin
    if plugin.protocol == "mcp":  # A new target would restart the server.
        return spec.url, spec.command, spec.env, spec.token_url, plugin.auth, plugin.headers, system.ca
    return spec, plugin, system.ca


def _target_for(installation: Installation, store: Store) -> Target:
    system, secrets, redactor = installation.system, installation.secrets, Redactor(installation.redacted)
    protocol, auth = system.plugin.protocol, system.plugin.auth
    if system.spec.command:
        store.read_now(functools.partial(require_approval, system))
        env = {name: fill(value, secrets) for name, value in system.spec.env.items()}
        return McpTarget(system, env, Credentials(Credential(), redactor))
    if auth.type == "oauth2":
        from remit.targets.oauth import OAuth, OAuthTarget

        credentials: Credentials = OAuth(system, secrets, redactor, store)
        if protocol == "http":
            return OAuthTarget(system, credentials)
    elif protocol == "http":
        return HttpTarget(system, static_credential(auth, secrets), redactor)
    else:
        credentials = Credentials(static_credential(auth, secrets), redactor)
    if protocol == "python" and (plugin := installed_plugin(system.spec.plugin)):
        return PythonTarget(system, plugin, secrets, credentials)
    return McpTarget(system, {}, credentials)
