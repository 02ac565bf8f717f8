"""Which posts every run has read long enough ago for Kafka to delete them.

Offsets carry no time, so each run's are copied now and then with the time of the copy. That is never before
the reading, so a post is never deleted early.
"""

import time
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, Engine, delete, exists, func, select, update

from earlyrisk.ledger import bulk
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.tables import batches, offsets, read_marks, runs, streams

_MARKS_A_PERIOD = 100


class Expiry(NamedTuple):
    before: dict[int, int]  # each partition's first offset that must stay
    held_by: list[str]  # the runs that have not read posts which another read long enough ago


def keep_seconds(engine: Engine, stream: str) -> float | None:
    """Return how long posts stay after every run has read them. None is for ever."""
    with engine.connect() as connection:
        return connection.scalar(select(streams.c.keep_posts).where(streams.c.name == stream))


def set_keep_seconds(engine: Engine, stream: str, seconds: float | None) -> None:
    with writing(engine) as connection:
        connection.execute(update(streams).where(streams.c.name == stream).values(keep_posts=seconds))


def mark_offsets(engine: Engine, stream_id: int, topic_id: str, keep: float) -> None:
    now, marks = time.time(), read_marks.c
    with writing(engine) as connection:
        known: dict[tuple[int, int], list[tuple[float, int]]] = defaultdict(list)
        for mark in connection.execute(select(read_marks).where(marks.topic_id == topic_id)):
            known[mark.run_id, mark.partition].append((mark.marked_at, mark.next_offset))
        for (run_id, partition), offset in sorted(_offsets(connection, stream_id, topic_id).items()):
            earlier = known[run_id, partition]
            at, marked = max(earlier, default=(0, None))
            if marked != offset and at < now - keep / _MARKS_A_PERIOD:
                bulk.insert(connection, read_marks, [(run_id, topic_id, partition, now, offset)], "skip")
            if len(ripe := [at for at, _ in earlier if at <= now - keep]) > 1:
                same = (marks.run_id == run_id, marks.topic_id == topic_id, marks.partition == partition)
                connection.execute(delete(read_marks).where(*same, marks.marked_at < max(ripe)))


def expiry(engine: Engine, stream_id: int, topic_id: str, keep: float) -> Expiry:
    """A retired run holds back only what it has not read, and only while it still commits."""
    cutoff, marks = time.time() - keep, read_marks.c
    ripe = (
        select(marks.run_id, marks.partition, func.max(marks.next_offset))
        .where(marks.topic_id == topic_id, marks.marked_at <= cutoff)
        .group_by(marks.run_id, marks.partition)
    )
    active = exists().where(batches.c.run_id == runs.c.id, batches.c.committed_at > cutoff)
    reads_the_topic = (runs.c.driver == "worker") | exists().where(offsets.c.run_id == runs.c.id)
    readers = select(runs).where(
        runs.c.stream_id == stream_id, reads_the_topic, (runs.c.role != "retired") | active
    )
    with engine.connect() as connection:
        long_ago = {(run_id, partition): offset for run_id, partition, offset in connection.execute(ripe)}
        by_now = _offsets(connection, stream_id, topic_id)
        holders = connection.execute(readers).all()
    before, held_by = {}, set()
    for partition in {partition for _, partition in long_ago}:
        furthest = max(offset for (_, part), offset in long_ago.items() if part == partition)
        limits = [furthest]
        for run in holders:
            key = run.id, partition
            limits += [by_now.get(key, 0), furthest if run.role == "retired" else long_ago.get(key, 0)]
            if by_now.get(key, 0) < furthest:
                held_by.add(run.name)
        before[partition] = min(limits)
    return Expiry(before, sorted(held_by))


def _offsets(connection: Connection, stream_id: int, topic_id: str) -> dict[tuple[int, int], int]:
    rows = select(offsets).join(runs).where(runs.c.stream_id == stream_id, offsets.c.topic_id == topic_id)
    return {(row.run_id, row.partition): row.next_offset for row in connection.execute(rows)}
