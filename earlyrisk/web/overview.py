"""What the page shows of one run, and of several side by side."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, select

from earlyrisk.ledger.queries import Row, activity, query, run_rankings, summarise, view_rows
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import labels
from earlyrisk.metrics.decisions import COUNTS, HEADINGS, NO_ALERT
from earlyrisk.metrics.intervals import paired_test, tally_intervals

Groups = Sequence[Sequence[Row]]

_RATES = [key for key in HEADINGS if key not in COUNTS]


def overview(connection: Connection, run: Run) -> Row:
    return performance(connection, run) | {
        "rankings": run_rankings(connection, run.name),
        "thresholds": view_rows(connection, "threshold_curve", run.name, "threshold"),
        "latency": view_rows(connection, "alert_latency", run.name, "stage"),
        "activity": activity(connection, run),
    }


def performance(connection: Connection, run: Run) -> Row:
    """Return the run's summary with its intervals, and how its decisions fall over the rounds."""
    summary = summarise(connection, run.name)
    delays = view_rows(connection, "delays", run.name, "k")
    cells: dict[tuple[int, ...], int] = {
        (label, row["k"]): row[count] for row in delays for label, count in ((1, "tp"), (0, "fp"))
    }
    if metrics := summary["metrics"]:
        cells |= {(1, NO_ALERT): metrics["fn"], (0, NO_ALERT): metrics["tn"]}
    return summary | {
        "intervals": tally_intervals(cells),
        "delays": delays,
        "by_k": view_rows(connection, "metrics_by_k", run.name, "k"),
        "by_deadline": view_rows(connection, "erde_by_deadline", run.name, "deadline"),
    }


def as_csv(groups: Groups) -> str:
    bounds = [f"{key}_{side}" for key in _RATES for side in ("low", "high")]
    out = io.StringIO()
    writer = csv.DictWriter(out, ["system", "labelled", "positives", *COUNTS, *_RATES, *bounds])
    writer.writeheader()
    for group in groups:
        for name, metrics, intervals in _systems(group):
            row = {"system": name, "labelled": group[0]["labelled"], "positives": group[0]["positives"]}
            for key, (low, high) in intervals.items():
                row |= {f"{key}_low": low, f"{key}_high": high}
            writer.writerow(row | metrics)
    return out.getvalue()


def as_latex(groups: Groups) -> str:
    """Return a `tabular` for the booktabs package."""
    header = _latex_row(["System", *(HEADINGS[key] for key in _RATES)])
    lines = [rf"\begin{{tabular}}{{l{'r' * len(_RATES)}}}", r"\toprule", header]
    for group in groups:
        lines.append(r"\midrule")
        for name, metrics, _ in _systems(group):
            lines.append(_latex_row([name, *(_latex_number(key, metrics[key]) for key in _RATES)]))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _systems(group: Sequence[Row]) -> Iterator[tuple[str, Row, dict[str, Any]]]:
    yield from ((run["run"], run["metrics"], run["intervals"]) for run in group)
    yield from ((name, metrics, {}) for name, metrics in group[0]["baselines"].items())


def _latex_number(key: str, value: float | None) -> str:
    return "--" if value is None else f"{value:.{1 if key == 'latency_tp' else 3}f}"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells).replace("_", r"\_") + r" \\"


def comparison(connection: Connection, runs: Sequence[Run]) -> Row:
    """Group the runs that have the same labels, since only those can be compared, and test each against
    its group's first.
    """
    groups: dict[frozenset[tuple[str, int]], list[Run]] = {}
    for run in runs:
        known = select(labels.c.subject, labels.c.label).where(labels.c.stream_id == run.stream_id)
        groups.setdefault(
            frozenset((subject, label) for subject, label in connection.execute(known)), []
        ).append(run)
    unlabelled = groups.pop(frozenset(), [])
    tables = [_compare(connection, members, dict(gold)) for gold, members in groups.items()]
    return {
        "groups": tables,
        "unlabelled": [run.name for run in unlabelled],
        "csv": as_csv(tables),
        "tex": as_latex(tables),
    }


def _compare(connection: Connection, runs: Sequence[Run], gold: dict[str, int]) -> list[Row]:
    def alerts(run: Run) -> dict[str, int]:
        rows = query(connection, "SELECT subject, k FROM run_alerts WHERE run = :run", run=run.name)
        return {row["subject"]: row["k"] for row in rows}

    results = [performance(connection, run) for run in runs]
    reference = alerts(runs[0])
    for run, result in zip(runs[1:], results[1:], strict=True):
        tests = paired_test(alerts(run), reference, gold)
        result["against_first"] = {key: test._asdict() for key, test in tests.items()}
    return results
