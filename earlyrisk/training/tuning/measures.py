"""The policy that is best by one of eRisk's measures."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import measure
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.tuning.reach import alert_rounds, between, reaches, with_threshold

Measure = Literal["f_latency", "f1", "erde_5", "erde_30", "erde_50"]

MOST_THRESHOLDS = 1000


def best_policy(
    shapes: Sequence[Policy], histories: Sequence[np.ndarray], labels: np.ndarray, goal: Measure
) -> Policy:
    """Return the best of the policies, each at its best threshold; the first, of equals."""
    if len(set(labels)) < 2:
        raise InputError(f"{goal} needs subjects of both labels; --false-alarm-rate needs only controls")
    return max((_best(shape, histories, labels, goal) for shape in shapes), key=lambda found: found[0])[1]


def _best(
    shape: Policy, histories: Sequence[np.ndarray], labels: np.ndarray, goal: Measure
) -> tuple[float, Policy]:
    reach = reaches(shape, histories)
    # Passing a control's level only ever helps, so a best threshold lies just under a positive's.
    levels = np.unique(np.concatenate([[0, 1], *reach]).clip(0, 1))
    tops = np.unique(np.concatenate([[1], *(own for own, label in zip(reach, labels, strict=True) if label)]))
    gaps = list(pairwise(levels.tolist()))
    places = np.unique(np.searchsorted(levels, tops.clip(0, 1)).clip(min=1) - 1)
    places = places[np.unique(np.linspace(0, len(places) - 1, MOST_THRESHOLDS).round().astype(int))]
    thresholds = np.array([between(*gaps[place]) for place in places])

    rounds = np.array([alert_rounds(own, thresholds) for own in reach], np.int32).T
    everyone = np.ones((1, len(labels)))
    values = np.array([measure(labels, row, everyone)[goal][0] for row in rounds]).round(12)
    values = -values if goal.startswith("erde") else values
    ties = thresholds[values == values.max()]
    return values.max(), with_threshold(shape, ties[len(ties) // 2])
