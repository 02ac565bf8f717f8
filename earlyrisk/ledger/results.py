"""A run's results, from the views."""

from collections.abc import Iterator
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, text

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.views import Row, reading, view_rows
from earlyrisk.records import Alert


def run_summary(engine: Engine, run: Run) -> dict[str, Any]:
    """Return the run's counts, `metrics` (None without labels), `baselines` by name and `rankings`."""
    with reading(engine) as connection:
        return summarise(connection, run.name) | {"rankings": run_rankings(connection, run.name)}


def summarise(connection: Connection, run: str) -> Row:
    (summary,) = view_rows(connection, "run_summary", run)
    systems = {row.pop("system"): row for row in view_rows(connection, "run_metrics", run, "system")}
    return {"run": run, **summary, "metrics": systems.pop("monitor", None), "baselines": systems}


def run_rankings(connection: Connection, run: str) -> list[Row]:
    return view_rows(connection, "run_rankings", run, "rounds")


def run_alerts(engine: Engine, run: Run) -> Iterator[Alert]:
    """Yield the run's alerts, inherited ones included, earliest round first."""
    messages = text("SELECT message FROM run_alerts WHERE run = :run ORDER BY k, subject")
    decoder = msgspec.json.Decoder(Alert)
    with reading(engine) as connection:
        yield from map(decoder.decode, connection.scalars(messages, {"run": run.name}))
