"""What the page shows of one run."""

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select, text

from earlyrisk.ledger.queries import Row, activity, query, run_rankings, summarise, view_rows
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import labels
from earlyrisk.metrics.decisions import NO_ALERT
from earlyrisk.metrics.intervals import tally_intervals
from earlyrisk.web.queue import verdicts

_FOUND_POSITIVE = "SELECT 1 FROM subject_outcomes WHERE run = :run AND label = 1 AND rounds > 0 LIMIT 1"
# The bar that the policy settles on is the one that the longest history met last.
_LONGEST = (
    "SELECT subject, rounds FROM subject_outcomes WHERE run = :run ORDER BY rounds DESC, subject LIMIT 1"
)
_BAR = "SELECT threshold FROM timelines WHERE run = :run AND subject = :subject AND k = :rounds"


def marks(run: Run) -> Row:
    """Return a run's name, and what the page says beside it wherever it stands."""
    role = "decided" if run.driver == "decide" else run.role
    return {"run": run.name, "role": role, "unfinished": run.unfinished}


def status(connection: Connection, runs: Sequence[Run]) -> Row:
    def labelled(run: Run) -> bool:
        return bool(connection.scalar(select(exists().where(labels.c.stream_id == run.stream_id))))

    return {"runs": [marks(run) | {"labelled": labelled(run)} for run in runs]}


def overview(connection: Connection, run: Run) -> Row:
    result = performance(connection, run)
    if result["metrics"]:
        (longest,) = query(connection, _LONGEST, run=run.name)
        result["threshold"] = connection.scalar(text(_BAR), {"run": run.name, **longest})
        result["thresholds"] = view_rows(connection, "threshold_curve", run.name, "threshold")
    return result | {
        "reviews": verdicts(connection, run),
        "latency": view_rows(connection, "alert_latency", run.name, "stage"),
        "activity": activity(connection, run),
    }


def performance(connection: Connection, run: Run) -> Row:
    """Return the run's summary and its measures or, in `unscored`, the reason why it has none."""
    summary = summarise(connection, run.name) | marks(run)
    delays = view_rows(connection, "delays", run.name, "k")
    summary |= {
        "delays": delays,
        "unseen": summary["labelled"] - (summary["subjects"] - summary["unlabelled"]),
    }
    if reason := _why_unscored(connection, summary):
        return summary | {"unscored": reason, "metrics": None, "baselines": {}}
    cells: dict[tuple[int, ...], int] = {
        (label, row["k"]): row[count] for row in delays for label, count in ((1, "tp"), (0, "fp"))
    }
    cells |= {(1, NO_ALERT): summary["metrics"]["fn"], (0, NO_ALERT): summary["metrics"]["tn"]}
    return summary | {
        "intervals": tally_intervals(cells),
        "rankings": run_rankings(connection, run.name),
        "by_k": view_rows(connection, "metrics_by_k", run.name, "k"),
        "by_deadline": view_rows(connection, "erde_by_deadline", run.name, "deadline"),
    }


def _why_unscored(connection: Connection, summary: Row) -> str | None:
    if not summary["labelled"]:
        return "there are no labels"
    if not summary["subjects"]:
        return "no post has been assessed"
    if summary["unseen"] == summary["labelled"]:
        return "the labels match none of the subjects"
    if not summary["positives"]:
        return "no label is positive"
    if summary["unseen"] >= summary["positives"] and not query(
        connection, _FOUND_POSITIVE, run=summary["run"]
    ):
        return "no subject with a positive label has any posts"
    return None
