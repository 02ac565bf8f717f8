"""What a sealed bundle does on held-out people and posts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from earlyrisk.metrics.calibration import calibration_error
from earlyrisk.metrics.classification import Report, classification_report
from earlyrisk.metrics.decisions import evaluate
from earlyrisk.metrics.intervals import intervals
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.policies import Policy
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.splits import Task


class Decisions(Struct, frozen=True):
    measures: dict[str, Any]
    intervals: dict[str, tuple[float, float]]
    calibration_error: float  # of the first score, which is the first post's risk


class SignalFigures(Struct, frozen=True):
    report: Report
    calibration_error: float | None


def decisions(policy: Policy, people: Sequence[Person], scores: Sequence[np.ndarray]) -> Decisions:
    gold = {person.subject: person.label for person in people}
    alerts = {subject: policy.first_alert(own.tolist()) for subject, own in zip(gold, scores, strict=True)}
    error = calibration_error([own[0] for own in scores], labels_of(people))
    return Decisions(evaluate(alerts, gold), intervals(alerts, gold), error)


def signal_figures(model: Model, signal: str, task: Task) -> SignalFigures:
    """A post that is not judged counts as one of the lowest level."""
    values = np.array([getattr(reading.signals, signal) or 0 for reading in model.read(task.test.texts)])
    if signal == "severity":
        return SignalFigures(classification_report(task.test.labels, values, len(task.levels)), None)
    present = task.test.labels > 0
    return SignalFigures(classification_report(present, values >= 0.5, 2), calibration_error(values, present))
