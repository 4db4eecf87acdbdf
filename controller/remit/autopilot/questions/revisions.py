"""Notes further down a file that take an answer back: "Correction: Q2 is now B"."""

import re
from collections.abc import Sequence

from remit.autopilot.questions.sections import Section
from remit.autopilot.questions.statements import names_a_label
from remit.autopilot.questions.wording import DOUBT, PROVISO, labels_in, leading_label

_REVISES = re.compile(
    r"\b(?:changed?|revis(?:ed|ion)|correct(?:ed|ion)|amend\w*|overrid\w+|overruled|supersed\w+|switch(?:ed)?"
    r"|withdrawn|instead|actually|is now|revert\w*)\b|^update\b|정정|보정|변경|번복|재결정|訂正|修正|変更|撤回",
    re.I,
)
_NOTE = re.compile(
    r"\W*(?:(?:update|correction|revised|revision|amendment|edit|override|정정|보정|訂正|追記) ?(?:$|[:(—–])"
    r"|(?:changed to|actually|on second thought|but|except|however|only (?:if|when|for)|unless|as long as)\b"
    r"|단,|다만|ただし|但し)",
    re.I,
)
_ANNOTATES = re.compile(r"\W*(?:notes?|comments?|conditions?|caveats?|주의|비고|조건|補足|備考|注意|条件):?$", re.I)
_REFERENCE = re.compile(
    r"(?<![\w-])(?:Q-?|[Qq]uestion |질문 ?|質問 ?)(\d+[a-z]?)(?![\d-])(?: ?(?:[=:→|]|->) ?([A-Z]\b))?"
)
# A long paragraph may name a question in one sentence and a change to something else in another.
_REACH_CHARACTERS = 120


def revised_sections(sections: Sequence[Section]) -> set[int]:
    """The positions of the questions whose answers a later note changes or reports differently."""
    revised = set()
    latest: dict[str, tuple[int, str]] = {}  # Numbers restart, so a reference means the nearest one above.
    for position, section in enumerate(sections):
        latest[section.number] = position, leading_label(section.answer)[0]
        if section.answered_again or _is_annotated(section):
            revised.add(position)
        for line in section.below + section.afterword:
            if names_a_label(line.text):
                continue
            references = list(_REFERENCE.finditer(line.text))
            if not references and _NOTE.match(line.text):
                revised.add(position)
            ends = [reference.start() for reference in references[1:]] + [len(line.text)]
            for reference, end in zip(references, ends, strict=False):
                target, answered = latest.get(reference[1].upper(), (None, ""))
                reported = labels_in(line.text[reference.end(1) : end]) if reference[2] and answered else set()
                if target is not None and (reported - {answered} if reported else _revises(line.text, reference)):
                    revised.add(target)
    return revised


def _revises(text: str, reference: re.Match[str]) -> bool:
    near = text[max(0, reference.start() - _REACH_CHARACTERS) : reference.end() + _REACH_CHARACTERS]
    return bool(_NOTE.match(text[:_REACH_CHARACTERS])) or any(
        words.search(near) for words in (_REVISES, DOUBT, PROVISO)
    )


def _is_annotated(section: Section) -> bool:
    """Whether a heading such as "Note" follows the answer as a part of the same question."""
    if not (section.body and section.afterword):
        return False
    title, heading = section.body[0], section.afterword[0]
    return (
        title.kind == heading.kind == "heading" and heading.depth > title.depth and bool(_ANNOTATES.match(heading.text))
    )
