"""How far a run has read each partition. The ledger, not Kafka, is the authority on that."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Engine, select, text

from earlyrisk.ledger.tables import offsets

# A writer that has lost its partition must not move the offset back; a log that was cut short must.
_RECORD = text("""
INSERT INTO offsets VALUES (:run, :topic_id, :partition, :end, :missed)
ON CONFLICT (run_id, topic_id, partition) DO UPDATE
SET next_offset = excluded.next_offset,
    missed = offsets.missed + CASE WHEN offsets.next_offset <= :asked THEN :missed ELSE 0 END
WHERE excluded.next_offset > offsets.next_offset OR :end < :asked
""")


class Span(NamedTuple):
    """A batch's part of a partition. Kafka had deleted `missed` of the offsets asked for."""

    topic_id: str
    partition: int
    asked: int
    end: int
    missed: int = 0


def record_offsets(connection: Connection, run_id: int, spans: Sequence[Span]) -> None:
    if spans:
        connection.execute(_RECORD, [{"run": run_id, **span._asdict()} for span in sorted(spans)])


def next_offsets(engine: Engine, run_id: int, topic_id: str) -> dict[int, int]:
    wanted = (offsets.c.run_id == run_id) & (offsets.c.topic_id == topic_id)
    with engine.connect() as connection:
        rows = connection.execute(select(offsets).where(wanted))
        return {row.partition: row.next_offset for row in rows}
