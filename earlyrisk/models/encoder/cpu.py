"""The encoder on a CPU. Segments lie end to end in batches, which the cores take in turn."""

import ctypes
import logging
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import ceil
from threading import local
from typing import NamedTuple

import numpy as np
from joblib import cpu_count
from openvino import Model
from openvino import opset13 as ops

from earlyrisk.models.encoder.graph import LANES, Floating, build, compile_graph
from earlyrisk.models.encoder.int8 import Int8
from earlyrisk.models.encoder.spec import Output
from earlyrisk.models.encoder.weights import Tokens, Weights

log = logging.getLogger(__name__)

BATCH_TOKENS = 512  # enough to pay for reading the weights, few enough to stay in the cache
_HIDDEN = -1e4  # added to the attention for padding
_WORST_ERROR = 0.25  # of int8, relative to the tokens' states; about 0.05 is usual
_TRIED = 2  # of the samples show that error


class _Batch(NamedTuple):
    rows: np.ndarray  # in the result
    segments: list[Tokens]


class _Cores:
    """A compiled graph, and a thread for each batch that it runs at once."""

    def __init__(self, graph: Model, halves: bool) -> None:
        self.compiled = compile_graph(graph, thread_count(), halves)
        self.streams = self.compiled.get_property("NUM_STREAMS")
        self.pool, self._own = ThreadPoolExecutor(self.streams, "encoder"), local()
        weakref.finalize(self, _keep_if_inherited, self.compiled, os.getpid())

    def infer(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """The result lasts until this thread's next call."""
        if not hasattr(self._own, "request"):
            self._own.request = self.compiled.create_infer_request()
        return self._own.request.infer(inputs, share_inputs=True, share_outputs=True)[0][0]


def _keep_if_inherited(compiled: object, maker: int) -> None:
    """Freeing it after a fork would wait for ever, for threads that only the parent has."""
    if os.getpid() != maker:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(compiled))


class CpuNetwork:
    def __init__(
        self, weights: Weights, pooling: Output, exact: bool, samples: Sequence[Tokens] | None = None
    ) -> None:
        """With segments to calibrate on, it computes in int8. Without, in bfloat16 if the CPU has it."""
        self._words, self._positions, self._pooling = weights.words, weights.positions, pooling
        self._bias = weights.position_bias
        if self._bias is not None:
            self._bias = np.pad(self._bias, [(0, 0), (0, LANES), (0, LANES)])
        if not (samples and not exact and self._try_int8(weights, samples)):
            self._use(build(weights, Floating(), pooling == "cls"), halves=not exact)

    def _use(self, graph: Model, halves: bool) -> None:
        # A fork copies no threads, so each process compiles the graph for itself.
        self._by_process = cache(lambda _: _Cores(graph, halves))
        self._by_process(os.getpid())

    @property
    def _cores(self) -> _Cores:
        return self._by_process(os.getpid())

    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        """Return each segment's vector. The cores work on one group while the next is tokenised."""
        results = self._cores.pool.map(self._forward, self._batches(groups))
        rows, vectors = (np.concatenate(parts) for parts in zip(*results, strict=True))
        return vectors[np.argsort(rows, kind="stable")]

    def _batches(self, groups: Iterable[Sequence[Tokens]]) -> Iterator[_Batch]:
        """Yield batches of similar segments and of similar work, so that the cores finish together."""
        done, streams = 0, self._cores.streams
        for group in groups:
            lengths = _lengths(group)
            order = np.argsort(-lengths, kind="stable")
            count = streams * ceil(lengths.sum() / BATCH_TOKENS / streams)
            turns = (np.cumsum(lengths[order]) - lengths[order] / 2) * count // lengths.sum()
            for share in np.split(order, np.flatnonzero(np.diff(turns)) + 1):
                while len(share):  # attention pads all to the longest, so that one takes few others along
                    chosen, share = np.split(share, [max(1, 2 * BATCH_TOKENS // lengths[share[0]])])
                    yield _Batch(done + chosen, [group[place] for place in chosen])
            done += len(group)

    def _forward(self, batch: _Batch) -> tuple[np.ndarray, np.ndarray]:
        states, lengths = self._cores.infer(self._inputs(batch.segments)), _lengths(batch.segments)
        if self._pooling == "cls":
            return batch.rows, states[: len(lengths)].copy()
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
        spread = np.cumsum(real, dtype=np.int32).reshape(real.shape) - 1
        firsts = [np.resize(spread[:, 0], _rounded(len(segments)))] if self._pooling == "cls" else []
        return [summed[None], spread, mask, places, *firsts]

    def _try_int8(self, weights: Weights, samples: Sequence[Tokens]) -> bool:
        """Return False if this encoder, or this CPU's kernels, do badly in int8."""
        first_only, tried = self._pooling == "cls", samples[:_TRIED]
        exact, *seen = self._observe(weights, samples, first_only)
        self._use(build(weights, Int8(seen), first_only), halves=False)
        exact = exact[: len(tried) if first_only else _lengths(tried).sum()]
        error = self._cores.infer(self._inputs(tried))[: len(exact)] - exact
        if np.linalg.norm(error) <= _WORST_ERROR * np.linalg.norm(exact):
            return True
        log.warning("int8 is too coarse for this encoder on this CPU, so it runs in floating point")
        return False

    def _observe(self, weights: Weights, samples: Sequence[Tokens], first_only: bool) -> list[np.ndarray]:
        """Return the result in float32, and then what each projection read."""
        graph = build(weights, watched := Floating(), first_only)
        graph = Model([*graph.get_results(), *map(ops.result, watched.inputs)], graph.get_parameters())
        # One thread, because a last bit here tips the rounding of weights.
        outputs = compile_graph(graph, 1, halves=False)(self._inputs(samples))
        count = _lengths(samples).sum()
        return [rows[0, :count] for rows in outputs.to_tuple()]


def thread_count() -> int:
    """Return the cores that this process may use, or `OMP_NUM_THREADS` as torch and numpy would."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdecimal() and int(asked) else cpu_count()


def _lengths(segments: Sequence[Tokens]) -> np.ndarray:
    return np.fromiter(map(len, segments), np.int64)


def _rounded(size: int) -> int:
    return size + -size % LANES
