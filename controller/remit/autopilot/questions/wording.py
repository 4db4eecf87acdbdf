"""Words that several parts of the classifier look for, in English, Korean and Japanese."""

import re

KEYWORD = r"recommended|recommendation|권장안?|추천안?|推奨案?|推薦|おすすめ|オススメ"
MENTION = re.compile(r"recommend|권장|추천|推奨|推薦|おすすめ|オススメ", re.I)

_AGAINST = (
    r"\b(?:(?:not|never|no longer|previously|formerly|originally|was|less|least) recommend|recommend\w* against)"
    r"|n't recommend|비권장|비추천|(?:권장|추천)하지|非推[奨薦]|推[奨薦](?:しない|しません|され[なま])"
)
AGAINST = re.compile(_AGAINST, re.I)
# These words take a recommendation back only when they stand beside it: consent is withdrawn too.
WITHDRAWAL = re.compile(
    rf"{_AGAINST}|\b(?:withdrawn|superseded|retracted|rescinded|obsolete|outdated|rejected|no longer applies)\b"
    r"|철회|撤回",
    re.I,
)
CONDITION = re.compile(
    r"\b(?:if|unless|provided|providing|assuming|as long as|so long as|depending|(?<!else )depends"
    r"|otherwise|subject to)\b"
    r"|경우|[다라으하되]면(?!\w)|場合|なら(?!な)|であれば",
    re.I,
)
# Unlike a condition, which a reason may merely discuss, these words always narrow what they follow.
PROVISO = re.compile(
    r"\b(?:only (?:applies |holds )?(?:if|when|where|once|after)|but only|as long as|provided that)\b"
    r"|(?:때|시에|경우에?)만|(?:とき|時|場合)に?(?:のみ|だけ|限)",
    re.I,
)
DOUBT = re.compile(
    r"\b(?:maybe|perhaps|probably|unsure|uncertain|undecided|unconfirmed|not (?:sure|certain)|no idea|low confidence"
    r"|(?:don't|do not) know|(?:i|best|a) guess|tentative\w*|provisional\w*|tbd|(?:please|to) (?:be )?confirm\w*)\b"
    r"|잠정|모르겠|불확실|아마도?(?!\w)|확인 필요"
    r"|暫定|仮決|仮置|[わ分]から[なずん]|たぶん|多分|かもしれ|要確認|自信が?な",
    re.I,
)
# What may follow "recommended" and leave it unconditional: it names this project or a purpose, not a kind of project.
MEANT = (
    r"for (?:(?:an? |the )?(?:mvp|v1|phase 1|first (?:release|version))|now|you|(?:this|our|your)(?: \w+){1,3}"
    r"|the (?:poc|prototype|demo|pilot|hackathon|workshop|current(?: \w+){1,2})"
    r"|(?:clean|clear|better|faster|easier|simpler)(?: \w+){1,2}|[\w-]+ ux"
    r"|simplicity|consistency|speed|clarity|safety|maintainability)\b(?: (?:scope|scale|stage|phase|size|case|costs?))?"
    r"|to (?:start|begin)(?: with)?|here"
)

_LABEL_IN_PROSE = re.compile(r"(?<![A-Za-z0-9_/.#+-])[A-Z](?![A-Za-z0-9_#+'-])|(?<=[Oo]ption )\d")
_ARTICLE = re.compile(r"A (?!is\b|was\b|if\b|for\b|or\b|and\b|when\b|would\b|instead\b)[a-z]")
_LEADING_LABEL = re.compile(
    r"[\s✅✔✓☑⭐★→👉]*(?:(?:option(?!s)|choice(?!s)|옵션|선택지|選択肢|案) ?)?[(\[\"']?([a-z]|\d{1,2})"
    r"(?![a-z0-9#+]|[.,:'-]\d|'[a-z]|-[a-z]|\.[a-z]\.)(?:案|안|번)?[)\]\"']?",
    re.I,
)


def labels_in(text: str) -> set[str]:
    """The option labels that a piece of prose may be naming."""
    return {match[0] for match in _LABEL_IN_PROSE.finditer(text) if not _ARTICLE.match(text, match.start())}


def leading_label(text: str) -> tuple[str, str]:
    """The label that the text starts with, if any, and the rest."""
    match = _LEADING_LABEL.match(text)
    return (match[1].upper(), text[match.end() :]) if match else ("", text)


def comparable(text: str) -> str:
    """A name without case, framing punctuation or an article. Symbols stay: `C++` is not `C#`."""
    return re.sub(r"^(?:an?|the) ", "", text.casefold().strip(" \"'“”「」").rstrip(" .。!,;:"))
