"""How far probabilities are from the rates that they claim."""

import numpy as np
from numpy.typing import ArrayLike

BINS = 10


def calibration_error(probabilities: ArrayLike, outcomes: ArrayLike) -> float:
    """Return the expected calibration error, over ten bins of equal width.

    >>> calibration_error([0.25, 0.25, 1.0, 1.0], [0, 1, 1, 1])
    0.125
    """
    claimed = np.asarray(probabilities, float)
    bins = np.minimum(claimed * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, claimed - np.asarray(outcomes))).sum() / len(claimed))
