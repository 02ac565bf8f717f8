"""Faust's Kafka driver, changed in two ways: an event is a whole fetch, and the caller says where to fetch.

Faust's own offsets cannot be the authority: in a rebalance it acknowledges events that no agent has seen.
Its cost for each event is also several times that of assessing a post with a light model.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, errors
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage
from mode.threads import WorkerThread

from earlyrisk.errors import InputError
from earlyrisk.stream.fetching import Fetch, Fetcher, Pace

FAUST_LOG = logging.getLogger("faust")  # else its lines, which can quote messages, would pass for ours
CLOSE_SECONDS = 5

_PASSING = (errors.IllegalStateError, errors.OffsetOutOfRangeError)
_REFUSALS: dict[type, str] = {
    errors.GroupAuthorizationFailedError: "allow its user to read the consumer groups earlyrisk.<run>.*",
    errors.TopicAuthorizationFailedError: "allow its user to read the posts topic",
    errors.InvalidSessionTimeoutError: "give a --session-timeout within the broker's "
    "group.min.session.timeout.ms (usually 6 s) and group.max.session.timeout.ms",
    errors.InconsistentGroupProtocolError: "another program is in its consumer group, earlyrisk.<run>.*",
}

T = TypeVar("T")
Deliver = Callable[[Any], Awaitable[None]]


class _Abandonable(WorkerThread):
    """The client can wait for ever while it closes. It commits nothing, so the worker need not wait too."""

    def __init__(self, service: Any) -> None:
        super().__init__(service)
        self.daemon = True

    def stop(self) -> None:
        self.join(CLOSE_SECONDS)


class Thread(driver.AIOKafkaConsumerThread):
    """Owns the Kafka client, whose heartbeats therefore go on however long a batch takes."""

    logger = FAUST_LOG
    transport: "Transport"
    Worker = _Abandonable

    _fetcher: Fetcher

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        client = AIOKafkaConsumer(
            group_id=self.app.conf.id,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=50,  # a partition whose messages wait in the buffer sits out the open request
            fetch_max_bytes=2**24,
            metadata_max_age_ms=5000,
            **self.transport.client,
        )
        self._fetcher = Fetcher(client)
        return client

    async def on_start(self) -> None:
        while True:  # the worker has just reached Kafka; the relay says so if it has gone again
            try:
                return await super().on_start()
            except KafkaError:
                await self._ensure_consumer().stop()
                await asyncio.sleep(1)

    async def fetch(
        self, topic_id: str, positions: Mapping[int, int], pace: Pace, held: Collection[int]
    ) -> Fetch:
        """Return what follows `positions`; nothing, if a rebalance may have moved the client meanwhile."""
        epoch = _epoch(self.app)
        if {part.partition for part in self._ensure_consumer().assignment()} <= set(held):
            await asyncio.sleep(0.05)
            return Fetch(topic_id)
        with _passing_errors():
            async with asyncio.timeout(10):
                fetch = await self._fetcher.fetch(topic_id, epoch, positions, pace, held)
            if epoch == _epoch(self.app):
                return fetch
        return Fetch(topic_id)

    async def attend(self) -> None:
        """Stay in the group, and raise what it refused. aiokafka does both only when asked for messages."""
        client = self._ensure_consumer()
        with client._subscription.fetch_context():
            pass
        with _passing_errors():
            if client._coordinator:
                revive(client._coordinator)
                client._coordinator.check_errors()

    async def acknowledge(self, positions: Mapping[int, int]) -> None:
        """Copy the ledger's offsets to Kafka, for other tools that show lag. Nothing here reads them."""
        client = self._ensure_consumer()
        with suppress(KafkaError, TimeoutError):
            offsets = {part: positions.get(part.partition, 0) for part in client.assignment()}
            if offsets:
                await asyncio.wait_for(client.commit(offsets), 5)

    def submit(self, work: Coroutine[Any, Any, T]) -> Awaitable[T]:
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self.thread_loop))


def revive(coordinator: Any) -> None:
    """When aiokafka stops a background task at the wrong moment, it also cancels the one that rejoins."""
    if coordinator._coordination_task.cancelled() and not coordinator._closing.done():
        for name in ("_heartbeat_task", "_commit_refresh_task"):
            if (task := getattr(coordinator, name)) and task.done():
                setattr(coordinator, name, None)
        coordinator._coordination_task = asyncio.create_task(coordinator._coordination_routine())


def _epoch(app: Any) -> tuple[int, int]:
    return app.rebalancing_count, app.consumer_generation_id


@contextmanager
def _passing_errors() -> Iterator[None]:
    """Pass over an error that the next attempt may not meet, and explain one that needs a person."""
    try:
        yield
    except KafkaError as error:
        if type(error) in _REFUSALS:
            raise InputError(f"Kafka refuses this worker: {_REFUSALS[type(error)]}") from None
        if not (isinstance(error, _PASSING) or error.retriable):
            raise
    except TimeoutError:
        return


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
