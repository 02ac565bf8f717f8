"""Loads an encoder, and turns texts into vectors with it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.extras import import_extra
from earlyrisk.models.encoder.checkpoint import find_checkpoint
from earlyrisk.models.encoder.device import choose_device
from earlyrisk.models.encoder.spec import EncoderSpec
from earlyrisk.models.encoder.weights import Weights, arrange, has_fast_path, name_tensors
from earlyrisk.records import digest
from earlyrisk.text.segment import Segmenter


class Embedded(NamedTuple):
    """One row for each segment, in the order of the texts. Every text has at least one."""

    vectors: np.ndarray  # [segments, dim] float32, not normalised
    owners: np.ndarray  # [segments] the index of the text
    spans: np.ndarray  # [segments, 2] the first character, and the one after the last


class Network(Protocol):
    def run(self, groups: Iterable[Sequence[list[int]]]) -> np.ndarray:
        """Return one vector for each list of token ids, in order. No group is empty."""


@dataclass(frozen=True)
class Encoder:
    spec: EncoderSpec  # with the revision and the window that are in use
    identity: str  # differs between encoders that give different vectors, rounding aside
    dim: int
    device: str
    segmenter: Segmenter
    network: Network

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
    spec: EncoderSpec, device: str | None = None, deltas: Mapping[str, np.ndarray] | None = None
) -> Encoder:
    """Load an encoder. `deltas` are added to its weights, under the names in `AutoModel`'s state dict."""
    device, deltas = choose_device(device), deltas or {}
    checkpoint = find_checkpoint(spec)
    if not has_fast_path(checkpoint.config()):
        auto = import_extra("earlyrisk.models.encoder.auto").AutoNetwork(
            checkpoint.folder, spec, device, deltas
        )
        spec = msgspec.structs.replace(checkpoint.spec, window=auto.window)
        segmenter = Segmenter(checkpoint.tokenizer(), spec.window)
        return Encoder(spec, _identity(spec, deltas), auto.dim, device, segmenter, auto)
    tensors = name_tensors(checkpoint.tensors(), deltas)
    try:
        weights = arrange(checkpoint.config(), tensors, spec.window, spec.layers)
    except KeyError as error:
        raise InputError(f"the encoder in {checkpoint.folder} lacks {error}") from None
    spec = msgspec.structs.replace(checkpoint.spec, window=weights.window)
    segmenter = Segmenter(checkpoint.tokenizer(), spec.window)
    network = _network(weights, spec, device, segmenter)
    return Encoder(spec, _identity(spec, deltas), weights.dim, device, segmenter, network)


def _network(weights: Weights, spec: EncoderSpec, device: str, segmenter: Segmenter) -> Network:
    # Each runtime is imported only where it is used: torch alone takes seconds.
    if device == "cpu":
        from earlyrisk.models.encoder.cpu import CpuNetwork
        from earlyrisk.models.encoder.int8 import SAMPLE_TEXTS

        samples = None if spec.exact else [segment.ids for segment in segmenter.split(SAMPLE_TEXTS)]
        return CpuNetwork(weights, spec.pooling, samples)
    from earlyrisk.models.encoder.cuda import CudaNetwork

    return CudaNetwork(weights, spec.pooling, device, spec.exact)


def _identity(spec: EncoderSpec, deltas: Mapping[str, np.ndarray]) -> str:
    changes = [f"{name} {sha256(deltas[name].tobytes()).hexdigest()}" for name in sorted(deltas)]
    return digest(str(spec.revision), str(spec.window), spec.pooling, str(spec.layers), *changes)
