"""How much a run has assessed, and how much it could not."""

from sqlalchemy import Engine, func, select

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import offsets, rejections
from earlyrisk.ledger.views import reading, view_rows

_ASSESSED = ("subjects", "posts", "alerts", "unjudged", "late")
COUNTS = (*_ASSESSED, "rejected", "missed")


def run_counts(engine: Engine, run: Run) -> dict[str, int]:
    rejected = select(func.count()).where(rejections.c.stream_id == run.stream_id)
    missed = select(func.sum(offsets.c.missed)).where(offsets.c.run_id == run.id)
    with reading(engine) as connection:
        (summary,) = view_rows(connection, "run_summary", run.name)
        values = [*(summary[key] for key in _ASSESSED), *map(connection.scalar, (rejected, missed))]
    return {key: int(value or 0) for key, value in zip(COUNTS, values, strict=True)}
