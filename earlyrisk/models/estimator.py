"""A fitted scikit-learn estimator: its probabilities, and its file, which is never a pickle."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax

from earlyrisk.errors import InputError

ESTIMATOR = "estimator.skops"

# What the recipes' estimators hold, beyond the types that skops itself trusts.
_TRUSTED = ["scipy.sparse._csr.csr_matrix", "sklearn.tree._tree.Tree"]


def probabilities(estimator: Any, features: Any) -> np.ndarray:
    """Return [row, class]. An SVM's margins go through a softmax, which keeps their order."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(features)
    margins = estimator.decision_function(features)
    return softmax(margins if margins.ndim == 2 else np.column_stack([-margins, margins]), axis=1)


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
    # On import, skops asks every loaded module for attributes. The `_fast` aliases in transformers
    # answer by importing image processors, which fail without Pillow.
    aliases = [
        name for name in list(sys.modules) if name.startswith("transformers.") and name.endswith("_fast")
    ]
    hidden = {name: sys.modules.pop(name) for name in aliases}
    try:
        import skops.io
    finally:
        sys.modules.update(hidden)
    return skops.io
