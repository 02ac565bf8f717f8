"""Cuts texts into segments that fit an encoder's window. No token is dropped."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from typing import NamedTuple

from tokenizers import Encoding, Tokenizer, models, pre_tokenizers

from earlyrisk.errors import InputError
from earlyrisk.records import storable

# A tokenizer needs hundreds of bytes for each character that it holds, so it gets text in portions.
BLOCK_CHARACTERS = 2**15
GROUP_CHARACTERS = 2**18

_SENTENCE_ENDS = frozenset(".!?…。！？।؟")


class Segment(NamedTuple):
    owner: int  # the index of its text
    start: int
    end: int
    ids: list[int]  # ready for the encoder, special tokens included


class _Block(NamedTuple):
    owner: int
    start: int
    text: str


class Segmenter:
    """Segments of at most `window` tokens. Each text has at least one, and their spans tile it.

    It takes the tokenizer over, and changes its settings.
    """

    def __init__(self, tokenizer: Tokenizer, window: int) -> None:
        _keep_all_text(tokenizer)
        self._tokenizer = tokenizer
        self._opening, self._closing = _special_tokens(tokenizer)
        self._room = window - len(self._opening) - len(self._closing)
        if self._room < 1:
            raise InputError(f"a window of {window} tokens leaves no room for text")

    def split(self, texts: Iterable[str]) -> list[Segment]:
        """Return all the segments, in order."""
        return [segment for group in self.groups(texts) for segment in group]

    def groups(self, texts: Iterable[str]) -> Iterator[list[Segment]]:
        """Yield the segments in order, in groups of bounded size."""
        blocks: list[_Block] = []
        size = 0
        for owner, text in enumerate(texts):
            for block in _blocks(owner, storable(text)):
                blocks.append(block)
                size += len(block.text) + 1
                if size >= GROUP_CHARACTERS:
                    yield self._segments(blocks)
                    blocks, size = [], 0
        if blocks:
            yield self._segments(blocks)

    def _segments(self, blocks: Sequence[_Block]) -> list[Segment]:
        encodings = self._tokenizer.encode_batch([block.text for block in blocks], add_special_tokens=False)
        segments = []
        for (owner, origin, text), encoding in zip(blocks, encodings, strict=True):
            ids = encoding.ids
            first, start = 0, origin
            for last, place in _cuts(text, encoding, self._room):
                tokens = self._opening + ids[first:last] + self._closing
                segments.append(Segment(owner, start, origin + place, tokens))
                first, start = last, origin + place
        return segments


def _keep_all_text(tokenizer: Tokenizer) -> None:
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a post is text
    if isinstance(tokenizer.model, models.WordPiece):  # it reads a longer word as one unknown token
        limit = pre_tokenizers.FixedLength(tokenizer.model.max_input_chars_per_word)
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*filter(None, [tokenizer.pre_tokenizer]), limit])


def _special_tokens(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    """Return the ids that go before and after a text."""
    probe = tokenizer.encode("a")
    inside = [index for index, sequence in enumerate(probe.sequence_ids) if sequence is not None]
    return probe.ids[: inside[0]], probe.ids[inside[-1] + 1 :]


def _blocks(owner: int, text: str) -> Iterator[_Block]:
    start = 0
    while len(text) - start > BLOCK_CHARACTERS:
        # The last block is never a scrap: a few words alone would be judged out of context.
        limit = start + min(BLOCK_CHARACTERS, (len(text) - start) // 2)
        space = text.rfind(" ", (start + limit) // 2, limit)
        end = space if space > start else limit
        yield _Block(owner, start, text[start:end])
        start = end
    yield _Block(owner, start, text[start:])


def _cuts(text: str, encoding: Encoding, room: int) -> Iterator[tuple[int, int]]:
    """Yield the token and the character before which each segment ends. Segments are of similar length."""
    count = len(encoding)
    if count > room:
        offsets = encoding.offsets
        cut = 0
        while (left := count - cut) > room:
            even = ceil(left / ceil(left / room))
            lengths = range(even - even // 4, min(even + even // 4, room) + 1)
            cut += _best_length(text, offsets, cut, sorted(lengths, key=lambda length: abs(length - even)))
            yield cut, offsets[cut][0]
    yield count, len(text)


def _best_length(text: str, offsets: Sequence[tuple[int, int]], first: int, lengths: Sequence[int]) -> int:
    """Return the first length that ends a sentence, else a word, else a character."""
    word = character = 0
    for length in lengths:
        end, start = offsets[first + length - 1][1], offsets[first + length][0]
        if start < end:  # two tokens share one character's bytes
            continue
        gap = text[end : start + 1]  # some tokenizers count a space as part of the next token
        spaced = gap[:1].isspace()
        mark = text[end - 1 : end]
        if "\n" in gap or (mark in _SENTENCE_ENDS and (spaced or not mark.isascii())):
            return length
        word = word or spaced * length
        character = character or length
    return word or character or lengths[0]
