"""Takes secrets out of what a target sends back. Clean data costs a few substring searches and is not copied."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from remit.secrets.spellings import ESCAPED_IN_HTML, ESCAPED_IN_JSON, ESCAPED_IN_URL, Spelling, spellings_of, utf8

REDACTED = "[redacted]"

_PERCENT, _BACKSLASH, _HASH, _NEWLINE = b"%\\#\n"
_JSON_ESCAPE = re.compile(rb'\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u[0-9a-fA-F]{4}|["\\/bfnrt])')
_LONGEST_ESCAPE = len(r"\ud83d\ude00")


class Redactor:
    """Build one when the secrets change and keep it: it compiles its patterns as they are first needed."""

    __slots__ = ("_anchors", "_anchors_if_wrapped", "_spellings", "_values")

    def __init__(self, values: Iterable[str]) -> None:
        # A header loses the space around its value on the way.
        self._values = frozenset(filter(None, (form for value in values for form in (value, value.strip()))))
        self._spellings = tuple({spelling for value in self._values for spelling in spellings_of(value)})
        self._anchors = tuple({spelling.anchors[0] for spelling in self._spellings})
        self._anchors_if_wrapped = tuple({anchor for spelling in self._spellings for anchor in spelling.anchors})

    def with_values(self, more: Iterable[str]) -> "Redactor":
        values = self._values.union(more)
        return self if values == self._values else Redactor(values)

    def scrub(self, data: bytes) -> bytes:
        """`data` with each secret replaced; the same object if it holds none."""
        if not (suspects := self._suspects(data)):
            return data
        spans = sorted(span for spelling in suspects for span in spelling.find(data))
        return REDACTED.encode().join(_outside(spans, data)) if spans else data

    def scrub_text(self, text: str) -> str:
        data = utf8(text)
        scrubbed = self.scrub(data)
        return text if scrubbed is data else scrubbed.decode("utf-8", "surrogatepass")

    def scrub_value(self, value: Any) -> Any:
        """A JSON value with its keys and strings scrubbed. A number that spells a secret becomes the marker."""
        # One look at the whole spares the walk. orjson refuses huge integers and lone surrogates.
        with suppress(orjson.JSONEncodeError):
            if not self._suspects(orjson.dumps(value)):
                return value
        return self._walk(value)

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.scrub_text(value)
        if isinstance(value, list | tuple):
            return list(map(self._walk, value))
        if isinstance(value, dict):
            scrubbed: dict[Any, Any] = {}
            for key, child in value.items():
                name = self._walk(key)
                while name in scrubbed:
                    name = f"{name} ({len(scrubbed) + 1})"
                scrubbed[name] = self._walk(child)
            return scrubbed
        if type(value) in (int, float) and self.scrub_text(digits := repr(value)) != digits:
            return REDACTED
        return value

    def _suspects(self, data: bytes) -> tuple[Spelling, ...]:
        """The spellings that `data` may hold. Looking for a single byte is nearly free, so that comes first."""
        has_backslash = _BACKSLASH in data
        if (
            (has_backslash and ESCAPED_IN_JSON.search(data))
            or (_PERCENT in data and ESCAPED_IN_URL.search(data))
            or (_HASH in data and ESCAPED_IN_HTML.search(data))
        ):
            return self._spellings
        for anchor in self._anchors_if_wrapped if has_backslash or _NEWLINE in data else self._anchors:
            if data.find(anchor) >= 0:
                return tuple(each for each in self._spellings if any(anchor in data for anchor in each.anchors))
        return ()


def _outside(spans: list[tuple[int, int]], data: bytes) -> Iterator[bytes]:
    """The pieces around the spans. Spans that overlap count as one, and none cuts a JSON escape in two."""
    done = 0
    for start, end in spans:
        if start >= done:
            start = _escape_around(start, data, done)[0]
            yield data[done:start]
            done = start
        if end > done:
            done = _escape_around(end, data, done)[1]
    yield data[done:]


def _escape_around(position: int, data: bytes, floor: int) -> tuple[int, int]:
    """The JSON escape that `position` is inside, or an empty span. `floor` is known to be inside none."""
    near = max(floor, position - _LONGEST_ESCAPE)
    if data.find(_BACKSLASH, near, position) >= 0:
        # Backslashes pair up from the start of their run.
        start = floor + len(data[floor:near].rstrip(b"\\"))
        for escape in _JSON_ESCAPE.finditer(data, start, position + _LONGEST_ESCAPE):
            if escape.start() < position < escape.end():
                return escape.span()
    return position, position
