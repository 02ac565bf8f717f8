"""What waits to be published, and the rejections that wait for another try.

Alerts, follow-ups and rejections double as the outbox: a row is marked only after the broker has its message.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from sqlalchemy import Connection, Engine, Table, delete, func, select, update

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.notices import as_json, is_live
from earlyrisk.ledger.runs import Run
from earlyrisk.records import Rejection, digest

OUTBOXES = {"decisions": tables.alerts, "followups": tables.followups, "rejected": tables.rejections}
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


def rejection_id(topic_id: str, partition: int | None, offset: int | None) -> str:
    return digest(topic_id, str(partition), str(offset))


def store_rejections(
    connection: Connection, run: Run, rejections: Sequence[Rejection], retried: Collection[str], now: float
) -> None:
    own = tables.unassessed
    if retried:
        connection.execute(
            delete(own).where(own.c.run_id == run.id, bulk.among(connection, own.c.id, retried))
        )
    erased = forgotten_among(connection, [each.subject for each in rejections if each.subject])
    kept = sorted((each for each in rejections if each.subject not in erased), key=lambda each: each.id)
    bulk.insert(connection, own, [(run.id, each.id, each.subject, as_json(each)) for each in kept], "skip")
    if kept and is_live(connection, run):
        rows = [
            (run.stream_id, each.id, each.subject, each.reason, as_json(each), now, None, None)
            for each in kept
        ]
        bulk.insert(connection, tables.rejections, rows, "skip")


def run_rejections(engine: Engine, run: Run) -> list[Rejection]:
    """Return what the run has rejected and not assessed since, by partition and offset."""
    messages = select(tables.unassessed.c.message).where(tables.unassessed.c.run_id == run.id)
    with engine.connect() as connection:
        found = [msgspec.json.decode(message, type=Rejection) for message in connection.scalars(messages)]
    return sorted(found, key=lambda each: (each.partition or 0, each.offset or 0, each.id))


def rejected_since(engine: Engine, run: Run, since: float) -> int:
    """Count what the run has rejected after that time, and not assessed since.

    Only a live run's rejection has a time. One without counts for as long as its run is a shadow.
    """
    own, timed = tables.unassessed, tables.rejections
    both = own.outerjoin(timed, (timed.c.stream_id == run.stream_id) & (timed.c.id == own.c.id))
    recent = timed.c.committed_at > since
    if run.role == "shadow":
        recent |= timed.c.id.is_(None)
    with engine.connect() as connection:
        return (
            connection.scalar(select(func.count()).select_from(both).where(own.c.run_id == run.id, recent))
            or 0
        )


def retryable(engine: Engine, run: Run, topic_id: str) -> list[Rejection]:
    """Return the run's rejections of that topic's messages, and not those of an earlier topic of its name."""
    found = run_rejections(engine, run)
    return [each for each in found if each.id == rejection_id(topic_id, each.partition, each.offset)]
