"""The plugins that a system can be connected with: the repository's, installed packages' and a catalogue's."""

import contextlib
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

from remit.catalogue import installing
from remit.catalogue.index import BUNDLED, Catalogue
from remit.config.fields import OWN_SYSTEM
from remit.config.files import File, read_file
from remit.config.plugins import PluginFile
from remit.config.snapshot import Config
from remit.errors import Invalid, NotFound
from remit.targets.installed import installed_manifest
from remit.text import did_you_mean

REPOSITORY, PACKAGE, CATALOGUE, NEW = "repository", "package", "catalogue", "new"


@dataclass(frozen=True)
class Offer:
    name: str
    source: str
    file: File[PluginFile]
    files: dict[str, bytes] = field(default_factory=dict)
    """What using it adds to the repository."""
    version: str = ""

    def describe(self) -> dict[str, Any]:
        """What a form needs to ask the right questions."""
        plugin = self.file.model
        return {
            "name": self.name,
            "title": plugin.title or self.name,
            "source": self.source,
            "version": self.version or None,
            "notes": _opening_comment(self.file.data),
            "protocol": plugin.protocol,
            "needs_token_url": plugin.auth.type == "oauth2",
            "is_model": plugin.chat_format is not None,
            "options": [{"name": name, **option.model_dump()} for name, option in plugin.options.items()],
            "events": [{"name": name, "description": event.description} for name, event in plugin.events.items()],
        }


def list_offers(config: Config, catalogue: str) -> list[dict[str, str]]:
    """By name. The repository's plugin hides a package's, and that one a catalogue's."""
    found = {each.name: (CATALOGUE, each.description) for each in Catalogue(catalogue or BUNDLED).search()}
    for name in entry_points(group="remit.plugins").names:
        with contextlib.suppress(Invalid):  # One broken package must not hide the others.
            found[name] = PACKAGE, _read(f"(installed) {name}", installed_manifest(name) or b"").model.description
    for name, file in config.plugins.items():
        if name != OWN_SYSTEM:
            found[name] = _source_of(file), file.model.description
    return [{"name": name, "source": source, "description": text} for name, (source, text) in sorted(found.items())]


def find_offer(config: Config, files: Mapping[str, bytes], name: str, catalogue: str = "") -> Offer:
    """It may download, so call it from a thread."""
    if name in config.plugins and name != OWN_SYSTEM:
        return Offer(name, _source_of(config.plugins[name]), config.plugins[name])
    if manifest := installed_manifest(name):
        return Offer(name, PACKAGE, _read(f"(installed) {name}", manifest))
    known = [offer["name"] for offer in list_offers(config, catalogue)]
    if name not in known:
        hint = (
            did_you_mean(name, known) or f"; give --plugin one of {', '.join(known[:30])}, or see `remit plugin import`"
        )
        raise NotFound(f"there is no plugin {name[:64]!r}{hint}")
    made = installing.install(Catalogue(catalogue or BUNDLED), name, files)
    return Offer(name, CATALOGUE, _read(made.path, made.files[made.path]), made.files, made.locked.version)


def mcp_offer(config: Config, name: str, *, bearer: bool) -> Offer:
    """A plugin with no tools yet. Discovery proposes them once the server is reached."""
    if name in config.plugins:
        if config.plugins[name].model.protocol != "mcp":
            raise Invalid(f"the plugin '{name}' exists and is not for an MCP server; give the system another name")
        return Offer(name, REPOSITORY, config.plugins[name])
    auth = b'auth: {type: header, name: Authorization, value: "Bearer {token}"}\n' if bearer else b""
    path, data = f"plugins/{name}.yaml", b"protocol: mcp\n" + auth
    return Offer(name, NEW, _read(path, data), {path: data})


def _source_of(file: File[PluginFile]) -> str:
    return PACKAGE if file.model.protocol == "python" else REPOSITORY


def _read(path: str, data: bytes) -> File[PluginFile]:
    file = read_file(path, data, PluginFile)
    if not isinstance(file, File):
        raise Invalid("\n".join(map(str, file)))
    return file


def _opening_comment(data: bytes) -> str:
    """Where a plugin's author says which address and which kind of token it takes."""
    lines = data[:2000].decode("utf-8-sig", "replace").splitlines()
    comment = itertools.takewhile(lambda line: line.startswith("#"), lines)
    return "\n".join(line.lstrip("#").strip() for line in comment if "yaml-language-server" not in line)
