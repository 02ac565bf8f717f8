"""Faust's Kafka driver, changed in two ways: an event is a whole fetch, and the caller says where to fetch.

Faust's own offsets cannot be the authority: in a rebalance it acknowledges events that no agent has seen.
Its cost for each event is also several times that of assessing a post with a light model.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import IllegalStateError, KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from earlyrisk.ledger.commit import Span
from earlyrisk.stream.intake import Fetch

FAUST_LOG = logging.getLogger("faust")  # else its lines, which can quote messages, would pass for ours

T = TypeVar("T")
Deliver = Callable[[Any], Awaitable[None]]


class Thread(driver.AIOKafkaConsumerThread):
    """Owns the Kafka client, whose heartbeats therefore go on however long a batch takes."""

    logger = FAUST_LOG
    transport: "Transport"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._reached: dict[TopicPartition, object] = {}

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            group_id=self.app.conf.id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=50,  # a partition whose messages wait in the buffer sits out the open request
            fetch_max_bytes=2**24,
            metadata_max_age_ms=5000,
            **self.transport.client,
        )

    async def on_start(self) -> None:
        while True:  # the worker has just reached Kafka; the relay says so if it has gone again
            try:
                return await super().on_start()
            except KafkaError:
                await self._ensure_consumer().stop()
                await asyncio.sleep(1)

    async def fetch(self, topic_id: str, positions: Mapping[int, int], limit: int) -> Fetch:
        """Return what follows `positions`; nothing, if a rebalance may have moved the client meanwhile."""
        epoch = _epoch(self.app)
        try:
            async with asyncio.timeout(10):
                fetch = await self._fetch(topic_id, positions, limit)
        except (TimeoutError, KafkaError) as error:
            if not (isinstance(error, TimeoutError | IllegalStateError) or error.retriable):
                raise
            return Fetch(topic_id, [], [])
        return fetch if epoch == _epoch(self.app) else Fetch(topic_id, [], [])

    async def _fetch(self, topic_id: str, positions: Mapping[int, int], limit: int) -> Fetch:
        client, epoch = self._ensure_consumer(), (topic_id, _epoch(self.app))
        asked = {part: positions.get(part.partition, 0) for part in client.assignment()}
        reached, self._reached = self._reached, {}
        for part, offset in asked.items():
            if reached.get(part) != (epoch, offset):  # a seek discards what is prefetched
                client.seek(part, offset)
        fetched = await client.getmany(*asked, timeout_ms=500, max_records=limit)
        records, spans, lag = [], [], 0
        for part, offset in asked.items():
            end, new = await client.position(part), fetched.get(part, [])
            self._reached[part] = (epoch, end)
            lag += max(0, (client.highwater(part) or 0) - end)
            if new or end != offset:
                missed = await _missed(client, part, offset, new[0].offset if new else end)
                spans.append(Span(topic_id, part.partition, offset, end, missed))
                records += new
        if not lag:  # what is prefetched now will be just the first of what arrives during the batch
            self._reached = {}
        return Fetch(topic_id, records, spans, lag)

    async def acknowledge(self, positions: Mapping[int, int]) -> None:
        """Copy the ledger's offsets to Kafka, for other tools that show lag. Nothing here reads them."""
        client = self._ensure_consumer()
        with suppress(KafkaError, TimeoutError):
            offsets = {part: positions.get(part.partition, 0) for part in client.assignment()}
            if offsets:
                await asyncio.wait_for(client.commit(offsets), 5)

    def submit(self, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.thread_loop))


def _epoch(app: Any) -> tuple[int, int]:
    return app.rebalancing_count, app.consumer_generation_id


async def _missed(client: AIOKafkaConsumer, part: TopicPartition, asked: int, first: int) -> int:
    """Transactions leave gaps too; only offsets before the log's start were deleted."""
    if first <= asked:
        return 0
    return max(0, min(first, (await client.beginning_offsets([part]))[part]) - asked)


class Consumer(driver.Consumer):
    logger = FAUST_LOG
    transport: "Transport"
    _thread: Thread

    def _new_consumer_thread(self) -> Thread:
        return Thread(self, loop=self.loop, beacon=self.beacon)

    async def perform_seek(self) -> None:
        """Every fetch seeks for itself."""

    async def _drain_messages(self, fetcher: Any) -> None:
        while not (self.should_stop or fetcher.should_stop):
            if self.flow_active and not self.app.rebalancing and self.assignment():
                await self.transport.feed(self._thread, self._deliver)
            else:
                await asyncio.sleep(0.02)

    async def _deliver(self, value: Any) -> None:
        for topic, partition in sorted(self.assignment())[:1]:  # any of ours leads to the agent
            message = ConsumerMessage(
                topic, partition, 0, 0.0, 0, None, None, value, None, tp=TP(topic, partition),
                serialized_key_size=1, serialized_value_size=1, generation_id=self.app.consumer_generation_id,
            )  # fmt: skip
            await self.callback(message)


class Transport(driver.Transport):
    Consumer = Consumer

    client: Mapping[str, Any]
    feed: Callable[[Thread, Deliver], Awaitable[None]]
