"""A run's rows for files and challenge servers, in a stable order."""

from collections.abc import Iterator

from sqlalchemy import Engine, text

from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.views import Row, reading

SCORE_COLUMNS = ("subject", "k", "score", "post", "threshold", "risk", "depression", "stress", "severity")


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
