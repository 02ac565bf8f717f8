"""Packing a subject's posts, in order, into segments of a limited number of words."""

import re
from collections.abc import Iterable, Iterator

from earlyrisk.text.clean import clean

# A longer run without spaces counts as several words, so that the open segment is bounded in any script.
_WORD = re.compile(r"\S{1,40}")
_SENTENCE_END = tuple(".!?;।。！？")


def pack(segment: list[str], post: str, size: int) -> Iterator[str]:
    """Add a post to the open segment's words, in place, and yield each segment that it closes."""
    for piece in _pieces(_WORD.findall(clean(post)), size):
        if len(segment) + len(piece) > size:
            yield " ".join(segment)
            segment.clear()
        segment += piece


def segments(posts: Iterable[str], size: int) -> list[str]:
    """Return a whole history's segments, the open one last."""
    segment: list[str] = []
    closed = [text for post in posts for text in pack(segment, post, size)]
    return [*closed, " ".join(segment)] if segment else closed


def _pieces(words: list[str], size: int) -> Iterator[list[str]]:
    """Keep a post whole if it fits a segment, else each sentence that fits, else go word by word."""
    if len(words) <= size:
        yield words
        return
    ends = [place for place, word in enumerate(words[:-1], 1) if word.endswith(_SENTENCE_END)]
    for start, end in zip([0, *ends], [*ends, len(words)], strict=True):
        if end - start <= size:
            yield words[start:end]
        else:
            yield from ([word] for word in words[start:end])
