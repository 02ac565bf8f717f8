"""Text as a list of words, perhaps with its spelling corrected, for the models that count or embed words."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Literal

import regex
from msgspec import Struct

from earlyrisk.text.clean import clean

_LENGTHS = range(4, 31)  # a shorter word is one edit from too many others

# Vowel signs are marks, not letters, so `\w+` would cut Bengali words apart. Latin letters start a new
# word, as code-mixed text joins English stems to Bengali endings.
_WORD = regex.compile(
    r"[\p{Latin}][\p{Latin}\p{M}]*|[\p{L}--\p{Latin}][[\p{L}\p{M}]--\p{Latin}]*|\p{N}+", regex.V1
)
_SILENT = str.maketrans("", "", "'’\u200c\u200d")
_BENGALI = regex.compile(r"\p{Bengali}")


class Lexicon:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ranks = {word: rank for rank, word in enumerate(words)}

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]], min_count: int = 2) -> "Lexicon":
        counts = Counter(word for words in documents for word in words)
        return cls([word for word, count in counts.most_common() if count >= min_count])

    def correct(self, word: str) -> str:
        """Return a known word unchanged, else the commonest known word one edit away, if there is one."""
        if word in self.ranks or len(word) not in _LENGTHS:
            return word
        swapped = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1))
        shortened = (word[:at] + word[at + 1 :] for at in range(len(word)))
        ranks = [self.ranks.get(edit) for edit in (*swapped, *shortened)]
        ranks += [
            self._gapped.get(f"{word[:at]} {word[at + cut :]}")
            for at in range(len(word) + 1)
            for cut in (0, 1)
        ]
        known = [rank for rank in ranks if rank is not None]
        return self.words[min(known)] if known else word

    @cached_property
    def _gapped(self) -> dict[str, int]:
        """The best rank for each word with one character left open, so no alphabet need be tried."""
        gapped: dict[str, int] = {}
        for rank, word in enumerate(self.words):
            for at in range(len(word) if len(word) <= _LENGTHS.stop else 0):
                gapped.setdefault(f"{word[:at]} {word[at + 1 :]}", rank)
        return gapped


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    stop_words: Literal["none", "english", "bengali"] = "none"
    numbers: bool = True
    script: Literal["any", "bengali"] = "any"
    spelling: bool = False  # correct words that are one edit from a known one

    def split(self, text: str, lexicon: Lexicon | None = None) -> list[str]:
        """Return the words in lower case, without emoji, links or punctuation."""
        words = _WORD.findall(normal(clean(text)))
        if not self.numbers:
            words = [word for word in words if word[0].isalpha()]
        if self.script == "bengali":
            words = [word for word in words if _BENGALI.match(word)]
        stop = _stop_words(self.stop_words)
        words = [word for word in words if word not in stop]
        return [lexicon.correct(word) for word in words] if lexicon and self.spelling else words

    def documents(self, texts: Sequence[str], lexicon: Lexicon | None = None) -> list[str]:
        return [" ".join(self.split(text, lexicon)) for text in texts]


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_SILENT)).casefold()


@cache
def _stop_words(language: str) -> frozenset[str]:
    if language == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return ENGLISH_STOP_WORDS
    if language == "bengali":
        listed = Path(__file__).with_name("bengali_stop_words.txt").read_text(encoding="utf-8")
        return frozenset(normal(listed).split())
    return frozenset()
