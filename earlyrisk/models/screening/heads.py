"""The multi-task heads (Attention Fusion, Ilias and Askounis, 2023), and their calibrated signals.

Written for numpy and torch alike, so that what is trained is what runs, and scoring needs no torch.
"""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from earlyrisk.models.hashed import features, ngram_logits

Array = Any  # of the library that is passed as `xp`

AUTHOR = "author"  # the writer is one of the collection's positives
OWN = "own"  # the post tells of the writer's own suicidal thoughts or self-harm, at any time
CURRENT = "current"  # and they are not over
FOCUS = "focus"  # it is about the writer, more than about the reader
STATEMENTS = (OWN, CURRENT)  # one segment suffices for these; the other heads judge the whole post
SIGNALS = ("depression", "stress", "severity")

# The n-grams' logits grow with the root of a post's length, and would at last outweigh the network. So they
# stop growing at about 1,000 words, which 1% of the training posts exceed.
_MOST_NGRAMS = 2000


def layer_sizes(heads: Mapping[str, int], dim: int, width: int) -> dict[str, tuple[int, int]]:
    """Return the inputs and outputs of each layer. `heads` gives each head's number of logits."""
    sizes = {"shared": (dim, width)}
    for head, logits in heads.items():
        sizes |= {
            f"{head}/task": (dim, width),
            f"{head}/gate": (2 * width, width // 2),
            f"{head}/share": (width // 2, 1),
            f"{head}/out": (width, logits),
        }
    return sizes


def segment_logits(vectors: Array, weights: Mapping[str, Array], head: str, xp: ModuleType = np) -> Array:
    def dense(layer: str, inputs: Array) -> Array:
        return inputs @ weights[f"{layer}/weight"] + weights[f"{layer}/bias"]

    vectors = unit_scale(vectors)
    shared, task = dense("shared", vectors).clip(min=0), dense(f"{head}/task", vectors).clip(min=0)
    gate = dense(f"{head}/gate", xp.hstack([task, shared])).clip(min=0)
    share = sigmoid(dense(f"{head}/share", gate), xp)
    return dense(f"{head}/out", share * task + (1 - share) * shared)


def unit_scale(vectors: Array) -> Array:
    """Encoders differ in the scale of their vectors, and one learning rate has to suit them all."""
    return vectors / (vectors * vectors).mean(-1)[:, None] ** 0.5


def strongest(values: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Return the place of each owner's highest value."""
    return np.lexsort((-values, owners))[np.flatnonzero(np.diff(owners, prepend=-1))]


def post_logits(logits: np.ndarray, owners: np.ndarray, head: str) -> np.ndarray:
    """Pool the logits of each post's segments, which are of similar length."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if head in STATEMENTS:
        return np.maximum.reduceat(logits, starts)
    return np.add.reduceat(logits, starts) / np.bincount(owners)[:, None]


def sigmoid(logits: Array, xp: ModuleType = np) -> Array:
    return (1 + xp.tanh(logits / 2)) / 2


def signal_probabilities(
    texts: Sequence[str], logits: Mapping[str, np.ndarray], weights: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return each signal's probabilities, [texts, levels]."""
    if not logits:
        return {}
    hashed = features(texts, len(weights[f"{next(iter(logits))}/ngrams"]))
    excess = np.bincount(hashed[0], minlength=len(texts)).clip(min=_MOST_NGRAMS)[:, None] / _MOST_NGRAMS
    found = {}
    for signal, own in logits.items():
        ngrams = ngram_logits(hashed, weights[f"{signal}/ngrams"], len(texts)) / np.sqrt(excess)
        mixed = np.hstack([own, ngrams]) @ weights[f"{signal}/mix"] + weights[f"{signal}/offset"]
        found[signal] = level_probabilities(mixed)
    return found


def level_probabilities(logits: np.ndarray) -> np.ndarray:
    """One logit stands for two levels."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
