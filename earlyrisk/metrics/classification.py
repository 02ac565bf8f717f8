"""Measures of a classifier of single posts. Classes count from 0; of two, class 1 is the positive one."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from earlyrisk.metrics.intervals import Interval, draws, interval

BINS = 10


def calibration_error(probabilities: ArrayLike, outcomes: ArrayLike) -> float:
    """Return the expected calibration error, over ten bins of equal width.

    >>> calibration_error([0.25, 0.25, 1.0, 1.0], [0, 1, 1, 1])
    0.125
    """
    claimed = np.asarray(probabilities, float)
    bins = np.minimum(claimed * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, claimed - np.asarray(outcomes))).sum() / len(claimed))


class Report(Struct, frozen=True):
    measures: dict[str, float]
    intervals: dict[str, Interval]  # 95%, by bootstrap over posts
    confusion: list[list[int]]  # a row for each true class
    recalls: list[float]


def confusion_matrix(gold: ArrayLike, predicted: ArrayLike, classes: int) -> np.ndarray:
    cells = np.asarray(gold, dtype=np.int64) * classes + np.asarray(predicted, dtype=np.int64)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def measures(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Measure a confusion matrix, or a stack of them. A ratio with nothing to count is 0.

    `precision`, `recall` and `f1` are the positive class's of two, and weighted by support with more.
    """
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    support, called = confusion.sum(axis=-1), confusion.sum(axis=-2)
    share = _ratio(support, support.sum(axis=-1, keepdims=True))
    precision, recall, f1 = _ratio(hits, called), _ratio(hits, support), _ratio(2 * hits, support + called)
    per_class = {"precision": precision, "recall": recall, "f1": f1}
    if confusion.shape[-1] == 2:
        result = {name: values[..., 1] for name, values in per_class.items()} | {
            "specificity": recall[..., 0]
        }
    else:
        result = {name: (values * share).sum(axis=-1) for name, values in per_class.items()}
    return result | {
        "accuracy": (recall * share).sum(axis=-1),
        "macro_f1": _ratio(f1.sum(axis=-1), (support + called > 0).sum(axis=-1)),
    }


def classification_report(gold: ArrayLike, predicted: ArrayLike, classes: int) -> Report:
    confusion = confusion_matrix(gold, predicted, classes)
    drawn = np.concatenate(list(draws(confusion.ravel(), seed=0))).reshape(-1, classes, classes)
    return Report(
        {name: float(value) for name, value in measures(confusion).items()},
        {name: interval(values) for name, values in measures(drawn).items()},
        confusion.tolist(),
        _ratio(np.diagonal(confusion), confusion.sum(axis=1)).tolist(),
    )


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.maximum(below, 1)
