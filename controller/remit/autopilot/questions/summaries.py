"""Recognises an answer that repeats its option more briefly, in the option's own words."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from remit.autopilot.questions.options import Option, split_parts
from remit.autopilot.questions.vocabulary import Vocabulary

# These bound the work of comparing every clause with every other.
_LONGEST_OPTION_CHARACTERS = 2_000
MOST_CLAUSES = 24
# A summary this long is no list with an item left out: it retells the option.
_RETELLING_WORDS = 6

_NEGATION = re.compile(
    r"\b(?:no|not|never|none|non|without|skip|disable\w*|off|except|exclud\w+|avoid)\b|n't"
    r"|않|없|금지|제외|불가|(?<!\w)(?:[안못](?!\w)|안[함하됨]|[미비](?!용|교|즈|밀|율|디|리|터))|ない|なし|せず|禁止|除外|不|非|無"
)
_YES_OR_NO = re.compile(r"(?:yes|예|はい)(?:$|, )")
_ITEM_BREAK = re.compile(r"[,+/&·・、]|\b(?:and|or|with|plus)\b|및|[와과] |と")
_CLAUSE_BREAK = re.compile(r"[,、·・+]|\b(?:and|but)\b")
_ASIDE = re.compile(r"\([^()]*\)")
# These give the word before them a direction or a limit, so they cannot move to another word.
_BOUND = re.compile(r"\w\w ?(?:から|より|まで|のみ|だけ|부터|보다|까지|only\b)")


def summarises(text: str, option: Option, rivals: Sequence[Option]) -> bool:
    """True when the text adds no word, keeps the headline, flips no negation, and fits no other option."""
    if "?" in text or len(_clauses(text)) > MOST_CLAUSES or len(option.text) > _LONGEST_OPTION_CHARACTERS:
        return False
    text, offered = text.casefold(), option.text.casefold()
    vocabulary = Vocabulary(offered)
    said = vocabulary.words(text)
    return (
        bool(said)
        and vocabulary.covers(said)
        and _keeps_pairings(text, vocabulary)
        and _keeps_headline(said, vocabulary)
        and not _flips(_clauses(text), offered)
        and not any(_fits(text, rival) for rival in rivals)
    )


def denies(text: str, option: Option) -> bool:
    """Whether the text negates something that the option asks for."""
    negated = list(filter(_NEGATION.search, _clauses(text.casefold())))
    return bool(negated) and _flips(negated, option.text[:_LONGEST_OPTION_CHARACTERS].casefold())


def _fits(text: str, rival: Option) -> bool:
    vocabulary = Vocabulary(rival.text[:_LONGEST_OPTION_CHARACTERS].casefold())
    return vocabulary.covers(vocabulary.words(text)) and _keeps_pairings(text, vocabulary)


def _keeps_pairings(text: str, vocabulary: Vocabulary) -> bool:
    """Each clause follows the option's order, or rearranges one clause of it, so that no two values swap places."""
    both_ways = f"{vocabulary.text}; {_ASIDE.sub(' ', vocabulary.text)}"
    unspaced = both_ways.replace(" ", "")
    if any(bound.replace(" ", "") not in unspaced for bound in _BOUND.findall(text)):
        return False
    offered = set(_clauses(both_ways))
    for clause in _clauses(text):
        said = vocabulary.words(clause)
        latin = [word for word in said if word.isascii()]
        if not _in_order(said, vocabulary.text) and not any(
            all(word in own for word in said) and _in_order(latin, own) for own in offered
        ):
            return False
    return True


def _in_order(words: Iterable[str], text: str) -> bool:
    position = 0
    for word in words:
        position = text.find(word, position)
        if position < 0:
            return False
        position += len(word)
    return True


def _keeps_headline(said: list[str], vocabulary: Vocabulary) -> bool:
    """Every listed item and figure of the headline is there, with its first word or half of the rest."""
    headline = next(filter(None, (_YES_OR_NO.sub("", part) for part in split_parts(vocabulary.text))), "")
    words = vocabulary.words(headline)
    kept = {word for word in words if any(_same(word, other) for other in said)}
    items = [item for item in map(vocabulary.words, _ITEM_BREAK.split(headline)) if item]
    return (
        bool(words)
        and all(kept.intersection(item) for item in items)
        and all(word in kept for word in words if word[0].isdigit() or word == "only")
        and (words[0] in kept or 2 * sum(word in kept for word in words) > len(words) or len(said) >= _RETELLING_WORDS)
    )


def _same(word: str, other: str) -> bool:
    return word == other or (not word.isascii() and (word in other or other in word))


def _flips(clauses: Iterable[str], offered: str) -> bool:
    """Whether a clause affirms a word that the option only negates, or the other way round."""
    affirmed, denied = _by_polarity(offered)
    for clause in clauses:
        agrees, disagrees = (denied, affirmed) if _NEGATION.search(clause) else (affirmed, denied)
        if any(disagrees.covers([word]) and not agrees.covers([word]) for word in disagrees.words(clause)):
            return True
    return False


@lru_cache(maxsize=1)  # Every clause of one answer asks about the same option.
def _by_polarity(offered: str) -> tuple[Vocabulary, Vocabulary]:
    clauses = _clauses(offered)
    affirmed = (clause for clause in clauses if not _NEGATION.search(clause))
    return Vocabulary(" ".join(affirmed)), Vocabulary(" ".join(filter(_NEGATION.search, clauses)))


def _clauses(text: str) -> list[str]:
    return [clause for part in split_parts(text) for clause in _CLAUSE_BREAK.split(part)]
