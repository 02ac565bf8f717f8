"""Training a model of whole histories: choosing its estimator, then measuring it on the test people."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from joblib import Parallel, delayed
from msgspec import Meta, Struct
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold

from earlyrisk.extras import import_extra
from earlyrisk.metrics.decisions import HEADINGS, baselines, evaluate
from earlyrisk.metrics.intervals import intervals
from earlyrisk.models.bundle import load_bundle
from earlyrisk.monitor.model import Model
from earlyrisk.monitor.policies import Policy, Threshold, parse_policy
from earlyrisk.progress import progress
from earlyrisk.published.counted import Counted
from earlyrisk.published.estimators import fit_baseline, fit_estimator
from earlyrisk.training import card
from earlyrisk.training.evaluation import fold_all, read_people
from earlyrisk.training.job import Job
from earlyrisk.training.people import Person, labels_of, load_people
from earlyrisk.training.recipe import Grid, describe, points
from earlyrisk.training.splits import DataSettings
from earlyrisk.tuning.training_subjects import fingerprint, write_fitted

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


def train_histories(job: Job, data: DataSettings, fit: Callable[[Sequence[Person]], str]) -> dict[str, Any]:
    """`fit` seals the bundle, and returns what the card should say of its search."""
    columns = data.layout("risk").columns
    people, tested = load_people(job.files("risk")["risk"], job.gold, data.test, data.seed, columns)
    search = fit(people)
    bundle = load_bundle(job.out, job.device)
    write_fitted(job.out, bundle.hash, (fingerprint(person.subject, person.rounds[0]) for person in people))
    rows = [
        [name, len(group), int(labels_of(group).sum()), sum(len(person.posts) for person in group)]
        for name, group in (("Train", people), ("Test", tested))
    ]
    sections = {"Data": card.table(["Split", "Subjects", "Positive", "Posts"], rows), "Search": search}
    figures = _measure(job, bundle.model, people, tested) if tested else {}
    card.write_card(job, sections | {"Test": _section(job, figures) if figures else ""}, figures)
    return {key: figures["This bundle"]["measures"][key] for key in card.DECISION_MEASURES if figures}


def _first_alerts(model: Model, policy: Policy, people: Sequence[Person]) -> dict[str, int | None]:
    alerts = {}
    with progress("replaying", len(people)) as advance:
        for person in people:
            (scores,) = fold_all(model, read_people(model, [person]))
            alerts[person.subject] = policy.first_alert(scores)
            advance(1)
    return alerts


def _measure(job: Job, model: Model, people: Sequence[Person], tested: Sequence[Person]) -> dict[str, Any]:
    gold = {person.subject: person.label for person in tested}
    cheap = Counted(*fit_baseline(["\n".join(person.posts) for person in people], labels_of(people)))
    systems = {
        "This bundle": _first_alerts(model, parse_policy(job.recipe.policy), tested),
        "TF-IDF baseline": _first_alerts(cheap, Threshold(), tested),
    }
    figures = {
        name: {"measures": evaluate(alerts, gold), "intervals": intervals(alerts, gold)}
        for name, alerts in systems.items()
    }
    return figures | {
        name: {"measures": measures, "intervals": {}} for name, measures in baselines(gold).items()
    }


def _section(job: Job, figures: Mapping[str, Any]) -> str:
    rows = [
        [
            name,
            *(
                card.with_interval(found["measures"][key], found["intervals"].get(key))
                for key in card.DECISION_MEASURES
            ),
        ]
        for name, found in figures.items()
    ]
    own = figures["This bundle"]["measures"]
    parts = [
        f"The bundle alerts by the policy `{job.recipe.policy}`, and the baseline at 0.5.",
        card.table(["System (95% interval)", *(HEADINGS[key] for key in card.DECISION_MEASURES)], rows),
        card.confusion_table(["control", "at risk"], [[own["tn"], own["fp"]], [own["fn"], own["tp"]]]),
    ]
    return "\n\n".join(parts)
