"""Which writing systems a text uses, so that a model can leave alone those that it never saw."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from earlyrisk.text.clean import clean

_LEAST_SHARE = 0.02  # of all letters: below it, a script is a stray quotation or emoticon


def scripts_in(text: str) -> set[str]:
    return {_script(char) for char in set(_plain(text)) if char.isalpha()}


def common_scripts(texts: Iterable[str]) -> list[str]:
    letters: Counter[str] = Counter()
    for char, count in Counter("".join(map(_plain, texts))).items():
        if char.isalpha():
            letters[_script(char)] += count
    return sorted(script for script, count in letters.items() if count >= _LEAST_SHARE * letters.total())


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", clean(text))


@lru_cache(maxsize=4096)
def _script(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]
