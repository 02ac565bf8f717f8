"""The scikit-learn estimators that a recipe can name."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from earlyrisk.errors import InputError
from earlyrisk.models.ngrams import Ngrams, NgramSettings
from earlyrisk.models.words import Wording

ESTIMATORS = {
    "majority": partial(DummyClassifier, strategy="most_frequent"),
    "logistic": partial(LogisticRegression, max_iter=1000),
    "svm": SVC,
    "naive-bayes": ComplementNB,
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "knn": KNeighborsClassifier,
}


def fit_estimator(settings: Mapping[str, Any], features: Any, labels: np.ndarray, seed: int) -> Any:
    """Fit `kind` with the other keys as its arguments. `positive_weight` weighs class 1 against class 0."""
    arguments = dict(settings)
    if (kind := arguments.pop("kind", None)) not in ESTIMATORS:
        raise InputError(f"estimator.kind must be one of: {', '.join(ESTIMATORS)}")
    if "positive_weight" in arguments:
        weight = arguments.pop("positive_weight")
        arguments["class_weight"] = {0: 1 / (1 + weight), 1: weight / (1 + weight)}
    estimator = ESTIMATORS[kind]()
    if "random_state" in estimator.get_params():
        arguments.setdefault("random_state", seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore", ConvergenceWarning
            )  # a grid's far corners; validation judges them
            return estimator.set_params(**arguments).fit(features, labels)
    except ValueError as error:
        raise InputError(f"estimator {kind}: {error}") from None


def fit_baseline(texts: Sequence[str], labels: np.ndarray) -> tuple[Wording, Ngrams, Any]:
    """Fit the cheap system that every card shows beside its own."""
    words = Wording()
    documents = words.documents(texts)
    ngrams = Ngrams.fit(NgramSettings(sizes=(1, 2), weighting="sublinear"), documents)
    settings = {"kind": "logistic", "class_weight": "balanced"}
    return words, ngrams, fit_estimator(settings, ngrams.transform(documents), labels, seed=0)
