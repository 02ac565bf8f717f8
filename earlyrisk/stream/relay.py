"""Publishes the ledger's alerts and rejections: each at least once, and always with the same content."""

import logging
import time
from collections.abc import Sequence
from threading import Event
from typing import Any

from kafka import KafkaProducer
from sqlalchemy import Engine

from earlyrisk.ledger import outbox
from earlyrisk.stream.retry import Patience, outages
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

IDLE_SECONDS = 1  # how soon it finds what a worker that died has left
SWEEP_SECONDS = 60
SEND_SECONDS = 12  # under the time for which the ledger lets a transaction idle


class Relay:
    def __init__(self, ledger: Engine, stream_id: int, topics: Topics, patience: Patience) -> None:
        self._ledger, self._stream_id, self._topics, self._patience = ledger, stream_id, topics, patience
        self._producer: KafkaProducer | None = None
        self._identities: dict[str, str] = {}
        self._swept_at = 0.0
        self._work = Event()
        self._last_pass = False

    def wake(self) -> None:
        self._work.set()

    def finish(self) -> None:
        """Make `serve` return after one more pass."""
        self._last_pass = True
        self.wake()

    def serve(self) -> None:
        try:
            while not self._last_pass:
                self._patience(self.publish)
                self._work.wait(IDLE_SECONDS)
                self._work.clear()
            self._patience(self.publish)
        finally:
            self._disconnect()
            self._topics.close()

    @outages()
    def publish(self) -> None:
        identities = self._topics.ensure()
        outboxes = {kind: table for kind, table in outbox.OUTBOXES.items() if kind in identities}
        if identities != self._identities:
            self._disconnect()  # its sequence numbers belong to the old topics
        if identities != self._identities or time.monotonic() > self._swept_at + SWEEP_SECONDS:
            for kind, table in outboxes.items():
                if count := outbox.reopen(self._ledger, table, self._stream_id, identities[kind]):
                    log.warning("the %s topic was made again: publishing %d messages again", kind, count)
            self._identities, self._swept_at = identities, time.monotonic()
        self._producer = self._producer or self._topics.producer(
            delivery_timeout_ms=SEND_SECONDS * 1000, max_block_ms=5000, batch_size=2**18
        )
        for kind, table in outboxes.items():
            count = outbox.CLAIM
            while count == outbox.CLAIM:
                with outbox.claim(self._ledger, table, self._stream_id, identities[kind]) as rows:
                    self._send(self._producer, self._topics.names[kind], rows)
                count = len(rows)

    def _send(self, producer: KafkaProducer, topic: str, rows: Sequence[Any]) -> None:
        try:
            sent = [
                producer.send(topic, row.message.encode(), (row.subject or row.id).encode()) for row in rows
            ]
            for receipt in sent:
                receipt.get(SEND_SECONDS)
        except Exception:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=1)
