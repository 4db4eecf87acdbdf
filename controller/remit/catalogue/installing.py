"""The files that installing or updating a plugin writes. Nothing here touches a repository."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from remit.catalogue.index import BUNDLED, Catalogue
from remit.config.fields import NAME
from remit.config.files import File, kind_and_name, read_file
from remit.config.loading import load_config, plugin_checksum
from remit.config.plugins import PluginFile
from remit.config.settings import CatalogueLock, LockedPlugin
from remit.errors import Invalid, NotFound, RemitError

LOCK = "catalogue.lock"
_HEADING = "# Written by `remit plugin install`. To edit a plugin as your own, remove its entry.\n"
_BARE_REPOSITORY = {"remit.yaml": b"version: 1\noperators: {admin: admin}\n"}


@dataclass(frozen=True, slots=True)
class Installation:
    name: str
    path: str
    locked: LockedPlugin
    previous: LockedPlugin | None
    files: dict[str, bytes]
    """What to write, by path. It is empty if the repository already has this version."""


def install(
    catalogue: Catalogue | None,
    name: str,
    repository: Mapping[str, bytes],
    *,
    version: str | None = None,
    force: bool = False,
) -> Installation:
    """Install a plugin. Of `repository`, only the lock and the plugin's file are read.

    What the lock records is the default for the catalogue and the version; without an entry, the bundled catalogue and
    its newest version are. `force` replaces a file that did not come from a catalogue as it stands.
    """
    previous = locked_plugins(repository).get(name)
    catalogue = catalogue or Catalogue(previous.source if previous else BUNDLED)
    if version is None and previous and previous.source == catalogue.source:
        version = previous.version
    return _installation(catalogue, name, version, repository, force)


def update(
    catalogue: Catalogue | None, name: str, repository: Mapping[str, bytes], *, force: bool = False
) -> Installation:
    """Move an installed plugin to its newest version, by default in the catalogue that it came from."""
    previous = locked_plugins(repository).get(name)
    if previous is None:
        raise NotFound(f"'{name}' is not in {LOCK}; install it with `remit plugin install {name}`")
    return _installation(catalogue or Catalogue(previous.source), name, None, repository, force)


def locked_plugins(repository: Mapping[str, bytes]) -> dict[str, LockedPlugin]:
    lock = read_file(LOCK, repository.get(LOCK, b""), CatalogueLock)
    if not isinstance(lock, File):
        raise Invalid("\n".join(map(str, lock)))
    return lock.model.plugins


def check_manifest(path: str, data: bytes, origin: str) -> PluginFile:
    """The plugin, if a repository would load with this file in it."""
    config, problems = load_config(_BARE_REPOSITORY | {path: data})
    if config is None:
        raise Invalid("\n".join([f"{origin} is not a valid plugin for this Remit:", *map(str, problems)]))
    return next(file.model for file in config.plugins.values() if file.path == path)


def _installation(
    catalogue: Catalogue, name: str, version: str | None, repository: Mapping[str, bytes], force: bool
) -> Installation:
    if not NAME.fullmatch(name):
        raise Invalid(f"{name!r} cannot be a plugin's name, which has up to 63 lower-case letters, digits and -")
    plugins = locked_plugins(repository)
    previous, release = plugins.get(name), catalogue.find(name).release(version)
    data = catalogue.content(release)
    locked = LockedPlugin(source=catalogue.source, version=release.version, sha256=release.sha256.lower())
    if previous and previous != locked and (previous.source, previous.version) == (locked.source, locked.version):
        raise RemitError(
            f"the checksum of {name} {locked.version} in the catalogue is not the one in {LOCK}. A published version "
            f"must not change; to trust the new file, remove the entry and run `remit plugin install {name} --force`"
        )
    present = next((path for path in repository if kind_and_name(path) == ("plugins", name)), None)
    path = present or f"plugins/{name}.{'json' if release.url.endswith('.json') else 'yaml'}"
    check_manifest(path, data, f"{name} {locked.version} from {locked.source}")

    checksums = plugin_checksum(repository[present]) if present else set()
    files = {} if locked.sha256 in checksums else {path: data}
    if present and files and not force and not (previous and previous.sha256 in checksums):
        why = f"has been edited: its checksum is not the one in {LOCK}" if previous else "is not from a catalogue"
        raise RemitError(f"{path} {why}. Keep a copy under another name if you need it, then replace it with --force")
    if previous != locked:
        files[LOCK] = _lock_text(plugins | {name: locked})
    return Installation(name, path, locked, previous, files)


def _lock_text(plugins: dict[str, LockedPlugin]) -> bytes:
    lines = ["plugins:"]
    for name, locked in sorted(plugins.items()):
        lines.append(f"  {name if NAME.fullmatch(name) else _quoted(name)}:")
        lines += [f"    {key}: {_quoted(value)}" for key, value in locked.model_dump().items()]
    return (_HEADING + "\n".join(lines) + "\n").encode()


def _quoted(text: str) -> str:
    # As JSON, except that YAML has no surrogate pairs.
    return '"' + "".join(json.dumps(c)[1:-1] if ord(c) <= 0xFFFF else f"\\U{ord(c):08x}" for c in text) + '"'
