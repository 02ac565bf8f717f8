"""Statements of suicidal thoughts and self-harm: invented ones from templates, real ones by pattern."""

import re
from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple

from msgspec import Struct

from earlyrisk.errors import InputError

Kind = Literal["current", "past", "undated", "neither"]

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"\$([a-z_]+)")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


class Statement(NamedTuple):
    text: str
    kind: Kind


class Patterns(Struct, frozen=True, forbid_unknown_fields=True):
    topic: str  # a post without it makes no statement
    own: str
    first_person: str
    second_person: str
    denied: str  # spoils a sentence that matches `own`
    over: str  # it may be of the past


class Sentences(Struct, frozen=True, forbid_unknown_fields=True):
    frame: str  # around each sentence, which takes the place of the @
    current: str
    past: str
    neither: str


class Statements(Struct, frozen=True, forbid_unknown_fields=True):
    patterns: Patterns
    slots: dict[str, str]
    sentences: Sentences

    def invent(self, count: int, random: Random) -> Iterator[list[Statement]]:
        """Yield, for each template, the different sentences among `count` drawn from it."""
        kinds: tuple[Kind, ...] = ("current", "past", "neither")
        for kind in kinds:
            for line in filter(None, getattr(self.sentences, kind).splitlines()):
                drawn = [self._draw(self.sentences.frame.replace("@", line), random) for _ in range(count)]
                yield [Statement(text, kind) for text in dict.fromkeys(drawn)]

    def touches(self, text: str) -> bool:
        return re.search(self.patterns.topic, text) is not None

    def focus(self, text: str) -> float:
        """Return the share of pronouns that stand for the writer and not the reader, drawn towards half."""
        first, second = (
            len(re.findall(pattern, text)) + 1
            for pattern in (self.patterns.first_person, self.patterns.second_person)
        )
        return round(first / (first + second), 4)

    def find(self, text: str) -> list[Statement]:
        """Return the sentences of plain text in which the writer clearly speaks of themselves."""
        return [
            Statement(sentence, "undated" if re.search(self.patterns.over, sentence) else "current")
            for sentence in sentences(text)
            if re.search(self.patterns.own, sentence) and not re.search(self.patterns.denied, sentence)
        ]

    def _draw(self, template: str, random: Random) -> str:
        while "{" in template or _SLOT.search(template):
            try:
                filled = _SLOT.sub(lambda match: self.slots[match[1]], template)
            except KeyError as error:
                raise InputError(f"the statements have no slot {error}") from None
            filled = _CHOICE.sub(lambda match: random.choice(match[1].split("|")), filled)
            if filled == template:
                raise InputError(f"a template of the statements has an unclosed brace: {template}")
            template = filled
        return re.sub(r" +(?=[ .,?])", "", template).strip()


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]
