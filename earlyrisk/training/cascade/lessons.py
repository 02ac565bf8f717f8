"""What the reader learns from in each stage: labelled passages, retyped and set among other sentences."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from earlyrisk.models.cascade import CLASSES, SIGN
from earlyrisk.text.passages import LENGTH, tidy
from earlyrisk.training.screening.corpus import Example

_SENTENCE = re.compile(r"[^.!?]+[.!?]*")
_PUNCTUATION = re.compile(r'[.,!?;:"()]+')


class Passage(NamedTuple):
    text: str  # own words
    label: str  # one of `CLASSES`
    stage: int = 1  # the first that learns from it
    invented: bool = False


def lessons(passages: Sequence[Passage], stage: int, replay: float, seed: int) -> list[Example]:
    """Return one pass over the stage's own passages, and over the share `replay` of the earlier ones."""
    known = [passage for passage in passages if passage.stage <= stage and passage.text]
    ordinary = [passage.text for passage in known if passage.label == "N" and not passage.invented]
    random = Random(f"{seed} {stage}")
    examples = []
    for text, label, first, invented in known:
        # Ordinary passages are half of all, and have the least left to teach.
        if first < stage and not invented and random.random() >= replay / (2 if label == "N" else 1):
            continue
        texts = [text] if invented or random.random() >= 0.12 else []
        if not texts or (invented and random.random() < 0.5):
            texts.append(_among(text, random.choice(ordinary or [""]), random))
        targets = {SIGN: (float(CLASSES.index(label)), 1.0)}
        examples += [Example(tidy(_retyped(each, random)), SIGN, 0, targets) for each in texts]
    return examples


def _among(text: str, other: str, random: Random) -> str:
    """A statement counts wherever it stands."""
    around = _SENTENCE.findall(other)
    while around and sum(map(len, around)) + len(text) > LENGTH:
        around.pop()
    place = random.randint(0, len(around))
    return " ".join(f"{part.rstrip('.')}." for part in [*around[:place], text, *around[place:]])


def _retyped(text: str, random: Random) -> str:
    if random.random() < 0.12:
        text = _PUNCTUATION.sub(" ", text)
    if random.random() < 0.1:
        text = " ".join(_slip(word, random) if random.random() < 0.15 else word for word in text.split())
    return text


def _slip(word: str, random: Random) -> str:
    if len(word) < 5:
        return word
    at = random.randrange(1, len(word) - 1)
    slips = word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]
    return word[:at] + random.choice(slips) + word[at + 2 :]
