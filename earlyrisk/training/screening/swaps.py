"""Hides which posts come from a source that put its own terms in the place of plain words."""

import re
from collections.abc import Callable, Mapping
from zlib import crc32

SWAPPED_SHARE = 0.25


def _replacer(table: Mapping[str, str]) -> Callable[[str], str]:
    pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(table, key=len, reverse=True)))})\b")
    return lambda text: pattern.sub(lambda match: table[match[0]], text) if table else text


class Swaps:
    def __init__(self, words: Mapping[str, str]) -> None:
        self.undo = _replacer(words)
        self._apply = _replacer({word: term for term, word in reversed(list(words.items()))})

    def scatter(self, text: str) -> str:
        """Put the terms into the same share of the posts of every source and label."""
        chosen = crc32(text.encode(errors="replace")) < SWAPPED_SHARE * 2**32
        return self._apply(text).lower() if chosen else text
