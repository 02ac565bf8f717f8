"""What the page shows of one run."""

from sqlalchemy import Connection

from earlyrisk.ledger.activity import activity
from earlyrisk.ledger.results import run_rankings, summarise
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.views import Row, view_rows
from earlyrisk.metrics.decisions import NO_ALERT
from earlyrisk.metrics.intervals import tally_intervals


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
