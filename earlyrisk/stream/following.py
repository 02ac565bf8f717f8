"""Following the decisions topic from where the same follower last stopped, and posting to a webhook."""

import hmac
import logging
import time
from contextlib import closing
from typing import Protocol

import httpx
import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition

from earlyrisk.errors import InputError, OutageError
from earlyrisk.records import Alert
from earlyrisk.stream.retry import Patience, outages
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

RENEW_SECONDS = 3600  # Kafka forgets an offset that nobody commits again

_decode = msgspec.json.Decoder(Alert).decode


class Webhook:
    """The URL may hold a token, so no error names it."""

    def __init__(self, url: str, secret: str | None) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL:
            self._url = httpx.URL()
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("--webhook needs an http:// or https:// URL")
        self._secret = secret
        self._client = httpx.Client(timeout=15)

    def post(self, alert: Alert) -> None:
        """Raise `OutageError` for any answer but 2xx: an alert is never given up on."""
        body = msgspec.json.encode(alert)
        headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id}
        if self._secret:
            now = str(int(time.time()))
            signature = hmac.digest(self._secret.encode(), f"{now}.".encode() + body, "sha256").hex()
            headers["Earlyrisk-Signature"] = f"t={now},v1={signature}"
        try:
            answer = self._client.post(self._url, content=body, headers=headers)
        except httpx.HTTPError as error:
            raise OutageError("the webhook", type(error).__name__) from None
        if not answer.is_success:
            raise OutageError("the webhook", f"status {answer.status_code}")


class Receiver(Protocol):
    def deliver(self, alert: Alert) -> None: ...

    def confirm(self) -> None:
        """Raise if what was delivered may not have arrived."""


class Follower:
    """It reads the topic from its start: the part before the saved place tells which ids are repeats."""

    def __init__(self, topics: Topics, name: str, receiver: Receiver, patience: Patience) -> None:
        self._topics, self._receiver, self._patience = topics, receiver, patience
        self._topic = topics.names["decisions"]
        self._group = f"{self._topic}.{name}"
        self._seen: set[str] = set()

    def follow(self, *, from_start: bool = False, once: bool = False) -> None:
        """Deliver until told to stop; with `once`, until the topic's present end."""
        while not self._patience(self._follow_topic, from_start, once):
            log.warning("the decisions topic changed: reading it from its start")

    def _find(self, once: bool) -> tuple[str, dict[int, int]]:
        """A follower makes no topic: under a wrong name it would then wait in silence."""
        identity, ends = self._topics.extent("decisions")
        if ends:
            return identity, ends
        cause = (
            f"there is no topic {self._topic}; the streams are: {', '.join(self._topics.streams()) or 'none'}"
        )
        raise InputError(cause) if once else OutageError("the stream", cause)

    @outages()
    def _follow_topic(self, from_start: bool, once: bool) -> bool:
        identity, ends = self._find(once)
        settings = self._topics.settings(
            group_id=self._group, enable_auto_commit=False, auto_offset_reset="earliest"
        )
        with closing(KafkaConsumer(**settings)) as consumer:
            parts = [TopicPartition(self._topic, partition) for partition in ends]
            consumer.assign(parts)
            saved = {part: consumer.committed(part, metadata=True, timeout_ms=10_000) for part in parts}
            places = {
                part: place.offset for part, place in saved.items() if place and place.metadata == identity
            }
            places = {} if from_start else places
            for part in parts:
                consumer.seek(part, 0)
            saved_at = time.monotonic()

            def save() -> None:
                offsets = {part: OffsetAndMetadata(offset, identity, -1) for part, offset in places.items()}
                consumer.commit(offsets, timeout_ms=10_000)

            while not self._patience.stopping.is_set():
                if once and all(consumer.position(part, 10_000) >= ends[part.partition] for part in parts):
                    break
                polled = consumer.poll(500)
                now_identity, now_ends = self._topics.extent("decisions")
                if (now_identity, len(now_ends)) != (identity, len(ends)):
                    return False
                try:
                    for part, records in polled.items():
                        for record in records:
                            self._take(record.value, new=record.offset >= places.get(part, 0))
                            places[part] = max(places.get(part, 0), record.offset + 1)
                finally:
                    self._receiver.confirm()
                    if polled or time.monotonic() > saved_at + RENEW_SECONDS:
                        save()
                        saved_at = time.monotonic()
        return True

    def _take(self, value: bytes | None, new: bool) -> None:
        try:
            alert = _decode(value or b"")
        except (msgspec.DecodeError, UnicodeDecodeError):
            log.warning("passed over a message on %s that is no alert", self._topic)
            return
        if new and alert.id not in self._seen:
            self._receiver.deliver(alert)
        self._seen.add(alert.id)
