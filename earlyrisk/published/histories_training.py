"""Training a model of whole histories: choosing its estimator, then measuring it on the test people."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from joblib import Parallel, delayed
from msgspec import Meta, Struct
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from earlyrisk.extras import import_extra
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.policies import Threshold, parse_policy
from earlyrisk.progress import progress
from earlyrisk.published.counted import Counted
from earlyrisk.published.estimators import fit_baseline, fit_estimator
from earlyrisk.training.card import write_card
from earlyrisk.training.evaluation import evaluate_baselines, evaluate_people
from earlyrisk.training.job import Job
from earlyrisk.training.long_histories import LONG_ROLES, evaluate_long, load_long
from earlyrisk.training.people import Person, labels_of, load_people
from earlyrisk.training.recipe import Grid, points
from earlyrisk.training.splits import DataSettings
from earlyrisk.tuning.training_subjects import fingerprint, write_fitted

Reduce = Callable[[Any, np.ndarray], Callable[[Any], Any]]  # fits a reduction, and returns it


class SearchSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    data: DataSettings = DataSettings()
    estimator: dict[str, Any] = {}
    grid: Grid = {}  # of the estimator's arguments
    folds: Annotated[int, Meta(ge=2)] = 4
    trials: Annotated[int, Meta(ge=0)] = 0  # above 0, the automatic search replaces the grid


class Search(Struct, frozen=True):
    best: dict[str, Any]  # the estimator's settings
    f1: float
    tried: int
    folds: int


def choose_estimator(
    settings: SearchSettings, features: Any, labels: np.ndarray, seed: int, reduce: Reduce | None = None
) -> Search:
    """Find the best estimator by cross-validation. Each fold fits its own reduction."""
    count = min(settings.folds, np.bincount(labels).min())
    folds = []
    for kept, held in StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels):
        reduced = reduce(features[kept], labels[kept])(features) if reduce else features
        folds.append((reduced[kept], labels[kept], reduced[held], labels[held]))

    def score(estimator: Mapping[str, Any]) -> float:
        fits = (delayed(fit_estimator)(estimator, rows, gold, seed) for rows, gold, _, _ in folds)
        fitted = Parallel(n_jobs=-1, prefer="threads")(fits)
        pairs = zip(fitted, folds, strict=True)
        return float(np.mean([f1_score(gold, model.predict(rows)) for model, (_, _, rows, gold) in pairs]))

    tried = _automatic(score, settings.trials, seed) if settings.trials else _grid(score, settings)
    best, f1 = max(tried, key=lambda pair: pair[1])
    return Search(best, f1, len(tried), count)


def _grid(
    score: Callable[[Mapping[str, Any]], float], settings: SearchSettings
) -> list[tuple[dict[str, Any], float]]:
    candidates = [settings.estimator | point for point in points(settings.grid)]
    tried = []
    with progress("searching", len(candidates)) as advance:
        for candidate in candidates:
            tried.append((candidate, score(candidate)))
            advance(1)
    return tried


def _automatic(
    score: Callable[[Mapping[str, Any]], float], trials: int, seed: int
) -> list[tuple[dict[str, Any], float]]:
    optuna = import_extra("optuna")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    tried = []
    with progress("searching", trials) as advance:
        for _ in range(trials):
            trial = study.ask()
            candidate = _suggest(trial)
            tried.append((candidate, score(candidate)))
            study.tell(trial, tried[-1][1])
            advance(1)
    return tried


def _suggest(trial: Any) -> dict[str, Any]:
    kind = trial.suggest_categorical("kind", ["logistic", "svm", "forest", "extra-trees"])
    candidate = {"kind": kind, "positive_weight": trial.suggest_float("positive_weight", 1, 32, log=True)}
    if kind in ("logistic", "svm"):
        return candidate | {"C": trial.suggest_float(f"{kind} C", 1e-3, 1e3, log=True)}
    return candidate | {
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 16, log=True),
        "max_features": trial.suggest_float("max_features", 0.005, 0.1, log=True),
    }


def train_histories(
    job: Job, data: DataSettings, fit: Callable[[Sequence[Person]], Search | None]
) -> dict[str, Any]:
    """`fit` seals the bundle, and returns its search, if it made one."""
    columns = data.layout("risk").columns
    files = job.files("risk", optional=LONG_ROLES)
    long = load_long(files, job.gold, data, test=True)
    people, tested = load_people(files["risk"], job.gold, data.test, data.seed, columns)
    search = fit(people)
    bundle = load_bundle(job.out, job.device)
    write_fitted(job.out, bundle.hash, (fingerprint(person.subject, person.rounds[0]) for person in people))
    figures = {}
    if tested:
        cheap = Counted(*fit_baseline(["\n".join(person.posts) for person in people], labels_of(people)))
        figures = {
            "This bundle": evaluate_people(bundle.model, parse_policy(job.recipe.policy), tested),
            "TF-IDF baseline": evaluate_people(cheap, Threshold(), tested),
            **evaluate_baselines(tested),
        }
    at_length = evaluate_long(bundle.model, parse_policy(job.recipe.policy), long)
    write_card(job, "histories", figures, trained=people, tested=tested, search=search, long=at_length)
    return figures["This bundle"].headline if figures else {}
