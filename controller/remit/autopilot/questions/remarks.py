"""Judges what an answer says besides its choice.

Amendments seldom announce themselves, so a remark passes only when every piece of it is known to be harmless:
an echo of the option, a note of assent or provenance, or a plain reason.
"""

import re
from collections.abc import Sequence

from remit.autopilot.questions.options import Option, split_parts
from remit.autopilot.questions.summaries import summarises
from remit.autopilot.questions.wording import CONDITION, comparable, labels_in

_RESERVATION = re.compile(
    r"\b(?:but|except|however|though|although|only|also|plus|instead|rather|until|while|whenever|when|once|after|before"
    r"|without|later|for now|yet|maybe|perhaps|probably|unsure|not sure|guess|tentative\w*|pending|confirm|tbd|either"
    r"|or|too|as well|additionally|should|must|needs?|needed|please|make sure|ensure|let's|we'll|will|wrong"
    r"|changed?|so|then)\b"
    r"|\band (?!(?:it|is|fast|cheap|simple|easy|safe|clear|small|reliable|familiar|\w+[^s\W]s)\b)"
    r"|[?+]|(?<!\w)단[, ]|다만|하지만|보정|주의|추가|제외|대신|ただ|但し|しかし|のみ|だけ|追加|以外|ください",
    re.I,
)
_REASON_LABEL = re.compile(
    r"\b(?:rationale|reason|reasoning|why|justification) ?:|(?:이유|근거|사유|理由|根拠) ?:", re.I
)
_REASON = re.compile(
    r"(?:because|since|as (?:it|this|that|we|the)"
    r"|(?:(?:it|this|that|which) )?(?:keeps|avoids|matches|fits|suits|aligns|saves|reduces|simplifies)"
    r"|(?:the )?(?:simplest|cheapest|easiest|safest|fastest)(?: \w+)?(?= to | for (?:an?|our|this|the) |$)"
    r"|(?:it|this|that)(?: is|'s) (?:the )?(?:simpl|cheap|eas|saf|fast|enough|what)\w*|consistent with|in line with)\b"
    r"|.*(?:때문(?:에|이다|입니다)?|ため(?:です)?|ので)$",
    re.I,
)
_LIMITS_SCOPE = re.compile(
    r"\b(?:(?:fine|ok|okay|acceptable) (?:for|with|in|on)|with (?:an?|\d)|up to|at (?:most|least))\b", re.I
)
_PROVENANCE = re.compile(
    r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?|\bmode: ?[a-z-]+"
    r"|\b(?:answered|chosen|selected|accepted|confirmed|approved|taken|decided|picked) by (?:the )?@?[\w-]+"
    r"|\baccepted via \"[\w ]{1,40}\"|\buser may override(?: at the gate)?"
    r"|\b(?:answered|decided) (?:by|on|at): ?(?:the )?@?[\w-]*",
    re.I,
)
_ASSENT = re.compile(
    r"(?:(?:recommended|recommendation|suggested|suggestion|defaults?|options?|choice|answer|one|as|per|the|your|my|is"
    r"|it|it's|that|this|i|we|go|going|with|use|using|take|taking|took|taken|follow|following|plan|accept|accepted|accepting"
    r"|agree|agreed|approve|approved|confirmed|chosen|selected|auto|autopilot|automatically|ai|agent|user|applied"
    r"|ok|okay|fine|good|great|sounds|looks|works|lgtm|please|thanks|let's|simple|simpler|simplest|easiest|cheapest"
    r"|safest|best|enough|sufficient|and|for simplicity|for me|for us|keep it simple)\b"
    r"|(?:권장|추천)안?(?:대로|으로)?|기본값|위임|채택|수락|수용|확정|승인|동의|선택|진행|그대로|합니다|입니다|좋습니다|으?로"
    r"|推奨案?|おすすめ|[どと]おり|通り|採用|適用|確定|承認|お願いします|します|です|で|を|の|ok"
    r"|[\s.,!/·・、✅✔✓👍⭐\[\]-])*+",
    re.I,
)


def is_assent(text: str) -> bool:
    return bool(_ASSENT.fullmatch(text))


def is_harmless(remark: str, option: Option, options: Sequence[Option]) -> bool:
    """Whether the remark leaves the chosen option exactly as it was offered."""
    return all(_line_is_harmless(line, option, options) for line in remark.split("\n"))


def _line_is_harmless(line: str, option: Option, options: Sequence[Option]) -> bool:
    rivals = [other for other in options if other is not option]
    if ".." in line and ".." not in option.text:
        return False
    said, *reasons = _REASON_LABEL.split(line.strip(" ,:-—–."), maxsplit=1)
    if not all(_is_plain_reason(reason.strip(" .)"), option, rivals) for reason in reasons):
        return False
    if comparable(said) in option.names and not any(comparable(said) in rival.names for rival in rivals):
        return True
    parts = split_parts(_PROVENANCE.sub("", re.sub(r",? (?=because |since )", "; ", said)))
    if any(comparable(part) in rival.names - option.names for part in parts for rival in rivals):
        return False
    own = {comparable(part) for part in option.parts + split_parts(option.written)}
    echo = [
        part.rstrip(" /")
        for part in parts
        if comparable(part) in own
        or not (is_assent(part) or (_REASON.match(part) and _is_plain_reason(part, option, rivals)))
    ]
    if all(is_assent(part) for part in echo):
        return True
    if comparable(echo[0]) in option.names and all(comparable(part) in own for part in echo[1:]):
        return True
    if _RESERVATION.match(echo[0]) or CONDITION.match(echo[0]):
        return False
    return summarises("; ".join(echo), option, rivals)


def _is_plain_reason(reason: str, option: Option, rivals: Sequence[Option]) -> bool:
    """One clause that explains, with no reservation, rival option or figure that competes with the option's own."""
    figures = set(re.findall(r"\d+", option.text))
    words = f" {reason.casefold()} "
    return not (
        _RESERVATION.search(reason)
        or CONDITION.search(reason)
        or _LIMITS_SCOPE.search(reason)
        or re.search(r"[,;、。(—–]|\. | - ", reason.rstrip("。"))
        or labels_in(reason) & {rival.label for rival in rivals}
        or any(len(name) > 3 and f" {name} " in words for rival in rivals for name in rival.names)
        or (figures and set(re.findall(r"\d+", reason)) - figures)
    )
