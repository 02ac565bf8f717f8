"""Cuts plain text into passages of a few sentences, so that every statement is whole in one of them."""

import re
from bisect import bisect_left, bisect_right
from math import ceil

LENGTH = 440  # characters: about 80 words
CARRIED = 80  # a last sentence of up to this length opens the next passage too
OVERLAP = 200  # where no sentence ends, any stretch of this length is whole in some passage
SENTENCE = 24  # words: a longer sentence is looked at in stretches
STRETCH, STEP = 14, 2

_SENTENCE_START = re.compile(r"[.!?]+[\")]*\s+")


def passages(text: str) -> list[tuple[int, int]]:
    """Return spans of similar length that cover the text. Text gets wrapped, so line breaks end nothing."""
    if len(text) <= LENGTH:
        return [(0, len(text))]
    sentences = [match.end() for match in _SENTENCE_START.finditer(text)]
    spans = []
    start = end = 0
    while (left := len(text) - start) > LENGTH:
        even = start + left // ceil(left / LENGTH)
        ends = sentences[bisect_right(sentences, end) : bisect_right(sentences, start + LENGTH)]
        if ends:
            end = min(ends, key=lambda place: abs(place - even))
            last = sentences[bisect_left(sentences, end - CARRIED)]
            following = last if last > start and end - last < (end - start) / 2 else end
        elif start < end and bisect_right(sentences, end) > bisect_left(sentences, end):
            start = end  # the carried sentence leaves the next one no room
            continue
        else:
            end = _word_start(text, start + LENGTH)
            following = _word_start(text, end - OVERLAP)
        spans.append((start, end))
        start = following
    return [*spans, (start, len(text))]


def sentences(passage: str) -> list[str]:
    """Return a tidy passage's sentences. A long one gives overlapping stretches of words."""
    found = []
    for sentence in _SENTENCE_START.split(passage):
        words = sentence.split(" ")
        if len(words) <= SENTENCE:
            found.append(sentence)
        else:
            found += [
                " ".join(words[at : at + STRETCH]) for at in range(0, len(words) - STRETCH + STEP, STEP)
            ]
    return found


def runs_on(passage: str) -> bool:
    return len(passage) > OVERLAP and not _SENTENCE_START.search(passage)


def tidy(passage: str) -> str:
    """Spacing and a last full stop say nothing of the writer."""
    return " ".join(passage.split()).rstrip(". ")


def _word_start(text: str, place: int) -> int:
    return text.rfind(" ", place - 40, place) + 1 or place
