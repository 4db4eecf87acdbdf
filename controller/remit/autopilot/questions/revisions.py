"""Notes further down a file that take an answer back: "Correction: Q2 is now B"."""

import re
from collections.abc import Sequence

from remit.autopilot.questions.sections import Section
from remit.autopilot.questions.wording import labels_in, leading_label

_REVISES = re.compile(
    r"\b(?:changed?|revis(?:ed|ion)|correct(?:ed|ion)|amend\w*|overrid\w+|overruled|supersed\w+|switch(?:ed)?"
    r"|withdrawn|instead|actually|is now|revert\w*)\b|^update\b|정정|보정|변경|번복|재결정|訂正|修正|変更|撤回",
    re.I,
)
_NOTE = re.compile(
    r"\W*(?:(?:update|correction|revised|revision|amendment|edit|override|정정|보정|訂正|追記) ?(?:$|[:(—–])"
    r"|(?:changed to|actually|on second thought|but|except|however)\b)",
    re.I,
)
_REFERENCE = re.compile(
    r"(?<![\w-])(?:Q-?|[Qq]uestion |질문 ?|質問 ?)(\d+[a-z]?)(?![\d-])(?: ?(?:[=:→|]|->) ?([A-Z]\b))?"
)


def revised_sections(sections: Sequence[Section]) -> set[int]:
    """The positions of the questions whose answers a later note changes or reports differently."""
    revised = set()
    latest: dict[str, tuple[int, str]] = {}  # Numbers restart, so a reference means the nearest one above.
    for position, section in enumerate(sections):
        latest[section.number] = position, leading_label(section.answer)[0]
        if section.answered_again:
            revised.add(position)
        for line in section.below + section.afterword:
            references = list(_REFERENCE.finditer(line.text))
            if not references and _NOTE.match(line.text):
                revised.add(position)
            revises = bool(references and _REVISES.search(line.text))
            ends = [reference.start() for reference in references[1:]] + [len(line.text)]
            for reference, end in zip(references, ends, strict=False):
                target, answered = latest.get(reference[1].upper(), (None, ""))
                reported = labels_in(line.text[reference.end(1) : end]) if reference[2] and answered else set()
                if target is not None and (reported - {answered} if reported else revises):
                    revised.add(target)
    return revised
