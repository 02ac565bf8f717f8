"""Tunes a policy on labelled histories of scores, and checks it on subjects that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from statistics import median_low
from typing import Any

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.monitor.policies import Policy
from earlyrisk.tuning.thresholds import Budget, Measure, best_policy

Tuner = Callable[[Sequence[np.ndarray], np.ndarray], Policy]  # from histories of scores, and their labels

FOLDS = 5


def deal(labels: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Give each place a fold, so that every fold has its share of each label, however rare."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    return np.argsort(order) % folds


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


def tune(
    scores: Mapping[str, np.ndarray],
    gold: Mapping[str, int],
    shapes: Sequence[Policy],
    goal: Measure | Budget,
) -> dict[str, Any]:
    """Return the policy, its measures on these subjects (`tuned`), and cross-validated (`held_out`)."""
    if isinstance(goal, Budget) and len(shapes) > 1:
        raise InputError("a false-alarm rate takes one --policy: choosing among several would void its bound")

    def tuner(histories: Sequence[np.ndarray], labels: np.ndarray) -> Policy:
        if isinstance(goal, Budget):
            return goal.policy(shapes[0], list(compress(histories, labels == 0)))
        return best_policy(shapes, histories, labels, goal)

    histories, labels = [scores[subject] for subject in gold], np.array(list(gold.values()))
    policy = tuner(histories, labels)
    held_out = held_out_alerts(tuner, histories, labels)
    lengths = [len(scores[subject]) for subject, label in gold.items() if not label]
    return {
        "policy": str(policy),
        "subjects": len(gold),
        "controls": len(lengths),
        "control_rounds": {"fewest": min(lengths), "median": median_low(lengths), "most": max(lengths)},
        "tuned": measures(policy, scores, gold),
        "held_out": held_out and _measures(dict(zip(gold, held_out, strict=True)), gold),
    }


def measures(policy: Policy, scores: Mapping[str, np.ndarray], gold: Mapping[str, int]) -> dict[str, Any]:
    return _measures({subject: policy.first_alert(scores[subject].tolist()) for subject in gold}, gold)


def _measures(alerts: Mapping[str, int | None], gold: Mapping[str, int]) -> dict[str, Any]:
    found = evaluate(alerts, gold)
    return found | {"false_alarm_rate": found["fp"] / (found["fp"] + found["tn"])}
