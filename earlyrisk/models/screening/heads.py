"""The multi-task heads: Attention Fusion (Ilias and Askounis, 2023) on one shared encoder.

Written for numpy and torch alike, so that what is trained is what runs, and scoring needs no torch.
"""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

import numpy as np

Array = Any  # of the library that is passed as `xp`

AUTHOR = "author"  # the writer is one of the collection's positives
OWN = "own"  # the post tells of the writer's own suicidal thoughts or self-harm, at any time
CURRENT = "current"  # and they are not over
FOCUS = "focus"  # it is about the writer, more than about the reader
STATEMENTS = (OWN, CURRENT)  # one segment suffices for these; the other heads judge the whole post
SIGNALS = ("depression", "stress", "severity")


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

    # Encoders differ in the scale of their vectors, and one learning rate has to suit them all.
    vectors = vectors / (vectors * vectors).mean(-1)[:, None] ** 0.5
    shared, task = dense("shared", vectors).clip(min=0), dense(f"{head}/task", vectors).clip(min=0)
    gate = dense(f"{head}/gate", xp.hstack([task, shared])).clip(min=0)
    share = sigmoid(dense(f"{head}/share", gate), xp)
    return dense(f"{head}/out", share * task + (1 - share) * shared)


def post_logits(logits: np.ndarray, owners: np.ndarray, head: str) -> np.ndarray:
    """Pool the logits of each post's segments, which are of similar length."""
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    if head in STATEMENTS:
        return np.maximum.reduceat(logits, starts)
    return np.add.reduceat(logits, starts) / np.bincount(owners)[:, None]


def sigmoid(logits: Array, xp: ModuleType = np) -> Array:
    return (1 + xp.tanh(logits / 2)) / 2
