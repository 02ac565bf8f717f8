"""One frozen vector for each text, however long."""

from collections.abc import Callable, Sequence

import numpy as np

from earlyrisk.models.encoder import Embedded, EncoderSpec, load_encoder
from earlyrisk.text.clean import clean

Embed = Callable[[Sequence[str]], np.ndarray]


def embedder(spec: EncoderSpec, device: str | None) -> Embed:
    encoder = load_encoder(spec, device)
    return lambda texts: per_text(encoder.embed([clean(text) for text in texts]))


def per_text(embedded: Embedded) -> np.ndarray:
    """Average each text's segments, by their length."""
    lengths = np.maximum(np.diff(embedded.spans, axis=1), 1).astype(np.float32)
    firsts = np.flatnonzero(np.diff(embedded.owners, prepend=-1))
    return np.add.reduceat(embedded.vectors * lengths, firsts) / np.add.reduceat(lengths, firsts)
