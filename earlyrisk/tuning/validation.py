"""Tunes a policy on histories of scores, and checks it on subjects that it has not seen."""

from collections.abc import Sequence
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.monitor.policies import Policy
from earlyrisk.tuning.thresholds import Budget, Keep, Measure, alert_round, best_policy, keeping_positives

FOLDS = 5


class Labelled(NamedTuple):
    label: int
    scores: np.ndarray
    counted: np.ndarray  # the scores as `consecutive` counts them
    alert: int | None  # its round, under the policy in use

    def first_alert(self, policy: Policy) -> int | None:
        return alert_round(policy, self.scores, self.counted)


def deal(labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each place a fold, so that every fold has its share of each label, however rare."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return np.argsort(order) % folds


def tune(
    subjects: Sequence[Labelled], shapes: Sequence[Policy], goal: Measure | Budget | Keep, lowest: float = 0.0
) -> dict[str, Any]:
    """Return the best policy, and each candidate at its best threshold, which is `lowest` or higher."""
    if isinstance(goal, Budget) and len(shapes) > 1:
        raise InputError("a false-alarm rate takes one --policy: choosing among several would void its bound")
    best = _trial(subjects, shapes, goal, lowest)
    candidates = [_trial(subjects, [shape], goal, lowest) for shape in shapes] if shapes[1:] else [best]
    lengths = [len(subject.scores) for subject in subjects if not subject.label]
    return best | {
        "before": _measures(subjects, [subject.alert for subject in subjects]),
        "candidates": candidates,
        "subjects": len(subjects),
        "controls": len(lengths),
        "control_rounds": {"fewest": min(lengths), "median": median_low(lengths), "most": max(lengths)},
    }


def _trial(
    subjects: Sequence[Labelled], shapes: Sequence[Policy], goal: Measure | Budget | Keep, lowest: float
) -> dict[str, Any]:
    """Return the policy, its measures on these subjects (`tuned`), and cross-validated (`held_out`)."""

    def fit(group: Sequence[Labelled]) -> Policy:
        group = [subject for subject in group if not (isinstance(goal, Budget) and subject.label)]
        scores, counted = [subject.scores for subject in group], [subject.counted for subject in group]
        if isinstance(goal, Budget):
            return goal.policy(shapes[0], scores, counted, lowest)
        if goal == "keep_confirmed":
            return keeping_positives(shapes[0], scores, _labels(group), counted, lowest)
        return best_policy(shapes, scores, _labels(group), goal, counted, lowest)

    policy = fit(subjects)
    tuned = _measures(subjects, [subject.first_alert(policy) for subject in subjects])
    dealt = list(zip(deal(_labels(subjects), FOLDS, 0), subjects, strict=True))
    try:
        policies = [fit([subject for own, subject in dealt if own != fold]) for fold in range(FOLDS)]
    except InputError:  # too few subjects are left
        held_out = None
    else:
        held_out = _measures(subjects, [subject.first_alert(policies[fold]) for fold, subject in dealt])
    return {"policy": str(policy), "tuned": tuned, "held_out": held_out}


def _labels(subjects: Sequence[Labelled]) -> np.ndarray:
    return np.array([subject.label for subject in subjects])


def _measures(subjects: Sequence[Labelled], alerts: Sequence[int | None]) -> dict[str, Any]:
    gold = {str(place): subject.label for place, subject in enumerate(subjects)}
    found = evaluate(dict(zip(gold, alerts, strict=True)), gold)
    return found | {"false_alarm_rate": found["fp"] / (found["fp"] + found["tn"])}
