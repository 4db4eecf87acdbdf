"""What is wrong with a config, and where."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from remit.config.yamlfile import Location
from remit.text import did_you_mean

_EXPECTED = {
    "string_type": "text; put quotes around it",
    "list_type": "a list, like [a, b]",
    "dict_type": "a mapping of keys to values",
    "model_type": "a mapping of keys to values",
    "bool_type": "true or false",
    "int_type": "a whole number",
}


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    file: str
    line: int
    message: str
    warning: bool = False

    def __post_init__(self) -> None:
        # A file's name need not be UTF-8, and a problem goes into JSON and the store.
        for name in ("file", "message"):
            object.__setattr__(self, name, getattr(self, name).encode(errors="backslashreplace").decode())

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {'warning: ' if self.warning else ''}{self.message}"

    def as_json(self) -> dict[str, Any]:
        severity = "warning" if self.warning else "error"
        return {"file": self.file, "line": self.line, "severity": severity, "message": self.message}


def explain(error: ValidationError, model: type[BaseModel]) -> Iterator[tuple[Location, str]]:
    """Pydantic's findings in an operator's words."""
    for item in error.errors(include_url=False):
        location = tuple(step for step in item["loc"] if step != "[key]")
        key = next((step for step in reversed(location) if isinstance(step, str)), "the file")
        if item["type"] == "extra_forbidden":
            known = _keys_at(model, location[:-1])
            yield location, f"unknown key '{key}'{did_you_mean(key, known) or '; the keys are ' + ', '.join(known)}"
        elif item["type"] == "missing":
            yield location, f"the key '{key}' is missing; add it"
        elif item["type"] in _EXPECTED:
            subject = f"each entry of '{key}'" if location and isinstance(location[-1], int) else f"'{key}'"
            yield location, f"{subject if location else key} must be {_EXPECTED[item['type']]}"
        elif item["type"] == "literal_error":
            choices = item["ctx"]["expected"]
            hint = did_you_mean(str(item["input"]), choices.split("'")[1::2])
            yield location, f"'{key}' must be {choices}, not {item['input']!r}{hint}"
        else:
            yield location, f"{key}: {item['msg'].removeprefix('Value error, ')}"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    steps = iter(("root", *location) if "root" in model.model_fields else location)
    for step in steps:
        annotation: Any = model.model_fields[str(step)].annotation
        while not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
            origin, inner = getattr(annotation, "__origin__", None), get_args(annotation)
            if origin in (list, dict):
                next(steps)
            annotation = inner[1] if origin is dict else inner[0]
        model = annotation
    return list(model.model_fields)
