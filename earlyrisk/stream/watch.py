"""Whether a run moves, judged from outside its consumers: the ledger's offsets against the broker's ends.

It asks nothing of the consumer, so it also shows a stall whose cause nobody foresaw.
"""

import logging
import math
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import Engine
from sqlalchemy.exc import DBAPIError

from earlyrisk.errors import InputError
from earlyrisk.ledger import outbox, retention
from earlyrisk.ledger.commit import next_offsets
from earlyrisk.ledger.deliveries import backlogs
from earlyrisk.ledger.queries import unassessed
from earlyrisk.ledger.reviews import review_figures
from earlyrisk.ledger.runs import Run, find_run
from earlyrisk.stream import counted
from earlyrisk.stream.retry import outages
from earlyrisk.stream.status import lateness, run_warnings, unread, watched_runs
from earlyrisk.stream.topics import Topics

log = logging.getLogger(__name__)


class Watch:
    """One thread looks, and others read what it last saw. Also a Prometheus collector."""

    def __init__(self, ledger: Engine, run: Run, topics: Topics, stall_timeout: float) -> None:
        self._ledger, self._run, self._topics, self._timeout = ledger, run, topics, stall_timeout
        self._lag = self._overdue = math.nan
        self._read: dict[str, Mapping[int, int]] = {}
        self._waiting: dict[
            tuple[str, int], tuple[int, float]
        ] = {}  # by run and partition: offset, since when
        self._looked_at = time.monotonic()
        self._logged: list[str] = []
        self._late: list[str] = []
        self._tended: list[str] = []

    @property
    def warnings(self) -> list[str]:
        return self._late + self._tended

    @outages()
    def look(self) -> None:
        topic_id, ends = self._topics.extent("posts")
        try:
            runs = watched_runs(self._ledger, self._run)
            self._read = {run.name: next_offsets(self._ledger, run.id, topic_id) for run in runs}
        finally:  # while the ledger is away, the lag still grows
            if self._read:
                self._see(ends)
        self._count_overdue(next((run for run in runs if run.id == self._run.id), self._run), ends)
        self._looked_at = time.monotonic()
        if (problems := self.problems()) != self._logged:
            self._logged = problems
            log.log(logging.ERROR if problems else logging.INFO, "; ".join(problems) or "the run moves again")

    @outages()
    def tend(self) -> None:
        """Correct the topics, delete the posts that are due, and gather the warnings."""
        ledger, run = self._ledger, find_run(self._ledger, self._run.name)
        self._topics.correct()
        topic_id, warnings = self._topics.ensure()["posts"], self._topics.warnings()
        try:
            self._delete_old_posts(topic_id)
        except InputError:
            warnings.append("old posts are kept: allow this Kafka user to delete from the posts topic")
        with ledger.connect() as connection:
            counts = unassessed(connection, run)
        warnings += run_warnings(
            ledger, run, topic_id, counts, backlogs(ledger, run.stream_id), self._timeout
        )
        for warning in warnings:
            if warning not in self._tended:
                log.warning(warning)
        self._tended = warnings

    def problems(self) -> list[str]:
        limit, long = time.monotonic() - self._timeout, f"for over {self._timeout:g} s"
        stalled: dict[str, list[int]] = {}
        for (run, partition), (_, since) in sorted(self._waiting.items()):
            if since < limit:
                stalled.setdefault(run, []).append(partition)
        if stalled:
            return [
                f"run {run}: partitions {partitions} have unread posts, and have not moved {long}"
                for run, partitions in stalled.items()
            ]
        return [f"the run's progress has been unknown {long}"] if self._looked_at < limit - 10 else []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        stalled = max((time.monotonic() - since for _, since in self._waiting.values()), default=0)
        yield _gauge("lag", "The run's unread messages", self._lag)
        yield _gauge("overdue", "Those that have waited for longer than the stall timeout", self._overdue)
        yield _gauge("stalled_seconds", "How long a partition with unread messages has not moved", stalled)
        yield _gauge("warnings", "How many warnings /health lists", len(self.warnings))
        unpublished = math.nan
        with suppress(DBAPIError):
            stream_id, tables = self._run.stream_id, outbox.OUTBOXES.values()
            unpublished = sum(outbox.unpublished(self._ledger, table, stream_id) for table in tables)
            yield from self._delivery_gauges()
            yield from self._review_gauges()
        yield _gauge("unpublished", "The stream's messages that are not yet on their topics", unpublished)

    def _see(self, ends: Mapping[int, int]) -> None:
        waiting = {}
        for run, read in self._read.items():
            for partition in unread(ends, read):
                offset, before = read.get(partition, 0), self._waiting.get((run, partition))
                waiting[run, partition] = (
                    before if before and before[0] == offset else (offset, time.monotonic())
                )
        self._lag, self._waiting = sum(unread(ends, self._read.get(self._run.name, {})).values()), waiting

    def _count_overdue(self, run: Run, ends: dict[int, int]) -> None:
        ended = self._topics.ends_before("posts", ends, self._timeout) if self._lag else {}
        self._overdue = overdue = sum(unread(ended, self._read.get(run.name, {})).values())
        late = lateness(run, overdue, self._timeout)
        if late and not self._late:
            log.warning(late[0])
        self._late = late

    def _delete_old_posts(self, topic_id: str) -> None:
        if (keep := retention.keep_seconds(self._ledger, self._run.stream)) is None:
            return
        retention.mark_offsets(self._ledger, self._run.stream_id, topic_id, keep)
        before = retention.expiry(self._ledger, self._run.stream_id, topic_id, keep).before
        if count := self._topics.delete_posts(topic_id, before):
            log.info("deleted %s that every run has read", counted(count, "message"))

    def _delivery_gauges(self) -> Iterator[GaugeMetricFamily]:
        webhooks = backlogs(self._ledger, self._run.stream_id)
        count = sum(each.undelivered for each in webhooks)
        oldest = max((each.oldest_seconds for each in webhooks), default=0)
        yield _gauge("undelivered", "Alerts and follow-ups that a webhook has not accepted", count)
        yield _gauge("undelivered_seconds", "The age of the oldest of those", oldest)

    def _review_gauges(self) -> Iterator[GaugeMetricFamily]:
        run = find_run(self._ledger, self._run.name)
        yield _gauge("live", "1 if the run publishes its alerts, 0 for a shadow", run.live)
        if not run.live:
            return
        queue = review_figures(self._ledger, run)
        wait = time.time() - queue["oldest_at"] if queue["waiting"] else 0
        median = math.nan if queue["median_seconds"] is None else queue["median_seconds"]
        verdicts = {
            "confirmed": queue["confirmed"],
            "false-alarm": queue["false_alarms"],
            "unsure": queue["unsure"],
        }
        yield _gauge("review_waiting", "People in the review queue", queue["waiting"])
        yield _gauge("review_oldest_wait_seconds", "The longest wait in the review queue", wait)
        yield _gauge("review_median_seconds", "The median time from an alert to its review", median)
        yield _gauges("reviews", "Reviews so far", "verdict", verdicts)
        yield _gauges(
            "review_confirmed_share", "The share of reviews that confirm", "sign", queue["confirmed_by_sign"]
        )


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"earlyrisk_{name}", meaning, float(value))


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"earlyrisk_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value or 0))
    return family
