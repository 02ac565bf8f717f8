"""Tuning on stored scores: a run's, by labels, verdicts or a workload, or a bundle's out-of-fold ones."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Engine

from earlyrisk.errors import InputError
from earlyrisk.ledger.histories import score_histories
from earlyrisk.ledger.queries import run_outcomes
from earlyrisk.ledger.runs import Run
from earlyrisk.models.bundle import find_bundle, read_manifest
from earlyrisk.monitor.policies import POLICIES, Threshold, built_in_policy
from earlyrisk.tuning.thresholds import (
    Budget,
    Keep,
    Measure,
    above_all_but,
    alert_round,
    counted_scores,
    reaches,
)
from earlyrisk.tuning.training_subjects import read_fitted, read_out_of_fold
from earlyrisk.tuning.validation import Labelled, tune

DAY = 86_400

_VERDICT_LABELS: Mapping[str | None, int] = {"confirmed": 1, "false-alarm": 0}


def tune_run(
    ledger: Engine,
    run: Run,
    policies: Sequence[str],
    goal: Measure | Budget | Keep,
    *,
    gold: Mapping[str, int],
    verdicts: bool = False,
    all_controls: bool = False,
    model: str | None = None,
) -> dict[str, Any]:
    """`gold` overrides the ledger's labels, or the reviewers' verdicts where those are used."""
    shapes = _shapes(policies or [run.policy])
    if verdicts and policies:
        raise InputError(
            "--verdicts tunes the run's own policy: another would alert people whom nobody reviewed"
        )
    if verdicts and isinstance(goal, Budget) and not all_controls:
        raise InputError("a false-alarm rate needs the people who have no alert too: add --all-controls")
    fitted = read_fitted(run.model_hash, model)
    alerts = {row["subject"]: row["k"] for row in run_outcomes(ledger, run)}
    subjects, seen = [], 0
    for own in score_histories(ledger, run):
        label = gold.get(own.subject, _VERDICT_LABELS.get(own.verdict) if verdicts else own.label)
        if fitted and own.first_round in fitted:
            seen += 1
        elif label is not None or all_controls:
            counted = counted_scores(own.scores, own.judged, own.risks)
            subjects.append(Labelled(label or 0, own.scores, counted, alerts.get(own.subject)))
    if verdicts and not isinstance(goal, Budget) and len({subject.label for subject in subjects}) < 2:
        raise InputError(f"--verdicts needs both a confirmed alert and a false alarm in run {run.name!r}")
    if seen and not subjects:
        raise InputError(f"the bundle was fitted on all {seen} labelled subjects of this run: run others")
    if not subjects:
        raise InputError(
            f"run {run.name!r} has no labelled subjects: add --gold FILE or --all-controls, "
            "or tune by --verdicts or --alerts-per-day"
        )
    # Nobody under the run's threshold was reviewed, so verdicts can only raise it.
    found = tune(subjects, shapes, goal, shapes[0].threshold if verdicts else 0.0)
    return {"goal": goal, **found, "verdicts": verdicts, "fitted_on": None if fitted is None else seen}


def tune_out_of_fold(model: str, policies: Sequence[str], goal: Measure | Budget) -> dict[str, Any]:
    own = read_manifest(find_bundle(model)).policy
    policy = built_in_policy(own)
    subjects = [
        Labelled(label, np.array(scores), np.array(scores), policy.first_alert(scores))
        for label, scores in read_out_of_fold(model)
    ]
    return {
        "goal": goal,
        **tune(subjects, _shapes(policies or [own]), goal),
        "verdicts": False,
        "fitted_on": 0,
    }


def tune_workload(ledger: Engine, run: Run, policies: Sequence[str], per_day: float) -> dict[str, Any]:
    """Return the policy that would have raised at most `per_day` alerts a day, on average.

    The threshold only rises: spare capacity is no reason for more false alarms.
    """
    if not 0 < per_day < math.inf:
        raise InputError(f"--alerts-per-day is {per_day:g}; it must be above 0")
    if len(policies) > 1:
        raise InputError("--alerts-per-day takes one --policy")
    (shape,) = _shapes(policies or [run.policy])
    histories = list(score_histories(ledger, run))
    times = np.concatenate([own.times for own in histories] or [np.zeros(1)])
    # Days with no post do not count, so that one stray date cannot stretch the period.
    days = float(min(np.ptp(times) / DAY, len(np.unique(times // DAY))))
    if days < 1:
        raise InputError(f"a workload needs posts from a day or more, and run {run.name!r} has less")
    allowed = math.floor(per_day * days)
    counted = {own.subject: counted_scores(own.scores, own.judged, own.risks) for own in histories}
    reach = reaches(shape, [own.scores for own in histories], list(counted.values()))
    within = sum(bool(own[-1] >= shape.threshold) for own in reach) <= allowed
    policy = shape if within else above_all_but(allowed, shape, reach, "subjects")

    def workload(alerts: Mapping[str, int | None]) -> dict[str, Any]:
        daily = Counter(own.times[k - 1] // DAY for own in histories if (k := alerts.get(own.subject)))
        busiest = max(daily.values(), default=0)
        return {"alerts": daily.total(), "alerts_per_day": daily.total() / days, "busiest_day": busiest}

    tuned = {own.subject: alert_round(policy, own.scores, counted[own.subject]) for own in histories}
    if not within and not any(tuned.values()):
        raise InputError(
            f"no threshold alerts anyone and keeps to {per_day:g} a day over this run's {days:,.1f} days: "
            "choose a higher --alerts-per-day, or tune on a longer run"
        )
    return {
        "goal": {"alerts_per_day": per_day},
        "already_within": within,
        "policy": str(policy),
        "subjects": len(histories),
        "days": days,
        "before": workload({row["subject"]: row["k"] for row in run_outcomes(ledger, run)}),
        "tuned": workload(tuned),
    }


def _shapes(policies: Sequence[str]) -> list[Threshold]:
    for text in policies:
        if text.partition(":")[0].strip().lower() not in POLICIES:
            raise InputError(
                f'policy "{text}": tune sets the threshold of {", ".join(POLICIES)}. '
                "Name one with --policy, or try your own rule with decide"
            )
    return [shape for text in policies if isinstance(shape := built_in_policy(text), Threshold)]
