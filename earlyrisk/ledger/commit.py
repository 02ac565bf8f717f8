"""The only commit point: a batch's results, states and offsets go in together or not at all."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import astuple
from sqlalchemy import Connection, Engine, Select, select
from sqlalchemy.exc import DBAPIError

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.notices import store_findings
from earlyrisk.ledger.outbox import store_rejections
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import offsets
from earlyrisk.monitor.fold import Advance, written_at
from earlyrisk.monitor.state import pack
from earlyrisk.records import SIGNS, Rejection

_RACES = {"23505", "40P01"}  # Postgres: another writer inserted the same key, or deadlocked with this one
_NO_SIGNS = (None,) * len(SIGNS)


class StaleError(Exception):
    """The ledger changed since the batch read it. Nothing was written."""


class RewoundError(Exception):
    """The ledger stands before the batch's first offset, as after a restore. Nothing was written."""


class Span(NamedTuple):
    """A batch's part of a partition. Kafka had deleted `missed` of the offsets asked for."""

    topic_id: str
    partition: int
    asked: int
    end: int
    missed: int = 0


def commit(
    engine: Engine,
    run: Run,
    advances: Sequence[Advance],
    rejections: Sequence[Rejection],
    spans: Sequence[Span],
    retried: Collection[str] = (),
) -> None:
    """Write a batch. `retried` are the ids of earlier rejections that it has tried again."""
    advances = sorted(advances, key=lambda advance: advance.subject)
    try:
        with writing(engine) as connection:
            _advance_states(connection, run, advances)
            now = time.time()
            _insert_assessments(connection, run, advances, now)
            store_findings(connection, run, [each for advance in advances for each in advance.findings], now)
            store_rejections(connection, run, rejections, retried, now)
            record_offsets(connection, run.id, spans)
    except DBAPIError as error:
        if getattr(error.orig, "pgcode", None) in _RACES:
            raise StaleError from error
        raise


def _advance_states(connection: Connection, run: Run, advances: Sequence[Advance]) -> None:
    states = tables.states
    read = {advance.subject: advance.read_version for advance in advances if advance.read_version}
    new = [advance.subject for advance in advances if not advance.read_version]
    wanted = bulk.owned(states.c.run_id, run.id) & bulk.among(connection, states.c.subject, [*read, *new])
    locked = select(states.c.subject, states.c.version).where(wanted).order_by(states.c.subject)
    stored: dict[str, int] = dict(connection.execute(locked.with_for_update()).all())
    if stored != read or forgotten_among(connection, new):
        raise StaleError
    rows = [
        (run.id, each.subject, s.version, s.k, s.posts, s.unjudged, s.late, s.score, s.peak, pack(s), s.moved)
        for each in advances
        for s in [each.state]
    ]
    # A row that does not exist cannot be locked, so of two writers of a new subject the second must fail.
    bulk.insert(connection, states, [row for row in rows if row[1] not in read])
    bulk.insert(connection, states, [row for row in rows if row[1] in read], "update")


def _insert_assessments(connection: Connection, run: Run, advances: Sequence[Advance], now: float) -> None:
    rows = (
        (run.id, a.subject, a.k, a.post, arrival.content_hash, a.score, a.threshold,
         s.risk, s.depression, s.stress, s.severity, a.judged, a.late,
         written_at(arrival.round), arrival.received_at, now,
         *(astuple(s.signs) if s.signs else _NO_SIGNS))
        for advance in advances
        for arrival, a in zip(advance.arrivals, advance.assessments, strict=True)
        for s in [a.signals]
    )  # fmt: skip
    if bulk.insert(connection, tables.assessments, rows):
        posts = sum(len(arrival.round.posts) for advance in advances for arrival in advance.arrivals)
        first = min(now, *[advance.arrivals[0].received_at for advance in advances])
        bulk.insert(connection, tables.batches, [(run.id, posts, first, now)])


def record_offsets(connection: Connection, run_id: int, spans: Sequence[Span]) -> None:
    if not spans:
        return
    own = _offsets(run_id, spans[0].topic_id).where(
        offsets.c.partition.in_([span.partition for span in spans])
    )
    stored = {partition: rest for partition, *rest in connection.execute(own.with_for_update())}
    rows = []
    for span in sorted(spans):
        reached, missed = stored.get(span.partition, (0, 0))
        if span.asked > reached:
            raise RewoundError
        # A writer that has lost its partition must not move the offset back; a log that was cut short must.
        if span.end > reached or span.end < span.asked:
            missed += span.missed if span.asked == reached else 0  # or another writer has counted them
            rows.append((run_id, span.topic_id, span.partition, span.end, missed))
    # As with states, the second of two writers of a new row must fail.
    bulk.insert(connection, offsets, [row for row in rows if row[2] not in stored])
    bulk.insert(connection, offsets, [row for row in rows if row[2] in stored], "update")


def next_offsets(engine: Engine, run_id: int, topic_id: str) -> dict[int, int]:
    with engine.connect() as connection:
        return {row.partition: row.next_offset for row in connection.execute(_offsets(run_id, topic_id))}


def _offsets(run_id: int, topic_id: str) -> Select[int, int, int]:
    own = offsets.c
    columns = select(own.partition, own.next_offset, own.missed)
    return columns.where(own.run_id == run_id, own.topic_id == topic_id).order_by(own.partition)
