"""Taking labels back."""

from collections.abc import Iterable

from sqlalchemy import Engine, delete, select

from earlyrisk.ledger import bulk
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import labels


def keep_labels_of(engine: Engine, run: Run, subjects: Iterable[str]) -> None:
    """Remove every other label of the run's stream."""
    in_stream = labels.c.stream_id == run.stream_id
    with writing(engine, alone=True) as connection:
        others = set(connection.scalars(select(labels.c.subject).where(in_stream))).difference(subjects)
        connection.execute(delete(labels).where(in_stream, bulk.among(connection, labels.c.subject, others)))
