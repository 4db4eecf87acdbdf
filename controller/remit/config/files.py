"""Which path is which kind of file, and one file read into its model."""

import contextlib
import functools
import re
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from remit.config.agents import AgentFile, PolicyTests, RoleFile
from remit.config.plugins import PluginFile
from remit.config.problems import Problem, explain
from remit.config.settings import CatalogueLock, Settings
from remit.config.systems import SystemFile
from remit.config.yamlfile import Document, YamlError, read_yaml
from remit.errors import Invalid
from remit.jsontext import JsonSyntaxError, read_exact
from remit.limits import LIMITS
from remit.text import did_you_mean

M = TypeVar("M", bound=BaseModel)

MODELS: dict[str, type[BaseModel]] = {
    "remit": Settings,
    "agents": AgentFile,
    "roles": RoleFile,
    "plugins": PluginFile,
    "systems": SystemFile,
    "tests": PolicyTests,
    "lock": CatalogueLock,
}
_FOLDERS = ["agents", "roles", "plugins", "systems", "tests", "secrets"]
_CONFIG_PATH = re.compile(
    r"(?P<kind>agents|roles|plugins|systems|tests)/(?P<name>[^/.][^/]*)\.(?:ya?ml|json)"
    r"|secrets/(?P<secret>[^/]+/[^/]+)\.ya?ml"
)
_TOP_FILES = {"remit.yaml": "remit", "remit.yml": "remit", "catalogue.lock": "lock"}


def kind_and_name(path: str) -> tuple[str, str] | None:
    """`("agents", "support")` for `agents/support.yaml`; a secret's name is `system/name`. None for other files."""
    if path in _TOP_FILES:
        return _TOP_FILES[path], _TOP_FILES[path]
    if found := _CONFIG_PATH.fullmatch(path):
        return ("secrets", found["secret"]) if found["secret"] else (found["kind"], found["name"])
    return None


def likely_slip(path: str) -> Problem | None:
    """A warning for a file that is ignored, though it looks meant to be read."""
    folder, _, rest = path.partition("/")
    name = path.rpartition("/")[2]
    if folder.startswith(".") or name.startswith(".") or name.lower().endswith((".md", ".pem", ".crt", ".py")):
        return None
    if folder in _FOLDERS:
        shape = "secrets/SYSTEM/NAME.yaml" if folder == "secrets" else f"{folder}/NAME.yaml"
        return Problem(path, 1, f"this file is ignored; only {shape} is read", warning=True)
    if name.lower().endswith((".yaml", ".yml")) and (
        hint := did_you_mean(folder.lower(), _FOLDERS if rest else ["remit.yaml"], cutoff=0.8)
    ):
        return Problem(path, 1, f"this file is ignored{hint}", warning=True)
    return None


@dataclass(frozen=True)
class File(Generic[M]):
    path: str
    data: bytes
    model: M

    @functools.cached_property
    def _document(self) -> Document:
        # Lines are wanted for few files, so they are found again then rather than kept for all.
        return _lines_of(self.data)

    def place(self, *location: str | int) -> str:
        return f"{self.path}:{self._document.line(location)}"

    def problem(self, message: str, *location: str | int, warning: bool = False) -> Problem:
        return Problem(self.path, self._document.line(location), message, warning)


def _lines_of(data: bytes) -> Document:
    with contextlib.suppress(YamlError):  # A little valid JSON is not valid YAML.
        return read_yaml(data)
    return Document(None)


_last_read: dict[str, tuple[bytes, File[Any] | list[Problem]]] = {}


def read_file(path: str, data: bytes, model: type[M]) -> File[M] | list[Problem]:
    """The file, or all that is wrong with it. A path's last reading is kept, since a commit changes few files."""
    last = _last_read.get(path)
    if last is None or last[0] != data:
        last = _last_read[path] = data, _read(path, data, model)
    return last[1]


def _read_json(data: bytes) -> Any:
    try:
        return read_exact(data)
    except JsonSyntaxError:
        raise
    except Invalid:
        read_yaml(data, exact=True)  # It refuses the same values, and knows their lines.
        raise


def _read(path: str, data: bytes, model: type[M]) -> File[M] | list[Problem]:
    if len(data) > LIMITS.config_file_bytes:
        return [Problem(path, 1, f"this file is too large; {LIMITS.describe('config_file_bytes')}")]
    try:
        value = _read_json(data) if path.endswith(".json") else read_yaml(data, exact=True).value
    except Invalid as error:
        return [Problem(path, getattr(error, "line", 1), str(error))]
    try:
        return File(
            path, data, model.model_validate(value if value is not None else [] if model is PolicyTests else {})
        )
    except ValidationError as error:
        document = _lines_of(data)
        return [Problem(path, document.line(location), message) for location, message in explain(error, model)]
