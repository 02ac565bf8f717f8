"""Text as a list of words, for the models that count or embed words."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import regex
from msgspec import Struct

from earlyrisk.models.spelling import Lexicon
from earlyrisk.text.clean import clean

# Vowel signs are marks, not letters, so `\w+` would cut Bengali words apart. Latin letters start a new
# word, as code-mixed text joins English stems to Bengali endings.
_WORD = regex.compile(
    r"[\p{Latin}][\p{Latin}\p{M}]*|[\p{L}--\p{Latin}][[\p{L}\p{M}]--\p{Latin}]*|\p{N}+", regex.V1
)
_SILENT = str.maketrans("", "", "'’\u200c\u200d")
_BENGALI = regex.compile(r"\p{Bengali}")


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
