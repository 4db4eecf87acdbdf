"""The one option that a question recommends, from its markers and statements together."""

from collections.abc import Sequence
from dataclasses import dataclass

from remit.autopilot.questions.markers import Mark
from remit.autopilot.questions.options import Option
from remit.autopilot.questions.statements import recommended_by
from remit.autopilot.questions.wording import MENTION, WITHDRAWAL, labels_in

_NOTHING = "the question recommends nothing"
_SEVERAL = "the question recommends more than one option"
_CONDITIONAL = "the recommendation depends on a condition"
_UNCLEAR = "the recommendation does not name exactly one option without reservation"
_TAKEN_BACK = "the question also speaks against its own recommendation"


@dataclass(frozen=True, slots=True)
class Recommendation:
    option: Option | None = None
    doubt: str = _NOTHING  # Why there is no option.


def find_recommendation(
    options: Sequence[Option], statements: Sequence[str], prose: Sequence[str] = ()
) -> Recommendation:
    found = [option for option in options if option.mark is Mark.RECOMMENDED]
    for statement in statements:
        stated = recommended_by(statement, options)
        if stated is None:
            return Recommendation(doubt=_UNCLEAR)
        found.append(stated)
    conditional = [option for option in options if option.mark is Mark.CONDITIONAL]
    if not found:
        return Recommendation(doubt=_CONDITIONAL if conditional else _NOTHING)
    option = found[0]
    if any(other is not option for other in found + conditional):
        return Recommendation(doubt=_SEVERAL)
    rivals = {other.label for other in options if other is not option}
    if option.mark is Mark.DISCOURAGED or any(_contradicts(line, option.label, rivals) for line in prose):
        return Recommendation(doubt=_TAKEN_BACK)
    return Recommendation(option)


def _contradicts(line: str, label: str, rivals: set[str]) -> bool:
    if not MENTION.search(line):
        return False
    named = labels_in(line)
    if WITHDRAWAL.search(line):
        return label in named or not named
    return bool(named & rivals)
