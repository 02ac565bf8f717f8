"""Spelling correction against a vocabulary that is ordered by frequency, as FastText's is."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

_LENGTHS = range(4, 31)  # a shorter word is one edit from too many others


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
