"""From fetched messages to a committed batch, and from that to the offsets to fetch next."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from earlyrisk.engine.step import Batch, Step
from earlyrisk.errors import InputError
from earlyrisk.ledger.commit import Span, next_offsets
from earlyrisk.monitor.fold import Advance, Arrival
from earlyrisk.stream import messages
from earlyrisk.stream.retry import outages
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

BATCH_SECONDS = 2  # reached only under a backlog, where the encoder gains from large batches
SMALLEST, LARGEST = 32, 4096  # messages in a batch


@dataclass(frozen=True)
class Fetch:
    """Consecutive messages of some partitions, as `spans` describe them."""

    topic_id: str
    records: Sequence[Any]
    spans: Sequence[Span]
    lag: int | None = None  # messages of this worker's partitions that come after these


class Intake:
    """`positions` only ever holds offsets that the ledger has committed, so a dropped fetch costs nothing."""

    def __init__(self, step: Step, topics: Topics, committed: Callable[[Batch, list[Advance]], None]) -> None:
        self._step, self._topics, self._committed = step, topics, committed
        self.topic_id = ""
        self.positions: Mapping[int, int] = {}
        self.limit = SMALLEST
        self.lag = 0

    @outages()
    def locate(self) -> None:
        """Find where the run stands, whoever brought it there."""
        topic_id = self._topics.ensure()["posts"]
        self.positions = next_offsets(self._step.ledger, self._step.run.id, topic_id)
        if self.topic_id not in ("", topic_id):
            log.warning("the posts topic was made again: reading the new one from its start")
        self.topic_id = topic_id

    @outages()
    def take(self, fetch: Fetch) -> None:
        # Messages do not say which topic of that name they came from. If the one that was there before
        # the fetch is still there, it was that one.
        if fetch.topic_id != self._topics.ensure()["posts"]:
            self.locate()
            return
        if fetch.lag is not None:
            self.lag = fetch.lag
        if not fetch.spans:
            return
        started = time.monotonic()
        batch = _decode(fetch)
        advances = self._step.assess(batch)
        self.positions = {**self.positions, **{span.partition: span.end for span in fetch.spans}}
        for span in fetch.spans:
            if span.missed:
                log.error("Kafka deleted %d unread messages of partition %d", span.missed, span.partition)
        self._committed(batch, advances)
        if 2 * len(batch.arrivals) >= self.limit:  # repeats and small batches say little of the model's pace
            fitting = int(len(batch.arrivals) * BATCH_SECONDS / (time.monotonic() - started))
            self.limit = max(SMALLEST, min(fitting, 4 * self.limit, LARGEST))


def _decode(fetch: Fetch) -> Batch:
    batch = Batch([], [], fetch.spans, fetch.topic_id)
    now = time.time()
    for record in fetch.records:
        partition, offset = record.partition, record.offset
        try:
            round = messages.decode(record.value, f"{fetch.topic_id}:{partition}:{offset}")
        except InputError as error:
            batch.reject_message(partition, offset, str(error))
        else:
            received = min(now, record.timestamp / 1000) if record.timestamp_type == 1 else now
            batch.arrivals.append(Arrival(round, received, partition, offset))
    return batch
