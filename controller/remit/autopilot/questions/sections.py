"""Cuts a file into questions: one for each answer tag, with the lines that belong above and below it."""

import re
from dataclasses import dataclass, field, replace

from remit.autopilot.questions.lines import Line
from remit.autopilot.questions.options import split_label
from remit.autopilot.questions.wording import CONDITION, DOUBT

_TAG_WORD = r"(?:answer|답변|답|回答)"
_BRACKETED = rf"\[{_TAG_WORD}(?:[ -]?[\w.-]{{0,8}}\d[a-z]?)?(?::\]|\] ?(?:\([^()]{{1,40}}\))?:)"
_TAG = re.compile(
    rf"[→✅👉 ]*(?:(?P<bracketed>{_BRACKETED}|\[{_TAG_WORD}\]$)|(?:(?:your |my )?{_TAG_WORD}|your choice) ?:)", re.I
)
_TAG_AFTER_SENTENCE = re.compile(rf"(?<=[?.)→|。]) (?={_BRACKETED})", re.I)
_SPEAKS_OF_TAG = re.compile(r" ?(?:tags?\b(?: below| with| after|[.)]|$)|태그|뒤에|タグ|の後|欄に)", re.I)
_NUMBERED = re.compile(
    r"(?:(?:clarification|clarifying|follow-up|추가) )?"
    r"(?:(?:question|질문|質問|問) ?|(?-i:[A-Z]{0,2}Q))-?"
    r"(?P<number>(?:[a-z]{1,4}\d{0,2}-){0,2}[a-z]{0,3}\d+(?:[.-]\d+)?[a-z]?)"
    r"(?P<ends>$| ?[.:)—–\[(-])?",
    re.I,
)
_PART_OF_QUESTION = re.compile(
    r"(?:option [a-z1-9]\b|[a-z][)案]"
    r"|(?:options|choices|(?:my )?recommendation|recommended|선택지|選択肢|권장|推奨)(?::|$))",
    re.I,
)


@dataclass(slots=True)
class Section:
    body: list[Line]
    tag: Line
    answer: str
    below: list[Line] = field(default_factory=list)
    afterword: list[Line] = field(default_factory=list)  # From a heading or rule to the next question.
    answered_again: bool = False

    @property
    def number(self) -> str:
        match = _NUMBERED.match(self.body[0].text) if self.body else None
        return match["number"].upper() if match else ""


def split_sections(lines: list[Line]) -> list[Section]:
    lines = [part for line in lines for part in _detach_tag(line)]
    sections: list[Section] = []
    previous = 0
    for index, answer in _answer_tags(lines):
        gap = lines[previous:index]
        start = _question_start(gap)
        if sections:
            _attach(sections[-1], gap[:start])
            sections[-1].answered_again = start == len(gap)
        sections.append(Section(gap[start:], lines[index], answer))
        previous = index + 1
    if sections:
        _attach(sections[-1], lines[previous:])
    return sections


def _detach_tag(line: Line) -> list[Line]:
    """A tag at the end of its question's own line, as a line of its own."""
    match = _TAG_AFTER_SENTENCE.search(line.text) if "]" in line.text and line.kind in ("text", "row") else None
    if not match or "`[" in line.source or _TAG.match(line.text):
        return [line]
    before, tag = line.text[: match.start()], replace(line, text=line.text[match.end() :], kind="text")
    if before.count("(") > before.count(")") or not _tag_in(tag):
        return [line]
    return [replace(line, text=before), tag]


def _tag_in(line: Line) -> re.Match[str] | None:
    tag = _TAG.match(f"{line.text}:" if line.kind == "heading" else line.text) if line.kind != "code" else None
    if not tag or _SPEAKS_OF_TAG.match(line.text, tag.end()):
        return None
    quoted_in_a_sentence = line.source.startswith(f"`{tag[0]}`") and len(line.text) > tag.end() + 3
    return None if quoted_in_a_sentence else tag


def _answer_tags(lines: list[Line]) -> list[tuple[int, str]]:
    """Beside bracketed tags, a bare "Answer:" often quotes an earlier reply, so it needs options of its own."""
    tags = {index: tag for index, line in enumerate(lines) if (tag := _tag_in(line))}
    bracketed = [bool(tag["bracketed"]) for tag in tags.values()]
    mixed = any(bracketed)
    found = []
    previous = 0
    for position, (index, tag) in enumerate(tags.items()):
        if bracketed[position] or not mixed or _has_own_options(lines[previous:index]):
            found.append((index, _answer_after(tag, lines[index].text)))
        previous = index + 1
    return found


def _answer_after(tag: re.Match[str], text: str) -> str:
    """A reservation inside the tag belongs to the answer: "[Answer] (tentative): B"."""
    answer, aside = text[tag.end() :].strip(), tag[0].partition("(")[2].rstrip(":")
    return f"{answer} ({aside}".strip() if DOUBT.search(aside) or CONDITION.search(aside) else answer


def _has_own_options(gap: list[Line]) -> bool:
    return any(line.cells or split_label(line.text)[0] == "B" for line in gap[_question_start(gap) :])


def _question_start(gap: list[Line]) -> int:
    """Where the question that ends the gap begins."""
    start = None
    numbered_depth = 0  # The level of the numbered heading that is still waiting for its options.
    for index, line in enumerate(gap):
        numbered = _NUMBERED.match(line.text) if line.kind in ("heading", "text") else None
        if line.kind == "heading":
            inside = numbered_depth and line.depth > numbered_depth
            if numbered or not (inside or _PART_OF_QUESTION.match(line.text)):
                start, numbered_depth = index, line.depth if numbered else 0
        elif numbered and not numbered_depth and (numbered["ends"] is not None or line.source.startswith("**")):
            if not _is_summary(line.text[numbered.end() :]):
                start = index
        elif split_label(line.text)[0] == "B":
            numbered_depth = 0
    return _untitled_start(gap) if start is None else start


def _is_summary(rest: str) -> bool:
    return bool(re.match(r" ?[A-Z](?:$| ?[—–(,.])|.{0,40}\b(?:changed|revised|corrected) to\b", rest))


def _untitled_start(gap: list[Line]) -> int:
    """With no title, a question starts at its last sentence that asks, or just above its options."""
    first = max((index for index, line in enumerate(gap) if split_label(line.text)[0] == "A"), default=None)
    above = gap if first is None else gap[:first]
    asking = [index for index, line in enumerate(above) if "?" in line.text]
    if asking:
        return asking[-1]
    return len(gap) if first is None else max(first - 1, 0)


def _attach(section: Section, lines: list[Line]) -> None:
    end = next((index for index, line in enumerate(lines) if line.kind in ("heading", "rule")), len(lines))
    section.below, section.afterword = lines[:end], lines[end:]
