"""Measuring a classifier of posts beside the cheap baseline, and saying so in its card."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

from msgspec import Struct

from earlyrisk.metrics.classification import Report, classification_report
from earlyrisk.models.posts.classical import Classical, Features
from earlyrisk.models.posts.classifiers import Classifier
from earlyrisk.models.spelling import Lexicon
from earlyrisk.training import card
from earlyrisk.training.estimators import fit_baseline
from earlyrisk.training.grid import describe
from earlyrisk.training.job import Job
from earlyrisk.training.splits import Examples, Task


class Point(Struct, frozen=True):
    settings: dict[str, Any]
    scores: dict[str, float]  # by signal, the mean of the repeats


class Figures(Struct, frozen=True):
    select: str
    grid: list[Point]
    chosen: dict[str, Any]
    validation: list[dict[str, Report]]  # by repeat, then by signal
    test: list[dict[str, Report]]
    baseline: dict[str, Report]


def assess(classifier: Classifier, signal: str, examples: Examples) -> Report:
    predicted = classifier.predict(examples.texts)[signal]
    return classification_report(examples.labels, predicted.argmax(axis=1), predicted.shape[1])


def baseline(signal: str, task: Task) -> Report:
    """Score TF-IDF and logistic regression, fitted on all texts but the test's."""
    words, ngrams, estimator = fit_baseline(*task.train.plus(task.validation))
    return assess(Classical(signal, Features(words, Lexicon([]), [ngrams]), estimator), signal, task.test)


def write_results(job: Job, tasks: Mapping[str, Task], alert_from: int, figures: Figures) -> dict[str, Any]:
    """Write the card, and return its headline figures."""
    sections = {"Output": _output(tasks, alert_from), "Data": _data(tasks)}
    summary: dict[str, float] = {}
    for split, runs in (("test", figures.test), ("validation", figures.validation)):
        for signal, report in runs[0].items():
            reports = {"This bundle": report}
            if split == "test":
                reports["TF-IDF baseline"] = figures.baseline[signal]
            parts = [
                card.classification_section(tasks[signal].levels, reports),
                _repeats([run[signal] for run in runs]),
            ]
            sections[f"{split.capitalize()}: {signal}"] = "\n\n".join(filter(None, parts))
            summary |= {f"{signal}_{split}_{name}": report.measures[name] for name in ("f1", "macro_f1")}
    card.write_card(job, sections | {"Search": _search(figures)}, figures)
    return summary


def _output(tasks: Mapping[str, Task], alert_from: int) -> str:
    main, task = next(iter(tasks.items()))
    return (
        f"Signals: {', '.join(tasks)}. A post's `risk` is the probability that its {main} label is "
        f"{card.cell(' or '.join(task.levels[alert_from:]))}, and a subject's score is that of their "
        "highest post. Labels are listed from level 0. With more than two, precision, recall and F1 are "
        "weighted by support."
    )


def _data(tasks: Mapping[str, Task]) -> str:
    rows = []
    for signal, task in tasks.items():
        sizes = [len(split.texts) for split in (task.train, task.validation, task.test)]
        rows.append([signal, ", ".join(task.levels), *sizes, task.rows - sum(sizes)])
    return card.table(["Signal", "Labels", "Train", "Validation", "Test", "Repeats dropped"], rows)


def _repeats(reports: Sequence[Report]) -> str:
    if len(reports) < 2:
        return ""
    columns = {name: [report.measures[name] for report in reports] for name in reports[0].measures}
    rows = [[name, fmean(values), stdev(values)] for name, values in columns.items()]
    return card.table([f"Over {len(reports)} seeds", "Mean", "Standard deviation"], rows)


def _search(figures: Figures) -> str:
    if not figures.grid:
        return ""
    header = ["Settings", *(f"Validation {figures.select}: {signal}" for signal in figures.grid[0].scores)]
    rows = [[describe(point.settings), *point.scores.values()] for point in figures.grid]
    return f"Chosen: {card.cell(describe(figures.chosen))}.\n\n{card.table(header, rows)}"
