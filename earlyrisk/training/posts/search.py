"""Training a classifier of posts: the grid on validation texts, the repeats, then one look at the test."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec
from msgspec import Struct

from earlyrisk.errors import InputError
from earlyrisk.metrics.classification import Report
from earlyrisk.models.posts import Config
from earlyrisk.models.posts.classifiers import load_classifier
from earlyrisk.models.scripts import common_scripts
from earlyrisk.records import digest
from earlyrisk.text.clean import CLEANING
from earlyrisk.training.grid import points
from earlyrisk.training.job import Job
from earlyrisk.training.posts.results import Figures, Point, assess, baseline, write_results
from earlyrisk.training.posts.roles import load_signals
from earlyrisk.training.posts.trial import PostSettings, Trial
from earlyrisk.training.splits import Task

Fit = Callable[[Any, Trial], Struct]  # writes a classifier's files, and returns its config


class Fitted(Struct, frozen=True):
    folder: str
    config: dict[str, Any]
    validation: dict[str, Report]


def train_posts(job: Job, kind: type[PostSettings], fit: Fit, source: str | None = None) -> dict[str, Any]:
    """Write the bundle and its card. Of several repeats, the bundle is the first."""
    settings = job.recipe.settings(kind)
    tasks, first = load_signals(job, settings, source)
    main, task = next(iter(tasks.items()))
    alert_from = settings.alert_from or len(task.levels) // 2
    if alert_from >= len(task.levels):
        raise InputError(f"alert_from must be below {len(task.levels)}, the number of levels")

    trials = Trials(job, kind, fit, first, settings.repeats)
    chosen, tried, runs = _search(trials, tasks, settings)
    if settings.refit:
        runs = trials.run(chosen, {signal: _whole(task) for signal, task in tasks.items()}, "refit")

    tests = {signal: task for signal, task in tasks.items() if settings.score_test and task.test.texts}
    figures = Figures(
        select=settings.select,
        grid=tried,
        chosen=chosen,
        validation=[run.validation for run in runs],
        test=[trials.assess(run.folder, run.config, tests, "test") for run in runs],
        baseline={signal: baseline(signal, task) for signal, task in tests.items()},
    )
    for path in (job.scratch / runs[0].folder).iterdir():
        shutil.copytree(path, job.out / path.name) if path.is_dir() else shutil.copy(path, job.out)
    config = Config(
        levels={signal: task.levels for signal, task in tasks.items()},
        main=main,
        alert_from=alert_from,
        classifier=runs[0].config,
        split=split_digests(_whole(task) if settings.refit else task),
        cleaning=CLEANING,
        scripts=[] if settings.any_script else common_scripts(task.train.texts),
    )
    job.seal("posts", config)
    return write_results(job, tasks, alert_from, figures)


def split_digests(task: Task) -> dict[str, str]:
    everything = task.train.texts + task.validation.texts + task.test.texts
    parts = {"all": everything, "validation": task.validation.texts, "test": task.test.texts}
    return {name: digest(*sorted(texts)) for name, texts in parts.items()}


@dataclass(frozen=True)
class Trials:
    """Each finished fit is kept in the job's scratch folder, so that a kill repeats none."""

    job: Job
    kind: type[PostSettings]
    fit: Fit
    source: Task | None
    repeats: int

    def run(self, point: Mapping[str, Any], tasks: Mapping[str, Task], name: str) -> list[Fitted]:
        settings = self.job.recipe.changed(point).settings(self.kind)
        seeds = range(self.job.recipe.seed, self.job.recipe.seed + self.repeats)
        return [self._run(settings, tasks, self.job.scratch / f"{name}-{seed}", seed) for seed in seeds]

    def assess(
        self, folder: str, config: Mapping[str, Any], tasks: Mapping[str, Task], split: str
    ) -> dict[str, Report]:
        """Measure the classifier as it loads from its files, which is how users will run it."""
        if not (scored := {signal: task for signal, task in tasks.items() if getattr(task, split).texts}):
            return {}
        classifier = load_classifier(self.job.scratch / folder, config, self.job.device)
        return {signal: assess(classifier, signal, getattr(task, split)) for signal, task in scored.items()}

    def discard(self, runs: Sequence[Fitted]) -> None:
        for run in runs:
            shutil.rmtree(self.job.scratch / run.folder, ignore_errors=True)

    def _run(self, settings: PostSettings, tasks: Mapping[str, Task], scratch: Path, seed: int) -> Fitted:
        done, folder = scratch.with_suffix(".json"), scratch.with_suffix(".model")
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            scratch.mkdir(exist_ok=True)
            config = msgspec.to_builtins(
                self.fit(settings, Trial(tasks, self.source, folder, scratch, seed, self.job.device))
            )
            fitted = Fitted(folder.name, config, self.assess(folder.name, config, tasks, "validation"))
            (scratch / done.name).write_bytes(msgspec.json.encode(fitted))
            (scratch / done.name).replace(done)
            shutil.rmtree(scratch)
        return msgspec.json.decode(done.read_bytes(), type=Fitted)


def _search(
    trials: Trials, tasks: Mapping[str, Task], settings: PostSettings
) -> tuple[dict[str, Any], list[Point], list[Fitted]]:
    """Return the point with the best mean validation score of the first signal, all points, and its runs."""
    grid = points(settings.grid)
    if len(grid) == 1:
        return grid[0], [], [] if settings.refit else trials.run(grid[0], tasks, "only")
    main = next(iter(tasks))
    if not tasks[main].validation.texts:
        raise InputError("a grid is searched on validation texts: set data.validation above 0")
    for point in grid:
        trials.job.recipe.changed(point).settings(trials.kind)  # a mistake shows before hours of training
    tried: list[Point] = []
    best: list[Fitted] = []
    for place, point in enumerate(grid):
        runs = trials.run(point, tasks, str(place))
        scores = {
            signal: fmean(run.validation[signal].measures[settings.select] for run in runs)
            for signal in runs[0].validation
        }
        if all(scores[main] > earlier.scores[main] for earlier in tried):
            best, runs, chosen = runs, best, point
        trials.discard(runs)
        tried.append(Point(point, scores))
    return chosen, tried, best


def _whole(task: Task) -> Task:
    return task._replace(train=task.train.plus(task.validation), validation=task.validation.take([]))
