"""Streams, their runs and which of those is live, and labels."""

import logging
import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection, Engine, delete, exists, insert, select, update

from earlyrisk.errors import InputError
from earlyrisk.ledger import bulk
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.erasure import forgotten_among
from earlyrisk.ledger.notices import announce_backlog, is_live
from earlyrisk.ledger.tables import labels, runs, streams, unassessed

log = logging.getLogger(__name__)

KEEP_POSTS_SECONDS = 30 * 24 * 3600  # on a new stream, after every run has read them

Driver = Literal["worker", "run", "challenge", "decide"]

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
    role: Literal["live", "shadow", "retired"]  # only a live run publishes; a retired one was replaced
    driver: Driver | None
    unfinished: bool
    source_id: int | None

    @property
    def live(self) -> bool:
        return self.role == "live"


def check_name(name: str) -> str:
    """Refuse a run or stream name that could not be part of a topic's."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise InputError(
            f"{name!r} cannot name a run or stream: use up to 100 letters, digits, '.', '_', '-'"
        )
    return name


def list_runs(engine: Engine) -> list[Run]:
    with engine.connect() as connection:
        return _runs(connection)


def _runs(connection: Connection, *conditions: Any) -> list[Run]:
    return [Run(**row) for row in connection.execute(_RUNS.where(*conditions)).mappings()]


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


def start_run(
    engine: Engine,
    name: str,
    stream: str | None,
    model: str,
    model_hash: str,
    policy: str,
    *,
    shadow: bool = False,
    take_over: bool = False,
    driver: Driver | None = None,
) -> Run:
    """Create the run, or resume it if model, policy and stream are the ones that it began with.

    Neither flag undoes a later `promote`, so a restart with the same command is safe.
    """
    if shadow and take_over:
        raise InputError("give --shadow or --take-over, not both")
    named = runs.c.name == check_name(name)
    with writing(engine, alone=True) as connection:
        if not _runs(connection, named):
            if (others := _runs(connection, streams.c.name == (stream or name))) and not (
                shadow or take_over
            ):
                raise InputError(
                    f"the stream {stream or name!r} already has the run {others[0].name!r}: give --shadow "
                    f"to try {name!r} without alerting anyone, or --take-over to make it the live run"
                )
            facts = {"uuid": uuid4().hex, "model": model, "model_hash": model_hash, "policy": policy}
            role = "shadow" if shadow or take_over else "live"
            add_run(connection, name, stream or name, role=role, driver=driver, **facts)
        (run,) = _runs(connection, named)
        _check_resumable(run, stream, model_hash, policy, driver)
        if driver == "worker":
            connection.execute(update(runs).where(named).values(driver=driver, unfinished=False))
        if take_over and run.role == "shadow":
            _promote(connection, run)
        (run,) = _runs(connection, named)
    if run.live == shadow:
        change = (
            "--shadow does not change that" if shadow else "it publishes nothing until `earlyrisk promote`"
        )
        log.warning("the role of run %s is %s: %s", name, run.role, change)
    return run


def add_run(connection: Connection, name: str, stream: str, **facts: Any) -> Run:
    row = {
        "name": name,
        "stream_id": _stream_id(connection, stream),
        "created_at": time.time(),
        "unfinished": False,
    }
    connection.execute(insert(runs).values(row | facts))
    return _runs(connection, runs.c.name == name)[0]


def _check_resumable(
    run: Run, stream: str | None, model_hash: str, policy: str, driver: Driver | None
) -> None:
    if run.driver == "decide":
        raise InputError(f"run {run.name!r} was made by `decide`, and takes no posts: give a new --run name")
    if (run.driver, driver) == ("worker", "run"):
        raise InputError(
            f"run {run.name!r} belongs to a worker, which would publish these alerts: "
            "send the posts with `earlyrisk replay`, or give a new --run name"
        )
    for differs, began in (
        (
            run.model_hash != model_hash,
            f"another --model, or other code, weights or attributes ({run.model}, {run.model_hash[:8]})",
        ),
        (run.policy != policy, f"the policy {run.policy}"),
        (stream not in (None, run.stream), f"the stream {run.stream}"),
    ):
        if differs:
            raise InputError(f"run {run.name!r} began with {began}: use that again, or give a new --run name")


def promote(engine: Engine, run: Run) -> dict[str, Any]:
    """Make the run its stream's only live one. Return the runs that retires, and the notices that it adds."""
    with writing(engine, alone=True) as connection:
        return _promote(connection, run)


def _promote(connection: Connection, run: Run) -> dict[str, Any]:
    (run,) = _runs(connection, runs.c.id == run.id)
    replaced = _other_live_runs(connection, run)
    if run.driver == "decide":
        raise InputError(
            f"run {run.name!r} was made by `decide`, and reads no posts: start a run with its policy"
        )
    if run.driver != "worker" and (working := [other for other in replaced if other.driver == "worker"]):
        raise InputError(
            f"no worker has read for {run.name!r}, so nobody would be alerted once it replaced "
            f"{working[0].name!r}: start it with `earlyrisk worker`"
        )
    connection.execute(
        update(runs).where(runs.c.id.in_([other.id for other in replaced])).values(role="retired")
    )
    connection.execute(update(runs).where(runs.c.id == run.id).values(role="live"))
    return {"retired": [other.name for other in replaced], **announce_backlog(connection, run, time.time())}


def retire(engine: Engine, run: Run) -> None:
    """Mark a run as given up, so that the stream no longer keeps posts for it."""
    with writing(engine, alone=True) as connection:
        if is_live(connection, run) and not _other_live_runs(connection, run):
            raise InputError(f"run {run.name!r} is the only live run of its stream: promote another instead")
        connection.execute(update(runs).where(runs.c.id == run.id).values(role="retired"))


def _other_live_runs(connection: Connection, run: Run) -> list[Run]:
    return _runs(connection, runs.c.stream_id == run.stream_id, runs.c.role == "live", runs.c.id != run.id)


def set_unfinished(engine: Engine, run: Run, unfinished: bool) -> None:
    """Set this before a run is given its input and clear it after, so that a killed run stays marked.

    The mark also stays while the run has rejected posts, since its figures lack those too.
    """
    lacks_posts = unfinished or exists().where(unassessed.c.run_id == run.id)
    with writing(engine) as connection:
        connection.execute(update(runs).where(runs.c.id == run.id).values(unfinished=lacks_posts))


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
        connection.execute(insert(streams).values(name=name, keep_posts=KEEP_POSTS_SECONDS))
    return connection.execute(named).scalar_one()


def keep_labels_of(engine: Engine, run: Run, subjects: Iterable[str]) -> None:
    """Remove every other label of the run's stream."""
    in_stream = labels.c.stream_id == run.stream_id
    with writing(engine, alone=True) as connection:
        others = set(connection.scalars(select(labels.c.subject).where(in_stream))).difference(subjects)
        connection.execute(delete(labels).where(in_stream, bulk.among(connection, labels.c.subject, others)))
