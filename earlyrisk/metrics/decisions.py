"""eRisk's decision measures: precision, recall, F1, ERDE and F-latency."""

import math
from collections import Counter
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earlyrisk.errors import InputError

HEADINGS = {
    "tp": "TP",
    "fp": "FP",
    "fn": "FN",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "erde_5": "ERDE5",
    "erde_30": "ERDE30",
    "erde_50": "ERDE50",
    "latency_tp": "Latency",
    "speed": "Speed",
    "f_latency": "F-latency",
}

DEADLINES = (5, 30, 50)
PENALTY_RATE = 0.0078
COUNTS = ("tp", "fp", "fn", "tn")
NO_ALERT = 0
_MARKERS = ("alert", "decision", "prediction")

Alerts = Mapping[str, int | None]
Gold = Mapping[str, int]


def evaluate(alerts: Alerts, gold: Gold) -> dict[str, Any]:
    """Score each subject's alert round k (from 1; None or absent for no alert) against labels 0 and 1.

    `unlabelled` counts the subjects of `alerts` that were left out. An undefined measure is None.

    >>> result = evaluate({"a": 1, "b": 3}, {"a": 1, "b": 0, "c": 1, "d": 0})
    >>> result["f1"], round(result["erde_50"], 3)
    (0.5, 0.375)
    """
    alerts, gold = by_subject(alerts, "k"), by_subject(gold, "label")
    cells = tally(gold, alerts)
    labels, rounds = np.array(list(cells), dtype=np.int64).reshape(-1, 2).T
    result: dict[str, Any] = {}
    for key, values in measure(labels, rounds, np.array([list(cells.values())])).items():
        value = float(values[0])
        result[key] = int(value) if key in COUNTS else None if math.isnan(value) else value
    return result | {"unlabelled": len(alerts.keys() - gold.keys())}


def baselines(gold: Gold) -> dict[str, dict[str, Any]]:
    """Score the two systems that read nothing, which belong in every table of results."""
    gold = by_subject(gold, "label")
    return {"alert everyone": evaluate(dict.fromkeys(gold, 1), gold), "never alert": evaluate({}, gold)}


def tally(gold: Gold, *systems: Alerts) -> Counter[tuple[int, ...]]:
    """Count the labelled subjects by label and by each system's alert round."""
    gold, systems = by_subject(gold, "label"), tuple(by_subject(alerts, "k") for alerts in systems)
    check_gold(gold)
    for alerts in systems:
        for subject, k in alerts.items():
            if k is not None and not (isinstance(k, int | Integral) and 1 <= k < 2**63):
                raise InputError(f"subject {subject!r}: the alert's round is {k!r}; rounds count from 1")
    rounds = ([alerts.get(subject) or NO_ALERT for subject in gold] for alerts in systems)
    return Counter(zip(gold.values(), *rounds, strict=True))


def by_subject(given: Any, column: str) -> Mapping[str, Any]:
    """Take a mapping, a Series by subject, or a DataFrame with `subject` and the column.

    A missing `k` is no alert, and any other missing value drops its subject. Ids become strings.
    """
    if isinstance(given, Mapping):
        named = given if all(type(key) is str for key in given) else {str(key): given[key] for key in given}
        if len(named) < len(given):
            raise InputError("a subject is given twice, as a number and as a string")
        return named
    if not hasattr(given, "isna"):
        raise InputError(f"give a dict, a Series or a DataFrame by subject, not a {type(given).__name__}")
    if hasattr(given, "columns"):
        table = given if "subject" in given.columns else given.reset_index()
        if not {"subject", column} <= set(table.columns):
            raise InputError(f"the DataFrame needs the columns subject and {column}")
        table = table.set_index("subject")
        given = _alert_rounds(table) if column == "k" else table[column]
    if column == "k" and given.dtype == bool:
        raise InputError("alerts are the rounds in which they were raised, not True or False")
    found: dict[str, Any] = {}
    for subject, value in given.dropna().items():
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        if found.setdefault(str(subject), whole) != whole:
            raise InputError(f"subject {subject!r} has more than one {column}")
    return dict.fromkeys(map(str, given.index)) | found if column == "k" else found


def _alert_rounds(table: Any) -> Any:
    """Return the column `k`, in the rows that are alerts. Never guess which those are."""
    binary = [name for name in table.columns if name != "k" and table[name].dropna().isin([0, 1]).all()]
    if marker := next((name for name in _MARKERS if name in table.columns), None):
        if marker not in binary:
            raise InputError(f"the column {marker} must hold only 0 and 1, or True and False")
        return table["k"].where(table[marker].fillna(False).astype(bool))
    listed = "id" in table.columns and "post" in table.columns  # exported alerts, or the view run_alerts
    doubtful = [name for name in table.columns if name == "score" or (name in binary and name != "label")]
    if doubtful and len(table) and not listed:
        raise InputError(
            f"the DataFrame has the column {doubtful[0]}, so not every row may be an alert: mark those that "
            "are with a 1 in the column decision, or give only their subject and k"
        )
    return table["k"]


def check_gold(gold: Gold) -> None:
    for subject, label in gold.items():
        if label not in (0, 1):
            raise InputError(f"subject {subject!r}: the label is {label!r}; it must be 0 or 1")


def measure(labels: NDArray, rounds: NDArray, counts: NDArray) -> dict[str, NDArray]:
    """Score many populations at once. Undefined values are NaN.

    Population i has `counts[i, j]` subjects of label `labels[j]` who were alerted in round `rounds[j]`.
    """
    positive, alerted = labels == 1, rounds != NO_ALERT
    tp, fp, fn, tn = (
        counts[:, cells].sum(axis=1)
        for cells in (positive & alerted, ~positive & alerted, positive & ~alerted, ~positive & ~alerted)
    )
    hit = np.flatnonzero(positive & alerted)
    hit = hit[np.argsort(rounds[hit])]
    delays, hits = rounds[hit], counts[:, hit]
    middle = _middle_pair(delays, hits)

    # tanh equals the published logistic forms, whose exponentials overflow on long histories.
    speed = 1 - np.tanh(PENALTY_RATE * (middle - 1) / 2).mean(axis=0)
    labelled = np.where(tp + fp + fn + tn > 0, tp + fp + fn + tn, np.nan)
    errors = fp * (tp + fn) / labelled + fn
    erde = {
        f"erde_{o}": (hits @ ((1 + np.tanh((delays - o) / 2)) / 2) + errors) / labelled for o in DEADLINES
    }
    f1 = 2 * tp / np.maximum(2 * tp + fp + fn, 1)
    return {
        **dict(zip(COUNTS, (tp, fp, fn, tn), strict=True)),
        "precision": tp / np.maximum(tp + fp, 1),
        "recall": tp / np.maximum(tp + fn, 1),
        "f1": f1,
        **erde,
        "latency_tp": middle.mean(axis=0),
        "speed": speed,
        "f_latency": np.where(tp > 0, f1 * speed, 0),
    }


def _middle_pair(values: NDArray, counts: NDArray) -> NDArray:
    """Return each population's two middle values (the same one twice for an odd size), or NaN if empty."""
    seen, size = counts.cumsum(axis=1), counts.sum(axis=1, keepdims=True)
    places = [(seen < np.maximum((size + step) // 2, 1)).sum(axis=1) for step in (1, 2)]
    return np.append(values, np.nan)[np.array(places)]
