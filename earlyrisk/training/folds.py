"""Folds for cross-validation."""

import numpy as np


def deal(labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each place a fold, so that every fold has its share of each label, however rare."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return np.argsort(order) % folds
