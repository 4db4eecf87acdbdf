"""The "(recommended)" on an option, told apart from every other use of the word."""

import re
from enum import Enum, auto

from remit.autopilot.questions.wording import AGAINST, CONDITION, KEYWORD, MEANT, MENTION, WITHDRAWAL


class Mark(Enum):
    NONE = auto()
    RECOMMENDED = auto()
    CONDITIONAL = auto()
    DISCOURAGED = auto()


_MARKER = re.compile(
    r"(?<![\"'“「])(?P<before>^|[(\[—–|⭐★✅←👈;,·・、。]|\. | --? |<-) ?"
    r"(?:(?:ai|my|our|strongly|highly|default|초안|차터|강력|기본)[ -]?)?"
    rf"(?:{KEYWORD})(?: (?:default|option|choice|approach|balance|baseline|기본값))?",
    re.I,
)
_ENDS_MARKER = re.compile(
    rf"(?: (?:{MEANT}))?(?: ?(?:$|[)\](—–|⭐★✅;,·・、。.!]"
    r"|:(?! ?(?:\d|(?:no|none|false|option \w|[a-z])(?:[).,\]]|$))))"
    r"| --? | (?:because|since|given)\b)",
    re.I,
)
_QUALIFIES = re.compile(r"[\s)\](—–:;,.-]*(?:but )?(?:only|if|when|where|unless|in case|except|until)\b", re.I)
_SCOPED = re.compile(rf"(?:[)\]] |[ —–:,-]+)(?!{MEANT})(?:for|in)\b", re.I)
_PRAISE = re.compile(r"\b(?:simpl|eas[iy]|secure|safe|standard|minimal|light|reliable|proven|mature)", re.I)
_CLOSE = re.compile(r"[)\]]")
# How far from the word its meaning is looked for.
_REACH_CHARACTERS = 240


def read_marker(text: str) -> tuple[Mark, str]:
    """What an option's text says of itself, and the text without its marker."""
    if not MENTION.search(text):
        return Mark.NONE, text
    if AGAINST.search(text):
        return Mark.DISCOURAGED, text
    mark = Mark.NONE
    for marker in _MARKER.finditer(text):
        after = text[marker.end() : marker.end() + _REACH_CHARACTERS]
        close = _CLOSE.search(after)
        note = after[: close.start()] if close else after
        if WITHDRAWAL.search(note) or WITHDRAWAL.search(after[:40]):
            return Mark.DISCOURAGED, text
        ends = _ENDS_MARKER.match(after)
        if _QUALIFIES.match(after) or _SCOPED.match(after) or CONDITION.search(note.partition(". ")[0]):
            mark = Mark.CONDITIONAL
        elif ends and not _is_list_item(text, marker, after):
            rest = _without(text, marker, close.end() if close else 0)
            # An option that says nothing else is about recommendations: "A) Recommended  B) Newest".
            return (Mark.RECOMMENDED, rest) if rest else (Mark.NONE, text)
    return mark, text


def _is_list_item(text: str, marker: re.Match[str], after: str) -> bool:
    """True of "newest, recommended, cheapest", but not of "(simplest, recommended)"."""
    if marker["before"] not in (",", "、", "·", "・"):
        return False
    _, bracket, inside = text[max(0, marker.start() - _REACH_CHARACTERS) : marker.start()].rpartition("(")
    is_long_list = marker["before"] == "," and "," in inside and not _PRAISE.search(inside)
    return not bracket or is_long_list or after.startswith((",", "、"))


def _without(text: str, marker: re.Match[str], to_bracket: int) -> str:
    end = marker.end() + (to_bracket if marker["before"] in ("(", "[") else 0)
    return (text[: marker.start()].rstrip() + text[end:]).strip(" —–|:⭐★✅")
