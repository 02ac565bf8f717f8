"""Measures a sealed bundle of people's histories, and writes its card."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from earlyrisk.metrics.classification import Report, calibration_error, classification_report
from earlyrisk.models.bundle import Bundle
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.policies import parse_policy
from earlyrisk.training.behaviour import HARMLESS_POSTS, run_suite
from earlyrisk.training.card import write_card
from earlyrisk.training.evaluation import evaluate_baselines, evaluate_people, evaluate_scores
from earlyrisk.training.job import Job
from earlyrisk.training.long_histories import evaluate_long
from earlyrisk.training.people import labels_of
from earlyrisk.training.screening.data import Data
from earlyrisk.training.screening.settings import PeopleSettings
from earlyrisk.training.splits import Task
from earlyrisk.tuning.training_subjects import write_fitted, write_out_of_fold

_VALIDATED, _TESTED = "Training people, out of fold", "Test people"


class SignalFigures(Struct, frozen=True):
    report: Report
    calibration_error: float | None


def signal_figures(model: Model, signal: str, task: Task) -> SignalFigures:
    """A post that is not judged counts as one of the lowest level."""
    values = np.array([getattr(reading.signals, signal) or 0 for reading in model.read(task.test.texts)])
    if signal == "severity":
        return SignalFigures(classification_report(task.test.labels, values, len(task.levels)), None)
    present = task.test.labels > 0
    return SignalFigures(classification_report(present, values >= 0.5, 2), calibration_error(values, present))


def report(
    job: Job,
    settings: PeopleSettings,
    data: Data,
    bundle: Bundle,
    held_out_scores: Sequence[np.ndarray],
    design: Mapping[str, str],
    signals: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the headline figures. `held_out_scores` are the training people's, out of fold."""
    model, policy = bundle.model, parse_policy(bundle.policy)
    people = {_VALIDATED: evaluate_scores(policy, data.people, held_out_scores)}
    posts = {}
    if settings.score_test:
        if data.tested:
            people[_TESTED] = evaluate_people(model, policy, data.tested)
        tasks = {signal: data.tasks[signal] for signal in signals if data.tasks[signal].test.texts}
        posts = {signal: signal_figures(model, signal, task) for signal, task in tasks.items()}
    long = evaluate_long(model, policy, data.long)
    behaviour = data.suite and run_suite(data.suite, model, policy)

    write_card(
        job,
        "screening",
        {"alerts": people, "signals": posts, "long_histories": long, "behaviour": behaviour},
        settings.notes,
        design=design,
        policy=bundle.policy,
        measure=settings.measure,
        data=data,
        baselines=evaluate_baselines(data.tested if _TESTED in people else data.people),
        harmless_posts=HARMLESS_POSTS,
    )
    write_out_of_fold(job.out, labels_of(data.people), held_out_scores)
    write_fitted(job.out, bundle.hash, data.fingerprints)
    on, last = list(people.items())[-1]
    return {
        "policy": bundle.policy,
        "measured_on": on.lower(),
        **last.headline,
        **(long.headline if long else {}),
        **{f"{signal}_f1": found.report.measures["f1"] for signal, found in posts.items()},
    }
