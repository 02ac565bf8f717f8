"""Choosing an estimator by cross-validated F1 over people: from a grid, or by an automatic search."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from joblib import Parallel, delayed
from msgspec import Meta, Struct
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from earlyrisk.extras import import_extra
from earlyrisk.progress import progress
from earlyrisk.training import card
from earlyrisk.training.estimators import fit_estimator
from earlyrisk.training.grid import Grid, describe, points
from earlyrisk.training.splits import DataSettings

Reduce = Callable[[Any, np.ndarray], Callable[[Any], Any]]  # fits a reduction, and returns it


class SearchSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    data: DataSettings = DataSettings()
    estimator: dict[str, Any] = {}
    grid: Grid = {}  # of the estimator's arguments
    folds: Annotated[int, Meta(ge=2)] = 4
    trials: Annotated[int, Meta(ge=0)] = 0  # above 0, the automatic search replaces the grid


def choose_estimator(
    settings: SearchSettings, features: Any, labels: np.ndarray, seed: int, reduce: Reduce | None = None
) -> tuple[dict[str, Any], str]:
    """Return the best estimator's settings, and a sentence for the card. Each fold fits its own reduction."""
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
    return best, f"Best of {len(tried)} by {count}-fold F1 ({f1:.3f}): {card.cell(describe(best))}."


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
