"""Recommendations that stand in a sentence of their own: "Recommendation: B, because…"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from remit.autopilot.questions.lines import Line
from remit.autopilot.questions.markers import Mark
from remit.autopilot.questions.options import Option, split_parts, with_label, with_name
from remit.autopilot.questions.wording import (
    CONDITION,
    DOUBT,
    KEYWORD,
    MEANT,
    MENTION,
    PROVISO,
    WITHDRAWAL,
    labels_in,
    leading_label,
)

_HEADER = (
    rf"(?:(?:my|our|ai|ai's|agent|final|초안) ?)?(?:{KEYWORD}|suggested|suggestion)"
    r"(?: ?(?:option|answer|choice|default|approach|답변|옵션|기본값))?"
)
_STATEMENT = re.compile(
    rf"[(\[💡⭐✅👉→ ]*(?:{_HEADER}(?: ?\((?P<aside>[^()]{{1,30}})\))?(?: ?[:—–→=]| - | is |[은는は]|$)"
    r"|(?:(?:i|we)(?: would|'d)? )?(?:recommend|suggest)(?::| (?:going with |using )?)) ?",
    re.I,
)
_LABEL_FIRST = re.compile(
    r"((?:[Oo]ption )?[A-Z])(?: is (?:the )?recommended(?: option)?|案?を推奨(?:します)?|안?[을를] 권장\w*)"
)
_EMBEDDED = re.compile(rf"(?:(?<=[.?。]) |(?<=\?) \(){_HEADER}: ", re.I)
_AFTER_LABEL = re.compile(
    rf" (?:aligns|fits|matches|keeps|gives|avoids|is (?:the )?(?:best|simplest|recommended))\b(?!.*\bbut\b)|"
    rf"(?: (?:{MEANT}))?(?:$| ?[.,;:()—–。、!]| --? | (?:because|since|as it|given)\b|です|を推奨|입니다)",
    re.I,
)
_HEDGE = re.compile(
    r"[\s.,;:()—–。、-]*(?:(?:but|or|and|only|when|for|except|with|plus|no|not|avoid)(?!-)\b"
    r"|단[, ]|다만|ただし|但し)| ?[?+/]",
    re.I,
)
_OFFERS_RIVAL = re.compile(
    r"\b(?:or|either|instead|however|actually|go with|(?<!n't )(?<!not )(?:choose|pick)"
    r"|prefer\w*|better|also|too|equally|combin\w+|when)\b"
    r"|\b[A-Z]\)? for\b|(?:^|[:,] )[A-Z]\W*$|/ ?[A-Z]\b|또는|혼합|または|併用|でも",
)
_LATER = re.compile(r"\b(?:can|could)\b.{0,60}\blater\b")
_COMPARISON = re.compile(r"\b(?:better )?than (?:options? )?[A-Z](?:(?:, | or | and |/)[A-Z])*\b")
_SENTENCE_END = re.compile(r"\. |。")


def is_statement(text: str) -> bool:
    return _payload(text) is not None


def names_a_label(text: str) -> bool:
    """Whether the text is a statement that recommends by label."""
    label, rest = leading_label(_payload(text) or "")
    return bool(label and _AFTER_LABEL.match(rest))


def detach_statement(line: Line) -> list[Line]:
    """A statement that ends a line, as a line of its own."""
    match = _EMBEDDED.search(line.text) if ": " in line.text else None
    if not match or not (names_a_label(rest := line.text[match.start() + 1 :]) or "?" in line.text[: match.start()]):
        return [line]
    return [replace(line, text=line.text[: match.start()]), Line("text", rest)]


def payloads(lines: Sequence[Line]) -> list[str]:
    """What each statement among the lines says. A bare "Recommendation:" is followed by its content."""
    found = []
    for index, line in enumerate(lines):
        payload = _payload(line.text)
        if payload is not None:
            wrapped = [payload]
            for position in range(index + 1, len(lines)):
                following = lines[position]
                if is_statement(following.text) or (wrapped[-1] and (following.opens_block or following.bullet)):
                    break
                wrapped.append(following.text)
            found.append(" ".join(wrapped).strip())
    return found


def recommended_by(payload: str, options: Sequence[Option]) -> Option | None:
    """The one option that a statement recommends without reservation."""
    label, rest = leading_label(payload)
    option = with_label(options, label) if _AFTER_LABEL.match(rest) else None
    if option is None and (whole := with_name(options, payload)):
        return whole
    if option is None:
        name = headline(payload)
        option, rest = with_name(options, name), payload.partition(name)[2] if name else ""
    if option is None or _is_reserved(re.sub(rf"^ (?:{MEANT})", "", rest, flags=re.I), option, options):
        return None
    return option


def headline(payload: str) -> str:
    return next(iter(split_parts(re.split(r",? (?:because|since) ", payload)[0])), "")


def _payload(text: str) -> str | None:
    if match := _STATEMENT.match(text):
        aside = match["aside"] or ""
        # "Recommended (if traffic grows): B" keeps its condition.
        is_reserved = CONDITION.search(aside) or re.search(r"\b(?:for|when|old|previous|withdrawn)\b", aside, re.I)
        return text if is_reserved else text[match.end() :]
    if MENTION.search(text) and (match := _LABEL_FIRST.match(text)):
        return match[1] + text[match.end() :]
    return None


def _is_reserved(reason: str, option: Option, options: Sequence[Option]) -> bool:
    named = with_name(options, headline(reason))
    sentences = _SENTENCE_END.split(_COMPARISON.sub("", reason))
    opening = headline(reason) if option.mark is Mark.RECOMMENDED else sentences[0]
    if _HEDGE.match(reason) or CONDITION.search(opening) or (named and named is not option):
        return True
    if DOUBT.search(sentences[0]):
        return True
    if option.mark is Mark.RECOMMENDED:
        # The marker has settled it, so the reason is free to weigh the other options.
        return bool(WITHDRAWAL.search(reason)) and not labels_in(reason) - {option.label}
    if PROVISO.search(sentences[0]):
        return True
    rivals = {other.label for other in options if other is not option}
    for sentence in sentences:
        if labels_in(sentence) & rivals:
            if (CONDITION.search(sentence) and not _LATER.search(sentence)) or _OFFERS_RIVAL.search(sentence):
                return True
            if MENTION.search(sentence) and not WITHDRAWAL.search(sentence):
                return True
        elif WITHDRAWAL.search(sentence) or CONDITION.match(sentence.removeprefix("Only ")):
            return True
    return False
