"""The Faust app: one agent, at concurrency 1, that commits each fetch before the next is asked for."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

import faust
from faust.app import BootStrategy

from earlyrisk.errors import InputError, ServiceError
from earlyrisk.stream.fetching import Fetch
from earlyrisk.stream.intake import Intake
from earlyrisk.stream.retry import Patience, StoppedError
from earlyrisk.stream.transport import FAUST_LOG, Deliver, Thread, Transport

log = logging.getLogger(__name__)

ACKNOWLEDGE_SECONDS = 1
CANCELLATIONS = 10


@dataclass
class Event:
    fetch: Fetch
    taken: asyncio.Event = field(default_factory=asyncio.Event)


class Unchanged(faust.Schema):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class ConsumerOnly(BootStrategy):
    enable_kafka_producer = False  # the relay publishes, from the ledger
    enable_web = False


class App(faust.App):
    logger = FAUST_LOG
    BootStrategy = ConsumerOnly

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """It has no tables to keep."""


def run_to_end(main: Coroutine[Any, Any, None]) -> None:
    """As `asyncio.run`, which would wait for ever for those of Faust's tasks that ignore being cancelled."""
    with closing(asyncio.new_event_loop()) as loop:
        try:
            loop.run_until_complete(main)
        finally:
            for _ in range(CANCELLATIONS):
                if left := [task for task in asyncio.all_tasks(loop) if task.cancel()]:
                    loop.run_until_complete(asyncio.wait(left, timeout=0.2))


class Agent:
    def __init__(self, intake: Intake, patience: Patience) -> None:
        self._intake, self._patience = intake, patience
        self._busy = asyncio.Lock()
        self._located = -1
        self._acknowledged: Mapping[int, int] = {}
        self._acknowledged_at = 0.0
        self._failure: BaseException | None = None
        self._announced = self._attended = self._batches = 0
        self.joined = False

    async def serve(self, group: str, topic: str, client: Mapping[str, Any]) -> None:
        """Run until told to stop, then finish the batch. Raise whatever ended the agent before that."""
        app = App(
            group,
            store="memory://",
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,  # a rebalance need not wait for a batch: the commit allows two writers
            stream_recovery_delay=0,
        )
        transport: Any = app.transport
        transport.client, transport.feed = client, self._feed
        app.agent(app.topic(topic, schema=Unchanged(), acks=False), name="assess")(self._assess)
        starting = asyncio.ensure_future(app.start())
        while not self._patience.stopping.is_set():
            await asyncio.sleep(0.1)
            crash = app.crash_reason or (starting.done() and starting.exception())
            try:
                if crash:
                    raise crash
                await self._attend(app)
            except InputError as error:
                self._fail(error)
            except Exception as error:
                self._fail(ServiceError(f"the Kafka consumer failed ({type(error).__name__})"))
        async with self._busy:
            starting.cancel()
        # Leaving the group hands the partitions over at once.
        await asyncio.wait([asyncio.ensure_future(app.stop())], timeout=5)
        if self._failure:
            raise self._failure

    async def _attend(self, app: Any) -> None:
        """A worker that is stuck in a batch stops attending, and so leaves its partitions to others."""
        thread = app.consumer._thread
        if thread._consumer is None:
            return
        if not self._busy.locked() or self._attended != self._batches:
            self._attended = self._batches
            with suppress(TimeoutError):
                await asyncio.wait_for(thread.submit(thread.attend()), 5)
        if self._announced != app.rebalancing_count and app.consumer_generation_id and not app.rebalancing:
            self._announced, self.joined = app.rebalancing_count, True
            partitions = sorted(part.partition for part in thread.assignment())
            spare = "" if partitions else ": this worker is a spare"
            log.info(
                "reading partitions %s%s", partitions, spare, extra={"facts": {"partitions": partitions}}
            )

    async def _feed(self, thread: Thread, deliver: Deliver) -> None:
        intake, rebalances = self._intake, thread.app.rebalancing_count
        if self._patience.stopping.is_set():
            return await asyncio.sleep(0.1)
        if self._located != rebalances:
            await self._off_the_loop(intake.locate)
            self._located = rebalances
        async with self._busy:
            fetching = thread.fetch(intake.topic_id, intake.positions, intake.pace, set(intake.held))
        event = Event(await thread.submit(fetching))
        await deliver(event)
        with suppress(TimeoutError):  # Faust drops events in a rebalance; the next fetch asks for them again
            await asyncio.wait_for(event.taken.wait(), 1)
        async with self._busy:
            due = time.monotonic() > self._acknowledged_at + ACKNOWLEDGE_SECONDS
            if due and intake.positions != self._acknowledged:
                self._acknowledged, self._acknowledged_at = intake.positions, time.monotonic()
                thread.submit(thread.acknowledge(intake.positions))
        return None

    async def _assess(self, events: Any) -> None:
        async for event in events:
            event.taken.set()
            await self._off_the_loop(self._intake.take, event.fetch)

    async def _off_the_loop(self, action: Callable[..., None], *arguments: Any) -> None:
        async with self._busy:
            if self._patience.stopping.is_set():
                return
            try:
                await asyncio.to_thread(self._patience, action, *arguments)
            except StoppedError:
                pass
            except Exception as error:  # Faust would log it, restart the agent, and go on without the batch
                self._fail(error)
            self._batches += 1

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._patience.stopping.set()
