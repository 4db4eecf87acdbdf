"""The ways in which a target may write a secret back, as patterns over bytes.

A spelling is the secret itself, or its base64 or hex. Any character of one may be escaped for a URL, JSON or HTML.
Escaping as a rule leaves letters and digits alone, so a run of them is an anchor that a plain search can look for.
"""

import base64
import html.entities
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import groupby

# Shorter secrets turn up by chance inside other words.
WHOLE_WORD_BELOW = 8

_ANCHOR_LENGTH = 16
_PROBE_LENGTH = 24
# Wrapped base64 has lines of 60 characters or more, so a stretch this long is broken at most once.
_UNDER_ONE_LINE = 56

# Each allows for escaping twice over: JSON inside JSON, a URL inside a URL, HTML inside JSON.
_BACKSLASH = r"\\\\{0,6}"
_PERCENT = "%(?:25){0,2}"
_AMPERSANDS = ("&(?:amp;)?", r"\\u0026(?:amp;)?")
_LINE_BREAK = r"(?:\r?\n|\\{1,2}(?:r\\{1,2})?n)?"
_JSON_LETTERS = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_WORD_START = r"(?:(?<!\w)|(?<=\\[nrtbf])|(?<=%[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4}))"
_WORD_END = r"(?!\w)"

# Signs that a letter or digit is escaped after all, or that NULs part them, so that an anchor may be hidden.
_ALPHANUMERIC = "(?i:3[0-9]|[46][1-9a-f]|[57][0-9a])"
ESCAPED_IN_URL = re.compile(f"{_PERCENT}{_ALPHANUMERIC}".encode())
ESCAPED_IN_JSON = re.compile(rf"\\u00(?:00|[3-7][0-9a-fA-F](?<={_ALPHANUMERIC}))".encode())
ESCAPED_IN_HTML = re.compile(rf"#(?:[xX]0*{_ALPHANUMERIC}|0*(?:4[89]|[5-9][0-9]|1[0-2][0-9]));".encode())


@dataclass(frozen=True)
class Spelling:
    text: str = field(repr=False)
    whole_word: bool
    is_base64: bool = False
    # The last base64 character may mix the secret's bits with those of whatever follows it.
    ends_inside_character: bool = False

    @cached_property
    def anchors(self) -> tuple[bytes, ...]:
        """The first is in every match that is on one line; a line break leaves at least one of them whole."""
        if not self.is_base64 or self.whole_word:
            return (_anchor(self.text),)
        stretch = self.text[:_UNDER_ONE_LINE]
        middle = len(stretch) // 2
        return _anchor(stretch[:middle]), _anchor(stretch[middle:])

    def find(self, data: bytes) -> Iterator[tuple[int, int]]:
        if first := self._probe.search(data):
            yield from (match.span() for match in self._pattern.finditer(data, first.start()))

    @cached_property
    def _probe(self) -> re.Pattern[bytes]:
        """The start alone, because the pattern for a whole private key is slow to compile."""
        return re.compile(self._source(self.text[:_PROBE_LENGTH]).encode())

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        source = self._source(self.text)
        if self.ends_inside_character:
            source += f"(?:[A-Za-z0-9]|{_either('+-/_')})?"
        if self.is_base64:
            source += f"{_either('=')}{{0,2}}"
        if self.whole_word:
            source = _WORD_START * self.text[0].isalnum() + source + _WORD_END * self.text[-1].isalnum()
        return re.compile(source.encode())

    def _source(self, text: str) -> str:
        if self.is_base64:
            gap = "" if self.whole_word else _LINE_BREAK
            return gap.join(_either({"+": "+-", "/": "/_"}.get(character, character)) for character in text)
        return "".join(_run(character, len(list(run))) for character, run in groupby(text))


def spellings_of(secret: str) -> Iterator[Spelling]:
    data = utf8(secret)
    short = len(secret) < WHOLE_WORD_BELOW
    yield Spelling(secret, short)
    if not secret.isascii():
        yield Spelling(data.decode("latin-1"), short)  # How many servers read a header.
    if len(data) > 2:  # Less hex than this is an everyday number.
        yield Spelling(data.hex(), short)
        yield Spelling(data.hex().upper(), short)
    if short:
        yield Spelling(base64.b64encode(data).decode().rstrip("="), whole_word=True, is_base64=True)
        return
    for shift, first in enumerate((0, 2, 3)):
        whole_characters, spare_bits = divmod((shift + len(data)) * 8, 6)
        text = base64.b64encode(bytes(shift) + data).decode()[first:whole_characters]
        yield Spelling(text, whole_word=False, is_base64=True, ends_inside_character=spare_bits > 0)


def spaced_spellings_of(secret: str) -> Iterator[Spelling]:
    """UTF-16 or UTF-32 that was read as UTF-8, so that NULs part its characters."""
    return (Spelling(gap.join(secret), len(secret) < WHOLE_WORD_BELOW) for gap in ("\0", "\0\0\0"))


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _anchor(text: str) -> bytes:
    runs: list[str] = re.findall("[A-Za-z0-9]+", text)
    return max(runs, key=len, default="")[-_ANCHOR_LENGTH:].encode()


def _run(character: str, count: int) -> str:
    if character == "\\":
        # One counted repeat: a choice of widths for each backslash would backtrack exponentially.
        return rf"(?:\\u005[cC]|{'|'.join(_escapes_without_backslash(character))}|\\){{{count},{4 * count}}}"
    if character == "\n":
        return f"(?:{_either(chr(13))}?{_either(character)})" * count
    return _either(character) * count


@cache
def _either(characters: str) -> str:
    """A pattern for any one of the characters, plain or escaped. The plain form is last, so `%25` is taken whole."""
    forms = []
    for character in characters:
        units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
        forms += ["".join(f"{_BACKSLASH}u(?i:{unit})" for unit in units), *_escapes_without_backslash(character)]
        if character.isascii() and not character.isalnum():
            forms.append(_BACKSLASH + _JSON_LETTERS.get(character, re.escape(character)))
        if character == " ":
            forms.append(_either("+"))
        forms.append("".join(f"\\x{byte:02x}" for byte in utf8(character)))
    return f"(?:{'|'.join(forms)})"


def _escapes_without_backslash(character: str) -> list[str]:
    code = ord(character)
    references = "|".join([f"#0{{0,4}}{code};", f"#(?i:x0{{0,4}}{code:x});", *_entity_names().get(character, ())])
    percent = "".join(f"{_PERCENT}(?i:{byte:02x})" for byte in utf8(character))
    return [percent, *(f"{ampersand}(?:{references})" for ampersand in _AMPERSANDS)]


@cache
def _entity_names() -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, character in html.entities.html5.items():
        if name.endswith(";"):
            names.setdefault(character, []).append(name)
    return names
