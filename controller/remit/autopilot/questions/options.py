"""One option of a question, and the names by which an answer may pick it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from remit.autopilot.questions.markers import Mark, read_marker
from remit.autopilot.questions.wording import KEYWORD, comparable

_LABELLED = re.compile(
    r"[⭐★✅ ]*(?:(?:option(?!s)|옵션|선택지|選択肢|案) ?([a-z]|\d{1,2})(?:[.:)]| ?[—–]| -|(?= ?\()|$)"
    r"|[(\[]([a-z]|\d{1,2})[)\]]"
    rf"|([a-z])(?:[案안](?: ?[—–:.)-]|(?= ?\())|\)|\.(?![a-z]\.)|:| ?[—–]| --? |(?= ?[(\[⭐★] ?(?:ai ?)?(?:{KEYWORD})))"
    r"|(\d{1,2})(?:\)|\.(?!\d))) ?",
    re.I,
)
_PART_BREAK = re.compile(r"[—–()|;。]|: | --? |\.(?: |$)")
_LEAVES_CHOICE_OPEN = re.compile(
    r"(?:other|others|something else|custom|기타|その他)(?:$| ?[(—–:.,/-])"
    r"|no (?:strong )?(?:preference|opinion)|not sure|undecided"
    r"|(?:you|let (?:me|you|the (?:ai|agent)|ai)) (?:decide|choose|recommend|pick)"
    r"|let .{1,12} (?:decide|recommend)"
    r"|(?:AIに)?(?:お任せ|おまかせ)|特に(?:希望|こだわり)|未定|알아서|(?:아직 )?미정|상관 ?없",
    re.I,
)


@dataclass
class Option:
    label: str
    written: str
    text: str  # Without its marker.
    mark: Mark
    bold: str = ""
    ticked: bool = False

    @classmethod
    def read(cls, label: str, written: str, *, bold: str = "", ticked: bool = False) -> "Option":
        mark, text = read_marker(written)
        return cls(label, written, text, mark, bold, ticked)

    @property
    def shown(self) -> str:
        return f"{self.label}) {self.text}" if self.label else self.text

    @property
    def leaves_choice_open(self) -> bool:
        return bool(_LEAVES_CHOICE_OPEN.match(self.text))

    @cached_property
    def parts(self) -> list[str]:
        return split_parts(self.text)

    @cached_property
    def names(self) -> set[str]:
        """The whole text, its headline and its bold opening."""
        bold = read_marker(split_label(self.bold)[1])[1]
        names = [self.text, self.written, *self.parts[:1], bold if self.text.startswith(bold) else ""]
        return {comparable(name) for name in names} - {""}


def split_label(text: str) -> tuple[str, str]:
    """The label of an option's line, if it has one, and the rest."""
    match = _LABELLED.match(text)
    if not match:
        return "", text
    return match[match.lastindex or 0].upper(), text[match.end() :].lstrip(" —–:")


def split_parts(text: str) -> list[str]:
    """The pieces between dashes, brackets and sentence ends."""
    return [part for piece in _PART_BREAK.split(text) if (part := piece.strip(" ,"))]


def with_label(options: Sequence[Option], label: str) -> Option | None:
    found = [option for option in options if label and option.label == label]
    return found[0] if len(found) == 1 else None


def with_name(options: Sequence[Option], text: str) -> Option | None:
    """The only option that goes by this name. A whole text outranks a headline."""
    name = comparable(text)
    found = [option for option in options if name in option.names]
    if len(found) > 1:
        found = [option for option in found if comparable(option.text) == name]
    return found[0] if len(found) == 1 else None
