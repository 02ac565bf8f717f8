"""The evaluation of people: whole histories through a model and a policy, as a monitor would judge them."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from msgspec import Struct

from earlyrisk.metrics.classification import calibration_error
from earlyrisk.metrics.decisions import baselines, evaluate
from earlyrisk.metrics.intervals import Interval, intervals
from earlyrisk.monitor.model import History, Model, Reading
from earlyrisk.monitor.policies import Policy
from earlyrisk.progress import progress
from earlyrisk.training.people import Person, labels_of

DECISION_MEASURES = ("precision", "recall", "f1", "erde_5", "erde_50", "f_latency")

_PEOPLE_AT_ONCE = 16


class Decisions(Struct, frozen=True, omit_defaults=True):
    measures: dict[str, Any]
    intervals: dict[str, Interval]
    calibration_error: float | None = None  # of the first score, which is the first post's risk

    @property
    def headline(self) -> dict[str, Any]:
        return {key: self.measures[key] for key in DECISION_MEASURES}


def evaluate_people(model: Model, policy: Policy, people: Sequence[Person]) -> Decisions:
    scores: list[np.ndarray] = []
    with progress("replaying", len(people)) as advance:
        for start in range(0, len(people), _PEOPLE_AT_ONCE):
            group = people[start : start + _PEOPLE_AT_ONCE]
            scores += fold_all(model, read_people(model, group))
            advance(len(group))
    return evaluate_scores(policy, people, scores)


def evaluate_scores(policy: Policy, people: Sequence[Person], scores: Sequence[np.ndarray]) -> Decisions:
    """Measure the alerts that the policy raises on each person's scores."""
    gold = _gold(people)
    alerts = {subject: policy.first_alert(own.tolist()) for subject, own in zip(gold, scores, strict=True)}
    error = calibration_error([own[0] for own in scores], labels_of(people))
    return Decisions(evaluate(alerts, gold), intervals(alerts, gold), error)


def evaluate_baselines(people: Sequence[Person]) -> dict[str, Decisions]:
    return {name: Decisions(measures, {}) for name, measures in baselines(_gold(people)).items()}


def _gold(people: Sequence[Person]) -> dict[str, int]:
    """People from two collections may share an id, so each is known by their place."""
    return {str(place): person.label for place, person in enumerate(people)}


def read_people(model: Model, people: Sequence[Person]) -> list[list[list[Reading]]]:
    """Return each person's readings, by round."""
    histories = []
    for start in range(0, len(people), _PEOPLE_AT_ONCE):
        group = people[start : start + _PEOPLE_AT_ONCE]
        readings = iter(model.read([post for person in group for post in person.posts]))
        histories += [[list(islice(readings, len(posts))) for posts in person.rounds] for person in group]
    return histories


def fold_all(model: Model, histories: Sequence[Sequence[Sequence[Reading]]]) -> list[np.ndarray]:
    """Return each history's score after each round."""
    return [np.array(scores) for _, scores in model.fold([History(b"", rounds) for rounds in histories])]
