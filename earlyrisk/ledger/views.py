"""Reading the documented views, which `migrations/views` defines."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Engine, text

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
        yield connection


def query(connection: Connection, sql: str, **parameters: Any) -> list[Row]:
    result = connection.execute(text(sql), parameters)
    columns = list(result.keys())
    return [dict(zip(columns, row, strict=True)) for row in result]


def view_rows(connection: Connection, view: str, run: str, order: str = "run") -> list[Row]:
    """Return a run's rows of a view, without the `run` column."""
    rows = query(connection, f"SELECT * FROM {view} WHERE run = :run ORDER BY {order}", run=run)
    for row in rows:
        del row["run"]
    return rows
