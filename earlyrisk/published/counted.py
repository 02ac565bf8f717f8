"""An estimator on the TF-IDF of all that a subject has written. The memory is a count for each term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from earlyrisk.models.bundle import check_cleaning
from earlyrisk.monitor.model import History, Reading
from earlyrisk.published.estimators import load_estimator, probabilities
from earlyrisk.published.features import Ngrams
from earlyrisk.published.histories import read_alone
from earlyrisk.text.words import Wording

TERMS = "terms.json"
_ROUNDS_AT_ONCE = 512


@dataclass(frozen=True)
class Counted:
    words: Wording
    ngrams: Ngrams
    estimator: Any
    holds_text = True  # the counts show which words a subject used

    def read(self, texts: Sequence[str]) -> list[Reading]:
        counts = self.ngrams.count(self.words.documents(texts))
        cuts = counts.indptr[1:-1]
        rows = zip(np.split(counts.indices, cuts), np.split(counts.data, cuts), strict=True)
        return read_alone(self, texts, list(rows)[: len(texts)])

    def fold(self, histories: Sequence[History]) -> list[tuple[bytes, list[float]]]:
        memories: list[bytes] = []
        scores: list[float] = []
        waiting: list[np.ndarray] = []
        for history in histories:
            terms, counts = np.frombuffer(history.memory, "<i4").reshape(2, -1)
            total = np.zeros(len(self.ngrams.terms), np.int32)
            total[terms] = counts
            for readings in history.rounds:
                for terms, counts in (reading.features for reading in readings if reading.judged):
                    total[terms] += counts.astype(np.int32)
                waiting.append(_used(total))
                if len(waiting) == _ROUNDS_AT_ONCE:
                    scores += self._scores(waiting)
                    waiting.clear()
            memories.append(_used(total).tobytes())
        remaining = iter(scores + self._scores(waiting))
        return [
            (memory, [next(remaining) for _ in history.rounds])
            for memory, history in zip(memories, histories, strict=True)
        ]

    def _scores(self, rows: Sequence[np.ndarray]) -> list[float]:
        if not rows:
            return []
        terms, counts = np.hstack(rows)
        starts = np.cumsum([0, *(row.shape[1] for row in rows)])
        matrix = sparse.csr_matrix((counts.astype(float), terms, starts), (len(rows), len(self.ngrams.terms)))
        risks = probabilities(self.estimator, self.ngrams.weigh(matrix))[:, 1]
        return np.where(np.diff(starts) > 0, risks, 0).tolist()


def _used(total: np.ndarray) -> np.ndarray:
    """Return the terms that occur, above their counts."""
    terms = np.flatnonzero(total)
    return np.array([terms, total[terms]], "<i4")


def load(folder: Path, config: Mapping[str, Any], device: str | None) -> Counted:
    check_cleaning(folder, config["cleaning"])
    ngrams = msgspec.json.decode((folder / TERMS).read_bytes(), type=Ngrams)
    return Counted(msgspec.convert(config["words"], Wording), ngrams, load_estimator(folder))
