"""Mixes each signal's head with hashed n-grams and calibrates the two, on logits from held-out folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from earlyrisk.metrics.classification import confusion_matrix, measures
from earlyrisk.models.hashed import features
from earlyrisk.models.screening.heads import level_probabilities
from earlyrisk.training.sampling import class_weights
from earlyrisk.training.screening.corpus import Example

NGRAM_C = 10.0
_POWERS = np.linspace(0, 1, 5)  # of a level's rarity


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


class Calibrated(NamedTuple):
    weights: dict[str, np.ndarray]
    labels: np.ndarray
    probabilities: np.ndarray  # out of fold


def calibrate(signal: str, corpus: Sequence[Example], logits: np.ndarray, bits: int) -> Calibrated:
    places = [place for place, example in enumerate(corpus) if example.role == signal]
    texts, _, folds, targets = zip(*(corpus[place] for place in places), strict=True)
    labels = np.array([own[signal][0] for own in targets])
    fits = NgramFits(texts, labels, np.ones(len(labels)), bits, NGRAM_C)
    inputs = np.hstack([logits[places], fits.held_out_logits(np.array(folds))])
    mix = LogisticRegression(max_iter=1000).fit(inputs, labels)
    ngrams, bias = fits.fit()
    weights = {
        f"{signal}/ngrams": ngrams.astype(np.float16),
        f"{signal}/mix": mix.coef_.T.astype(np.float32),
        f"{signal}/offset": (mix.intercept_ + mix.coef_[:, -len(bias) :] @ bias).astype(np.float32),
    }
    return Calibrated(weights, labels, level_probabilities(inputs @ mix.coef_.T + mix.intercept_))


def level_weights(calibrated: Calibrated) -> list[float]:
    """Return the weights on the levels' probabilities that give the best sum of weighted and macro F1."""
    _, labels, probabilities = calibrated
    levels = probabilities.shape[1]

    def quality(weights: np.ndarray) -> float:
        found = measures(confusion_matrix(labels, (probabilities * weights).argmax(axis=1), levels))
        return float(found["f1"] + found["macro_f1"])

    return max((class_weights(labels, levels, power) for power in _POWERS), key=quality).tolist()
