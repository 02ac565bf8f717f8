"""What the page shows of one run."""

import math

from sqlalchemy import Connection

from earlyrisk.ledger.results import run_rankings, summarise
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.views import Row, query, view_rows
from earlyrisk.metrics.decisions import NO_ALERT
from earlyrisk.metrics.intervals import tally_intervals

_ACTIVITY_SECONDS = 24 * 3600
_ACTIVITY_POINTS = 240


def overview(connection: Connection, run: Run) -> Row:
    return performance(connection, run) | {
        "rankings": run_rankings(connection, run.name),
        "thresholds": view_rows(connection, "threshold_curve", run.name, "threshold"),
        "latency": view_rows(connection, "alert_latency", run.name, "stage"),
        "activity": _activity(connection, run),
    }


def performance(connection: Connection, run: Run) -> Row:
    """Return the run's summary with its intervals, and how its decisions fall over the rounds."""
    summary = summarise(connection, run.name)
    delays = view_rows(connection, "delays", run.name, "k")
    cells = {(label, row["k"]): row[count] for row in delays for label, count in ((1, "tp"), (0, "fp"))}
    if metrics := summary["metrics"]:
        cells |= {(1, NO_ALERT): metrics["fn"], (0, NO_ALERT): metrics["tn"]}
    return summary | {
        "intervals": tally_intervals(cells),
        "delays": delays,
        "by_k": view_rows(connection, "metrics_by_k", run.name, "k"),
        "by_deadline": view_rows(connection, "erde_by_deadline", run.name, "deadline"),
    }


def _activity(connection: Connection, run: Run) -> list[Row]:
    """Return throughput and lag over the run's last day of work, idle stretches included."""
    # One row from each end of the index; min and max would read a view's every row.
    edge = (
        "SELECT committed_at FROM commits WHERE run = :run AND committed_at >= :since ORDER BY 1 {} LIMIT 1"
    )
    newest = query(connection, edge.format("DESC"), run=run.name, since=0)
    if not newest:
        return []
    end = newest[0]["committed_at"]
    (oldest,) = query(connection, edge.format("ASC"), run=run.name, since=end - _ACTIVITY_SECONDS)
    start = oldest["committed_at"]
    width = max(1, math.ceil((end - start) / _ACTIVITY_POINTS))
    rows = query(
        connection,
        """SELECT CAST(floor((committed_at - :start) / :width) AS integer) AS step,
                  sum(posts) AS posts, avg(lag) AS mean_lag, max(lag) AS max_lag
           FROM commits WHERE run = :run AND committed_at >= :start GROUP BY 1""",
        run=run.name,
        start=start,
        width=width,
    )
    busy = {row.pop("step"): row for row in rows}
    steps = [busy.get(step, {"posts": 0, "mean_lag": None, "max_lag": None}) for step in range(max(busy) + 1)]
    return [
        {"time": start + step * width, "posts_per_second": row["posts"] / width, **row}
        for step, row in enumerate(steps)
    ]
