"""YAML 1.2 as plain values, with the line of each.

Values are built from the parser's events, because the library's own composer keeps the last of two
equal keys, expands aliases without bound and crashes on deep nesting.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from remit.errors import Invalid
from remit.jsontext import fits_64_bits
from remit.limits import LIMITS

Location = tuple[str | int, ...]

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<int>[-+]?[0-9]{1,400})|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
_CONFLICT_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_SLIPS = {
    rb"^ *\t": "is indented with a tab, so use spaces",
    rb"(^ *|[:-])\xc2\xa0": "holds a no-break space, so type a plain one",
    rb"^```": "is a Markdown fence, so remove it",
}
_CORE_TAG = "tag:yaml.org,2002:"


class YamlError(Invalid):
    def __init__(self, message: str, line: int) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class Document:
    value: Any
    lines: dict[Location, int] = field(default_factory=dict)

    def line(self, location: Iterable[str | int]) -> int:
        """The line of the value there, or of the nearest one around it."""
        steps = tuple(location)
        while steps and steps not in self.lines:
            steps = steps[:-1]
        return self.lines.get(steps, 1)


def read_yaml(data: bytes, *, exact: bool = False) -> Document:
    """The one document in `data`. Keys and timestamps are always text. When `exact`, integers fit in 64 bits."""
    try:
        return _Builder(YAML(typ="safe").parse(data), exact).document()
    except YAMLError as error:
        if marker := _CONFLICT_MARKER.search(data):
            line = data.count(b"\n", 0, marker.start()) + 1
            raise YamlError("this is a merge conflict marker; resolve the conflict", line) from None
        if isinstance(error, MarkedYAMLError) and error.problem_mark:
            line = error.problem_mark.line + 1
            hint = "; quote a value that starts with *" if "alias" in (error.context or "") else _slip_near(line, data)
            raise YamlError(f"this is not valid YAML: {error.problem}{hint}", line) from None
        raise YamlError("this is not YAML text; save it as UTF-8, without control characters", 1) from None


def _slip_near(line: int, data: bytes) -> str:
    """What pasting from a page or a chat leaves behind. The parser may notice it a line late."""
    for number, text in reversed(list(enumerate(data.splitlines()[:line], 1))[-2:]):
        for slip, remedy in _SLIPS.items():
            if re.search(slip, text):
                return f"; line {number} {remedy}"
    return ""


class _Builder:
    def __init__(self, stream: Iterator[Any], exact: bool) -> None:
        self._stream = stream
        self._exact = exact
        self._lines: dict[Location, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._nodes = 0
        self._aliased_nodes = 0

    def document(self) -> Document:
        value = None
        for event in self._stream:
            if type(event) is events.DocumentStartEvent:
                start = next(self._stream)
                found = self._value(start, ())
                if value is not None and found is not None:
                    raise _at(start, "a second document starts here; keep one document in each file")
                value = value if found is None else found
        return Document(value, self._lines)

    def _value(self, event: Any, location: Location) -> Any:
        kind, nodes_before = type(event), self._nodes
        if kind is events.AliasEvent:
            return self._alias(event)
        self._nodes += 1
        if kind is events.ScalarEvent:
            value = _scalar(event)
            if self._exact and type(value) is int and not fits_64_bits(value):
                raise _at(event, "this integer does not fit in 64 bits; quote it, or write it like 1e20")
        elif len(location) >= LIMITS.json_depth:
            raise _at(event, f"this is nested too deeply; {LIMITS.describe('json_depth')}")
        elif kind is events.MappingStartEvent:
            value = self._mapping(location)
        else:
            value = self._sequence(location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes_before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _at(event, f"no anchor is named {event.anchor!r}; quote a value that starts with *")
        value, nodes = self._anchors[event.anchor]
        self._nodes += nodes
        self._aliased_nodes += nodes
        if self._aliased_nodes > LIMITS.yaml_alias_nodes:
            raise _at(event, f"aliases expand to too many values; {LIMITS.describe('yaml_alias_nodes')}")
        return value

    def _sequence(self, location: Location) -> list[Any]:
        items: list[Any] = []
        while type(event := next(self._stream)) is not events.SequenceEndEvent:
            here = (*location, len(items))
            self._lines[here] = event.start_mark.line + 1
            items.append(self._value(event, here))
        return items

    def _mapping(self, location: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while type(event := next(self._stream)) is not events.MappingEndEvent:
            if type(event) is not events.ScalarEvent:
                raise _at(event, "a key must be plain text; quote a value that starts with {")
            here = (*location, event.value)
            if event.value in own:
                raise _at(event, f"the key {event.value!r} is here and on line {self._lines[here]}; keep one")
            self._lines[here] = event.start_mark.line + 1
            own[event.value] = self._value(next(self._stream), here)
        if "<<" not in own:
            return own
        merged = own.pop("<<")
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise YamlError("<< takes a mapping or a list of mappings", self._lines[*location, "<<"])
            own = source | own
        return own


def _scalar(event: Any) -> Any:
    text, tag = event.value, event.tag
    if tag and not tag.startswith(_CORE_TAG):
        raise _at(event, f"{tag} reads as a YAML tag; quote a value that starts with !")
    if event.style or tag == _CORE_TAG + "str":
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return int(text) if number["int"] else int(text, 0) if number["based"] else float(text)
    return text


def _at(event: Any, message: str) -> YamlError:
    return YamlError(message, event.start_mark.line + 1)
