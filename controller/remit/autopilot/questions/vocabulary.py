"""The words of an option that carry its meaning, in languages with and without spaces."""

import re
from collections.abc import Iterable, Iterator

_WORD = re.compile(
    r"[a-z0-9]+(?:[.,:]\d+)*(?:[#%]|\+\+)?|(?<!-)>|[<≤≥$€£]|[가-힣]+|[ァ-ヺー]+|[一-鿿]+|[ぁ-ゖ]+|[^\W\d_]"
)
# Particles and plain endings only. One that asks, supposes, limits or denies stays on its word, which is then new.
_KOREAN_ENDING = re.compile(
    r"(?:[하되]여|[하되][고며는기]|[한된둔]다|합니다|[한된함됨해]|하기로|으로|에는|[은는이가을를의에와과로])$"
)
# Articles, particles and verbs that carry no choice.
_FILLER = re.compile(
    r"an?|the|use|using|and|[은는이가을를의에와과로및]|으로|[한둔]다|합니다|하고|통[한해]|그대로"
    r"|진행|사용|적용|활용|채택|확정|구현|구성|처리|방식|정의|등재|반영"
    r"|[はがをにのでとへ]{1,2}|[とに]?(?:する|し|して|します)|です|採用|使用|方式|各"
)


class Vocabulary:
    def __init__(self, text: str) -> None:
        self.text = text
        self._whole_words = set(_WORD.findall(text))

    def words(self, text: str) -> list[str]:
        """The words of any text, without fillers and endings, cut the way that this option cuts them."""
        pieces = (piece for word in _WORD.findall(text) if not _FILLER.fullmatch(word) for piece in self._cut(word))
        return [piece for piece in pieces if not _FILLER.fullmatch(piece)]

    def covers(self, words: Iterable[str]) -> bool:
        return all(
            word in self._whole_words or (len(word) > 1 and not word.isascii() and word in self.text) for word in words
        )

    def _cut(self, word: str) -> Iterator[str]:
        if "가" <= word[0] <= "힣":
            root = _KOREAN_ENDING.sub("", word)
            yield root if len(root) > 1 or root in self._whole_words else word
        elif "一" <= word[0] <= "鿿":
            # Japanese runs nouns together, so take the longest piece that the option has.
            while word:
                size = next((size for size in range(min(len(word), 8), 1, -1) if word[:size] in self.text), 1)
                yield word[:size]
                word = word[size:]
        else:
            yield word
