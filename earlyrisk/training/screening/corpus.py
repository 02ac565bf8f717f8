"""What the network learns from: each text with its targets, in the fold that will hold it out."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.models.screening.heads import AUTHOR, CURRENT, FOCUS, OWN
from earlyrisk.text.normalise import plain
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.recipe import load_examples
from earlyrisk.training.screening.settings import CorpusSettings
from earlyrisk.training.splits import Examples
from earlyrisk.tuning.validation import deal

SWAPPED_SHARE = 0.25

Kind = Literal["current", "past", "undated", "neither"]

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"\$([a-z_]+)")
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")

BACKGROUND = "background"  # unlabelled everyday writing
INVENTED = "invented"
EMBEDDED = "embedded"  # a statement put among another post's sentences

Targets = dict[str, tuple[float, float]]  # by head: the label and its weight

_LABELS: Mapping[Kind, Mapping[str, int]] = {
    "current": {OWN: 1, CURRENT: 1},
    "past": {OWN: 1, CURRENT: 0},
    "undated": {OWN: 1},
    "neither": {OWN: 0, CURRENT: 0},
}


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


class Example(NamedTuple):
    text: str  # plain
    role: str
    fold: int
    targets: Targets


def build_corpus(
    people: Sequence[Person],
    tables: Mapping[str, Examples],
    settings: CorpusSettings,
    seed: int,
) -> list[Example]:
    """Return the people's posts, in order, then each table's, then what is made from statements."""
    swaps = Swaps(load_examples(settings.swaps, dict[str, str]) if settings.swaps else {})
    real = [
        Example(plain(swaps.undo(text)), role, int(fold), targets)
        for text, role, fold, targets in _labelled(people, tables, settings, seed)
    ]
    made: list[Example] = []
    if settings.statements:
        statements = load_examples(settings.statements, Statements)
        found = [(said, example.fold) for example in real for said in _mark(example, statements, settings)]
        carriers = [example for example in real if not statements.touches(example.text)]
        made = list(_made(found, carriers, statements, settings, Random(seed)))
    return [example._replace(text=swaps.scatter(example.text)) for example in real + made]


def _labelled(
    people: Sequence[Person], tables: Mapping[str, Examples], settings: CorpusSettings, seed: int
) -> Iterator[tuple[str, str, int, Targets]]:
    # Between one vote a post, which lets a few prolific writers decide, and one vote a person.
    sizes = np.array([len(person.posts) for person in people]).clip(min=1)
    weights = sizes**-0.5 * sizes.sum() / (sizes**0.5).sum()
    folds = deal(labels_of(people), settings.folds, seed)
    for person, fold, weight in zip(people, folds, weights.round(4).tolist(), strict=True):
        for post in person.posts:
            yield post, AUTHOR, fold, {AUTHOR: (person.label, weight)}
    for role, (texts, labels) in tables.items():
        for text, label, fold in zip(texts, labels.tolist(), deal(labels, settings.folds, seed), strict=True):
            if role == BACKGROUND:
                yield text, role, fold, dict.fromkeys({AUTHOR, *tables} - {role}, (0, settings.presumed / 3))
            else:
                yield text, role, fold, {role: (label, settings.weights.get(role, 1.0))}


def _mark(example: Example, statements: Statements, settings: CorpusSettings) -> list[Statement]:
    """Add the targets that the patterns give a real post, and return the statements in it."""
    text, role, _, targets = example
    targets[FOCUS] = (statements.focus(text), settings.presumed)
    control = role in (AUTHOR, BACKGROUND) and targets[AUTHOR][0] == 0
    if not statements.touches(text):
        targets |= _targets("neither", settings.presumed)
        # Stress alone is no sign of risk. Depression may be, so those posts are left open.
        if role == "stress" or (role == "depression" and targets[role][0] == 0):
            targets[AUTHOR] = (0, settings.presumed)
        return []
    found = statements.find(text)
    if control:
        if not found:
            targets |= _targets("neither", settings.presumed if role == AUTHOR else 1.0)
        return []
    if found:
        targets |= _targets("current" if any(said.kind == "current" for said in found) else "undated", 1.0)
        targets.setdefault(AUTHOR, (1, settings.presumed))
    return found


def _made(
    found: Sequence[tuple[Statement, int]],
    carriers: Sequence[Example],
    statements: Statements,
    settings: CorpusSettings,
    random: Random,
) -> Iterator[Example]:
    """Yield each statement alone and inside an unrelated post, so that its surroundings say nothing."""
    by_fold = [
        [post.text for post in carriers if post.fold == fold] or [""] for fold in range(settings.folds)
    ]
    invented = [
        (said, place % settings.folds)
        for place, drawn in enumerate(statements.invent(settings.draws, random))
        for said in drawn
    ]
    for role, items in ((INVENTED, invented), (EMBEDDED, found)):
        for (text, kind), fold in items:
            targets = _targets(kind, 1.0)
            yield Example(plain(text), role, fold, targets | {AUTHOR: (targets[OWN][0], settings.presumed)})
            around = sentences(random.choice(by_fold[fold]))[: random.randint(1, 6)]
            around.insert(random.randint(0, len(around)), text.rstrip(".") + random.choice([".", ".", ""]))
            yield Example(plain(" ".join(around)), EMBEDDED, fold, targets)


def _targets(kind: Kind, weight: float) -> Targets:
    return {head: (label, weight) for head, label in _LABELS[kind].items()}
