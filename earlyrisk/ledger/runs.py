"""Streams, runs and labels."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from uuid import uuid4

from sqlalchemy import Connection, Engine, delete, insert, select

from earlyrisk.errors import InputError
from earlyrisk.ledger import bulk
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.tables import labels, runs, streams

_RUNS = select(runs, streams.c.name.label("stream")).join(streams).order_by(runs.c.id)


@dataclass(frozen=True)
class Run:
    """One stream judged by one bundle and one policy."""

    id: int
    uuid: str
    name: str
    stream_id: int
    stream: str
    model: str
    model_hash: str
    policy: str
    created_at: float


def check_name(name: str) -> str:
    """Refuse a run or stream name that could not be part of a topic's."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise InputError(
            f"{name!r} cannot name a run or stream: use up to 100 letters, digits, '.', '_', '-'"
        )
    return name


def list_runs(engine: Engine) -> list[Run]:
    with engine.connect() as connection:
        return [Run(**row) for row in connection.execute(_RUNS).mappings()]


def find_run(engine: Engine, name: str | None) -> Run:
    """Return the run of that name, or the only run."""
    known = list_runs(engine)
    found = [run for run in known if name in (None, run.name)]
    if len(found) != 1:
        problem = "choose a run with --run" if name is None else f"there is no run {name!r}"
        raise InputError(f"{problem}; this ledger has: {', '.join(run.name for run in known) or 'none'}")
    return found[0]


def stream_of(engine: Engine, name: str, stream: str | None) -> str:
    """Return the stream that a run reads, or will read once it begins."""
    known = {run.name: run.stream for run in list_runs(engine)}.get(check_name(name))
    if known and stream and stream != known:
        raise InputError(f"run {name!r} reads the stream {known!r}, not {stream!r}")
    return known or stream or name


def start_run(engine: Engine, name: str, stream: str | None, model: str, model_hash: str, policy: str) -> Run:
    """Create the run, or resume it if bundle, policy and stream are the ones that it began with."""
    named = _RUNS.where(runs.c.name == check_name(name))
    with writing(engine, alone=True) as connection:
        if connection.execute(named).first() is None:
            connection.execute(
                insert(runs).values(
                    uuid=uuid4().hex,
                    name=name,
                    stream_id=_stream_id(connection, stream or name),
                    model=model,
                    model_hash=model_hash,
                    policy=policy,
                    created_at=time.time(),
                )
            )
        run = Run(**connection.execute(named).mappings().one())
    for differs, began in (
        (run.model_hash != model_hash, f"another bundle ({run.model}, {run.model_hash[:8]})"),
        (run.policy != policy, f"the policy {run.policy}"),
        (stream not in (None, run.stream), f"the stream {run.stream}"),
    ):
        if differs:
            raise InputError(f"run {name!r} began with {began}: use that again, or give a new --run name")
    return run


def store_labels(engine: Engine, stream: str, gold: Mapping[str, int]) -> None:
    """Add or correct a stream's labels. Forgotten subjects stay out."""
    with writing(engine, alone=True) as connection:
        stream_id = _stream_id(connection, stream)
        erased = forgotten_among(connection, gold)
        rows = [(stream_id, subject, label) for subject, label in gold.items() if subject not in erased]
        bulk.insert(connection, labels, rows, on_conflict="update")


def _stream_id(connection: Connection, name: str) -> int:
    named = select(streams.c.id).where(streams.c.name == check_name(name))
    if connection.scalar(named) is None:
        connection.execute(insert(streams).values(name=name))
    return connection.execute(named).scalar_one()


def keep_labels_of(engine: Engine, run: Run, subjects: Iterable[str]) -> None:
    """Remove every other label of the run's stream."""
    in_stream = labels.c.stream_id == run.stream_id
    with writing(engine, alone=True) as connection:
        others = set(connection.scalars(select(labels.c.subject).where(in_stream))).difference(subjects)
        connection.execute(delete(labels).where(in_stream, bulk.among(connection, labels.c.subject, others)))
