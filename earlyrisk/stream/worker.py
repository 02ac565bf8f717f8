"""One worker process: the agent, the relay, the cache and the health endpoints, put together."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.exc import DBAPIError

from earlyrisk.engine.monitor import Monitor
from earlyrisk.engine.step import Batch
from earlyrisk.errors import InputError, ServiceError
from earlyrisk.ledger import outbox
from earlyrisk.monitor.fold import Advance
from earlyrisk.stream import PARTITIONS, SESSION_TIMEOUT, cache
from earlyrisk.stream.agent import Agent
from earlyrisk.stream.health import Health
from earlyrisk.stream.intake import Intake
from earlyrisk.stream.relay import Relay
from earlyrisk.stream.retry import Patience, StoppedError, outages
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)

STALLED_SECONDS = 600


@dataclass(frozen=True)
class Settings:
    kafka: str
    redis: str
    partitions: int = PARTITIONS
    session_timeout: float = SESSION_TIMEOUT
    health: str | None = None


def work(open_monitor: Callable[[], Monitor], settings: Settings, patience: Patience) -> None:
    """Assess the run's stream until `patience.stopping` is set."""
    health = Health(patience)
    if settings.health:
        health.serve(settings.health)
    try:
        with suppress(StoppedError), patience(outages()(open_monitor)) as monitor:
            Worker(monitor, settings, patience, health).serve()
    except (InputError, ServiceError, DBAPIError):
        raise
    except Exception as error:  # a plain traceback would end in its message, which may quote a post
        log.exception("failed")
        raise ServiceError(f"the worker failed ({type(error).__name__}); no batch was skipped") from None
    log.info("stopped")


class Worker:
    def __init__(self, monitor: Monitor, settings: Settings, patience: Patience, health: Health) -> None:
        self._settings, self._patience = settings, patience
        self._ledger, self._run = monitor.ledger, monitor.run
        topics = partial(Topics, settings.kafka, self._run.stream, settings.partitions)
        self._topics = topics()
        self._cache = cache.RedisCache(cache.connect(settings.redis), self._run.uuid, patience)
        self._intake = Intake(replace(monitor.step, cache=self._cache), self._topics, self._committed)
        self._agent = Agent(self._intake, patience)
        self._relay = Relay(self._ledger, self._run.stream_id, topics(), patience)
        self._health = health
        self._health.checks += [self._cache.check, self._stalled]
        self._health.lag.set_function(lambda: self._intake.lag)
        self._health.unpublished.set_function(self._unpublished)

    def serve(self) -> None:
        self._cache.check()
        self._patience(self._topics.ensure)
        for topic, days in self._patience(self._topics.retention_days).items():
            if days is not None:
                log.warning("%s deletes messages after %g days, read or not", topic, days)
        log.info("run %s is reading %s", self._run.name, self._topics.names["posts"])
        group = f"earlyrisk.{self._run.name}.{self._run.uuid[:8]}"
        posts, session = self._topics.names["posts"], self._settings.session_timeout
        with ThreadPoolExecutor(1) as pool:
            relaying = pool.submit(self._relay.serve)
            relaying.add_done_callback(lambda _: self._patience.stopping.set())
            try:
                asyncio.run(self._agent.serve(group, posts, self._topics.client, session))
            finally:
                self._patience.stopping.set()
                self._relay.finish()
                self._topics.close()
            relaying.result()

    def _committed(self, batch: Batch, advances: list[Advance]) -> None:
        if self._health.count(batch, advances):
            self._relay.wake()
        if batch.rejections:
            log.warning("rejected %d messages: see %s", len(batch.rejections), self._topics.names["rejected"])

    def _stalled(self) -> str | None:
        since = self._agent.busy_since
        stalled = since is not None and time.monotonic() - since > STALLED_SECONDS
        return f"one batch has run for over {STALLED_SECONDS} s" if stalled else None

    def _unpublished(self) -> float:
        try:
            tables = outbox.OUTBOXES.values()
            return sum(outbox.unpublished(self._ledger, table, self._run.stream_id) for table in tables)
        except DBAPIError:
            return math.nan
