"""The "(recommended)" on an option, told apart from every other use of the word."""

import re
from enum import Enum, auto

from remit.autopilot.questions.wording import AGAINST, CONDITION, DOUBT, KEYWORD, MEANT, MENTION, PROVISO, WITHDRAWAL


class Mark(Enum):
    NONE = auto()
    RECOMMENDED = auto()
    CONDITIONAL = auto()
    DISCOURAGED = auto()


_MARKER = re.compile(
    r"(?<![\"'“「])(?P<before>^|[(\[—–|⭐★✅←👈;,·・、。]|\. | --? |<-|(?<=므로) |(?<=ため)|(?<=ので)) ?"
    r"(?:(?:ai|my|our|now|strongly|highly|default|초안|차터|강력|기본)[ -]?)?"
    rf"(?:{KEYWORD})(?: (?:default|option|choice|approach|balance|baseline|기본값|채택))?",
    re.I,
)
_ENDS_MARKER = re.compile(
    rf"(?: (?:{MEANT}))?(?: ?(?:$|[)\](—–|⭐★✅;,·・、。.!]"
    r"|:(?! ?(?:\d|(?:no|none|false|option \w|[a-z])(?:[).,\]]|$))))"
    r"| --? | (?:because|since|given)\b)",
    re.I,
)
_QUALIFIES = re.compile(r"[\s)\](—–:;,.-]*(?:but )?(?:only|if|when|where|unless|in case|except|until|by)\b", re.I)
_DENIES = re.compile(r"[)\]] ?(?:안 ?[함됨]|아님|하지|では[なあ]|しない|しません)")
# A clause beside the word that says for whom or when: "(for large teams, recommended)", "(推奨: 大規模向け)".
_AUDIENCE = re.compile(
    rf"^(?!{MEANT})(?:only )?(?:if|when|unless|for)\b"
    r"|(?<!MVP)(?:向け|경우|[일을할] 때|場合|なら|であれば)[にはの에는]*$",
    re.I,
)
_CLAUSE_BREAK = re.compile(r"[(\[—–:;,·・、。]| - ")
_ALSO_FAVOURED = re.compile(r"\b(?:(?:also|equally) recommended|(?:i|we)(?: would|'d)?(?: also)? recommend th)", re.I)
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
    mark = Mark.CONDITIONAL if _ALSO_FAVOURED.search(text) else Mark.NONE
    for marker in _MARKER.finditer(text):
        after = text[marker.end() : marker.end() + _REACH_CHARACTERS]
        close = _CLOSE.search(after)
        note = after[: close.start()] if close else after
        if WITHDRAWAL.search(note) or WITHDRAWAL.search(after[:40]) or _DENIES.match(after):
            return Mark.DISCOURAGED, text
        ends = _ENDS_MARKER.match(after)
        if _QUALIFIES.match(after) or _SCOPED.match(after) or _is_reserved(text, marker, note):
            mark = Mark.CONDITIONAL
        elif ends and not _is_list_item(text, marker, after):
            rest = _without(text, marker, close.end() if close else 0)
            # An option that says nothing else is about recommendations: "A) Recommended  B) Newest".
            return (Mark.RECOMMENDED, rest) if rest else (Mark.NONE, text)
    return mark, text


def _is_reserved(text: str, marker: re.Match[str], note: str) -> bool:
    """Whether the words around the marker, within its bracket, limit it or doubt it."""
    if CONDITION.search(note.partition(". ")[0]) or PROVISO.search(note) or DOUBT.search(note):
        return True
    beside = _CLAUSE_BREAK.split(note)[1:2]
    if marker["before"] in (",", "、", "·", "・", ";"):
        beside.append(_CLAUSE_BREAK.split(text[max(0, marker.start() - _REACH_CHARACTERS) : marker.start()])[-1])
    return any(_AUDIENCE.search(clause.strip()) for clause in beside)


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
