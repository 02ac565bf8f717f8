"""One worker process: the agent, the relay, the cache and the watch, put together."""

import gc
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
from earlyrisk.errors import InputError, ServiceError
from earlyrisk.ledger.database import stored
from earlyrisk.ledger.retention import keep_seconds, set_keep_seconds
from earlyrisk.stream import DAY, PARTITIONS, SESSION_TIMEOUT, STALL_TIMEOUT, cache, counted
from earlyrisk.stream.agent import Agent, run_to_end
from earlyrisk.stream.health import Health
from earlyrisk.stream.intake import Intake, Tally
from earlyrisk.stream.long_posts import LongPosts
from earlyrisk.stream.register import Register, check_ledger
from earlyrisk.stream.relay import Relay
from earlyrisk.stream.retry import Patience, StoppedError, outages
from earlyrisk.stream.status import group_of
from earlyrisk.stream.topics import Topics
from earlyrisk.stream.watch import Watch

log = logging.getLogger(__name__)

STALLS_BEFORE_LEAVING = 5  # a worker that one batch holds for so many stall timeouts leaves its partitions
REMIND_SECONDS = 60


@dataclass(frozen=True)
class Settings:
    kafka: str
    redis: str
    db: str
    run: str
    stream: str | None = None
    partitions: int = PARTITIONS
    session_timeout: float = SESSION_TIMEOUT
    stall_timeout: float = STALL_TIMEOUT
    health: str | None = None
    keep_posts: float | None = None  # seconds; infinite is for ever, and None leaves the stream's own
    new_ledger: bool = False
    retry_rejected: bool = False


def work(open_monitor: Callable[[], Monitor], settings: Settings, patience: Patience) -> None:
    """Assess the run's stream until `patience.stopping` is set. `open_monitor` must pickle."""
    if not stored(settings.db):
        raise InputError("a worker needs a ledger that outlives it: give --db a Postgres URL or a file")
    health = Health(patience)
    if settings.health:
        health.serve(settings.health)
    try:
        with suppress(StoppedError):
            where = settings.db, settings.kafka, settings.run, settings.stream
            _, replaces_a_ledger = patience(outages()(check_ledger), *where, settings.new_ledger)
            with patience(outages()(open_monitor)) as monitor:
                Worker(monitor, open_monitor, settings, patience, health).serve(replaces_a_ledger)
    except (InputError, ServiceError, DBAPIError):
        raise
    except Exception as error:  # a plain traceback would end in its message, which may quote a post
        log.exception("failed")
        raise ServiceError(f"the worker failed ({type(error).__name__}); no batch was skipped") from None
    log.info("stopped")


class Worker:
    def __init__(
        self,
        monitor: Monitor,
        open_again: Callable[[], Monitor],
        settings: Settings,
        patience: Patience,
        health: Health,
    ) -> None:
        self._settings, self._patience, self._health = settings, patience, health
        self._ledger, self._run = monitor.ledger, monitor.run
        topics = partial(Topics, settings.kafka, self._run.stream, settings.partitions)
        self._topics, self._watched = topics(), topics()
        self._cache = cache.RedisCache(cache.connect(settings.redis), self._run.uuid, patience)
        self._long_posts = LongPosts(open_again, patience)
        step = replace(monitor.step, cache=self._cache)
        self._register = Register(self._watched)
        self._claim = partial(self._register.claim, self._ledger)
        self._intake = Intake(step, self._topics, self._long_posts, self._committed, self._claim)
        self._agent = Agent(self._intake, patience)
        self._told: set[str] = set()
        self._unreadable_times, self._reminded_at = 0, -math.inf
        self._relay = Relay(self._ledger, self._run.stream_id, topics(), patience)
        self._watch = Watch(self._ledger, self._run, self._watched, settings.stall_timeout)
        health.problems, health.warnings = self._problems, lambda: self._watch.warnings
        health.registry.register(self._watch)

    def serve(self, replaces_a_ledger: bool) -> None:
        settings, posts = self._settings, self._topics.names["posts"]
        self._cache.check()
        self._patience(self._topics.require_whole_posts)
        keep = self._patience(self._set_retention, replaces_a_ledger)
        tend_seconds = min(60, settings.stall_timeout, max(1, keep / 10))
        self._patience(self._claim, replaces_a_ledger)
        if settings.retry_rejected:
            self._patience(self._intake.retry_rejected, self._patience.stopping)
        # A batch makes many objects that all live until its commit, so frequent collections only cost time.
        gc.freeze()
        gc.set_threshold(100_000)
        log.info("run %s is joining the readers of %s", self._run.name, posts)
        group = group_of(self._run)
        timing = {
            "session_timeout_ms": int(settings.session_timeout * 1000),
            "heartbeat_interval_ms": int(settings.session_timeout * 100),
            "max_poll_interval_ms": int(settings.stall_timeout * 1000 * STALLS_BEFORE_LEAVING),
        }
        chores = (
            (self._watch.look, 1),
            (self._claim, min(5, tend_seconds)),
            (self._watch.tend, tend_seconds),
        )
        with self._topics, self._watched, ThreadPoolExecutor(1 + len(chores)) as pool:
            threads = [pool.submit(self._relay.serve), *[pool.submit(self._repeat, *each) for each in chores]]
            for thread in threads:
                thread.add_done_callback(lambda _: self._patience.stopping.set())
            try:
                run_to_end(self._agent.serve(group, posts, self._topics.client | timing))
            finally:
                self._patience.stopping.set()
                self._long_posts.close()
                self._relay.finish()
            for thread in threads:
                with suppress(StoppedError):
                    thread.result()

    @outages()
    def _set_retention(self, replaces_a_ledger: bool) -> float:
        """Return how long posts are kept. A ledger that replaces a lost one deletes none unless told to."""
        keep = self._settings.keep_posts
        if keep is not None or replaces_a_ledger:
            set_keep_seconds(self._ledger, self._run.stream, None if keep == math.inf else keep)
        keep = keep_seconds(self._ledger, self._run.stream)
        if keep is None:
            return math.inf
        log.info("posts are deleted %g days after every run has read them (--keep-posts)", keep / DAY)
        return keep

    def _repeat(self, chore: Callable[[], object], seconds: float) -> None:
        """Each chore has its own thread, so that one which waits for a server does not stop the others."""
        self._patience(chore)
        while not self._patience.stopping.wait(seconds):
            self._patience(chore)

    def _committed(self, tally: Tally) -> None:
        self._health.count(tally)
        if tally.alerts or tally.followups or tally.rejected:
            self._relay.wake()
        if tally.rejected:
            self._warn_once("could not use a message")
        if tally.out_of_order:
            self._warn_once("a subject's posts came out of order, or on several partitions")
        if tally.unreadable_time:
            self._warn_of_times(tally.unreadable_time)
        for partition, count in tally.gaps.items():
            log.error("Kafka deleted %s of partition %d", counted(count, "unread message"), partition)

    def _warn_of_times(self, count: int) -> None:
        self._unreadable_times += count
        if time.monotonic() > self._reminded_at + REMIND_SECONDS:
            self._reminded_at = time.monotonic()
            log.warning(
                "%s so far had an unreadable time. Such a post is assessed without one: "
                "send times such as 2024-01-31T18:30:00Z",
                counted(self._unreadable_times, "message"),
            )

    def _warn_once(self, fault: str) -> None:
        """A producer's mistake can be in every batch. `status` and the metrics count them all."""
        if fault not in self._told:
            self._told.add(fault)
            log.warning("%s: see `earlyrisk status`", fault)

    def _problems(self) -> list[str]:
        self._cache.check()
        return self._watch.problems() + ([] if self._agent.joined else ["has not yet joined its group"])
