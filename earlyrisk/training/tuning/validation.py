"""What a way of tuning does to subjects that it has not seen."""

from collections.abc import Callable, Sequence

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.folds import deal

Tuner = Callable[[Sequence[np.ndarray], np.ndarray], Policy]  # from histories of scores, and their labels

FOLDS = 5


def held_out_alerts(
    tuner: Tuner, histories: Sequence[np.ndarray], labels: np.ndarray
) -> list[int | None] | None:
    """Return each subject's alert round under a policy tuned on the other folds; None if they are too few."""
    folds = deal(labels, FOLDS, 0)
    policies = []
    for fold in range(FOLDS):
        rest = np.flatnonzero(folds != fold).tolist()
        try:
            policies.append(tuner([histories[place] for place in rest], labels[rest]))
        except InputError:
            return None
    return [
        policies[fold].first_alert(scores.tolist()) for fold, scores in zip(folds, histories, strict=True)
    ]
