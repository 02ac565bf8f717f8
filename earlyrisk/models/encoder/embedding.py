"""Loads an encoder, and turns texts into vectors with it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol

import msgspec
import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.encoder.spec import EncoderSpec, Output
from earlyrisk.models.encoder.weights import Tokens, Weights, arrange, has_fast_path, name_tensors
from earlyrisk.records import digest
from earlyrisk.text.segment import Segmenter

Precision = Literal["exact", "half", "int8"]  # half is float32 on a CPU without bfloat16


class Embedded(NamedTuple):
    """One row for each segment, in the order of the texts. Every text has at least one."""

    vectors: np.ndarray  # [segments, dim] float32, not normalised
    owners: np.ndarray  # [segments] the index of the text
    spans: np.ndarray  # [segments, 2] the first character, and the one after the last


class Network(Protocol):
    def run(self, groups: Iterable[Sequence[Tokens]]) -> np.ndarray:
        """Return a vector for each segment, in order; with no pooling, for each token. No group is empty."""


@dataclass(frozen=True)
class Encoder:
    spec: EncoderSpec  # with the revision and the window that are in use
    identity: str  # differs between encoders that give different vectors, rounding aside
    dim: int
    device: str
    segmenter: Segmenter
    network: Network
    precision: Precision

    def embed(self, texts: Sequence[str]) -> Embedded:
        """Encode texts as they are: cleaning is the caller's. No vector depends on the other texts."""
        places: list[tuple[int, int, int]] = []

        def groups() -> Iterator[list[list[int]]]:
            for group in self.segmenter.groups(texts):
                places.extend([segment[:3] for segment in group])
                yield [segment.ids for segment in group]

        vectors = self.network.run(groups()) if len(texts) else np.empty((0, self.dim), np.float32)
        table = np.array(places, np.int64).reshape(-1, 3)
        return Embedded(vectors, table[:, 0], table[:, 1:])


def load_encoder(
    spec: EncoderSpec,
    device: str | None = None,
    deltas: Mapping[str, np.ndarray] | None = None,
    int8: bool = True,
) -> Encoder:
    """Load an encoder. `deltas` are added to its weights, under the names in `AutoModel`'s state dict.

    Go without `int8` under a steep head, whose probabilities it would move by far more than 0.01.
    """
    device, deltas = choose_device(device), deltas or {}
    checkpoint = find_checkpoint(spec)
    if not has_fast_path(checkpoint.config()):
        module = import_extra("earlyrisk.models.encoder.auto", f"{spec.name} has no fast path")
        auto = module.AutoNetwork(checkpoint.folder, spec, device, deltas)
        spec = msgspec.structs.replace(checkpoint.spec, window=auto.window)
        segmenter = Segmenter(checkpoint.tokenizer(), spec.window)
        return Encoder(spec, _identity(spec, deltas), auto.dim, device, segmenter, auto, "exact")
    tokenizer, tensors = checkpoint.tokenizer(), name_tensors(checkpoint.tensors(), deltas)
    try:
        weights = arrange(checkpoint.config(), tensors, spec.window, spec.layers)
    except KeyError as error:
        raise InputError(f"the encoder in {checkpoint.folder} lacks {error}") from None
    spec = msgspec.structs.replace(checkpoint.spec, window=weights.window)
    segmenter = Segmenter(tokenizer, spec.window)
    identity = _identity(spec, deltas)
    del deltas, tensors  # the next step needs the most memory
    network = load_network(weights, spec.pooling, device, spec.exact, segmenter if int8 else None)
    precision: Precision = (
        "exact" if _is_exact(spec.exact) else "int8" if int8 and device == "cpu" else "half"
    )
    return Encoder(spec, identity, weights.dim, device, segmenter, network, precision)


def load_network(
    weights: Weights, pooling: Output, device: str, exact: bool = False, int8: Segmenter | None = None
) -> Network:
    """With `int8`, a CPU computes in int8, calibrated on a few texts which that segmenter cuts."""
    exact = _is_exact(exact)
    # Each runtime is imported only where it is used: torch alone takes seconds.
    if device == "cpu":
        from earlyrisk.models.encoder.cpu import CpuNetwork
        from earlyrisk.models.encoder.int8 import SAMPLE_TEXTS

        samples = [segment.ids for segment in int8.split(SAMPLE_TEXTS)] if int8 else None
        return CpuNetwork(weights, pooling, exact, samples)
    from earlyrisk.models.encoder.cuda import CudaNetwork

    return CudaNetwork(weights, pooling, device, exact)


def _is_exact(wanted: bool) -> bool:
    asked = os.environ.get("EARLYRISK_EXACT") or "0"
    if asked not in ("0", "1"):
        raise InputError(f'EARLYRISK_EXACT is "{asked}": set it to 1 for float32, or to 0')
    return wanted or asked == "1"


def _identity(spec: EncoderSpec, deltas: Mapping[str, np.ndarray]) -> str:
    changes = [f"{name} {sha256(deltas[name].tobytes()).hexdigest()}" for name in sorted(deltas)]
    return digest(str(spec.revision), str(spec.window), spec.pooling, str(spec.layers), *changes)
