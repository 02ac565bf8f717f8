"""Which texts a bundle can judge. In doubt it judges, since a text set aside can raise no alert."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import pycld2

MIN_SHARE = 0.05  # of a collection's posts, for a language to count as learned
MIN_WORDS = 5  # the detector often takes fewer words of English for another language

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE = re.compile(r"[^.!?\n。]+")


def can_judge(text: str, languages: Collection[str]) -> bool:
    """Whether plain text has words, and any sentence of it may be in one of the languages."""
    if not _WORD.search(text):
        return False
    found = _detect(text)
    if not languages or not found or found.intersection(languages):
        return True
    return any(_detect(sentence).intersection(languages) for sentence in _SENTENCE.findall(text))


def common_languages(texts: Sequence[str]) -> list[str]:
    """Return the languages that a collection's plain texts are written in; none if it cannot be told."""
    found = list(filter(None, map(_detect, texts)))
    counts = Counter(language for languages in found for language in languages)
    return sorted(language for language, count in counts.items() if count >= MIN_SHARE * len(found))


def _detect(text: str) -> set[str]:
    words = _WORD.findall(text)
    latin = not words or any(map(str.isascii, words))
    if latin and len(words) < MIN_WORDS:
        return set()
    # The detector refuses control characters, and counts the rest of what is not printable among them.
    printable = text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    leaning = {"hintLanguage": "en"} if latin else {"bestEffort": True}
    _, _, guesses = pycld2.detect(printable, isPlainText=True, **leaning)
    return {code.partition("-")[0] for _, code, _, _ in guesses} - {"un"}
