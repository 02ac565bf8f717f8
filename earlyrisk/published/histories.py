"""What the models that judge a whole history share (Nisa and Muhammad, 2021): a fold over packed segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from msgspec import Struct, msgpack
from msgspec.structs import replace

from earlyrisk.monitor.model import History, Model, Reading
from earlyrisk.records import Signals
from earlyrisk.text.packing import pack
from earlyrisk.text.writing_systems import scripts_in

Placed = tuple[str, int]  # a segment and its position in the history


def read_alone(model: Model, texts: Sequence[str], features: Sequence[Any]) -> list[Reading]:
    unscored = [
        Reading(Signals(), (0, len(text)), 0.0, bool(scripts_in(text)), own)
        for text, own in zip(texts, features, strict=True)
    ]
    folded = model.fold([History(b"", [[reading]]) for reading in unscored])
    return [
        replace(reading, signals=Signals(risk), weight=risk) if reading.judged else reading
        for reading, (_, (risk,)) in zip(unscored, folded, strict=True)
    ]


class Scorer(Protocol):
    @property
    def width(self) -> int: ...

    def terms(self, segments: Sequence[Placed]) -> np.ndarray:
        """Return what each segment adds to its subject's sum, as [segment, width]."""

    def scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return the score of each sum of `counts` segments."""


class Memory(Struct, array_like=True):
    closed: int
    total: bytes
    segment: list[str]


@dataclass(frozen=True)
class Segmented:
    scorer: Scorer
    size: int
    holds_text = True

    def read(self, texts: Sequence[str]) -> list[Reading]:
        return read_alone(self, texts, texts)

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        memories = [self._recall(history.memory) for history in histories]
        rows: dict[Placed, int] = {}
        plans = [
            [self._add(memory, readings, rows) for readings in history.rounds]
            for memory, history in zip(memories, histories, strict=True)
        ]
        terms = self.scorer.terms(list(rows)) if rows else np.zeros((0, self.scorer.width))
        sums, counts = [], []
        for memory, plan in zip(memories, plans, strict=True):
            total = np.frombuffer(memory.total)
            for closed, opened, count in plan:
                total = total + terms[closed].sum(axis=0)
                sums.append(total + terms[opened].sum(axis=0))
                counts.append(count)
            memory.total = total.tobytes()
        scores = iter(self._scores(np.array(sums), np.array(counts)).tolist())
        return [
            (msgpack.encode(memory), [next(scores) for _ in plan])
            for memory, plan in zip(memories, plans, strict=True)
        ]

    def _recall(self, memory: bytes) -> Memory:
        return (
            msgpack.decode(memory, type=Memory)
            if memory
            else Memory(0, np.zeros(self.scorer.width).tobytes(), [])
        )

    def _add(
        self, memory: Memory, readings: Sequence[Reading], rows: dict[Placed, int]
    ) -> tuple[list[int], list[int], int]:
        """Pack one round. Return the rows of the segments it closes, the open one's, and the count."""
        closed = []
        for reading in readings:
            for text in pack(memory.segment, reading.features if reading.judged else "", self.size):
                closed.append(rows.setdefault((text, memory.closed), len(rows)))
                memory.closed += 1
        opened = (
            [rows.setdefault((" ".join(memory.segment), memory.closed), len(rows))] if memory.segment else []
        )
        return closed, opened, memory.closed + len(opened)

    def _scores(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(counts))
        if counts.any():
            scores[counts > 0] = self.scorer.scores(sums[counts > 0], counts[counts > 0])
        return scores.clip(0, 1)
