"""What an agent hands in, with the classifier's verdict. Parsing takes time, so call these off the event loop."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

import orjson

from remit.errors import Invalid
from remit.text import visible

_HEADING = re.compile(r"^# (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Draft:
    key: str
    """Equal for the same matter on the same item, whatever its answer and recommendation."""
    item: str
    kind: str
    text: str
    choices: list[str]
    recommended: str | None
    answer: str
    chosen: str | None
    unsure: bool
    waiting: bool
    routine: bool
    reason: str
    file: str = ""
    """For a question from a file: equal for files with the same title."""

    @property
    def content(self) -> dict[str, Any]:
        """What a decision covers. When any of it changes, the entry is a new question."""
        return {name: getattr(self, name) for name in ("text", "choices", "recommended", "answer", "chosen")}


def from_fields(params: dict[str, Any]) -> Draft:
    """The entry that `remit.log_decision` describes."""
    from remit.autopilot.questions import classify_answer

    item, kind, text = _title(params["item"]), params["kind"], params["text"].strip()
    if not text:
        raise Invalid("text is blank; say what was asked or decided")
    choices, answer = params.get("options", []), params.get("answer", "").strip()
    recommended = params.get("recommended", "").strip() or None
    verdict = classify_answer(choices, recommended, params.get("answer", ""))
    if kind == "phase":
        routine, reason = False, "the end of a phase is always a person's to keep"
    elif params["unsure"]:
        routine, reason = False, "the agent is unsure"
    elif kind == "interpretation" and recommended is None:
        routine, reason = True, "it logs how an unclear requirement was read"
    else:
        routine, reason = verdict.routine, verdict.reason
    return Draft(
        key=_key(item, kind, " ".join(text.split())),
        item=item,
        kind=kind,
        text=text,
        choices=choices,
        # A label is stored as the option that it names, so that reordering the options cannot move it unseen.
        recommended=recommended and (classify_answer(choices, recommended, recommended).chosen or recommended),
        answer=answer,
        chosen=verdict.chosen,
        unsure=params["unsure"],
        waiting=params.get("waiting", kind == "question" and not answer),
        routine=routine,
        reason=reason,
    )


def from_markdown(item: str, markdown: str) -> list[Draft]:
    """One entry for each question of a file."""
    from remit.autopilot.questions import classify_markdown

    item, questions = _title(item), classify_markdown(markdown)
    if not questions:
        raise Invalid("markdown holds no question; end each with a line such as `[Answer]: A`, outside code blocks")
    heading = _HEADING.search(markdown.removeprefix("\ufeff"))
    title = " ".join(heading[1].split()) if heading else ""
    # A file with no title may start with a question's own heading.
    file = _key(item, "" if title == questions[0].text.partition("\n")[0] else title)
    return [
        Draft(
            key=question.key,
            file=file,
            item=item,
            kind="question",
            text=question.text,
            choices=list(question.options),
            recommended=question.recommended,
            answer=question.answer,
            chosen=question.chosen,
            unsure=False,
            waiting=not question.answer,
            routine=question.routine,
            reason=question.reason,
        )
        for question in questions
    ]


def _title(item: str) -> str:
    if not item.strip():
        raise Invalid("item is blank; give the title of the roadmap item")
    return visible(" ".join(item.split()))


def _key(*parts: str) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:32]
