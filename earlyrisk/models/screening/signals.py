"""The calibrated signals of a post, from its head's logits and those of hashed n-grams."""

from collections.abc import Mapping, Sequence

import numpy as np

from earlyrisk.models.hashed import features


def signal_probabilities(
    texts: Sequence[str], logits: Mapping[str, np.ndarray], weights: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Return each signal's probabilities, [texts, levels]."""
    if not logits:
        return {}
    rows, columns, values = features(texts, len(weights[f"{next(iter(logits))}/ngrams"]))
    found = {}
    for signal, own in logits.items():
        counted = weights[f"{signal}/ngrams"][columns].T * values
        ngrams = np.column_stack([np.bincount(rows, column, len(texts)) for column in counted])
        mixed = np.hstack([own, ngrams]) @ weights[f"{signal}/mix"] + weights[f"{signal}/offset"]
        found[signal] = level_probabilities(mixed)
    return found


def level_probabilities(logits: np.ndarray) -> np.ndarray:
    """One logit stands for two levels."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
