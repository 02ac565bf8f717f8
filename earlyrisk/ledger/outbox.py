"""Alerts and rejections double as the outbox: a row is marked only after the broker has its message."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Engine, Table, func, select, update

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing

OUTBOXES = {"decisions": tables.alerts, "rejected": tables.rejections}
CLAIM = 1000


@contextmanager
def claim(engine: Engine, outbox: Table, stream_id: int, topic_id: str) -> Iterator[Sequence[Any]]:
    """Yield unpublished (id, subject, message) rows that no other relay holds; mark them on a clean exit."""
    ours = bulk.owned(outbox.c.stream_id, stream_id)
    waiting = select(outbox.c.id, outbox.c.subject, outbox.c.message).where(ours, tables.UNPUBLISHED)
    with writing(engine) as connection:
        oldest = waiting.order_by(outbox.c.committed_at).limit(CLAIM)
        rows = connection.execute(oldest.with_for_update(skip_locked=True)).all()
        yield rows
        if rows:
            claimed = update(outbox).where(
                ours, bulk.among(connection, outbox.c.id, [row.id for row in rows])
            )
            first = func.coalesce(outbox.c.published_at, time.time())
            connection.execute(claimed.values(published_to=topic_id, published_at=first))


def reopen(engine: Engine, outbox: Table, stream_id: int, topic_id: str) -> int:
    """Mark as unpublished all that went to an earlier topic of the same name. Return how much that was."""
    elsewhere = update(outbox).where(outbox.c.stream_id == stream_id, outbox.c.published_to != topic_id)
    with writing(engine) as connection:
        return connection.execute(elsewhere.values(published_to=None)).rowcount


def unpublished(engine: Engine, outbox: Table, stream_id: int, topic_id: str | None = None) -> int:
    """Count the rows that are not on the topic; without its identity, those that were never published."""
    absent = tables.UNPUBLISHED if topic_id is None else outbox.c.published_to.is_distinct_from(topic_id)
    with engine.connect() as connection:
        return connection.scalar(select(func.count()).where(outbox.c.stream_id == stream_id, absent)) or 0
