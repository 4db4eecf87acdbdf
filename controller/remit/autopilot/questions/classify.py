"""The two ways in: a Markdown question file, and one structured entry."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from remit.autopilot.questions.answers import MOST_OPTIONS, Judgement, Verdict, judge
from remit.autopilot.questions.layouts import Layout, read_layout
from remit.autopilot.questions.lines import Line, normalise, read_lines
from remit.autopilot.questions.options import Option, split_label
from remit.autopilot.questions.recommendation import Recommendation, find_recommendation
from remit.autopilot.questions.revisions import revised_sections
from remit.autopilot.questions.sections import Section, split_sections
from remit.autopilot.questions.statements import headline, is_statement, payloads
from remit.autopilot.questions.wording import leading_label

_OPTIONS_TITLE = re.compile(r"(?:options|choices|선택지|選択肢):?", re.I)
_YES_OR_NO = re.compile(r"(?:^|[.:] )(?:should|shall|is|are|do|does|can|will|would|must|may|yes|no)\b", re.I)
_SIGN_OFF = re.compile(
    r"(?:please )?(?:let me know|tell me) (?:when|once) (?:you(?:'re| are| have)? )?(?:done|finished)[.!]?", re.I
)


@dataclass(frozen=True, slots=True)
class Question:
    """`recommended` and `chosen` are members of `options`, which carry their labels and not their markers."""

    key: str
    text: str
    options: tuple[str, ...]
    recommended: str | None
    answer: str
    chosen: str | None
    routine: bool
    reason: str


def classify_markdown(text: str) -> list[Question]:
    """One question for each answer tag, in order."""
    sections = split_sections(read_lines(text))
    revised = revised_sections(sections)
    seen: Counter[str] = Counter()
    questions = []
    for position, section in enumerate(sections):
        question = _classify_section(section, revised=position in revised)
        seen[question.key] += 1
        repeat = seen[question.key]
        questions.append(question if repeat == 1 else replace(question, key=f"{question.key}-{repeat}"))
    return questions


def classify_answer(options: Sequence[str], recommended: str | None, answer: str) -> Verdict:
    """The verdict on one entry. `chosen` is the member of `options` that the answer names."""
    offered = _read_options(options, recommended or "")
    if recommended is None or not recommended.strip():
        recommendation = Recommendation()
    else:
        recommendation = find_recommendation(offered, [_spelled(recommended, options, offered)])
    judgement = judge(offered, recommendation, _spelled(answer, options, offered))
    chosen = (given for given, option in zip(options, offered, strict=True) if option is judgement.chosen)
    return judgement.verdict(next(chosen, None))


def _read_options(options: Sequence[str], recommended: str) -> list[Option]:
    texts = [_one_line(option) for option in options]
    split = [split_label(text) for text in texts]
    if all(label for label, _ in split):
        return [Option.read(label, text) for label, text in split]
    # Unlabelled options are lettered by position only when the recommendation counts them that way.
    lettered = re.fullmatch("[A-Z]", recommended.strip()) and recommended.strip() not in texts
    return [Option.read(chr(ord("A") + index) if lettered and index < 26 else "", t) for index, t in enumerate(texts)]


def _spelled(text: str, options: Sequence[str], offered: Sequence[Option]) -> str:
    """The text in the form that the judge reads. An exact copy of an option stands for that option."""
    if options.count(text) == 1:
        option = offered[options.index(text)]
        return option.label or option.written
    return "\n".join(filter(None, map(_one_line, text.splitlines())))


def _one_line(text: str) -> str:
    return " ".join(normalise(text).split())


def _classify_section(section: Section, *, revised: bool) -> Question:
    layout = read_layout(section.body)
    stated_below = [line for line in section.below if _states_recommendation(line)]
    statements = payloads(layout.prose) + [payload for line in stated_below for payload in payloads([line])]
    options = layout.options or _lone_proposal(statements)
    recommendation = _recommendation(layout, options, statements)
    answer_lines = _answer_lines(section)
    answer = "\n".join(filter(None, [section.answer, *(line.text for line in answer_lines)]))

    asks_yes_or_no = any(_YES_OR_NO.search(text) for text in [*layout.prompt, *(o.text for o in layout.options)])
    yes_accepts = bool(statements) and not asks_yes_or_no
    judgement = judge(options, recommendation, answer, yes_accepts=yes_accepts)
    if judgement.objection is None and revised:
        judgement = Judgement(judgement.chosen, "a later note may change the answer")
    elif judgement.objection is None and any(line.hides_text for line in [section.tag, *answer_lines]):
        judgement = Judgement(judgement.chosen, "part of the answer is struck out or hidden")
    elif section.tag.kind == "unclosed":
        judgement = Judgement(None, "a code fence or comment above the question is never closed")
    verdict = judgement.verdict(judgement.chosen.shown if judgement.chosen else None)

    text = "\n".join(line for line in layout.prompt if line and not _OPTIONS_TITLE.fullmatch(line))
    return Question(
        key=hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:16],
        text=text or "(no question text)",
        options=tuple(option.shown for option in options),
        recommended=recommendation.option.shown if recommendation.option else None,
        answer=answer,
        chosen=verdict.chosen,
        routine=verdict.routine,
        reason=verdict.reason,
    )


def _recommendation(layout: Layout, options: list[Option], statements: list[str]) -> Recommendation:
    if layout.rival_list:
        return Recommendation(doubt="several lists of options share one answer")
    if len(options) > MOST_OPTIONS:
        return Recommendation()
    return find_recommendation(options, statements, [line.text for line in layout.prose if not is_statement(line.text)])


def _lone_proposal(statements: list[str]) -> list[Option]:
    """An open question that recommends a value offers that one option."""
    name = headline(statements[0]) if statements else ""
    label, rest = leading_label(name)
    return [Option.read("", name)] if name and (rest or not label) and not re.search(r"\b(?:or|if)\b", name) else []


def _states_recommendation(line: Line) -> bool:
    """Below an empty tag, the one word "Recommended" is the answer."""
    return line.kind == "text" and any(payloads([line]))


def _answer_lines(section: Section) -> list[Line]:
    return [line for line in section.below if not _states_recommendation(line) and not _SIGN_OFF.fullmatch(line.text)]
