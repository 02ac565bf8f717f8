"""Following a stream's alerts and follow-ups: each once, from where the same follower last stopped.

A follower needs no ledger, so it keeps its place in Kafka, as the offsets of a consumer group.
"""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from earlyrisk.errors import InputError, OutageError, ServiceError
from earlyrisk.ledger.database import NoLedgerError, open_ledger
from earlyrisk.ledger.deliveries import record_deliveries, undelivered_ids
from earlyrisk.ledger.erasure import Erasure, erasure_digest, erasures
from earlyrisk.records import Alert, Followup
from earlyrisk.stream import counted
from earlyrisk.stream.register import Register
from earlyrisk.stream.retry import Patience, outages
from earlyrisk.stream.topics import Topics
from earlyrisk.stream.webhook import Webhook

log = logging.getLogger(__name__)

RENEW_SECONDS = 30  # Kafka forgets an offset that nobody commits again, and a restore undoes reports
IN_ORDER_SECONDS = 2  # a webhook that fails for less than this still gets every notice in order
LONGEST_PAUSE = 5

_RECORDS = {"decisions": Alert, "followups": Followup}
_MOST_RANGES = 60  # the broker takes little metadata with an offset


class Printer(Protocol):
    def print(self, notice: Alert) -> None: ...

    def confirm(self) -> None:
        """Raise if what was printed may not have arrived."""


@dataclass(frozen=True)
class Place:
    """Everything before `next` in one partition has been delivered, except the offsets in `owed`."""

    next: int = 0
    owed: tuple[range, ...] = ()

    @classmethod
    def load(cls, saved: OffsetAndMetadata | None, topic_id: str) -> Self:
        identity, *ranges = ((saved.metadata if saved else None) or "").split(" ")
        if not saved or identity != topic_id:
            return cls()
        return cls(saved.offset, tuple(range(*map(int, each.split("-"))) for each in ranges))

    def owes(self, offset: int) -> bool:
        return offset >= self.next or any(offset in each for each in self.owed)

    def after(self, read: int, failed: Iterable[int]) -> Self:
        """Return the place once all before `read` has been tried. Joining ranges only costs repeats."""
        ahead = [range(max(each.start, read), each.stop) for each in self.owed if each.stop > read]
        owed: list[range] = []
        for each in [*(range(offset, offset + 1) for offset in sorted(failed)), *ahead]:
            joins = owed and (owed[-1].stop == each.start or len(owed) == _MOST_RANGES)
            owed.append(range(owed.pop().start, each.stop) if joins else each)
        return type(self)(max(self.next, read), tuple(owed))

    def saved(self, topic_id: str) -> OffsetAndMetadata:
        ranges = [f"{each.start}-{each.stop}" for each in self.owed]
        return OffsetAndMetadata(self.next, " ".join([topic_id, *ranges]), -1)


@dataclass
class LedgerLink:
    """A follower's use of the ledger, which never keeps an alert waiting."""

    url: str | None
    _engine: Engine | None = None
    _resume_at: float = 0
    _warned: bool = False

    def attempt(self, action: Callable[[Engine], Any]) -> Any:
        """Return None if there is no ledger just now."""
        if not self.url or time.monotonic() < self._resume_at:
            return None
        started = time.monotonic()
        try:
            self._engine = self._engine or open_ledger(self.url, create=False)
            result = action(self._engine)
        except (NoLedgerError, DBAPIError) as error:
            self._resume_at = time.monotonic() + max(1, 10 * (time.monotonic() - started))
            if not self._warned:
                cause = "none is there" if isinstance(error, NoLedgerError) else "it does not answer"
                log.warning("cannot use the ledger (%s): check --db. Alerts are still delivered", cause)
            self._warned = True
            return None
        self._warned = False
        return result


@dataclass
class Follower:
    """It reads the topics from their start: the part before the saved place tells which ids are repeats."""

    topics: Topics
    name: str | None
    webhook: Webhook | None
    printer: Printer
    ledger: LedgerLink
    patience: Patience
    _done: set[str] = field(default_factory=set)
    _failed: dict[str, tuple[Alert, TopicPartition, int]] = field(
        default_factory=dict
    )  # the next to try first
    _unreported: dict[str, str | None] = field(default_factory=dict)  # each notice's error, if it had one
    _erased: set[Erasure] = field(default_factory=set)
    _keys: set[str] = field(default_factory=set)
    _erasures_at: float = 0
    _pause: float = 0
    _retry_at: float = 0
    _webhook_is_down: bool = False
    _from_start: bool = False

    def __post_init__(self) -> None:
        self._register = Register(self.topics)
        # Each webhook keeps its own place, so that a look from a terminal takes no alert away from it.
        self._name = self.name or (self.webhook.name if self.webhook else "terminal")
        unnamed = None if self.name else self.webhook
        self._receivers = [unnamed.receiver, unnamed.former_receiver] if unnamed else []
        self._groups = [f"{self.topics.names['decisions']}.{name}" for name in (self._name, *self._receivers)]

    def follow(self, *, from_start: bool = False, once: bool = False) -> None:
        """Deliver until told to stop; with `once`, until the topics' present end."""
        self._from_start = from_start
        while not self.patience(self._follow_topics, once):
            log.warning("the stream's topics changed: reading them from their start")
        if once and self._failed:
            left = counted(len(self._failed), "alert")
            raise ServiceError(f"the webhook has not accepted {left}: run this again")

    def _extents(self) -> tuple[dict[TopicPartition, str], dict[TopicPartition, int]]:
        """Return each partition's topic id, and its end. Alerts come first."""
        identities, ends = {}, {}
        for kind in _RECORDS:
            identity, offsets = self.topics.extent(kind)
            for partition, end in offsets.items():
                part = TopicPartition(self.topics.names[kind], partition)
                identities[part], ends[part] = identity, end
        return identities, ends

    @outages()
    def _follow_topics(self, once: bool) -> bool:
        identities, ends = self._extents()
        if not any(part.topic == self.topics.names["decisions"] for part in ends):
            # A follower makes no topic: under a wrong name it would then wait in silence.
            streams = ", ".join(self.topics.streams()) or "none"
            cause = f"there is no topic {self.topics.names['decisions']}; the streams are: {streams}"
            raise InputError(cause) if once else OutageError("the stream", cause)
        saved = {} if self._from_start else self._saved_places()
        places = {part: Place.load(saved.get(part), identity) for part, identity in identities.items()}
        read, self._failed, renewed_at = dict.fromkeys(ends, 0), {}, 0.0
        with closing(self.topics.consumer()) as consumer:
            consumer.assign(list(ends))
            for part in ends:
                consumer.seek(part, 0)
            while not self.patience.stopping.is_set():
                last = once and all(consumer.position(part, 10_000) >= end for part, end in ends.items())
                wait = min(max(self._retry_at - time.monotonic(), 0), 0.5) if self._failed else 0.5
                polled = {} if last else consumer.poll(1000 * wait)
                now_identities, now_ends = self._extents()
                if now_identities != identities:
                    return False
                try:
                    self._take_all(consumer, polled, places, read, now_ends)
                    self._retry()
                finally:
                    self.printer.confirm()
                    if renew := time.monotonic() > renewed_at + RENEW_SECONDS:
                        self._find_lost_reports()
                        renewed_at = time.monotonic()
                    if polled or self._unreported or renew:
                        self._save(identities, places, read)
                if last:
                    break
        return True

    def _saved_places(self) -> Mapping[TopicPartition, OffsetAndMetadata]:
        own, *receivers = map(self.topics.places, self._groups)
        if own or not any(receivers):
            return own
        log.warning(
            "this URL is taken for an earlier one with a new token, and carries on where that one stopped. "
            "If it is another receiver, give it a --name"
        )
        return next(filter(None, receivers))

    def _take_all(
        self,
        consumer: KafkaConsumer,
        polled: Mapping[TopicPartition, list[Any]],
        places: Mapping[TopicPartition, Place],
        read: dict[TopicPartition, int],
        ends: Mapping[TopicPartition, int],
    ) -> None:
        alerts = [part for part in ends if part.topic == self.topics.names["decisions"]]
        for part in ends:
            for record in polled.get(part, ()):
                if self.patience.stopping.is_set():
                    return
                notice = _decode(record, Alert if part in alerts else Followup)
                if (
                    isinstance(notice, Followup)
                    and not (notice.follows in self._done or notice.follows in self._failed)
                    and any(consumer.position(each, 10_000) < ends[each] for each in alerts)
                ):
                    consumer.seek(part, record.offset)  # its alert is yet to come
                    break
                if notice and not (notice.id in self._done or notice.id in self._failed):
                    if not places[part].owes(record.offset):
                        self._finish(notice)
                    elif not self._deliver_in_order(notice):
                        self._failed[notice.id] = notice, part, record.offset
                read[part] = record.offset + 1

    def _deliver_in_order(self, notice: Alert) -> bool:
        """Give a passing fault time to pass, and then go on without this notice."""
        pause, until = 0.1, time.monotonic() + (0 if self._webhook_is_down else IN_ORDER_SECONDS)
        while not self._deliver(notice):
            if time.monotonic() + pause > until or self.patience.stopping.wait(pause):
                self._webhook_is_down = True
                self._retry_at = max(self._retry_at, time.monotonic() + 0.5)
                return False
            pause *= 2
        return True

    def _retry(self) -> None:
        """Try the failed notices in turn: quickly while they are accepted, and ever slower while not."""
        until = time.monotonic() + 1  # new notices come first
        while self._failed and self._retry_at <= time.monotonic() < until:
            notice, *_ = entry = self._failed[next(iter(self._failed))]
            accepted = self._deliver(notice)
            del self._failed[notice.id]
            if not accepted:
                self._failed[notice.id] = entry
            self._pause = 0 if accepted else min(LONGEST_PAUSE, 2 * self._pause or 0.1)
            self._retry_at = time.monotonic() + self._pause

    def _deliver(self, notice: Alert) -> bool:
        if self._is_erased(notice.subject):
            self._done.add(notice.id)
            return True
        if self.webhook and (error := self.webhook.post(notice)):
            log.warning("the webhook did not accept %s (%s): it will be tried again", notice.id, error)
            self._unreported[notice.id] = error
            return False
        self._webhook_is_down = False
        self.printer.print(notice)
        self._finish(notice)
        return True

    def _finish(self, notice: Alert) -> None:
        self._done.add(notice.id)
        self._unreported[notice.id] = None

    def _is_erased(self, subject: str) -> bool:
        if time.monotonic() > self._erasures_at + 0.5:
            self._register.refresh()
            self._erased |= self._register.erased | (self.ledger.attempt(erasures) or set())
            self._keys, self._erasures_at = {key for key, _ in self._erased}, time.monotonic()
        return any((key, erasure_digest(key, subject)) in self._erased for key in self._keys)

    def _save(
        self,
        identities: Mapping[TopicPartition, str],
        places: Mapping[TopicPartition, Place],
        read: Mapping[TopicPartition, int],
    ) -> None:
        offsets = {}
        for part, place in places.items():
            failed = [offset for _, where, offset in self._failed.values() if where == part]
            offsets[part] = place.after(read[part], failed).saved(identities[part])
        for group in self._groups[:2]:  # several receivers can share a former one, so that is only read
            self.topics.save_places(group, offsets)
        if not (self.webhook and self.ledger.url) or self.ledger.attempt(self._report):
            self._unreported = {}

    def _find_lost_reports(self) -> None:
        """Report again what was delivered, where the ledger does not know that."""
        if self.webhook:
            owed = self.ledger.attempt(lambda engine: undelivered_ids(engine, self.topics.stream, self._name))
            self._unreported |= dict.fromkeys(self._done.intersection(owed or ()))

    def _report(self, engine: Engine) -> bool:
        receivers = self._receivers or [self._name]
        stream, outcomes = self.topics.stream, self._unreported
        if not record_deliveries(engine, stream, self._name, receivers, outcomes, not self._from_start):
            raise NoLedgerError(stream)
        return True


def _decode(record: Any, kind: type[Alert]) -> Alert | None:
    try:
        return msgspec.json.decode(record.value or b"", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        log.warning("passed over a message on %s that is no alert", record.topic)
        return None
