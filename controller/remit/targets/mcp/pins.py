"""A server's tool, and the entry in a plugin file that pins it."""

import json
from typing import Any

from remit.config.plugins import ActionEntry

# The keys of an entry that the server fills, and its names for them.
PINNED = {
    "title": "title",
    "description": "description",
    "annotations": "annotations",
    "input_schema": "inputSchema",
    "output_schema": "outputSchema",
}


def pinned_fields(tool: dict[str, Any]) -> dict[str, Any]:
    return {key: tool[theirs] for key, theirs in PINNED.items() if tool.get(theirs)}


def differences(entry: ActionEntry, tool: dict[str, Any]) -> list[str]:
    """The keys in which the tool is not what was reviewed."""
    offered = pinned_fields(tool)
    return [key for key in PINNED if _spelled(getattr(entry, key) or None) != _spelled(offered.get(key))]


def _spelled(value: object) -> str:
    return json.dumps(value, sort_keys=True)  # Python itself takes 1 for true.
