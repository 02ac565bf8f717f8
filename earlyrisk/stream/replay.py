"""Sending a collection's rounds to the posts topic. Sending them again is harmless: ids make them repeats."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from kafka import KafkaProducer

from earlyrisk.errors import ServiceError
from earlyrisk.records import Round
from earlyrisk.stream import messages
from earlyrisk.stream.outages import outages
from earlyrisk.stream.patience import Patience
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
