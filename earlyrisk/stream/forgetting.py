"""Erasing a person from the ledger and the cache, and saying what remains elsewhere."""

from collections.abc import Iterator
from itertools import starmap

from msgspec import Struct
from sqlalchemy import Engine

from earlyrisk.errors import OutageError, ServiceError
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.runs import list_runs
from earlyrisk.stream import cache
from earlyrisk.stream.topics import Topics


class Report(Struct):
    deleted: dict[str, int]
    remains: list[str]


def forget_everywhere(engine: Engine, subject: str, redis_url: str | None, brokers: str | None) -> Report:
    client = cache.connect(redis_url) if redis_url else None
    report = Report(forget(engine, subject), [])
    runs = list_runs(engine)
    try:
        if client is None:
            report.remains.append(
                f"Redis: without --redis, any entry stays up to {cache.LIFETIME_HOURS} hours."
            )
        elif runs:
            with cache.redis_outages():
                report.deleted["cache"] = client.delete(*[cache.key(run.uuid, subject) for run in runs])
        if brokers is None:
            report.remains.append("Kafka: any of their messages stay; --kafka shows for how long.")
        else:
            report.remains += _on_kafka(brokers)
    except OutageError as error:
        raise ServiceError(f"the ledger is erased, but {error}: run the command again") from None
    return report


def _on_kafka(brokers: str) -> Iterator[str]:
    with Topics(brokers, "any") as topics:
        streams = topics.streams()
    for stream in streams:
        with Topics(brokers, stream) as topics:
            yield from starmap(_stays, topics.retention_days().items())


def _stays(topic: str, days: float | None) -> str:
    until = (
        "until an operator deletes them" if days is None else f"for about {days:g} days after they were sent"
    )
    return f"Kafka: any of their messages on {topic} stay {until}."
