"""Measures a sealed bundle of people's histories, and writes its card."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from earlyrisk.metrics.classification import Report, calibration_error, classification_report
from earlyrisk.metrics.decisions import HEADINGS, baselines, evaluate
from earlyrisk.metrics.intervals import intervals
from earlyrisk.models.bundle import Bundle
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.policies import Policy, parse_policy
from earlyrisk.training.behaviour import HARMLESS_POSTS, Behaviour, run_suite
from earlyrisk.training.card import DECISION_MEASURES, bullets, cell, table, with_interval, write_card
from earlyrisk.training.evaluation import fold_all, read_people
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of
from earlyrisk.training.screening.data import Data
from earlyrisk.training.screening.settings import CorpusSettings
from earlyrisk.training.splits import Task
from earlyrisk.tuning.training_subjects import write_fitted

_VALIDATED, _TESTED = "Training people, out of fold", "Test people"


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


def report(
    job: Job,
    settings: CorpusSettings,
    data: Data,
    bundle: Bundle,
    held_out_scores: Sequence[np.ndarray],
    design: Mapping[str, str],
    signals: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the headline figures. `held_out_scores` are the training people's, out of fold."""
    model, policy = bundle.model, parse_policy(bundle.policy)
    people = {_VALIDATED: decisions(policy, data.people, held_out_scores)}
    posts = {}
    if settings.score_test:
        if data.tested:
            people[_TESTED] = decisions(policy, data.tested, fold_all(model, read_people(model, data.tested)))
        tasks = {signal: data.tasks[signal] for signal in signals if data.tasks[signal].test.texts}
        posts = {signal: signal_figures(model, signal, task) for signal, task in tasks.items()}
    behaviour = data.suite and run_suite(data.suite, model, policy)

    facts = {**design, "Policy": f"{bundle.policy}, set for {HEADINGS[settings.measure]} out of fold"}
    sections = {
        "Design": bullets(f"{name}: {cell(value)}" for name, value in facts.items()),
        "Data": _data(data),
        "Alerts": _alerts(people, data),
        "Signals": _signals(posts) if posts else "",
        "Behaviour": _behaviour(behaviour) if behaviour else "",
    }
    for title, note in settings.notes.items():
        sections[title] = f"{sections.get(title, '')}\n\n{note.strip()}".strip()
    write_card(job, sections, {"alerts": people, "signals": posts, "behaviour": behaviour})
    write_fitted(job.out, bundle.hash, data.fingerprints)
    on, last = list(people.items())[-1]
    return {
        "policy": bundle.policy,
        "measured_on": on.lower(),
        **{key: last.measures[key] for key in DECISION_MEASURES},
        **{f"{signal}_f1": found.report.measures["f1"] for signal, found in posts.items()},
    }


def _data(data: Data) -> str:
    groups = data.people, data.tested
    rows: list[list[Any]] = [
        ["People", *map(len, groups)],
        ["of them labelled 1", *(int(labels_of(group).sum()) for group in groups)],
        ["their posts", *(sum(len(person.posts) for person in group) for group in groups)],
    ]
    for role, examples in data.tables.items():
        tested = len(data.tasks[role].test.texts) if role in data.tasks else None
        rows.append([f"{role.capitalize()} posts", len(examples.texts), tested])
    return table(["", "Train", "Test"], rows)


def _alerts(people: Mapping[str, Decisions], data: Data) -> str:
    rows = [
        [name, *(with_interval(found.measures[key], found.intervals.get(key)) for key in DECISION_MEASURES)]
        for name, found in people.items()
    ]
    gold = {person.subject: person.label for person in (data.tested if _TESTED in people else data.people)}
    rows += [
        [f"The same: {name}", *(found[key] for key in DECISION_MEASURES)]
        for name, found in baselines(gold).items()
    ]
    errors = "; ".join(f"{found.calibration_error:.3f} ({name.lower()})" for name, found in people.items())
    return (
        f"{table(['95% intervals', *(HEADINGS[key] for key in DECISION_MEASURES)], rows)}\n\n"
        "The threshold was chosen on the first row's scores, which flatters that row a little. "
        f"Calibration error (ten bins) of the first post's `risk` against its writer's label: {errors}."
    )


def _signals(posts: Mapping[str, SignalFigures]) -> str:
    rows = [
        [signal, *(with_interval(own.measures[key], own.intervals[key]) for key in ("f1", "macro_f1")), error]
        for signal, (own, error) in zip(posts, map(astuple, posts.values()), strict=True)
    ]
    measures = table(["On test posts", "F1", "Macro F1", "Calibration error"], rows)
    return (
        f"{measures}\n\nA probability counts from 0.5. With more than two levels, F1 is weighted by support."
    )


def _behaviour(behaviour: Behaviour) -> str:
    settings = ["as a first post", f"after {HARMLESS_POSTS} harmless posts", "at the end of a long post"]
    groups = [
        [name, "yes" if outcome.should_alert else "no", *astuple(outcome)[1:]]
        for name, outcome in behaviour.groups.items()
    ]
    shifts = [[name, shift.mean, shift.most] for name, shift in behaviour.retypings.items()]
    parts = [
        "The cases are invented and model-labelled, and none is trained on.",
        table(
            ["Group", "Should alert", "Cases", *(f"Alerts {name}" for name in settings), "Not judged"], groups
        ),
        table(["Retyped with", "Mean change of score", "Greatest"], shifts),
    ]
    return "\n\n".join(parts)
