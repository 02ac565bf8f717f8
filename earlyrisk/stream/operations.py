"""What an operator does to a stream: replay a collection, and erase a person."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from kafka import KafkaProducer
from msgspec import Struct
from sqlalchemy import Engine

from earlyrisk.errors import OutageError, ServiceError
from earlyrisk.ledger.erasure import forget
from earlyrisk.ledger.retention import keep_seconds
from earlyrisk.ledger.runs import list_runs
from earlyrisk.records import Round
from earlyrisk.stream import DAY, cache, messages
from earlyrisk.stream.register import Register
from earlyrisk.stream.retry import Patience, outages
from earlyrisk.stream.topics import Topics

MAX_UNCONFIRMED_BYTES = 2**22
# A message given up on, with later ones delivered, would put its subject's posts out of order.
NEVER_GIVE_UP_MS = 2**31 - 1


def replay(
    rounds: Iterable[Round], topics: Topics, rate: float | None, advance: Callable[[int], None]
) -> int:
    """Send at most `rate` posts a second. Return the number of posts, once the broker has them all."""
    topics.require_whole_posts()
    producer = topics.producer(delivery_timeout_ms=NEVER_GIVE_UP_MS, batch_size=2**18, linger_ms=20)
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
            report.remains += _on_kafka(engine, brokers, {run.stream for run in runs})
    except OutageError as error:
        raise ServiceError(f"the ledger is erased, but {error}: run the command again") from None
    return report


def _on_kafka(engine: Engine, brokers: str, own_streams: set[str]) -> Iterator[str]:
    """Copy the erasure to the ledger's streams, and say how long each topic keeps the person's messages."""
    with Topics(brokers, "any") as topics:
        streams = topics.streams()
    for stream in streams:
        with Topics(brokers, stream) as topics:
            register, keep = Register(topics), None
            if stream in own_streams and not register.belongs_elsewhere(engine):
                topics.ensure()
                keep = keep_seconds(engine, stream)
                if not register.share_erasures(engine):
                    yield f"Kafka: the erasure is not recorded there, for want of {topics.names['ledger']}."
            kept = topics.retention_days()
            for kind, name in topics.names.items():
                if kind != "ledger" and topics.extent(kind)[0]:
                    until = _until(kept, kind, keep if kind == "posts" else None)
                    yield f"Kafka: any of their messages on {name} stay {until}."


def _until(kept: Mapping[str, float | None], kind: str, after_reading: float | None) -> str:
    limits = (
        [] if after_reading is None else [f"for {after_reading / DAY:g} days after every run has read them"]
    )
    if kind not in kept:
        limits.append("for the topic's retention, which this Kafka user may not read")
    elif kept[kind] is not None:
        limits.append(f"for about {kept[kind]:g} days after they were sent")
    return ", or ".join(limits) or "until an operator deletes them"
