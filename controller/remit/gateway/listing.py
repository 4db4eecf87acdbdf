"""What an agent is told: its prompt and its actions."""

import hashlib
import re
from typing import Any

from remit.config.fields import OWN_SYSTEM
from remit.config.snapshot import Action
from remit.reconciler.deployment import Deployment

# Clients add a prefix of their own, and models take names of up to 64 characters.
_TOOL_NAME_CHARACTERS = 48
_NOT_IN_TOOL_NAMES = re.compile(r"[^A-Za-z0-9_-]")


def prompt_for(deployment: Deployment, agent: str) -> str:
    """Its instructions, then the descriptions of its plugins."""
    systems = {action.system.name: action.system for action in deployment.policy.actions_of(agent)}
    parts = [deployment.config.agents[agent].model.instructions.strip()]
    for name in sorted(systems, key=lambda name: (name == OWN_SYSTEM, name)):
        system = systems[name]
        title = system.spec.title or system.plugin.title or name
        parts.append(f"## {title} ({name})\n{system.plugin.description}".strip())
    return "\n\n".join(filter(None, parts))


def model_of(deployment: Deployment, agent: str) -> dict[str, Any] | None:
    """What the built-in loop needs to know of the agent's model."""
    model = deployment.config.agents[agent].model.model
    if model is None:
        return None
    return model.model_dump() | {"chat_format": deployment.config.systems[model.system].plugin.chat_format}


def tool_name(action_name: str) -> str:
    """`system__action`. A name that had to be changed ends in a digest of the original, so it stays distinct."""
    plain = action_name.replace(".", "__", 1)
    if len(plain) <= _TOOL_NAME_CHARACTERS and not _NOT_IN_TOOL_NAMES.search(plain):
        return plain
    digest = hashlib.sha256(action_name.encode()).hexdigest()[:8]
    return f"{_NOT_IN_TOOL_NAMES.sub('_', plain)[: _TOOL_NAME_CHARACTERS - 9]}_{digest}"


def describe(action: Action) -> dict[str, Any]:
    return {
        "name": action.name,
        "tool": tool_name(action.name),
        "description": action.operation.spec.description,
        "input_schema": action.operation.input_schema,
        "read_only": action.read_only,
    }
