"""What each webhook has accepted. All else that the stream has raised is undelivered, tried or not."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Engine, Select, func, select, union_all, update

from earlyrisk.errors import InputError
from earlyrisk.ledger import bulk
from earlyrisk.ledger.database import writing
from earlyrisk.ledger.tables import alerts, deliveries, followers, followups, streams

_LISTED = 10


class Backlog(Struct):
    """One webhook's undelivered alerts and follow-ups. `error` is that of the oldest that failed."""

    name: str
    undelivered: int
    oldest_seconds: float
    oldest_ids: list[str]
    error: str | None


def record_deliveries(
    engine: Engine,
    stream: str,
    name: str,
    receivers: Sequence[str],
    outcomes: Mapping[str, str | None],
    replaces: bool,
) -> bool:
    """Store each notice's error, or None if it was accepted. Return False if the ledger lacks the stream.

    With `replaces`, a follower that is new to the ledger retires the others of the same receiver, until they
    report again. `receivers` holds that receiver's name, and then any that it had before.
    """
    with writing(engine) as connection:
        stream_id = connection.scalar(select(streams.c.id).where(streams.c.name == stream))
        if stream_id is None:
            return False
        same = (followers.c.stream_id == stream_id, followers.c.receiver.in_(receivers))
        if replaces and name not in connection.scalars(select(followers.c.name).where(*same)).all():
            connection.execute(update(followers).where(*same).values(retired=True))
        bulk.insert(connection, followers, [(stream_id, name, receivers[0], False)], "update")
        now = time.time()
        rows = [
            (stream_id, name, id, None if error else now, error) for id, error in sorted(outcomes.items())
        ]
        bulk.insert(connection, deliveries, rows, "update")
    return True


def retire_follower(engine: Engine, stream_id: int, name: str) -> None:
    named = update(followers).where(followers.c.stream_id == stream_id, followers.c.name == name)
    with writing(engine) as connection:
        if not connection.execute(named.values(retired=True)).rowcount:
            raise InputError(f"the stream has no webhook named {name!r}: `earlyrisk status` lists them")


def undelivered_ids(engine: Engine, stream: str, name: str) -> set[str]:
    with engine.connect() as connection:
        stream_id = connection.scalar(select(streams.c.id).where(streams.c.name == stream))
        return set(connection.scalars(_undelivered(stream_id, name))) if stream_id else set()


def backlogs(engine: Engine, stream_id: int) -> list[Backlog]:
    in_use = select(followers.c.name).where(followers.c.stream_id == stream_id, ~followers.c.retired)
    found = []
    with engine.connect() as connection:
        for name in sorted(connection.scalars(in_use)):
            counted = _undelivered(stream_id, name).add_columns(func.count().over().label("total"))
            oldest = connection.execute(counted.limit(_LISTED)).all()
            count, seconds = (
                (oldest[0].total, max(0, time.time() - oldest[0].committed_at)) if oldest else (0, 0)
            )
            error = next((row.error for row in oldest if row.error), None)
            found.append(Backlog(name, count, round(seconds, 1), [row.id for row in oldest], error))
    return found


def _undelivered(stream_id: int, name: str) -> Select[Any]:
    """Select the id, time and error of each notice that the follower has not delivered, oldest first."""
    notices = union_all(
        *[select(t.c.id, t.c.committed_at).where(t.c.stream_id == stream_id) for t in (alerts, followups)]
    ).subquery()
    tried = (deliveries.c.stream_id == stream_id) & (deliveries.c.follower == name)
    return (
        select(notices, deliveries.c.error)
        .outerjoin(deliveries, tried & (deliveries.c.id == notices.c.id))
        .where(deliveries.c.delivered_at.is_(None))
        .order_by(notices.c.committed_at, notices.c.id)
    )
