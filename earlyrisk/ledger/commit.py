"""The only commit point: a batch's results, states and offsets go in together or not at all."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Engine, select, text
from sqlalchemy.exc import DBAPIError

from earlyrisk.ledger import bulk, tables
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.runs import Run
from earlyrisk.ledger.tables import offsets, states
from earlyrisk.monitor.fold import Advance
from earlyrisk.monitor.state import State, pack, unpack
from earlyrisk.records import Rejection, epoch

# A writer that has lost its partition must not move the offset back; a log that was cut short must.
_RECORD = text("""
INSERT INTO offsets VALUES (:run, :topic_id, :partition, :end, :missed)
ON CONFLICT (run_id, topic_id, partition) DO UPDATE
SET next_offset = excluded.next_offset,
    missed = offsets.missed + CASE WHEN offsets.next_offset <= :asked THEN :missed ELSE 0 END
WHERE excluded.next_offset > offsets.next_offset OR :end < :asked
""")

# One index lookup a pair, whatever the statistics: see `bulk.owned`.
_HASHES = """
SELECT {0}, {1}, (
    SELECT content_hash FROM assessments WHERE run_id = (SELECT :run) AND subject = {0} AND post = {1}
) FROM {2}(:pairs)
"""
_JSON = {
    "sqlite": ("json_extract(value, '$[0]')", "json_extract(value, '$[1]')", "json_each"),
    "postgresql": ("value ->> 0", "value ->> 1", "jsonb_array_elements"),
}

_RACES = {"23505", "40P01"}  # Postgres: another writer inserted the same key, or deadlocked with this one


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


def stored_states(connection: Connection, run_id: int, subjects: Collection[str]) -> dict[str, State]:
    if not subjects:
        return {}
    wanted = bulk.owned(states.c.run_id, run_id) & bulk.among(connection, states.c.subject, subjects)
    rows = connection.execute(select(states.c.subject, states.c.state).where(wanted)).all()
    return {subject: unpack(state) for subject, state in rows}


def known_posts(
    connection: Connection, run_id: int, posts: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], int]:
    """Return the content hash of each (subject, post id) that the run has assessed."""
    if not posts:
        return {}
    query = text(_HASHES.format(*_JSON[connection.dialect.name]))
    rows = connection.execute(query, {"run": run_id, "pairs": msgspec.json.encode(posts).decode()}).all()
    return {(subject, post): content for subject, post, content in rows if content is not None}


class StaleError(Exception):
    """The ledger changed since the batch read it. Nothing was written."""


def commit(
    engine: Engine, run: Run, advances: list[Advance], rejections: Sequence[Rejection], spans: Sequence[Span]
) -> None:
    """Write a batch. An alert that another run of the stream raised first is taken out of `advances`."""
    advances = sorted(advances, key=lambda advance: advance.subject)
    try:
        with writing(engine) as connection:
            _advance_states(connection, run, advances)
            now = time.time()
            _insert_assessments(connection, run, advances, now)
            _insert_alerts(connection, run, advances, now)
            _insert_rejections(connection, run, rejections, now)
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
        (run.id, advance.subject, s.version, s.k, s.posts, s.unjudged, s.late, s.score, s.peak, pack(s))
        for advance in advances
        for s in [advance.state]
    ]
    # A row that does not exist cannot be locked, so of two writers of a new subject the second must fail.
    bulk.insert(connection, states, [row for row in rows if row[1] not in read])
    bulk.insert(connection, states, [row for row in rows if row[1] in read], "update")


def _insert_assessments(connection: Connection, run: Run, advances: Sequence[Advance], now: float) -> None:
    rows, posts, first = [], 0, now
    for advance in advances:
        for arrival, a in zip(advance.arrivals, advance.assessments, strict=True):
            s, written = a.signals, arrival.round.posts[-1].time if arrival.round.posts else None
            rows.append(
                (run.id, a.subject, a.k, a.post, arrival.content_hash, a.score, a.threshold,
                 s.risk, s.depression, s.stress, s.severity, a.judged, a.late,
                 written and epoch(written), arrival.received_at, now)
            )  # fmt: skip
            posts += len(arrival.round.posts)
        first = min(first, advance.arrivals[0].received_at)
    if bulk.insert(connection, tables.assessments, rows):
        bulk.insert(connection, tables.batches, [(run.id, posts, first, now)])


def _insert_alerts(connection: Connection, run: Run, advances: Sequence[Advance], now: float) -> None:
    raised = [
        (advance, place, assessment.alert)
        for advance in advances
        for place, assessment in enumerate(advance.assessments)
        if assessment.alert
    ]
    rows = [
        (run.stream_id, alert.subject, alert.id, run.id, alert.k, alert.score, alert.post,
         _json(alert), advance.arrivals[place].received_at, now, None, None)
        for advance, place, alert in raised
    ]  # fmt: skip
    ours = {alert.id for _, _, alert in raised}
    if bulk.insert(connection, tables.alerts, rows, "skip") < len(rows):
        ids = tables.alerts.c.id
        ours = set(connection.scalars(select(ids).where(bulk.among(connection, ids, ours))))
    excerpts = []
    for advance, place, alert in raised:
        if alert.id in ours:
            excerpts += [(run.stream_id, alert.subject, *excerpt) for excerpt in enumerate(advance.excerpts)]
        else:
            advance.assessments[place] = replace(advance.assessments[place], alert=None)
    bulk.insert(connection, tables.excerpts, excerpts)


def _insert_rejections(connection: Connection, run: Run, rejections: Sequence[Rejection], now: float) -> None:
    erased = forgotten_among(connection, [each.subject for each in rejections if each.subject])
    rows = [
        (run.stream_id, each.id, each.subject, each.reason, _json(each), now, None, None)
        for each in rejections
        if each.subject not in erased
    ]
    bulk.insert(connection, tables.rejections, sorted(rows, key=lambda row: row[1]), "skip")


def _json(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
