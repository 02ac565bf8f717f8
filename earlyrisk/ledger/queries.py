"""Reading a run's results, mostly from the documented views that `migrations/views` defines."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, func, select, text

from earlyrisk.ledger import tables
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import offsets
from earlyrisk.records import Alert, Followup, Signs

Row = dict[str, Any]

VIEWS = (
    "run_summary",
    "run_metrics",
    "run_rankings",
    "run_alerts",
    "subject_outcomes",
    "timelines",
    "metrics_by_k",
    "erde_by_deadline",
    "threshold_curve",
    "delays",
    "alert_latency",
    "alert_latency_by_minute",
    "throughput",
    "commits",
    "run_followups",
    "shadow_differences",
    "stream_notices",
    "review_queue",
    "run_reviews",
    "review_summary",
    "review_verdicts",
)

# SQLite cannot carry a filter on `run` into these views, so one run's rows cost as much as all runs'.
_UNFILTERED_IN_SQLITE = {
    *("run_summary", "run_metrics", "metrics_by_k", "erde_by_deadline", "threshold_curve"),
    *("alert_latency", "review_summary"),
}

_ASSESSED = ("subjects", "posts", "alerts", "followups", "unjudged", "late", "out_of_order")
COUNTS = (*_ASSESSED, "rejected", "missed", "waiting")

_SECONDS = 24 * 3600
_MAX_STEPS = 240
_COMMITS_PER_STEP = 4  # with fewer, a steady worker would look as if it stopped between commits

# Through the view, finding the newest commit would read all the others.
_SPAN = """
    SELECT min(committed_at - lag) AS first, max(committed_at) AS last, count(*) AS commits,
           min(committed_at) AS since
    FROM commits
    WHERE run = :run AND committed_at >= (SELECT max(committed_at) FROM batches WHERE run_id = :id) - :seconds
"""
_STEPS = """
    SELECT CAST(floor((committed_at - :first) / :width) AS integer) AS step,
           sum(posts) AS posts, avg(lag) AS mean_lag, max(lag) AS max_lag
    FROM commits WHERE run = :run AND committed_at >= :since GROUP BY 1
"""

SCORE_COLUMNS = (
    "subject",
    "k",
    "score",
    "post",
    "threshold",
    "risk",
    "depression",
    "stress",
    "severity",
    *Signs.__struct_fields__,
)


@contextmanager
def reading(engine: Engine) -> Iterator[Connection]:
    """Read one snapshot, so that figures agree with each other while a worker commits."""
    with engine.connect() as connection:
        if engine.dialect.name == "postgresql":
            # Compiling these queries takes longer than running them.
            connection.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL jit = off"
            )
        yield connection.execution_options(views_read={})


def query(connection: Connection, sql: str, **parameters: Any) -> list[Row]:
    result = connection.execute(text(sql), parameters)
    columns = list(result.keys())
    return [dict(zip(columns, row, strict=True)) for row in result]


def view_rows(connection: Connection, view: str, run: str, order: str = "run") -> list[Row]:
    """Return a run's rows of a view, without the `run` column. One snapshot reads a view only once."""
    read = connection.get_execution_options().get("views_read", {})
    all_runs = connection.dialect.name == "sqlite" and view in _UNFILTERED_IN_SQLITE
    if (key := (view, order, None if all_runs else run)) not in read:
        where = "" if all_runs else "WHERE run = :run"
        read[key] = query(connection, f"SELECT * FROM {view} {where} ORDER BY {order}", run=run)
    return [{name: row[name] for name in row if name != "run"} for row in read[key] if row["run"] == run]


def run_summary(engine: Engine, run: Run) -> dict[str, Any]:
    """Return the run's counts, `metrics` (None without labels), `baselines` by name and `rankings`."""
    return run_summaries(engine, [run])[0]


def run_summaries(engine: Engine, runs: Iterable[Run]) -> list[Row]:
    with reading(engine) as connection:
        return [
            summarise(connection, run.name) | {"rankings": run_rankings(connection, run.name)} for run in runs
        ]


def summarise(connection: Connection, run: str) -> Row:
    (summary,) = view_rows(connection, "run_summary", run)
    systems = {row.pop("system"): row for row in view_rows(connection, "run_metrics", run, "system")}
    return {"run": run, **summary, "metrics": systems.pop("monitor", None), "baselines": systems}


def run_rankings(connection: Connection, run: str) -> list[Row]:
    return view_rows(connection, "run_rankings", run, "rounds")


def run_alerts(engine: Engine, run: Run) -> Iterator[Alert]:
    """Yield the run's own alerts, earliest round first."""
    return _records(engine, run, "run_alerts", Alert)


def run_followups(engine: Engine, run: Run) -> Iterator[Followup]:
    return _records(engine, run, "run_followups", Followup)


def _records(engine: Engine, run: Run, view: str, kind: type[Alert]) -> Iterator[Any]:
    decode = msgspec.json.Decoder(kind).decode
    return (decode(row["message"]) for row in _rows(engine, run, ("message",), view, "k, subject"))


def run_counts(engine: Engine, run: Run) -> dict[str, int]:
    with reading(engine) as connection:
        (summary,) = view_rows(connection, "run_summary", run.name)
        (queue,) = query(
            connection, "SELECT count(*) AS waiting FROM review_queue WHERE run = :run", run=run.name
        )
        return {key: int(summary[key]) for key in _ASSESSED} | unassessed(connection, run) | queue


def unassessed(connection: Connection, run: Run) -> dict[str, int]:
    queries = {
        "rejected": select(func.count()).where(tables.unassessed.c.run_id == run.id),
        "missed": select(func.sum(offsets.c.missed)).where(offsets.c.run_id == run.id),
    }
    return {key: int(connection.scalar(query) or 0) for key, query in queries.items()}


def activity(connection: Connection, run: Run) -> list[Row]:
    """Return equal steps from the first post received to the last commit, idle ones included."""
    (span,) = query(connection, _SPAN, run=run.name, id=run.id, seconds=_SECONDS)
    if not span["commits"]:
        return []
    count = min(_MAX_STEPS, max(1, span["commits"] // _COMMITS_PER_STEP))
    first = min(span["first"], span["since"])  # a clock that was set back gives a negative lag
    width = (span["last"] - first + 1e-4) / count  # the margin keeps the last commit inside the last step
    rows = query(connection, _STEPS, run=run.name, since=span["since"], first=first, width=width)
    busy = {row.pop("step"): row for row in rows}
    steps = [busy.get(step, {"posts": 0, "mean_lag": None, "max_lag": None}) for step in range(count)]
    return [
        {"time": first + (step + 0.5) * width, "posts_per_second": row["posts"] / width, **row}
        for step, row in enumerate(steps)
    ]


def run_scores(engine: Engine, run: Run) -> Iterator[Row]:
    """Yield every assessment, by subject and round."""
    yield from _rows(engine, run, SCORE_COLUMNS, "timelines", "subject, k")


def run_outcomes(engine: Engine, run: Run) -> Iterator[Row]:
    """Yield each subject's rounds, latest score and alert round `k`. A labelled one may have no rounds."""
    yield from _rows(engine, run, ("subject", "rounds", "score", "k"), "subject_outcomes", "subject")


def _rows(engine: Engine, run: Run, columns: tuple[str, ...], view: str, order: str) -> Iterator[Row]:
    query = text(f"SELECT {', '.join(columns)} FROM {view} WHERE run = :run ORDER BY {order}")
    with reading(engine) as connection:
        for row in connection.execute(query.execution_options(yield_per=5000), {"run": run.name}):
            yield dict(zip(columns, row, strict=True))
