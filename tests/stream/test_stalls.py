"""A worker that lives must read, or say that it does not."""

import json
import time

import psutil
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.admin import ConfigResource

from earlyrisk import Monitor, Post
from earlyrisk.engine.step import Batch
from earlyrisk.ledger.commit import Span
from earlyrisk.stack.servers import running
from earlyrisk.stream.fetching import Pace
from tests.stream.rig import invent, until

POSTS = list(invent(300, 20))
QUICK = ("--stall-timeout", 0.2)  # the consumer then counts as idle after 1 s, not 300


def message(subject, text):
    return json.dumps({"subject": subject, "text": text}).encode()


def test_a_spare_worker_that_has_long_been_idle_takes_over(rig):
    workers = [rig.worker("--partitions", 1, *QUICK) for _ in range(2)]
    until(lambda: any("spare" in each.log.read_text() for each in workers))
    idle_since = time.monotonic()
    until(lambda: time.monotonic() > idle_since + 2)
    (reader,) = [each for each in workers if "spare" not in each.ready().log.read_text().splitlines()[-1]]
    reader.kill()
    rig.send(POSTS)
    rig.check(POSTS)


def test_reading_goes_on_after_an_outage_so_long_that_the_worker_left_its_group(rig, servers):
    worker = rig.watched_worker(*QUICK).ready()
    until(lambda: worker.metrics()["lag"] == 0)
    group = f"earlyrisk.{rig.name}.{rig.rows('SELECT uuid FROM runs')[0][0][:8]}"
    servers.postgres.stop()
    rig.send(POSTS)
    until(lambda: worker.metrics()["lag"] == len(POSTS))
    with rig.admin() as admin:
        until(lambda: not admin.describe_groups([group])[group]["members"])
    servers.up()
    rig.check(POSTS)
    until(lambda: worker.health()["healthy"])


def test_a_stall_of_unknown_cause_shows_in_health_lag_and_log(rig):
    worker = rig.watched_worker(*QUICK, fault="deaf").ready()
    assert worker.health()["healthy"]
    rig.send_raw([message("a", "tea")] * 3, partition=2)
    worker.says("partitions [2] have unread posts")
    assert "partitions [2] have unread posts" in worker.health()["problems"][0]
    until(lambda: worker.metrics()["lag"] == 3)
    assert worker.metrics()["stalled_seconds"] > 0.2
    until(lambda: worker.metrics()["overdue"] == 3)
    assert "is behind: 3 messages" in worker.says("is behind").health()["warnings"][0]


def test_status_counts_the_messages_that_have_waited_long_until_they_are_read(rig):
    rig.topics.ensure()
    with rig.admin() as admin:  # so that a message can be old without the test waiting
        stamps = {"message.timestamp.type": "CreateTime"}
        admin.alter_configs([ConfigResource("topic", rig.topics.names["posts"], stamps)])
        until(lambda: rig.topics._configs(admin, ["posts"])["posts"][min(stamps)]["value"] == "CreateTime")
    for partition in (0, 1):
        rig.send_raw([message("a", "tea")] * 2, partition=partition, timestamp_ms=1000)
    rig.send_raw([message("a", "tea")], partition=0)
    with Monitor(rig.bundle, db=rig.urls["db"], run=rig.name) as monitor:
        for span, expected in (((0, 0, 1), (4, 3)), ((1, 0, 2), (2, 1)), ((0, 1, 2), (1, 0))):
            monitor.step.assess(Batch([], spans=[Span(rig.topics.ensure()["posts"], *span)]))
            status = rig.status()
            assert (status["lag"], status["overdue"]) == expected
            assert ("is behind" in str(status["warnings"])) == bool(status["overdue"])


def test_a_live_run_with_no_worker_shows_in_the_retired_run_s_health_and_status(rig):
    worker = rig.watched_worker("--stall-timeout", 1).ready()
    Monitor(
        rig.bundle, db=rig.urls["db"], run="next", stream=rig.name, take_over=True, driver="worker"
    ).close()
    rig.send([Post("a", "gloom", "1")])
    worker.says("is retired, and alerts nobody").says("run next: partitions")
    assert "run next: partitions" in str(worker.health()["problems"])
    assert "the live run next has no worker" in str(rig.status()["warnings"])


def test_a_long_post_holds_up_its_own_partition_only_and_outlives_a_kill(rig):
    """The process for long posts is frozen here, so the post takes as long as the test likes."""
    worker = rig.worker().ready()
    long = "." * 400_000 + "gloom"
    rig.send_raw([message("long", "first"), message("long", long), message("long", "last")], partition=0)

    def helper():
        return [each for each in psutil.Process(worker.pid).children() if "spawn_main" in str(each.cmdline())]

    (frozen,) = until(helper)
    frozen.suspend()
    rig.send_raw([message("urgent", "gloom")], partition=1)
    until(lambda: rig.read("decisions"))
    assert rig.rows("SELECT subject, k FROM states ORDER BY subject") == [("long", 1), ("urgent", 1)]
    worker.kill()
    frozen.resume()
    until(lambda: not running(frozen))
    worker = rig.watched_worker()
    assert rig.settle().items() >= {"posts": 4, "alerts": 2, "missed": 0}.items()
    assert [(alert["subject"], alert["k"]) for alert in rig.read("decisions")] == [("urgent", 1), ("long", 2)]
    until(lambda: worker.metrics()["alerts_total"] == 1)
    assert worker.stop() == 0


def test_a_backlog_on_one_partition_does_not_keep_another_s_post_waiting(rig):
    rig.topics.ensure()
    rig.send([Post("busy", "tea " * 2000, str(number)) for number in range(1500)])
    (busy,) = [partition for partition, end in rig.topics.extent("posts")[1].items() if end]
    rig.send_raw([message("urgent", "gloom")], partition=(busy + 1) % 4)
    rig.worker()
    rig.settle()
    alerted = "SELECT committed_at FROM alerts"
    assert rig.rows(f"SELECT count(*) FROM batches WHERE committed_at < ({alerted})")[0][0] <= 2


@settings(derandomize=True)
@given(st.floats(1e-6, 5), st.integers(1, 30_000))
def test_the_pace_settles_on_batches_that_the_model_can_finish_in_time(seconds_a_message, size):
    pace = Pace(fewest=1)
    for _ in range(12):
        count = max(1, min(pace.messages, pace.size // size))
        pace.learn(count, count * size, count * seconds_a_message)
    assert min(1, 4000 * seconds_a_message) <= max(count, 2) * seconds_a_message
    assert count * seconds_a_message <= max(2.01, seconds_a_message)
