"""From a repository's files to a `Config`, with every problem found on the way."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from remit.config import own
from remit.config.actions import Operation
from remit.config.checks import check_references
from remit.config.fields import NAME, OWN_SYSTEM
from remit.config.files import MODELS, File, kind_and_name, likely_slip, read_file
from remit.config.plugin_checks import check_plugin, check_system
from remit.config.plugins import PluginFile
from remit.config.problems import Problem
from remit.config.settings import CatalogueLock, Settings
from remit.config.snapshot import Action, Config, System
from remit.config.systems import SystemFile
from remit.errors import Invalid
from remit.text import did_you_mean

InstalledPlugins = Callable[[str], bytes | None]

_last_operations: dict[str, tuple[File[PluginFile], list[Operation], list[Problem]]] = {}


def load_config(
    files: Mapping[str, bytes], installed: InstalledPlugins = lambda name: None
) -> tuple[Config | None, list[Problem]]:
    """The config, unless a problem is an error. `installed` gives the manifest of a Python plugin by name."""
    loading = _Loading(files, installed)
    config = loading.config()
    problems = sorted(set(loading.problems))
    return (config if all(problem.warning for problem in problems) else None), problems


def plugin_checksum(data: bytes) -> set[str]:
    """The file's sha256, and the one that it had before git or an editor changed its line ends."""
    plain = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
    return {hashlib.sha256(variant).hexdigest() for variant in (data, plain)}


class _Loading:
    def __init__(self, files: Mapping[str, bytes], installed: InstalledPlugins) -> None:
        self._files = files
        self._installed = installed
        self.problems: list[Problem] = []
        self._paths: dict[str, dict[str, str]] = defaultdict(dict)
        self._read: dict[str, dict[str, Any]] = defaultdict(dict)
        for path in sorted(files):
            self._take(path)

    def _take(self, path: str) -> None:
        found = kind_and_name(path)
        if found is None:
            self.problems.extend(filter(None, [likely_slip(path)]))
            return
        kind, name = found
        if name in self._paths[kind]:
            self._refuse(path, f"{self._paths[kind][name]} has the same name; keep one of them")
        elif kind not in ("secrets", "tests") and not NAME.fullmatch(name):
            self._refuse(path, "a name has up to 63 lower-case letters, digits and -; rename the file")
        elif name == OWN_SYSTEM and kind in ("agents", "systems", "plugins"):
            self._refuse(path, f"the name '{OWN_SYSTEM}' is Remit's own; rename the file")
        else:
            self._paths[kind][name] = path
            if kind != "secrets":
                self._keep(kind, name, path, self._files[path])

    def _refuse(self, path: str, message: str) -> None:
        self.problems.append(Problem(path, 1, message))

    def _keep(self, kind: str, name: str, path: str, data: bytes) -> None:
        file = read_file(path, data, MODELS[kind])
        if isinstance(file, File):
            self._read[kind][name] = file
        else:
            self.problems.extend(file)

    def config(self) -> Config:
        if not self._paths["remit"]:
            self._refuse("remit.yaml", "this file is missing; `remit init` makes a config repository")
        self._check_lock()
        for name, file in self._read["plugins"].items():
            self._operations(file)
            if file.model.protocol == "python":
                self.problems.append(file.problem(f"only an installed package can be '{name}' in Python", "protocol"))
        self._keep("plugins", OWN_SYSTEM, "(built in) remit", own.MANIFEST.read_bytes())
        systems = {OWN_SYSTEM: System(OWN_SYSTEM, SystemFile(plugin=OWN_SYSTEM), self._plugin(OWN_SYSTEM).model)}
        systems |= {
            name: system for name, file in self._read["systems"].items() if (system := self._system(name, file))
        }
        actions = [
            Action(system, operation)
            for system in systems.values()
            for operation in self._operations(self._plugin(system.spec.plugin))
        ]
        config = Config(
            settings_file=self._read["remit"].get("remit") or File("", b"", Settings(version=1, operators={})),
            agents=self._read["agents"],
            roles=self._read["roles"],
            plugins=self._read["plugins"],
            system_files=self._read["systems"],
            tests=self._read["tests"],
            systems=systems,
            actions={action.name: action for action in actions},
            secrets={name: (path, self._files[path]) for name, path in self._paths["secrets"].items()},
        )
        # One broken file must not make every mention of it a problem as well.
        self.problems.extend(check_references(config, self._paths["roles"], self._paths["systems"].keys() - systems))
        return config

    def _plugin(self, name: str) -> File[PluginFile]:
        file: File[PluginFile] = self._read["plugins"][name]
        return file

    def _operations(self, file: File[PluginFile]) -> list[Operation]:
        last = _last_operations.get(file.path)
        if last is None or last[0] is not file:
            operations = [Operation(name, entry, file.model) for name, entry in file.model.actions.items()]
            last = _last_operations[file.path] = file, operations, list(check_plugin(file, operations))
        self.problems.extend(last[2])
        return last[1]

    def _system(self, name: str, file: File[SystemFile]) -> System | None:
        plugin = file.model.plugin
        if plugin not in self._paths["plugins"]:
            try:
                manifest = self._installed(plugin)
            except Invalid as error:
                self.problems.append(file.problem(str(error), "plugin"))
                return None
            if manifest is None:
                hint = did_you_mean(plugin, self._paths["plugins"]) or f"; try `remit plugin install {plugin}`"
                self.problems.append(file.problem(f"there is no plugin '{plugin}'{hint}", "plugin"))
                return None
            self._keep("plugins", plugin, f"(installed) {plugin}", manifest)
        if plugin not in self._read["plugins"]:
            return None
        ca = self._files.get(file.model.ca_file, b"") if file.model.ca_file else b""
        system = System(name, file.model, self._plugin(plugin).model, ca.replace(b"\xef\xbb\xbf", b""))
        self.problems.extend(check_system(file, system))
        return system

    def _check_lock(self) -> None:
        lock: File[CatalogueLock] | None = self._read["lock"].get("lock")
        for name, locked in lock.model.plugins.items() if lock else ():
            path = self._paths["plugins"].get(name)
            if lock and path is None:
                message = f"plugins/{name}.yaml is gone; remove this entry"
                self.problems.append(lock.problem(message, "plugins", name, warning=True))
            elif path and locked.sha256 not in plugin_checksum(self._files[path]):
                self._refuse(
                    path,
                    "this file does not match its sha256 checksum in catalogue.lock; restore it with "
                    f"`remit plugin install {name} --force`, or remove its entry there to keep your own version",
                )
