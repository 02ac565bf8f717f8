"""Logistic regressions on hashed words and word pairs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from earlyrisk.models.hashed import features


class NgramFits:
    def __init__(
        self, texts: Sequence[str], labels: np.ndarray, weights: np.ndarray, bits: int, c: float
    ) -> None:
        rows, columns, values = features(texts, 2**bits)
        places = rows.astype(np.int32), columns.astype(np.int32)
        self.matrix = csr_array((values, places), shape=(len(texts), 2**bits))
        self.labels, self.weights, self.c = labels, weights, c

    def fit(self, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights [buckets, logits] and the biases."""
        matrix = self.matrix[rows]
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
        # Rare n-grams count for more, as in TF-IDF. One that a single text holds would only point to it.
        scale = np.where(counts > 1, np.log((1 + matrix.shape[0]) / (1 + counts)) + 1, 0) / 5
        fitted = LogisticRegression(C=self.c, max_iter=1000, tol=1e-3 / len(self.labels) ** 0.5)
        fitted.fit(matrix.multiply(scale).tocsr(), self.labels[rows], self.weights[rows])
        return (fitted.coef_ * scale).T, fitted.intercept_

    def held_out_logits(self, folds: np.ndarray) -> np.ndarray:
        order = np.argsort(folds, kind="stable")
        parts = []
        for fold in np.unique(folds):
            weights, bias = self.fit(np.flatnonzero(folds != fold))
            parts.append(self.matrix[np.flatnonzero(folds == fold)] @ weights + bias)
        return np.concatenate(parts)[np.argsort(order)]
