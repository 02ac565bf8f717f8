"""What an operator does to a stream: replay a collection, read the status, and erase a person."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

from kafka import KafkaProducer
from msgspec import Struct
from sqlalchemy import Engine

from earlyrisk.errors import InputError, OutageError, ServiceError
from earlyrisk.ledger import outbox
from earlyrisk.ledger.commit import next_offsets
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.queries import COUNTS, run_counts
from earlyrisk.ledger.runs import list_runs
from earlyrisk.records import Round
from earlyrisk.stream import cache, messages
from earlyrisk.stream.retry import Patience, outages
from earlyrisk.stream.topics import Topics

MAX_UNCONFIRMED_BYTES = 2**22
# A message given up on, with later ones delivered, would put its subject's posts out of order.
NEVER_GIVE_UP_MS = 2**31 - 1


def replay(
    rounds: Iterable[Round], topics: Topics, rate: float | None, advance: Callable[[int], None]
) -> int:
    """Send at most `rate` posts a second. Return the number of posts, once the broker has them all."""
    topics.ensure()
    producer = topics.producer(
        delivery_timeout_ms=NEVER_GIVE_UP_MS, batch_size=2**18, linger_ms=0 if rate else 20
    )
    started, posts, unconfirmed = time.monotonic(), 0, 0
    receipts: list[Any] = []
    try:
        for round in rounds:
            if rate:
                time.sleep(max(0, started + posts / rate - time.monotonic()))
            value = messages.encode(round)
            with outages():
                receipts.append(producer.send(topics.names["posts"], value, round.subject.encode()))
            posts += len(round.posts)
            advance(len(round.posts))
            unconfirmed += len(value)
            if unconfirmed > MAX_UNCONFIRMED_BYTES:
                _confirm(producer, receipts)
                receipts, unconfirmed = [], 0
        _confirm(producer, receipts)
    finally:
        producer.close(timeout=1)
    return posts


def _confirm(producer: KafkaProducer, receipts: list[Any]) -> None:
    Patience()(outages()(producer.flush), 10)
    for receipt in receipts:
        if receipt.failed():
            raise ServiceError(f"Kafka refused a post ({receipt.exception}); replaying again is safe")


def status(engine: Engine, name: str, stream: str, brokers: str | None) -> dict[str, Any]:
    """Without brokers, `lag` is unknown. A run that no worker has begun has only lag."""
    run = next((run for run in list_runs(engine) if run.name == name), None)
    extents: dict[str, tuple[str, dict[int, int]]] = {}
    if brokers:
        with Topics(brokers, stream) as topics:
            extents = {kind: topics.extent(kind) for kind in topics.names}
    topic_id, ends = extents.get("posts", ("", {}))
    if run is None and not ends:
        raise InputError(f"there is no run {name!r} in the ledger, and no topic of its posts")
    # Read in this order, "no lag and nothing unpublished" means that the counts are final.
    read = next_offsets(engine, run.id, topic_id) if run else {}
    lag = sum(max(0, end - read.get(partition, 0)) for partition, end in ends.items()) if brokers else None
    unpublished = sum(
        outbox.unpublished(engine, table, run.stream_id, extents[kind][0] if extents else None)
        for kind, table in outbox.OUTBOXES.items()
        if run
    )
    counts = run_counts(engine, run) if run else dict.fromkeys(COUNTS, 0)
    return {"run": name, "stream": stream, **counts, "lag": lag, "unpublished": unpublished}


class Report(Struct):
    deleted: dict[str, int]
    remains: list[str]


def forget_everywhere(
    engine: Engine, subject: str, redis_url: str | None, brokers: str | None, unknown_too: bool = False
) -> Report:
    client = cache.connect(redis_url) if redis_url else None
    report = Report(forget(engine, subject, unknown_too), [])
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
