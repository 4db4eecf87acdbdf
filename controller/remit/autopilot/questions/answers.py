"""Places an answer among the options, and gives the verdict."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from remit.autopilot.questions.options import Option, with_label, with_name
from remit.autopilot.questions.recommendation import Recommendation
from remit.autopilot.questions.remarks import is_assent, is_harmless
from remit.autopilot.questions.statements import headline
from remit.autopilot.questions.wording import MENTION, comparable, leading_label

# Past these sizes nothing is routine, which also bounds the work that one question can cause.
MOST_OPTIONS = 50
_LONGEST_ANSWER_CHARACTERS = 2_000

_CHOOSING = re.compile(r"(?:(?:i|we|let's|i'll|we'll) )?(?:go with|going with|choose|chose|pick|select|use) ", re.I)
_DEFERS = re.compile(r"recommended|recommendation|suggest(?:ed|ion)|권장|추천|推奨|おすすめ", re.I)
_YES = re.compile(r"(?:yes|ok|okay|agreed?|accept(?:ed)?)[.!]?", re.I)
_FOLLOWS_LABEL = re.compile(r"$|\S| [^a-z]| (?:is|because|since|as|please|sounds|works|looks|for|if|but|and|or)\b")


@dataclass(frozen=True, slots=True)
class Verdict:
    routine: bool
    chosen: str | None
    reason: str


@dataclass(frozen=True, slots=True)
class Judgement:
    chosen: Option | None
    objection: str | None

    def verdict(self, chosen: str | None) -> Verdict:
        return Verdict(self.objection is None, chosen, self.objection or "the answer is the recommended option")


def judge(
    options: Sequence[Option], recommendation: Recommendation, answer: str, *, yes_accepts: bool = False
) -> Judgement:
    if not answer:
        return Judgement(None, "the question has no answer")
    if len(options) > MOST_OPTIONS:
        return Judgement(None, f"the question has more than {MOST_OPTIONS} options")
    if not options:
        return Judgement(None, "the question offers no options that could be read")
    chosen, remark = _place(options, answer)
    first, _, rest = answer.partition("\n")
    if chosen is None and (_defers(first, options) or (yes_accepts and _YES.fullmatch(first))):
        chosen, remark = recommendation.option, rest
    if recommendation.option is None:
        return Judgement(chosen, recommendation.doubt)
    if chosen is None:
        return Judgement(None, "the answer is not clearly one of the options")
    if chosen is not recommendation.option:
        return Judgement(chosen, "the answer is not the recommended option")
    if chosen.leaves_choice_open:
        return Judgement(chosen, "the chosen option leaves the choice open")
    if any(option.ticked and option is not chosen for option in options):
        return Judgement(chosen, "another option is ticked")
    if len(remark) > _LONGEST_ANSWER_CHARACTERS or (remark and not is_harmless(remark, chosen, options)):
        return Judgement(chosen, "the answer adds words that may amend the recommended option or set a condition")
    return Judgement(chosen, None)


def _place(options: Sequence[Option], answer: str) -> tuple[Option | None, str]:
    """The option that the answer starts by naming, and whatever else it says."""
    first, newline, rest = answer.partition("\n")
    for text in (first, first[choosing.end() :]) if (choosing := _CHOOSING.match(first)) else (first,):
        label, remark = leading_label(text)
        labelled = with_label(options, label)
        if labelled and not remark.removesuffix(".").strip():
            return (None if _is_also_a_value(label, labelled, options) else labelled), rest
        if named := with_name(options, text):
            return named, rest
        if labelled and (_FOLLOWS_LABEL.match(remark) or comparable(remark) in labelled.names):
            return labelled, remark + newline + rest
        for name in (headline(text), text.partition(", ")[0]):
            if text.startswith(name) and (named := with_name(options, name)):
                return named, text + newline + rest
    return None, ""


def _is_also_a_value(label: str, labelled: Option, options: Sequence[Option]) -> bool:
    """The answer "2" is ambiguous beside the option "1) 2 retries", and so is "C" beside "A) C"."""
    others = (option.text for option in options if option is not labelled)
    return any(text == label or (label.isdigit() and text.startswith(f"{label} ")) for text in others)


def _defers(text: str, options: Sequence[Option]) -> bool:
    """Whether the answer says "go with the recommendation" and no more."""
    text = re.sub(r"^yes\b|[()]", " ", text, flags=re.I)
    return bool(_DEFERS.search(text)) and is_assent(text) and not any(MENTION.match(o.text) for o in options)
