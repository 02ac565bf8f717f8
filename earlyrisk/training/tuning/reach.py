"""A history's reach: round by round, the highest threshold at which a policy would have alerted by then."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view

from earlyrisk.metrics.decisions import NO_ALERT
from earlyrisk.monitor.policies import Policy


def with_threshold(policy: Policy, threshold: float) -> Policy:
    return replace(policy, threshold=float(threshold))


def reaches(policy: Policy, histories: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Return each history's reach, whatever the policy's own threshold. Its other settings hold."""
    rounds = range(1, max(map(len, histories), default=0) + 1)
    # Every policy's bar is a straight line in its threshold, so two points give it. No bar becomes NaN.
    low, high = (np.array(list(map(with_threshold(policy, end).bar, rounds)), float) for end in (0, 1))
    found = []
    for scores in histories:
        above, slope = scores - low[: len(scores)], (high - low)[: len(scores)]
        levels = np.divide(above, slope, out=np.where(above >= 0, np.inf, -np.inf), where=slope > 0)
        padded = np.concatenate([np.full(policy.patience, -np.inf), levels])
        found.append(np.maximum.accumulate(sliding_window_view(padded, policy.patience).min(axis=1))[1:])
    return found


def alert_rounds(reach: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Return the round in which one history alerts at each threshold."""
    before = np.searchsorted(reach, thresholds)
    return np.where(before < len(reach), before + 1, NO_ALERT)


def between(low: float, high: float) -> float:
    """Return a short decimal in the middle half of the gap, so that rounding moves no alert."""
    middle = (low + high) / 2
    rounded = (round(middle, digits) for digits in range(1, 17))
    return next((value for value in rounded if abs(value - middle) <= (high - low) / 4), high)
