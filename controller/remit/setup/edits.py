"""The files that the wizard's steps write. A file that exists keeps its comments and whatever was not asked about."""

import base64
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from remit.config import editing
from remit.config.fields import NAME, OWN_SYSTEM, check_url
from remit.config.snapshot import Config, System
from remit.errors import Invalid
from remit.policy.rules import Policy
from remit.setup.offers import Offer
from remit.text import did_you_mean

Writes = Literal["ask", "allow", "none"]

_VARIABLE = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
ISSUED_BY_SENDER = ("slack", "stripe")
"""Signature schemes whose sender makes the key."""


@dataclass(frozen=True)
class Placement:
    """Where a system is. What is left empty stays as it is."""

    url: str = ""
    command: list[str] = field(default_factory=list)
    secret_env: list[str] = field(default_factory=list)
    """Variables of the command that each hold a secret, which is named like the variable in lower case."""
    token_url: str = ""
    owner: str = ""
    options: dict[str, str] = field(default_factory=dict)
    ca: str = ""
    """A private authority's certificate, as PEM."""


@dataclass(frozen=True)
class Assignment:
    agent: str
    create: bool = False
    writes: Writes | None = None
    """By default they ask, and an agent that has grants on the system already keeps just those."""
    wake_on: list[str] = field(default_factory=list)
    """The plugin's names for events, or `*`."""
    instructions: str = ""
    model: str = ""
    """For a model's API: the model that the agent is to use."""


def require_name(kind: str, name: str) -> None:
    if not NAME.fullmatch(name):
        raise Invalid(f"{name[:80]!r} cannot name {kind}; use up to 63 lower-case letters, digits and -")
    if name == OWN_SYSTEM:
        raise Invalid(f"the name '{OWN_SYSTEM}' is Remit's own; choose another")


def checked_url(label: str, url: str) -> str:
    # The message leaves the value out, since a wrong one may hold a password.
    try:
        return url.strip() and check_url(url.strip())
    except ValueError as error:
        raise Invalid(f"{label}: {error}") from None


def system_files(config: Config, name: str, offer: Offer, where: Placement, operator: str) -> dict[str, bytes]:
    present = config.system_files.get(name)
    spec = present.model if present else None
    if where.url and where.command:
        raise Invalid("give a URL or a command, not both")
    if not (spec or where.url.strip() or where.command):
        raise Invalid(f"{name} is new, so give its URL")
    if not all(_VARIABLE.fullmatch(variable) for variable in where.secret_env):
        raise Invalid("name each variable alone, like API_KEY; its value is deposited as a secret afterwards")
    wanted: dict[str, Any] = {
        "plugin": offer.name,
        "url": checked_url("url", where.url),
        "command": where.command,
        "env": where.secret_env
        and (spec.env if spec else {}) | {key: f"{{{key.lower()}}}" for key in where.secret_env},
        "token_url": checked_url("token_url", where.token_url),
        "owner": where.owner or ("" if spec else operator),
        "options": where.options and (spec.options if spec else {}) | where.options,
        "enabled": bool(spec and not spec.enabled),
    }
    files = dict(offer.files)
    if where.ca:
        if "PRIVATE KEY" in where.ca:
            raise Invalid("the certificate file holds a private key, which must not be committed; give the CA's alone")
        wanted["ca_file"] = f"certificates/{name}.pem"
        files[wanted["ca_file"]] = where.ca.encode()
    path, data = (present.path, present.data) if present else (f"systems/{name}.yaml", b"")
    for key, value in wanted.items():
        if value:
            data = editing.set_key(data, key, value)
    return files | {path: data}


def agent_files(policy: Policy, system: System, wanted: Assignment, operator: str) -> dict[str, bytes]:
    config = policy.config
    require_name("an agent", wanted.agent)
    if present := config.agents.get(wanted.agent):
        path, data = present.path, present.data
    elif wanted.create:
        path, data = f"agents/{wanted.agent}.yaml", editing.set_key(b"", "owner", operator)
    else:
        hint = did_you_mean(wanted.agent, config.agents) or "."
        raise Invalid(f"there is no agent '{wanted.agent}'{hint} To make it, pass --create")
    if wanted.instructions.strip() and wanted.instructions.strip() not in (
        present.model.instructions if present else ""
    ):
        data = editing.append_instructions(data, wanted.instructions)
    if system.plugin.chat_format:
        return {path: _with_model(data, config, system, wanted)}
    if wanted.model:
        raise Invalid(f"{system.name} is not a model's API, so it takes no model name")
    held = policy.access_of(wanted.agent).values()
    if wanted.writes or not any(access.action.system.name == system.name and access.possible for access in held):
        data = _with_grants(data, system, wanted.writes or "ask")
    for event in wanted.wake_on:
        data = editing.add_entry(data, "wake_on", f"{system.name}.{event.removeprefix(f'{system.name}.')}")
    return {path: data}


def _with_model(data: bytes, config: Config, system: System, wanted: Assignment) -> bytes:
    if not wanted.model:
        raise Invalid(f"{system.name} is a model's API; name the model that {wanted.agent} is to use, with --model")
    present = config.agents[wanted.agent].model.model if wanted.agent in config.agents else None
    kept = present.model_dump(exclude_unset=True) if present else {}
    return editing.set_key(data, "model", kept | {"system": system.name, "name": wanted.model})


def _with_grants(data: bytes, system: System, writes: Writes) -> bytes:
    """Each entry has its own condition, so that deleting the one for writes takes them away and never frees them."""
    if not system.plugin.actions:
        raise Invalid(f"{system.name} has no actions yet; accept the proposal that lists its tools, in `remit inbox`")
    reading = {"action": f"{system.name}.*", "when": "action.read_only"}
    writing = {"action": f"{system.name}.*", "when": "!action.read_only"}
    data = editing.add_entry(data, "allow", reading)
    for effect in ("allow", "ask"):
        data = (editing.add_entry if effect == writes else editing.remove_entry)(data, effect, writing)
    return data


def new_webhook_key(system: System) -> str:
    assert system.plugin.webhook
    scheme = system.plugin.webhook.signature
    if scheme in ISSUED_BY_SENDER:
        raise Invalid(f"{scheme.title()} makes the signing secret itself; deposit it with `--secret webhook`")
    return (
        "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode() if scheme == "standard" else secrets.token_hex(24)
    )


def require_usable(system: System, values: Mapping[str, str]) -> None:
    usable = [*system.secret_names, *(["webhook"] if system.plugin.webhook else [])]
    if not values or values.keys() - set(usable):
        # A name that is wrong may be a secret in the wrong place, so it is not repeated.
        raise Invalid(f"{system.name} takes these secrets: {', '.join(usable) or 'none'}")
    for name, value in values.items():
        if not value.strip():
            raise Invalid(f"the value of '{name}' is empty, so nothing was written")
