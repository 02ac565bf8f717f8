"""The encoder on a CPU. Segments lie end to end in batches, which the cores take in turn."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from threading import local
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from openvino import Model
from openvino import opset13 as ops

from earlyrisk.models.encoder.graph import Floating, build, compile_graph
from earlyrisk.models.encoder.int8 import Int8
from earlyrisk.models.encoder.spec import Output
from earlyrisk.models.encoder.weights import Tokens, Weights

log = logging.getLogger(__name__)

BATCH_TOKENS = 512  # enough to pay for reading the weights, few enough to stay in the cache
# Sizes are rounded up to whole vector registers. Then a segment's sums are taken in the same order in any
# batch, and there are few shapes to compile kernels for.
_LANES = 16
_HIDDEN = -1e4  # added to the attention for padding
_WORST_ERROR = 0.25  # of int8, relative to the tokens' states; about 0.05 is usual


class _Batch(NamedTuple):
    rows: np.ndarray  # in the result
    segments: list[Tokens]


class CpuNetwork:
    def __init__(
        self, weights: Weights, pooling: Output, exact: bool, samples: Sequence[Tokens] | None = None
    ) -> None:
        """With segments to calibrate on, it computes in int8. Without, in bfloat16 if the CPU has it."""
        self._words, self._positions, self._pooling = weights.words, weights.positions, pooling
        self._bias = weights.position_bias
        if self._bias is not None:
            self._bias = np.pad(self._bias, [(0, 0), (0, _LANES), (0, _LANES)])
        first_only = pooling == "cls"
        self._compiled = (
            self._in_int8(weights, first_only, samples) if samples and not exact else None
        ) or compile_graph(build(weights, Floating(), first_only), thread_count(), halves=not exact)
        self._streams = self._compiled.get_property("NUM_STREAMS")
        self._pool, self._own = ThreadPoolExecutor(self._streams, "encoder"), local()

    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        """Return each segment's vector. The cores work on one group while the next is tokenised."""
        results = self._pool.map(self._forward, self._batches(groups))
        rows, vectors = (np.concatenate(parts) for parts in zip(*results, strict=True))
        return vectors[np.argsort(rows, kind="stable")]

    def _batches(self, groups: Iterable[Sequence[Tokens]]) -> Iterator[_Batch]:
        """Yield batches of similar segments and of similar work, so that the cores finish together."""
        done = 0
        for group in groups:
            lengths = _lengths(group)
            order = np.argsort(-lengths, kind="stable")
            count = self._streams * ceil(lengths.sum() / BATCH_TOKENS / self._streams)
            turns = (np.cumsum(lengths[order]) - lengths[order] / 2) * count // lengths.sum()
            for share in np.split(order, np.flatnonzero(np.diff(turns)) + 1):
                while len(share):  # attention pads all to the longest, so that one takes few others along
                    chosen, share = np.split(share, [max(1, 2 * BATCH_TOKENS // lengths[share[0]])])
                    yield _Batch(done + chosen, [group[place] for place in chosen])
            done += len(group)

    def _forward(self, batch: _Batch) -> tuple[np.ndarray, np.ndarray]:
        if not hasattr(self._own, "request"):
            self._own.request = self._compiled.create_infer_request()
        self._own.request.start_async(self._inputs(batch.segments), share_inputs=True)
        self._own.request.wait()
        states, lengths = self._own.request.get_output_tensor().data[0], _lengths(batch.segments)
        if self._pooling == "cls":
            return batch.rows, states.copy()
        if self._pooling == "none":
            return np.repeat(batch.rows, lengths), states[: lengths.sum()].copy()
        return batch.rows, np.stack([own.mean(0) for own in np.split(states, np.cumsum(lengths))[:-1]])

    def _inputs(self, segments: Sequence[Tokens]) -> list[np.ndarray]:
        """Return the inputs that `build` describes."""
        lengths, tokens = _lengths(segments), np.concatenate(segments)
        length = _rounded(lengths.max())
        real = np.arange(length) < lengths[:, None]
        places = np.zeros(_rounded(len(tokens)), np.int32)
        places[: len(tokens)] = np.flatnonzero(real)
        summed = self._positions[places % length]
        summed[: len(tokens)] += self._words[tokens] if tokens.ndim == 1 else tokens
        mask = np.where(real, 0, np.float32(_HIDDEN))[:, None, None]
        if self._bias is not None:
            mask = mask + self._bias[:, :length, :length]
        return [summed[None], np.cumsum(real, dtype=np.int32).reshape(real.shape) - 1, mask, places]

    def _in_int8(self, weights: Weights, first_only: bool, samples: Sequence[Tokens]) -> Any:
        """Return the compiled graph, or None if this encoder or this CPU's kernels do badly in int8."""
        inputs, count, watched = self._inputs(samples), _lengths(samples).sum(), Floating()
        graph = build(weights, watched, first_only)
        graph = Model([*graph.get_results(), *map(ops.result, watched.inputs)], graph.get_parameters())
        # One thread, because a last bit here tips the rounding of weights.
        exact, *seen = (rows[0, :count] for rows in compile_graph(graph, 1, halves=False)(inputs).to_tuple())
        compiled = compile_graph(build(weights, Int8(seen), first_only), thread_count(), halves=False)
        error = np.linalg.norm(compiled.create_infer_request().infer(inputs)[0][0, :count] - exact)
        if error <= _WORST_ERROR * np.linalg.norm(exact):
            return compiled
        log.warning("int8 is too coarse for this encoder on this CPU, so it runs in floating point")
        return None


def thread_count() -> int:
    """Return the cores that this process may use, or `OMP_NUM_THREADS` as torch and numpy would."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else cpu_count()


def _lengths(segments: Sequence[Tokens]) -> np.ndarray:
    return np.fromiter(map(len, segments), np.int64)


def _rounded(size: int) -> int:
    return size + -size % _LANES
