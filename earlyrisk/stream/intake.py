"""From fetched messages to a committed batch, and from that to the offsets to fetch next."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from msgspec.structs import replace

from earlyrisk.engine.step import Batch, Step
from earlyrisk.ledger.commit import RewoundError, next_offsets
from earlyrisk.ledger.outbox import rejection_id, retryable
from earlyrisk.ledger.recall import stored_states
from earlyrisk.monitor.fold import Arrival
from earlyrisk.records import MAX_ID_LENGTH, storable
from earlyrisk.stream import counted, messages
from earlyrisk.stream.fetching import Fetch, Pace
from earlyrisk.stream.retry import outages
from earlyrisk.stream.status import unread
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

IDLE_SECONDS = 2  # how soon a worker with nothing to read notices a restored ledger
RETRIED_AT_ONCE = 64


@dataclass
class Tally:
    """What one committed batch held, with no text and no subject."""

    rounds: int = 0
    posts: int = 0
    size: int = 0
    seconds: float = 0
    rejected: int = 0
    followups: int = 0
    out_of_order: int = 0  # subjects
    unreadable_time: int = 0  # messages
    rewound: bool = False  # the ledger is behind the batch's offsets, so nothing was committed
    gaps: dict[int, int] = field(default_factory=dict)  # messages that each partition lost unread
    alert_delays: list[float] = field(default_factory=list)

    @property
    def alerts(self) -> int:
        return len(self.alert_delays)

    @property
    def missed(self) -> int:
        return sum(self.gaps.values())


class Apart(Protocol):
    """Where long posts are assessed."""

    def submit(self, fetch: Fetch) -> Future[Tally]: ...

    def rest(self) -> None: ...


class Intake:
    """`positions` only ever holds offsets that the ledger has committed, so a dropped fetch costs nothing."""

    def __init__(
        self,
        step: Step,
        topics: Topics,
        apart: Apart,
        committed: Callable[[Tally], None],
        restored: Callable[[], object],
    ) -> None:
        self._step, self._topics, self._apart = step, topics, apart
        self._committed, self._restored = committed, restored
        self._located_at = 0.0
        self.topic_id = ""
        self.positions: Mapping[int, int] = {}
        self.pace = Pace(4) if getattr(step.model, "flaky", False) else Pace()  # a user's model may be slow
        self.held: dict[int, Future[Tally]] = {}  # the partitions that wait for a long post

    @outages()
    def locate(self) -> None:
        """Find where the run stands, whoever brought it there."""
        topic_id = self._topics.ensure()["posts"]
        positions = next_offsets(self._step.ledger, self._step.run.id, topic_id)
        if self.topic_id not in ("", topic_id):
            log.warning("the posts topic was made again: reading the new one from its start")
        elif unread(self.positions, positions):
            log.warning("the ledger has gone back, as after a restore: reading again from its offsets")
            self._restored()
        self.topic_id, self.positions, self._located_at = topic_id, positions, time.monotonic()

    @outages()
    def retry_rejected(self, stopping: Event) -> None:
        """Assess again the messages that the run has rejected, where Kafka still has them."""
        topic_id = self._topics.ensure()["posts"]
        rejections, gone = retryable(self._step.ledger, self._step.run, topic_id), 0
        for start in range(0, len(rejections), RETRIED_AT_ONCE):
            if stopping.is_set():
                return
            chunk, offsets = rejections[start : start + RETRIED_AT_ONCE], defaultdict(list)
            for each in chunk:
                offsets[each.partition or 0].append(each.offset or 0)
            records = self._topics.read("posts", offsets)
            gone += len(chunk) - len(records)
            retried = [rejection_id(topic_id, record.partition, record.offset) for record in records]
            self._committed(assess(self._step, Fetch(topic_id, records), retried))
        lost = f"; Kafka no longer has {counted(gone, 'other')}" if gone else ""
        log.info("tried %s again%s", counted(len(rejections) - gone, "rejected message"), lost)

    @outages()
    def take(self, fetch: Fetch) -> None:
        # Messages do not say which topic of that name they came from. If the one that was there before
        # the fetch is still there, it was that one.
        if fetch.topic_id != self._topics.identity("posts"):
            self.locate()
            return
        for long in fetch.long:
            if (partition := long.spans[0].partition) not in self.held:
                self.held[partition] = self._apart.submit(long)
        if fetch.spans:
            tally = assess(self._step, fetch)
            if tally.rewound:
                self.locate()
                return
            self.positions = {**self.positions, **{span.partition: span.end for span in fetch.spans}}
            self._count(tally)
        elif time.monotonic() > self._located_at + IDLE_SECONDS:
            self.locate()
        if finished := [partition for partition, future in self.held.items() if future.done()]:
            self.locate()
            for partition in finished:
                self._count(self.held.pop(partition).result())
        elif not self.held:
            self._apart.rest()

    def _count(self, tally: Tally) -> None:
        if tally.rounds:
            self.pace.learn(tally.rounds, tally.size, tally.seconds)
        self._committed(tally)


def assess(step: Step, fetch: Fetch, retried: Collection[str] = ()) -> Tally:
    started = time.monotonic()
    batch, unreadable_time = _decode(fetch)
    batch.retried, decoded = retried, len(batch.arrivals)
    _name_by_key(step, batch, fetch)
    try:
        advances = step.assess(batch)
    except RewoundError:
        return Tally(rewound=True)
    now = time.time()
    return Tally(
        rounds=len(batch.arrivals),
        posts=sum(len(arrival.round.posts) for arrival in batch.arrivals),
        size=_size(batch, fetch, decoded),
        seconds=time.monotonic() - started,
        rejected=len(batch.rejections),
        unreadable_time=unreadable_time,
        followups=sum(each.followup is not None for advance in advances for each in advance.assessments),
        out_of_order=sum(
            advance.moved or any(each.late for each in advance.assessments) for advance in advances
        ),
        gaps={span.partition: span.missed for span in fetch.spans if span.missed},
        alert_delays=[
            now - arrival.received_at
            for advance in advances
            for arrival, assessment in zip(advance.arrivals, advance.assessments, strict=True)
            if assessment.alert
        ],
    )


def _name_by_key(step: Step, batch: Batch, fetch: Fetch) -> None:
    """An unreadable message's key names its subject, if the run knows it: another key could hold anything."""
    if not (unnamed := {(each.partition, each.offset) for each in batch.rejections if not each.subject}):
        return
    keys = {
        (record.partition, record.offset): storable(record.key.decode(errors="replace"))
        for record in fetch.records
        if record.key
        and len(record.key) <= 4 * MAX_ID_LENGTH
        and (record.partition, record.offset) in unnamed
    }
    with step.ledger.connect() as connection:
        known = {*stored_states(connection, step.run.id, set(keys.values()))}
    known |= {arrival.round.subject for arrival in batch.arrivals}
    for place, each in enumerate(batch.rejections):
        if (key := keys.get((each.partition, each.offset))) in known:
            batch.rejections[place] = replace(each, subject=key)


def _size(batch: Batch, fetch: Fetch, decoded: int) -> int:
    """Return the bytes that the model read. Repeats and rejections cost it nothing."""
    if len(batch.arrivals) == decoded == len(fetch.records):
        return sum(record.serialized_value_size for record in fetch.records)
    return sum(len(post.text) for arrival in batch.arrivals for post in arrival.round.posts)


def _decode(fetch: Fetch) -> tuple[Batch, int]:
    """Also return how many of the messages have a time that cannot be read."""
    batch = Batch([], [], fetch.spans, fetch.topic_id)
    now, unreadable = time.time(), 0

    def lost_time() -> None:
        nonlocal unreadable
        unreadable += 1

    for record in fetch.records:
        partition, offset = record.partition, record.offset
        try:
            round = messages.decode(record.value, f"{fetch.topic_id}:{partition}:{offset}", lost_time)
        except messages.UnusableError as error:
            batch.reject_message(partition, offset, str(error), error.subject)
        else:
            received = min(now, record.timestamp / 1000) if record.timestamp_type == 1 else now
            batch.arrivals.append(Arrival(round, received, partition, offset))
    return batch, unreadable
