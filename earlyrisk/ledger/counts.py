"""How much a run has assessed, and how much it could not."""

from sqlalchemy import Connection, Engine, func, select

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import offsets, rejections
from earlyrisk.ledger.views import reading, view_rows

_ASSESSED = ("subjects", "posts", "alerts", "unjudged", "late")
COUNTS = (*_ASSESSED, "rejected", "missed")


def run_counts(engine: Engine, run: Run) -> dict[str, int]:
    with reading(engine) as connection:
        (summary,) = view_rows(connection, "run_summary", run.name)
        return {key: int(summary[key]) for key in _ASSESSED} | unassessed(connection, run)


def unassessed(connection: Connection, run: Run) -> dict[str, int]:
    queries = {
        "rejected": select(func.count()).where(rejections.c.stream_id == run.stream_id),
        "missed": select(func.sum(offsets.c.missed)).where(offsets.c.run_id == run.id),
    }
    return {key: int(connection.scalar(query) or 0) for key, query in queries.items()}
