"""Recognises an answer that repeats its option more briefly, in the option's own words."""

import re
from collections.abc import Iterable, Sequence

from remit.autopilot.questions.options import Option, split_parts

_WORD = re.compile(r"[a-z0-9]+(?:[.,:]\d+)*(?:[#%]|\+\+)?|[<>≤≥$€£]|[가-힣]+|[ァ-ヺー]+|[一-鿿]{1,2}|[ぁ-ゖ]+|[^\W\d_]")
# Articles, particles and verbs that carry no choice.
_FILLER = re.compile(
    r"an?|the|use|using|and|[은는이가을를의에와과로및]|으로|에서|[한둔]다|합니다|(?:진행|사용|적용|활용)(?:한다|합니다)?"
    r"|[はがをにのでとへ]{1,2}|する|とする|にする|です"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|non|without|skip|disable\w*|off|except|exclud\w+|avoid)\b|n't"
    r"|않|없|금지|제외|불가|(?<!\w)[미비안못]|ない|なし|せず|禁止|除外|不|非|無"
)
_YES_OR_NO = re.compile(r"(?:yes|예|はい)(?:$|, )")
_ITEM_BREAK = re.compile(r"[,+/&·・、]|\b(?:and|or|with|plus)\b|및|[와과] |と")
_CLAUSE_BREAK = re.compile(r"[,、·・+]|\b(?:and|but)\b")


def summarises(text: str, option: Option, rivals: Sequence[Option]) -> bool:
    """True when the text adds no word, keeps the headline, flips no negation, and fits no other option."""
    text, offered = text.casefold(), option.text.casefold()
    said = _words(text)
    return (
        bool(said)
        and "?" not in text
        and _draws_on(said, offered)
        and _keeps_headline(said, offered)
        and _keeps_negations(text, offered)
        and not any(_draws_on(said, rival.text.casefold()) for rival in rivals)
    )


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]


def _stem(word: str) -> str:
    """Korean joins particles and endings to a word, and most roots have two syllables."""
    return word[:2] if "가" <= word[0] <= "힣" else word


def _stems(text: str) -> set[str]:
    return set(map(_stem, _words(text)))


def _draws_on(said: list[str], offered: str) -> bool:
    """Word order carries meaning in English, so Latin words and figures must keep theirs."""
    remaining = iter(_words(offered))
    return all(word in remaining if word.isascii() else _stem(word) in offered for word in said)


def _keeps_headline(said: list[str], offered: str) -> bool:
    """Every listed item and figure of the headline is there, with its first word or half of the rest."""
    stems = set(map(_stem, said))
    headline = next(filter(None, (_YES_OR_NO.sub("", part) for part in split_parts(offered))), "")
    words = [_stem(word) for word in _words(headline)]
    items = [item for item in map(_stems, _ITEM_BREAK.split(headline)) if item]
    return (
        bool(words)
        and all(item & stems for item in items)
        and all(word in stems for word in words if word[0].isdigit() or word == "only")
        and (words[0] in stems or 2 * sum(word in stems for word in words) > len(words))
    )


def _keeps_negations(text: str, offered: str) -> bool:
    affirmed, denied = _by_polarity(_clauses(offered))
    said_affirmed, said_denied = _by_polarity(_clauses(text))
    return not (said_affirmed & (denied - affirmed) or said_denied & (affirmed - denied))


def _clauses(text: str) -> list[str]:
    return [clause for part in split_parts(text) for clause in _CLAUSE_BREAK.split(part)]


def _by_polarity(clauses: Iterable[str]) -> tuple[set[str], set[str]]:
    affirmed: set[str] = set()
    denied: set[str] = set()
    for clause in clauses:
        (denied if _NEGATION.search(clause) else affirmed).update(_stems(clause))
    return affirmed, denied
