"""Choosing a policy's threshold: the best by one of eRisk's measures, or one within a false-alarm budget."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import binom

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import NO_ALERT, measure
from earlyrisk.monitor.policies import Consecutive, Policy

Measure = Literal["f_latency", "f1", "erde_5", "erde_30", "erde_50"]
Counted = Sequence[np.ndarray] | None  # each history's `counted_scores`; None means the scores themselves

Keep = Literal["keep_confirmed"]

MOST_THRESHOLDS = 1000
MARGIN = 1e-3  # the most that a threshold stands above the control that sets it


def with_threshold(policy: Policy, threshold: float) -> Policy:
    return replace(policy, threshold=float(threshold))


def counted_scores(scores: np.ndarray, judged: np.ndarray, risks: np.ndarray) -> np.ndarray:
    """Return the scores as `consecutive` counts them, with NaN for the rounds that it skips."""
    own = [None if math.isnan(risk) else risk for risk in risks.tolist()]
    counted = map(Consecutive().counted, scores.tolist(), [0.0, *scores.tolist()], own)
    return np.where(judged, list(counted), np.nan)


def alert_round(policy: Policy, scores: np.ndarray, counted: np.ndarray) -> int | None:
    own = counted if isinstance(policy, Consecutive) else scores
    return policy.first_alert(own.tolist(), (~np.isnan(own)).tolist())


def reaches(policy: Policy, histories: Sequence[np.ndarray], counted: Counted = None) -> list[np.ndarray]:
    """Return each history's reach: the highest threshold at which it would have alerted, by each round."""
    rounds = range(1, max(map(len, histories), default=0) + 1)
    # Every policy's bar is a straight line in its threshold, so two points give it. No bar becomes NaN.
    low, high = (np.array(list(map(with_threshold(policy, end).bar, rounds)), float) for end in (0, 1))
    found = []
    for scores in counted if counted and isinstance(policy, Consecutive) else histories:
        above, slope = scores - low[: len(scores)], (high - low)[: len(scores)]
        levels = np.divide(above, slope, out=np.where(above >= 0, np.inf, -np.inf), where=slope > 0)
        rounds_counted = np.flatnonzero(~np.isnan(scores))
        padded = np.concatenate([np.full(policy.patience, -np.inf), levels[rounds_counted]])
        reach = np.full(len(scores), -np.inf)
        reach[rounds_counted] = sliding_window_view(padded, policy.patience).min(axis=1)[1:]
        found.append(np.maximum.accumulate(reach))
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


def best_policy(
    shapes: Sequence[Policy],
    histories: Sequence[np.ndarray],
    labels: np.ndarray,
    goal: Measure,
    counted: Counted = None,
    lowest: float = 0.0,
) -> Policy:
    """Return the best of the policies, each at its best threshold; the first, of equals."""
    if len(set(labels)) < 2:
        raise InputError(f"{goal} needs subjects of both labels; --false-alarm-rate needs only controls")
    tried = (_best(shape, reaches(shape, histories, counted), labels, goal, lowest) for shape in shapes)
    return max(tried, key=lambda found: found[0])[1]


def _best(
    shape: Policy, reach: Sequence[np.ndarray], labels: np.ndarray, goal: Measure, lowest: float
) -> tuple[float, Policy]:
    # Passing a control's level only ever helps, so a best threshold lies just under a positive's.
    levels = np.unique(np.concatenate([[0, 1], *reach]).clip(lowest, 1))
    tops = np.unique(np.concatenate([[1], *(own for own, label in zip(reach, labels, strict=True) if label)]))
    gaps = list(pairwise(levels.tolist())) or [(1.0, 1.0)]
    places = np.unique(np.searchsorted(levels, tops.clip(0, 1)).clip(min=1) - 1)
    places = places[np.unique(np.linspace(0, len(places) - 1, MOST_THRESHOLDS).round().astype(int))]
    thresholds = np.array([between(*gaps[place]) for place in places])

    rounds = np.array([alert_rounds(own, thresholds) for own in reach], np.int32).T
    everyone = np.ones((1, len(labels)))
    values = np.array([measure(labels, row, everyone)[goal][0] for row in rounds]).round(12)
    values = -values if goal.startswith("erde") else values
    ties = thresholds[values == values.max()]
    return values.max(), with_threshold(shape, ties[len(ties) // 2])


def keeping_positives(
    shape: Policy, histories: Sequence[np.ndarray], labels: np.ndarray, counted: Counted, lowest: float
) -> Policy:
    """Raise the threshold from `lowest` past each control that it can without delaying a positive."""
    pairs = zip(reaches(shape, histories, counted), labels, strict=True)
    alerted = [(own[own >= lowest], label) for own, label in pairs if own[-1] >= lowest]
    if not (positives := [own[0] for own, label in alerted if label]):
        raise InputError("this run alerted none of the people whom reviewers confirmed")
    ceiling = float(min(1, *positives))
    passed = [float(own[-1]) for own, label in alerted if not label and own[-1] < ceiling]
    if not passed:
        return with_threshold(shape, lowest)
    return with_threshold(shape, between(max(passed), min(ceiling, max(passed) + MARGIN)))


class Budget(Struct, frozen=True):
    """A new control is ever alerted with probability `rate` at most.

    That holds on average over samples of controls or, with `confidence`, for that share of samples.
    """

    rate: float
    confidence: float | None = None

    def __post_init__(self) -> None:
        for name, value in (("--false-alarm-rate", self.rate), ("--confidence", self.confidence)):
            if value is not None and not 0 < value < 1:
                raise InputError(f"{name} is {value:g}; it must lie between 0 and 1, as 0.05 does for 5%")

    @property
    def fewest_controls(self) -> int:
        if self.confidence is None:
            return math.ceil(1 / Fraction(str(self.rate))) - 1
        return math.ceil(math.log1p(-self.confidence) / math.log1p(-self.rate))

    def allowed(self, controls: int) -> int:
        """Return how many of the controls may stay above the threshold."""
        if self.confidence is None:
            return math.floor(Fraction(str(self.rate)) * (controls + 1)) - 1
        return int((binom.cdf(np.arange(controls), controls, self.rate) <= 1 - self.confidence).sum()) - 1

    def policy(
        self, shape: Policy, controls: Sequence[np.ndarray], counted: Counted = None, lowest: float = 0.0
    ) -> Policy:
        allowed = self.allowed(len(controls))
        if allowed < 0:
            raise InputError(
                f"too few controls: this false-alarm rate needs {self.fewest_controls} that the model "
                f"was not fitted on, and there are {len(controls)}"
            )
        return above_all_but(allowed, shape, reaches(shape, controls, counted), "controls", lowest)


def above_all_but(
    allowed: int, shape: Policy, reach: Sequence[np.ndarray], who: str, lowest: float = 0.0
) -> Policy:
    """Return the policy with a threshold just high enough that at most `allowed` histories alert."""
    highest = np.sort([own.max(initial=-np.inf) for own in reach])
    level = max(lowest, float(highest[-1 - allowed]))
    if level >= 1:
        raise InputError(
            f"no threshold keeps this rate: {(highest >= 1).sum()} of {len(reach)} {who} alert "
            f"even at 1 under {shape}. Choose another --policy or a higher rate"
        )
    above = float(highest[highest > level].min(initial=1))
    return with_threshold(shape, between(level, min(above, level + MARGIN)))
