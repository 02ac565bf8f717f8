"""Training a classifier of posts: the grid on validation texts, the repeats, then one look at the test."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
from msgspec import Meta, Struct

from earlyrisk.errors import InputError
from earlyrisk.metrics.classification import Report, classification_report
from earlyrisk.published.classical import Classical, Features
from earlyrisk.published.estimators import fit_baseline
from earlyrisk.published.posts import Classifier, Config, load_classifier
from earlyrisk.records import digest
from earlyrisk.text.clean import CLEANING
from earlyrisk.text.words import Lexicon
from earlyrisk.text.writing_systems import common_scripts
from earlyrisk.training.card import write_card
from earlyrisk.training.job import Job
from earlyrisk.training.recipe import Grid, points
from earlyrisk.training.sources import by_split, named_role
from earlyrisk.training.splits import DataSettings, Examples, Task, load_tasks

Signal = Literal["risk", "depression", "stress", "severity"]
OneSignal = Annotated[tuple[Signal, ...], Meta(max_length=1)]

SIGNALS: tuple[str, ...] = get_args(Signal)


class PostSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    signals: tuple[Signal, ...] = ()  # the first drives alerts; none means one, named by the data
    data: DataSettings = DataSettings()
    grid: Grid = {}
    repeats: Annotated[int, Meta(ge=1)] = 1
    select: Literal["f1", "macro_f1", "accuracy"] = "f1"
    refit: bool = False  # after any search, train on the validation texts too
    score_test: bool = True
    any_script: bool = False  # judge posts in scripts that the training texts do not use
    alert_from: Annotated[int, Meta(ge=1)] | None = None


@dataclass(frozen=True)
class Trial:
    tasks: Mapping[str, Task]  # by signal
    source: Task | None  # for transfer: trained on first
    folder: Path  # for the classifier's files
    scratch: Path
    seed: int
    device: str | None

    @property
    def classes(self) -> dict[str, int]:
        return {signal: len(task.levels) for signal, task in self.tasks.items()}


def load_signals(job: Job, settings: PostSettings, source: str | None) -> tuple[dict[str, Task], Task | None]:
    """Return each signal's task, and that of the role `source`, which is trained on first."""
    if job.gold:
        raise InputError(
            f"--gold labels people, and recipe {job.recipe.name} learns from a label on each post: "
            "for histories, use a recipe such as screening or self-harm-tfidf"
        )
    others = [source] if source else []
    if settings.signals:
        tasks = load_tasks(job.files(*settings.signals, *others), settings.data)
    else:
        tasks = _load_one(job, settings)
    first = tasks.pop(source) if source else None
    for signal, task in tasks.items():
        if signal != "severity" and len(task.levels) > 2:
            raise InputError(
                f"{signal} takes 2 labels, and its data has {len(task.levels)}: use the role severity"
            )
    return tasks, first


def _load_one(job: Job, settings: PostSettings) -> dict[str, Task]:
    """The signal is the role given, in --data or `data.of`. Else the labels or a file's name tell."""
    given = sorted(
        {source.role for source in job.sources if source.role} or settings.data.of.keys() & set(SIGNALS)
    )
    if len(given) > 1 or not set(given) <= set(SIGNALS):
        raise InputError(f"--data: this recipe trains one of {', '.join(SIGNALS)}, not {' and '.join(given)}")
    named = {named_role(source.path, SIGNALS) for source in job.sources} - {None}
    if not given and len(named) > 1:
        raise InputError("--data: the files seem to label different things; to pool them, write ROLE=PATH")
    signal = given[0] if given else next(iter(named), None) or "risk"
    task = load_tasks({signal: by_split(job.sources)}, settings.data)[signal]
    return {signal if given or len(task.levels) == 2 else "severity": task}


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


Fit = Callable[[Any, Trial], Struct]  # writes a classifier's files, and returns its config


class Family(NamedTuple):
    """A kind of classifier: the keys of its recipes, and how one is fitted."""

    settings: type[PostSettings]
    fit: Fit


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
    write_card(job, "posts", figures, tasks=tasks, alert_from=alert_from)
    return {
        f"{signal}_{split}_{name}": report.measures[name]
        for split, repeats in (("test", figures.test), ("validation", figures.validation))
        for signal, report in repeats[0].items()
        for name in ("f1", "macro_f1")
    }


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
