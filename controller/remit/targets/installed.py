"""Plugins written in Python, found through the entry-point group `remit.plugins`.

An entry point names a module or object with `manifest`, the YAML text of a plugin file that has `protocol: python`,
and `perform(call)`, a plain or async function that returns a JSON value.
"""

import functools
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from remit.errors import Invalid


@dataclass(frozen=True)
class Call:
    """A call that is already validated, allowed and recorded."""

    action: str
    params: dict[str, Any]
    url: str
    options: Mapping[str, str]
    secrets: Mapping[str, str] = field(repr=False)
    """Those that the manifest's `auth` names. For oauth2 it holds `access_token` alone."""
    timeout: float
    """Seconds until Remit stops waiting. Give it to every socket."""
    tls: ssl.SSLContext
    """Trusts the system's `ca_file` too."""
    has_ca_file: bool = False


class Failed(Exception):
    """The system said no. The agent reads the message."""


class NotSent(Failed):
    """It is certain that nothing took effect, so an approval stays unspent."""


class Plugin(Protocol):
    manifest: str

    def perform(self, call: Call) -> Any:
        """Any exception but `Failed` makes the outcome `unknown`."""


@functools.cache
def installed_plugin(name: str) -> Plugin | None:
    from importlib.metadata import entry_points

    entries = {entry.value: entry for entry in entry_points(group="remit.plugins", name=name)}
    if len(entries) > 1:
        raise Invalid(f"{' and '.join(sorted(entries))} are both installed as the plugin '{name}'; uninstall one")
    for value, entry in entries.items():
        try:
            plugin: Plugin = entry.load()
        except Exception as error:
            raise Invalid(f"the plugin '{name}' ({value}) cannot be imported: {error!r}; reinstall it") from None
        if not isinstance(getattr(plugin, "manifest", None), str) or not callable(getattr(plugin, "perform", None)):
            raise Invalid(f"the plugin '{name}' ({value}) needs a `manifest` text and a `perform` function")
        return plugin
    return None


def installed_manifest(name: str) -> bytes | None:
    plugin = installed_plugin(name)
    return None if plugin is None else plugin.manifest.encode()
