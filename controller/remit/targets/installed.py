"""Plugins written in Python, found through the entry-point group `remit.plugins`."""

import functools
from typing import Any


@functools.cache
def installed_plugin(name: str) -> Any:
    """The object that the entry point names, or None."""
    from importlib.metadata import entry_points

    return next((entry.load() for entry in entry_points(group="remit.plugins", name=name)), None)


def installed_manifest(name: str) -> bytes | None:
    plugin = installed_plugin(name)
    return None if plugin is None else str(plugin.manifest).encode()
