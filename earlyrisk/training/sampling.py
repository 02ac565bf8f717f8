"""How examples are drawn and weighed."""

from collections.abc import Sequence

import numpy as np

_POOL = 16  # batches sorted together: enough to save most padding, few enough to stay random


def shuffled_batches(
    count: int, size: int, rng: np.random.Generator, lengths: Sequence[int] | None = None
) -> list[np.ndarray]:
    """Deal the indices below `count` into batches, of similar length where `lengths` is given."""
    order = rng.permutation(count)
    if lengths is not None:
        order = order[np.lexsort((np.asarray(lengths)[order], np.arange(count) // (size * _POOL)))]
    batches = [order[start : start + size] for start in range(0, count, size)]
    return [batches[place] for place in rng.permutation(len(batches))]


def class_weights(labels: np.ndarray, classes: int, power: float = 1.0) -> np.ndarray:
    """Weigh each class by its rarity. Power 1 gives every class the same total; 0 changes nothing."""
    counts = np.bincount(labels, minlength=classes)
    weights = np.maximum(counts, 1) ** -float(power)
    return (weights * len(labels) / (weights @ counts)).astype(np.float32)
