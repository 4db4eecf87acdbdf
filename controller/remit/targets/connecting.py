"""A target for each system of a commit. One that did not change is kept, with its connections."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Config, System
from remit.secrets.redaction import Redactor
from remit.store.store import Store
from remit.targets.credentials import Unusable, Vault, static_credential
from remit.targets.http import HttpTarget
from remit.targets.target import NotReady, Target


@dataclass(frozen=True)
class Installation:
    """All that a target is made from."""

    system: System = field(compare=False)
    secrets: Mapping[str, str] = field(repr=False)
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
        installation = Installation(system, secrets, redacted, (system.spec, system.plugin, system.ca))
        unchanged = earlier is not None and earlier._installations.get(name) == installation
        self.by_system[name] = earlier.by_system[name] if earlier and unchanged else _target_for(installation, store)
        self._installations[name] = installation

    def dropped_by(self, later: "Targets") -> list[Target]:
        return [target for name, target in self.by_system.items() if later.by_system.get(name) is not target]


def _target_for(installation: Installation, store: Store) -> Target:
    system, redactor = installation.system, Redactor(installation.redacted)
    return HttpTarget(system, static_credential(system.plugin.auth, installation.secrets), redactor)
