"""Fits the cascade's history rule: its regression on labelled people, and its bars on long histories."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from earlyrisk.metrics.decisions import NO_ALERT, measure
from earlyrisk.models.screening.history import Floor, HistoryRule
from earlyrisk.monitor.policies import Threshold
from earlyrisk.training.screening.history import regress
from earlyrisk.tuning.thresholds import Budget, Measure
from earlyrisk.tuning.validation import deal

POLICY = Threshold(0.5)  # the bars are fitted to it

_SHIFTS = np.arange(3, -1.5, -0.05)  # of the regression's bar, strictest first
_RISES = np.arange(0, 20, 0.05)  # from the first post's bar to the late one
_NEVER = 1e6


def fit_rule(
    rule: HistoryRule,
    people: Sequence[np.ndarray],
    labels: np.ndarray,
    controls: Sequence[np.ndarray],
    first_bar: float,
    budget: Budget,
    goal: Measure,
    folds: int,
    seed: int,
) -> tuple[HistoryRule, list[np.ndarray]]:
    """Take each history's sums. Return a rule that alerts from 0.5, and the people's scores out of fold.

    The late bar is the lowest that keeps the long `controls` within the budget. The regression's bar is then
    the best by `goal` among those that still do.
    """

    def fitted(places: np.ndarray) -> HistoryRule:
        return regress(rule, [people[at][people[at][:, 0] > 1] for at in places], labels[places])

    def barred(rule: HistoryRule, shift: float, rise: float) -> HistoryRule:
        # The floor's sum grows with the posts remembered, and so does its bar.
        floor = Floor(-first_bar, float(rise) / math.log(rule.horizon))
        return replace(rule, bias=rule.bias - float(shift), floor=floor)

    def within_budget(rule: HistoryRule) -> bool:
        return sum(_alert(rule.scores(own)) != NO_ALERT for own in controls) <= allowed

    allowed = max(0, budget.allowed(len(controls)))
    whole, fold_of = fitted(np.arange(len(people))), deal(labels, folds, seed)
    rise = next((rise for rise in _RISES if within_budget(barred(whole, _NEVER, rise))), _RISES[-1])
    held_out = [fitted(np.flatnonzero(fold_of != fold)) for fold in range(folds)]

    def scores(shift: float) -> list[np.ndarray]:
        rules = [barred(each, shift, rise) for each in held_out]
        return [rules[fold].scores(own) for fold, own in zip(fold_of, people, strict=True)]

    def quality(shift: float) -> float:
        rounds = np.array(list(map(_alert, scores(shift))))
        value = float(measure(labels, rounds, np.ones((1, len(labels))))[goal][0])
        return -value if goal.startswith("erde") else value

    shifts = [shift for shift in _SHIFTS if within_budget(barred(whole, shift, rise))]
    shift = max(shifts, key=quality, default=_NEVER)
    return barred(whole, shift, rise), scores(shift)


def _alert(scores: np.ndarray) -> int:
    return POLICY.first_alert(scores.tolist()) or NO_ALERT
