"""Tells a reason for the choice from an amendment or a doubt that is worded as one."""

import re
from collections.abc import Sequence

from remit.autopilot.questions.options import Option
from remit.autopilot.questions.summaries import denies
from remit.autopilot.questions.wording import CONDITION, DOUBT, PROVISO, labels_in

RESERVATION = re.compile(
    r"\b(?:but|except|however|though|although|only|also|plus|instead|rather|until|while|whenever|when|once|after|before"
    r"|without|later|for now|yet|guess|pending|confirm|either"
    r"|or|too|as well|additionally|should|must|needs?|needed|please|make sure|ensure|let's|we'll|will|wrong"
    r"|changed?|so|then)\b"
    r"|\band (?!(?:it|is|fast|cheap|simple|easy|safe|clear|small|reliable|familiar|\w+[^s\W]s)\b)"
    r"|[?+]|(?<!\w)단[, ]|다만|하지만|보정|주의|추가|제외|대신|ただ|但し|しかし|のみ|だけ|追加|以外|ください",
    re.I,
)
_LIMITS_SCOPE = re.compile(
    r"\b(?:(?:fine|ok|okay|acceptable) (?:for|with|in|on)|with (?:an?|\d)|up to|at (?:most|least))\b", re.I
)
_ALTERS = re.compile(
    r"\b(?:skip\w*|drop\w*|omit\w*|remov\w+|replac\w+|unnecessary|off|minus|temporar\w+|placeholder|unclear|unknown"
    r"|nobody|no one|assum\w+|random\w*|arbitrar\w+|might|(?:i|we) want)\b"
    r"|^(?:use|add|make|set|keep|limit|allow|enable|disable|include|exclude|switch|move|do|don't)\b"
    r"|생략|임시|일단|빼|변경|해야|省略|仮|一旦|とりあえず|変更|べき|ほしい",
    re.I,
)
_FIGURE = re.compile(r"\d+|\b(?:hourly|nightly|daily|weekly|monthly|yearly)\b|매[일주월년]|毎[時日晩週月年]")
# After "Rationale:" anything can stand, so the words must describe or praise, not instruct.
_EXPLAINS = re.compile(
    r"\b(?:is|are|was|were|has|have|it's|already|because|since|keeps|avoids|matches|fits|suits|aligns|saves|reduces"
    r"|gives|covers|works|costs|knows?|wants?|prefers?|expects?|enough|sufficient|consistent|standard|familiar|best|fewer|less|least|low\w*)\b"
    r"|\b(?:simpl|cheap|eas[iy]|safe|fast|small|reliab)"
    r"|때문|므로|[아어해여라]서|단순|간단|충분|적합|정합|저렴|[쉽쉬낮]|ため|ので|から|簡単|単純|十分|シンプル|容易|安い",
    re.I,
)


def is_plain_reason(reason: str, option: Option, rivals: Sequence[Option]) -> bool:
    """One clause that explains, with no reservation, rival option or figure that competes with the option's own."""
    figures = set(_FIGURE.findall(option.text.casefold()))
    words = f" {reason.casefold()} "
    return not (
        any(kind.search(reason) for kind in (RESERVATION, CONDITION, PROVISO, DOUBT, _LIMITS_SCOPE, _ALTERS))
        or denies(reason, option)
        or re.search(r"[,;、。(—–]|\. | - ", reason.rstrip("。"))
        or labels_in(reason) & {rival.label for rival in rivals}
        or any(len(name) > 3 and f" {name} " in words for rival in rivals for name in rival.names)
        or (figures and set(_FIGURE.findall(words)) - figures)
    )


def explains(reason: str) -> bool:
    return not reason or bool(_EXPLAINS.search(reason))
