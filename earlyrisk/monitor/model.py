"""What the monitor needs of a model, and a fold that any model of single posts can use."""

import struct
from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from earlyrisk.records import Round, Signals

_MEMORY = struct.Struct("<d")


class Reading(Struct, frozen=True):
    """What a model makes of one post alone."""

    signals: Signals
    span: tuple[int, int]  # the characters that weigh most
    weight: float  # from 0 to 1: how much the post speaks for an alert; ranks the evidence
    judged: bool = True  # false for text that the model cannot judge, such as an empty post
    features: Any = None  # whatever the model's own `fold` needs


class History(Struct, frozen=True):
    """A subject's new rounds, and the model's memory of the earlier ones (empty at first)."""

    memory: bytes
    rounds: Sequence[Sequence[Reading]]


class Model(Protocol):
    """A result depends on that subject's past alone: never on the batch, or on how calls are cut.

    A model whose `wants_context` is true is called as `read(texts, contexts)`, with each text's
    `Round.context`. One whose `flaky` is true may be slow or fail for a while, and is waited for.
    """

    @property
    def holds_text(self) -> bool:
        """Whether the memory holds post text."""

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """Read each raw post. Nothing is truncated."""

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        """Return each subject's new, bounded memory and its score after each round."""


def read_rounds(model: Model, rounds: Sequence[Round]) -> list[Reading]:
    """Read every post of the rounds in one call."""
    texts = [post.content for round in rounds for post in round.posts]
    if not texts:
        return []
    if getattr(model, "wants_context", False):
        return model.read(texts, [round.context for round in rounds for _ in round.posts])  # type: ignore[call-arg]
    return model.read(texts)


def fold_peak(histories: Sequence[History], decay: float = 1.0) -> list[tuple[bytes, list[float]]]:
    """Score each round by the highest `Reading.weight` so far, which fades by `decay` with each round."""
    folded = []
    for history in histories:
        (peak,) = _MEMORY.unpack(history.memory) if history.memory else (0.0,)
        scores = []
        for readings in history.rounds:
            peak *= decay
            for reading in readings:
                if reading.judged and reading.weight > peak:
                    peak = reading.weight
            scores.append(peak)
        folded.append((_MEMORY.pack(peak), scores))
    return folded
