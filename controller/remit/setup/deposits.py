"""Sealing a secret for the places that the config sends it to."""

import re
from collections.abc import Mapping

from remit.config.fields import OWN_SYSTEM, origin_of
from remit.config.snapshot import Config
from remit.errors import Invalid, NotFound
from remit.secrets.sops import Secret, encrypt
from remit.text import did_you_mean


def origins_for(config: Config, system: str, name: str) -> tuple[str, ...]:
    if system not in config.systems:
        hint = did_you_mean(system, config.systems) or f"; write systems/{system}.yaml first"
        raise NotFound(f"there is no system {system!r}{hint}")
    if system != OWN_SYSTEM:
        return config.systems[system].origins
    if name == "sso":
        if config.settings.sso is None:
            raise Invalid("remit.yaml has no `sso`, so its client secret has nowhere to go; add that first")
        return (config.settings.sso.secret_origin,)
    if name != "forge":
        return (origin_of(config.settings.public_url) if config.settings.public_url else OWN_SYSTEM,)
    if config.settings.forge is None:
        raise Invalid("remit.yaml names no `forge`, so its token has nowhere to go; add that first")
    from remit.forge import api_origin

    return (api_origin(config.settings.forge.kind, config.settings.forge.url),)


def seal(config: Config, files: Mapping[str, bytes], system: str, name: str, value: str) -> tuple[str, bytes]:
    """The path and content of the secret's file. It takes only the public keys in `.sops.yaml`."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name):
        raise Invalid(f"{name!r} is not a secret's name; use lower-case letters, digits, _ and -")
    origins = origins_for(config, system, name)
    if ".sops.yaml" not in files:
        raise Invalid("there is no .sops.yaml to say whose keys to encrypt for; see `remit init`")
    path = config.secrets.get(f"{system}/{name}", (f"secrets/{system}/{name}.yaml",))[0]
    return path, encrypt(Secret(value, origins), path, files[".sops.yaml"])
