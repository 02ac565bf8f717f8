"""Tunes a policy on labelled histories of scores, and says how far the result can be trusted."""

from collections.abc import Mapping, Sequence
from itertools import compress
from statistics import median_low
from typing import Any

import numpy as np

from earlyrisk.errors import InputError
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.tuning.budget import Budget
from earlyrisk.training.tuning.measures import Measure, best_policy
from earlyrisk.training.tuning.validation import held_out_alerts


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
