"""Text for people: outside text made inert, durations, times and suggestions."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime

from remit.errors import Invalid

_NOT_PLAIN = re.compile(r"[^\x20-\x7e]")
# Unicode calls these letters, marks or symbols, yet they draw nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_QUOTED_CHARACTERS = 200
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_LONGEST_YEARS = 1_000
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?(ms|[smhdw]) ?")


def visible(text: str, *, keep: str = "") -> str:
    """Spell out every control and invisible character, apart from those in `keep`."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character in keep or (unicodedata.category(character)[0] not in "CZ" and not _BLANK.match(character)):
            return character
        if character in "\n\r\t":
            return repr(character)[1:-1]
        return f"\\u{ord(character):04x}" if ord(character) <= 0xFFFF else f"\\U{ord(character):08x}"

    return _NOT_PLAIN.sub(spell, text)


def quoted(text: str) -> str:
    """Outside text, marked so that it cannot pass for Remit's own words or end the quotation."""
    shown = visible(text[:_QUOTED_CHARACTERS]).replace("«", "\\u00ab").replace("»", "\\u00bb")
    return f"«{shown}{'…' if len(text) > _QUOTED_CHARACTERS else ''}»"


def visible_json(value: object) -> str:
    """A value in full, as indented JSON in which nothing can hide."""
    return visible(json.dumps(value, indent=2, ensure_ascii=False), keep="\n")


def did_you_mean(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A suggestion to append to a message, or nothing."""
    close = difflib.get_close_matches(word[:200], list(known), n=1, cutoff=cutoff)
    return f"; did you mean '{close[0]}'?" if close else ""


def clipped(text: str, most: int) -> str:
    """At most so many characters, the last of which says that there were more."""
    return text if len(text) <= most else text[: most - 1] + "…"


def plural(count: int, noun: str, several: str = "") -> str:
    return f"{count:,} {noun if count == 1 else several or noun + 's'}"


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `24h` or `1h30m`."""
    if not text or _DURATION_PART.sub("", text):
        raise Invalid(f"{text!r} is not a duration; write it like 30s, 5m, 24h or 7d")
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION_PART.findall(text))
    if seconds > _LONGEST_YEARS * 365 * _SECONDS["d"]:
        raise Invalid(f"{text[:40]!r} is longer than {_LONGEST_YEARS:,} years; give a shorter duration")
    return seconds


def format_duration(seconds: float) -> str:
    """The two largest units: `45s`, `3m 5s`, `2d 4h`."""
    left = max(0, round(seconds))
    for large, small in ("dh", "hm", "ms"):
        if left >= _SECONDS[large]:
            whole, rest = divmod(left, int(_SECONDS[large]))
            part = rest // int(_SECONDS[small])
            return f"{whole}{large} {part}{small}" if part else f"{whole}{large}"
    return f"{left}s"


def format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_the_second(time: str) -> str:
    """A time from `format_time`, as a table shows it."""
    return time[:19].replace("T", " ")


def parse_since(text: str, now: float) -> float:
    """The moment meant by a duration ago (`2h`) or an ISO 8601 time, which is UTC unless it says otherwise."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            return now - parse_duration(text)
        except Invalid:
            raise Invalid(f"{text!r} is not a time; write it like 2h, 7d or 2027-01-31T08:00:00Z") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
