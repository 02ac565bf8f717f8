"""Mixes each signal's head with hashed n-grams and calibrates the two, on logits from held-out folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from earlyrisk.metrics.classification import confusion_matrix, measures
from earlyrisk.models.screening.signals import level_probabilities
from earlyrisk.training.sampling import class_weights
from earlyrisk.training.screening.corpus import Example
from earlyrisk.training.screening.ngrams import NgramFits

NGRAM_C = 10.0
_POWERS = np.linspace(0, 1, 5)  # of a level's rarity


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
