"""Judges what an answer says besides its choice.

Amendments seldom announce themselves, so a remark passes only when every piece of it is known to be harmless:
an echo of the option, a note of assent or provenance, or a plain reason.
"""

import re
from collections.abc import Sequence

from remit.autopilot.questions.options import Option, split_parts
from remit.autopilot.questions.wording import CONDITION, comparable, labels_in

_RESERVATION = re.compile(
    r"\b(?:but|except|however|though|although|only|also|plus|instead|rather|until|while|whenever|when|once|after|before"
    r"|without|later|for now|yet|maybe|perhaps|probably|unsure|not sure|guess|tentative\w*|pending|confirm|tbd|either"
    r"|or|too|as well|additionally|should|must|needs?|needed|please|make sure|ensure|let's|we'll|will|want|wrong"
    r"|changed?|so|then)\b"
    r"|(?:\band|,) (?:we |i )?(?:add|use|keep|make|set|include|drop|remove|skip|send|copy|allow|limit|cap|raise|log)\b"
    r"|[?+]|(?<!\w)단[, ]|다만|하지만|보정|주의|추가|제외|대신|ただ|但し|しかし|のみ|だけ|追加|以外|ください",
    re.I,
)
_NEGATION = re.compile(r"\b(?:no|not|never|none|non|without)\b|n't|않|없|금지|ない|なし|せず|不|非", re.I)
_REASON_LABEL = re.compile(
    r"\b(?:rationale|reason|reasoning|why|justification) ?:|(?:이유|근거|사유|理由|根拠) ?:", re.I
)
_REASON = re.compile(
    r"(?:because|since|as (?:it|this|that|we|the)"
    r"|(?:(?:it|this|that|which) )?(?:keeps|avoids|matches|fits|suits|aligns|saves|reduces|simplifies)"
    r"|(?:it|this|that)(?: is|'s) (?:the )?(?:simpl|cheap|eas|saf|fast|enough|what)\w*|consistent with|in line with)\b"
    r"|.*(?:때문(?:에|이다|입니다)?|ため(?:です)?|ので)$",
    re.I,
)
_PROVENANCE = re.compile(
    r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?|\bmode: ?[a-z-]+"
    r"|\b(?:answered|chosen|selected|accepted|confirmed|approved|taken|decided|picked) by (?:the )?@?[\w-]+"
    r"|\b(?:answered|decided) (?:by|on|at): ?(?:the )?@?[\w-]*",
    re.I,
)
_ASSENT = re.compile(
    r"(?:(?:recommended|recommendation|suggested|suggestion|defaults?|options?|choice|answer|one|as|per|the|your|my|is"
    r"|it|it's|that|this|i|we|go|going|with|use|using|take|taking|took|taken|follow|following|accept|accepted|accepting"
    r"|agree|agreed|approve|approved|confirmed|chosen|selected|auto|autopilot|automatically|ai|agent|user|applied"
    r"|ok|okay|fine|good|great|sounds|looks|works|lgtm|please|thanks|let's|simple|simpler|simplest|easiest|cheapest"
    r"|safest|best|enough|sufficient|and|for simplicity|for me|for us|keep it simple)\b"
    r"|(?:권장|추천)안?(?:대로|으로)?|기본값|채택|수락|수용|확정|승인|동의|선택|진행|그대로|합니다|입니다|좋습니다|으?로"
    r"|推奨案?|おすすめ|[どと]おり|通り|採用|適用|確定|承認|お願いします|します|です|で|を|の|ok"
    r"|[\s.,!/·・、✅✔✓👍⭐\[\]-])*+",
    re.I,
)
_WORD = re.compile(r"[a-z0-9]+(?:[.,:]\d+)*[#+%]*|[<>=≤≥$€£+]|[^\W\da-z_]+")
_FILLER = frozenset({"a", "an", "the"})
_ENUMERATES = re.compile(r"[,+/&·・、]|\b(?:and|with)\b|및|と")


def is_assent(text: str) -> bool:
    return bool(_ASSENT.fullmatch(text))


def is_harmless(remark: str, option: Option, options: Sequence[Option]) -> bool:
    """Whether the remark leaves the chosen option exactly as it was offered."""
    return all(_line_is_harmless(line, option, options) for line in remark.split("\n"))


def _line_is_harmless(line: str, option: Option, options: Sequence[Option]) -> bool:
    rivals = [other for other in options if other is not option]
    said, *reasons = _REASON_LABEL.split(line.strip(" ,:-—–."), maxsplit=1)
    if not all(_is_plain_reason(part, option, rivals) for reason in reasons for part in [reason.strip(" .)")]):
        return False
    if comparable(said) in option.names and not any(comparable(said) in rival.names for rival in rivals):
        return True
    own = {comparable(part) for part in option.parts + split_parts(option.written)}
    echoed = False
    for part in split_parts(_PROVENANCE.sub("", re.sub(r",? (?=because |since )", "; ", said))):
        name = comparable(part)
        if name in option.names or (echoed and name in own):
            echoed = True
        elif any(name in rival.names for rival in rivals):
            return False
        elif _restates(name, option, rivals):
            echoed = True
        elif not (is_assent(part) or (_REASON.match(part) and _is_plain_reason(part, option, rivals))):
            return False
    return True


def _is_plain_reason(reason: str, option: Option, rivals: Sequence[Option]) -> bool:
    """One clause that explains, with no reservation, rival option or figure that competes with the option's own."""
    figures = set(re.findall(r"\d+", option.text))
    words = f" {' '.join(_words(reason.casefold()))} "
    return not (
        _RESERVATION.search(reason)
        or CONDITION.search(reason)
        or re.search(r"[,;、。(—–]|\. | - ", reason.rstrip("。"))
        or labels_in(reason) & {rival.label for rival in rivals}
        or any(len(name) > 3 and f" {name} " in words for rival in rivals for name in rival.names)
        or (figures and set(re.findall(r"\d+", reason)) - figures)
    )


def _restates(text: str, option: Option, rivals: Sequence[Option]) -> bool:
    """A shortened headline: the option's own words in order, with no negation, figure or listed item dropped."""
    headline = comparable(option.parts[0]) if option.parts else ""
    said, offered = _words(text), _words(headline)
    if not said or "?" in text or not _in_order(said, _words(option.text.casefold())):
        return False
    dropped = " ".join(word for word in offered if word not in said)
    if not dropped:
        return _in_order(said, offered)
    if _ENUMERATES.search(headline) or _NEGATION.search(headline) or _RESERVATION.search(dropped):
        return False
    is_ambiguous = any(_in_order(said, _words(rival.text.casefold())) for rival in rivals)
    return (
        _in_order(said, offered)
        and 2 * len(said) >= len(offered)
        and not is_ambiguous
        and not re.search(r"\d", dropped)
    )


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word not in _FILLER]


def _in_order(words: list[str], among: list[str]) -> bool:
    remaining = iter(among)
    return all(word in remaining for word in words)
