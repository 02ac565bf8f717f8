"""The scikit-learn estimators that a recipe can name, and their files, which are never pickles."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from earlyrisk.errors import InputError
from earlyrisk.published.features import Ngrams, NgramSettings
from earlyrisk.text.words import Wording

ESTIMATOR = "estimator.skops"

# What the recipes' estimators hold, beyond the types that skops itself trusts.
_TRUSTED = ["scipy.sparse._csr.csr_matrix", "sklearn.tree._tree.Tree"]

ESTIMATORS = {
    "majority": partial(DummyClassifier, strategy="most_frequent"),
    "logistic": partial(LogisticRegression, max_iter=1000),
    "svm": SVC,
    "naive-bayes": ComplementNB,
    "forest": RandomForestClassifier,
    "extra-trees": ExtraTreesClassifier,
    "knn": KNeighborsClassifier,
}


def probabilities(estimator: Any, features: Any) -> np.ndarray:
    """Return [row, class]. An SVM's margins go through a softmax, which keeps their order."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(features)
    margins = estimator.decision_function(features)
    return special.softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]), axis=1)


def save_estimator(folder: Path, estimator: Any) -> None:
    _skops().dump(estimator, folder / ESTIMATOR)


def load_estimator(folder: Path) -> Any:
    try:
        return _skops().load(folder / ESTIMATOR, trusted=_TRUSTED)
    except _skops().exceptions.UntrustedTypesFoundException:
        raise InputError(
            f"{folder / ESTIMATOR} holds types that no recipe writes, so it is not loaded"
        ) from None


@cache
def _skops() -> Any:
    # SciPy's ufuncs do not name their module, so on import skops asks every loaded module for each.
    # transformers answers by importing all its image models, which takes a minute or fails.
    for function in vars(special).values():
        if isinstance(function, np.ufunc) and not hasattr(function, "__module__"):
            function.__module__ = special.__name__
    import skops.io

    return skops.io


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
