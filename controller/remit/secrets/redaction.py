"""Takes secrets out of what a target sends back. Clean data costs a few substring searches and is not copied."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson

from remit.secrets.spellings import (
    ESCAPED_IN_HTML,
    ESCAPED_IN_JSON,
    ESCAPED_IN_URL,
    Spelling,
    spaced_spellings_of,
    spellings_of,
    utf8,
)

REDACTED = "[redacted]"

_PERCENT, _BACKSLASH, _HASH, _NEWLINE = b"%\\#\n"
_JSON_ESCAPE = re.compile(rb'\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u[0-9a-fA-F]{4}|["\\/bfnrt])')
_LONGEST_ESCAPE = len(r"\ud83d\ude00")
_WIDE_TEXT = {2: re.compile(rb"\0[^\0]\0[^\0]\0"), 4: re.compile(rb"\0\0\0[^\0]\0\0\0[^\0]")}
_OTHER_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "latin-1", "cp1252")


class Redactor:
    """Build one when the secrets change and keep it: it compiles its patterns as they are first needed."""

    __slots__ = ("_anchors", "_anchors_if_wrapped", "_spaced", "_spellings", "_values")

    def __init__(self, values: Iterable[str]) -> None:
        # A header loses the space around its value on the way.
        self._values = frozenset(filter(None, (form for value in values for form in (value, value.strip()))))
        self._spellings = tuple({spelling for value in self._values for spelling in spellings_of(value)})
        self._spaced = tuple(spelling for value in self._values for spelling in spaced_spellings_of(value))
        self._anchors = tuple({spelling.anchors[0] for spelling in self._spellings})
        self._anchors_if_wrapped = tuple({anchor for spelling in self._spellings for anchor in spelling.anchors})

    def with_values(self, more: Iterable[str]) -> "Redactor":
        values = self._values.union(more)
        return self if values == self._values else Redactor(values)

    def scrub(self, data: bytes) -> bytes:
        """`data` with each secret replaced; the same object if it holds none."""
        if not (suspects := self._suspects(data)):
            return data
        spans = _spans(suspects, data)
        return REDACTED.encode().join(_outside(spans, data)) if spans else data

    def scrub_bytes(self, data: bytes) -> bytes:
        """Like `scrub`, for bytes that need not be UTF-8."""
        for value in self._values:
            for encoding in () if value.isascii() else _OTHER_ENCODINGS:
                with suppress(UnicodeEncodeError):
                    data = data.replace(value.encode(encoding), REDACTED.encode(encoding))
        for width, sign in _WIDE_TEXT.items():
            for offset in range(width) if sign.search(data) else ():
                # In UTF-16 and UTF-32, every second or fourth byte spells the ASCII, whatever the byte order.
                if spans := _spans(self._suspects(narrow := data[offset::width]), narrow):
                    wide = [(offset + start * width, offset + (end - 1) * width + 1) for start, end in spans]
                    data = ("\0" * (width - 1)).join(REDACTED).encode().join(_outside(wide, data))
        return self.scrub(data)

    def scrub_text(self, text: str) -> str:
        data = utf8(text)
        scrubbed = self.scrub(data)
        if "\0" in text and (spans := _spans(self._spaced, scrubbed)):
            scrubbed = REDACTED.encode().join(_outside(spans, scrubbed))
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
            return self._spellings + self._spaced if rb"\u0000" in data else self._spellings
        for anchor in self._anchors_if_wrapped if has_backslash or _NEWLINE in data else self._anchors:
            if data.find(anchor) >= 0:
                return tuple(each for each in self._spellings if any(anchor in data for anchor in each.anchors))
        return ()


def _spans(spellings: Iterable[Spelling], data: bytes) -> list[tuple[int, int]]:
    return sorted(span for spelling in spellings for span in spelling.find(data))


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
