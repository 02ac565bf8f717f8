"""The encoder on a CPU. Segments of one length form a batch, so nothing is padded; each core takes one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from earlyrisk.models.encoder.graph import INPUT, Float32, Graph, add_layers
from earlyrisk.models.encoder.int8 import Int8
from earlyrisk.models.encoder.spec import Output
from earlyrisk.models.encoder.weights import Tokens, Weights

BATCH_TOKENS = 384  # enough to pay for reading the weights, few enough to stay in the cache
_TEAM = 8  # the most threads on one batch, whose matrices are small


class _Batch(NamedTuple):
    rows: list[int]  # in the result
    ids: np.ndarray  # [segments, length], or [segments, length, dim] where the words are already vectors


class CpuNetwork:
    def __init__(self, weights: Weights, pooling: Output, samples: Sequence[list[int]] | None) -> None:
        """With sample segments to calibrate on, the projections run in int8; without, in float32."""
        self._words, self._positions, self._pooling = weights.words, weights.positions, pooling
        graph = Graph()
        states = add_layers(graph, weights, Int8(self._observe(weights, samples)) if samples else Float32())
        self._threads = thread_count()
        self._solo = graph.session([states], threads=1)
        self._team = graph.session([states], min(self._threads, _TEAM)) if self._threads > 1 else self._solo
        self._pool = ThreadPoolExecutor(self._threads, "encoder")

    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        """Return each segment's vector. The cores work on one group while the next is tokenised."""
        batches = self._batches(groups)
        enough = max(2, self._threads // 4)  # with fewer batches, the cores do better to share each
        first = list(islice(batches, enough))
        if len(first) < enough:
            results = [self._forward(self._team, batch) for batch in first]
        else:
            results = list(self._pool.map(partial(self._forward, self._solo), chain(first, batches)))
        rows, vectors = (np.concatenate(parts) for parts in zip(*results, strict=True))
        return vectors[np.argsort(rows, kind="stable")]

    def _batches(self, groups: Iterable[Sequence[Tokens]]) -> Iterator[_Batch]:
        """Yield the longest first, so that the cores finish together."""
        done = 0
        for group in groups:
            by_length = defaultdict(list)
            for index, ids in enumerate(group):
                by_length[len(ids)].append(index)
            for length, indices in sorted(by_length.items(), reverse=True):
                size = max(1, BATCH_TOKENS // length)
                for start in range(0, len(indices), size):
                    chosen = indices[start : start + size]
                    yield _Batch([done + index for index in chosen], np.array([group[i] for i in chosen]))
            done += len(group)

    def _forward(self, session: Any, batch: _Batch) -> tuple[list[int] | np.ndarray, np.ndarray]:
        (states,) = session.run(None, self._inputs(batch.ids))
        if self._pooling == "none":
            return np.repeat(batch.rows, states.shape[1]), np.concatenate(states)
        return batch.rows, states[:, 0].copy() if self._pooling == "cls" else states.mean(1)

    def _inputs(self, ids: np.ndarray) -> dict[str, np.ndarray]:
        return {INPUT: (self._words[ids] if ids.ndim == 2 else ids) + self._positions[: ids.shape[1]]}

    def _observe(self, weights: Weights, samples: Sequence[list[int]]) -> list[np.ndarray]:
        """Return what each projection reads when the samples run in float32."""
        graph, arithmetic = Graph(), Float32()
        add_layers(graph, weights, arithmetic)
        session = graph.session(arithmetic.sources, threads=1, prepack=False)
        runs = [session.run(None, self._inputs(np.array([ids]))) for ids in samples]
        return [np.concatenate(parts, axis=1)[0] for parts in zip(*runs, strict=True)]


def thread_count() -> int:
    """Return the cores that this process may use, or `OMP_NUM_THREADS` as torch and numpy would."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else cpu_count()
