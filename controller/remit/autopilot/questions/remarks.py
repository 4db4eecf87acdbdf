"""Judges what an answer says besides its choice.

Amendments seldom announce themselves, so a remark passes only when every piece of it is known to be harmless:
an echo of the option, a note of assent or provenance, or a plain reason.
"""

import re
from collections.abc import Sequence

from remit.autopilot.questions.options import Option, split_parts
from remit.autopilot.questions.reasons import RESERVATION, explains, is_plain_reason
from remit.autopilot.questions.summaries import MOST_CLAUSES, summarises
from remit.autopilot.questions.wording import CONDITION, comparable

_MOST_LINES = 8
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
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?")
_ABOUT_DATES = re.compile(r"\b\d{4}[-/.年]\d|\b(?:date|deadline)\b|날짜|기한|日付|期限", re.I)
_SOMEONE = r"(?!no(?:body|ne)?\b|\w+day\b|tomorrow|next|end|\d)(?:the )?@?[\w-]+"
_PROVENANCE = re.compile(
    r"\bmode: ?(?:guided|self-guided|chat|interactive|auto\w*|batch)(?:-recommended)?(?![\w-])"
    r"|\baccepted by (?:explicit )?chat response \"?(?:go|ok|yes)\b\"?|\bresolved under \w+ authori[sz]ation"
    rf"|\b(?:answered|chosen|selected|accepted|confirmed|approved|taken|decided|picked) by:? {_SOMEONE}"
    r"|\baccepted via \"[\w ]{1,40}\"|\buser may override(?: at the gate)?"
    r"|\b(?:answered|decided|recorded)(?: (?:via|in) chat| (?:on|at)\b:?)?",
    re.I,
)
_ASKS = re.compile(r"(?:^|[,.] ?)\W*is (?:it|this|that|the)\b", re.I)
_ASSENT = re.compile(
    r"(?:(?:recommended|recommendation|suggested|suggestion|defaults?|options?|choice|answer|one|as|per|the|your|my|is"
    r"|it|it's|that|this|i|we|go|going|with|use|using|take|taking|took|taken|follow|following|plan|accept|accepted|accepting"
    r"|agree|agreed|approve|approved|confirmed|chosen|selected|auto|autopilot|autonomous|automatically|ai|agent|user|applied"
    r"|ok|okay|fine|good|great|sounds|looks|works|lgtm|please|thanks|let's|simple|simpler|simplest|easiest|cheapest"
    r"|safest|best|enough|sufficient|and|for simplicity|(?:in|via) chat|for me|for us|keep it simple)\b"
    r"|(?:권장|추천)(?:안|값|사항)?(?:대로|으로)?|기본값|전부 채택|자동 선택|위임|사용자"
    r"|채택|수락|수용|확정|승인|동의|선택|진행|그대로|합니다|입니다|좋습니다|으?로"
    r"|推奨[案値]?|自己回答|おすすめ|[どと]おり|通り|採用|適用|確定|承認|お願いします|します|です|で|を|の|ユーザー|ok"
    r"|[\s.,!/·・、✅✔✓👍⭐※\[\]-])*+",
    re.I,
)


def is_assent(text: str) -> bool:
    return bool(_ASSENT.fullmatch(text)) and not _ASKS.search(text)


def is_harmless(remark: str, option: Option, options: Sequence[Option]) -> bool:
    """Whether the remark leaves the chosen option exactly as it was offered."""
    lines = remark.split("\n")
    return len(lines) <= _MOST_LINES and all(_line_is_harmless(line, option, options) for line in lines)


def _line_is_harmless(line: str, option: Option, options: Sequence[Option]) -> bool:
    rivals = [other for other in options if other is not option]
    if ".." in line and ".." not in option.text:
        return False
    said, *reasons = _REASON_LABEL.split(line.strip(" ,:-—–."), maxsplit=1)
    if not all(explains(reason) and is_plain_reason(reason.strip(" .)"), option, rivals) for reason in reasons):
        return False
    if comparable(said) in option.names and not any(comparable(said) in rival.names for rival in rivals):
        return True
    if not any(_ABOUT_DATES.search(offered.text) for offered in options):
        said = _DATE.sub("", said)
    own = {comparable(part) for part in option.parts + split_parts(option.written)}
    parts = split_parts(_PROVENANCE.sub("", re.sub(r",? (?=because |since )", "; ", said)))
    if len(parts) > MOST_CLAUSES and not all(comparable(part) in own for part in parts):
        return False
    if any(comparable(part) in rival.names - option.names for part in parts for rival in rivals):
        return False
    echo = [
        part.rstrip(" /")
        for part in parts
        if comparable(part) in own
        or not (is_assent(part) or (_REASON.match(part) and is_plain_reason(part, option, rivals)))
    ]
    if all(is_assent(part) for part in echo):
        return True
    if comparable(echo[0]) in option.names and all(comparable(part) in own for part in echo[1:]):
        return True
    if RESERVATION.match(echo[0]) or CONDITION.match(echo[0]):
        return False
    return summarises("; ".join(echo), option, rivals)
