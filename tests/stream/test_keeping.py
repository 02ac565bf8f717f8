"""What Kafka keeps of a stream, and for how long: its ledger's identity, erasures, and posts."""

import signal
import time

import pytest

from earlyrisk import InputError, Monitor, Post
from earlyrisk.ledger import retention
from earlyrisk.ledger.commit import Span, commit
from earlyrisk.ledger.runs import retire
from earlyrisk.stream.register import Register, check_ledger
from tests.fixtures.scripted import scripted
from tests.stream.rig import until


def test_another_ledger_is_refused_before_it_is_made_unless_it_is_to_replace_a_lost_one(
    rig, command, tmp_path
):
    (tmp_path / "posts.jsonl").write_text('{"subject": "a", "text": "tea"}')
    rig.send([Post(subject, "gloom", "1") for subject in ("ann", "bo")])
    with Monitor(rig.bundle, db=rig.urls["db"], run=rig.name) as monitor:  # as the first release: no claim
        monitor.feed(Post("ann", "gloom", "1"))
        rig.publish(monitor)
    Monitor(rig.bundle, db="other.db", run=rig.name).close()
    for _ in ("by its alerts", "by its claim"):
        for words in (["worker"], ["replay", "posts.jsonl"]):
            for db in ("typo.db", "other.db"):
                result = command(*words, "--run", rig.name, "--db", db)
                assert (result.code, "belongs to another ledger" in result.err) == (2, True)
        Register(rig.topics).claim(rig.ledger)
    assert not (tmp_path / "typo.db").exists()
    assert "another ledger" in command("status", "--run", rig.name, "--db", "other.db").out
    assert command("forget", "ann").code == 0
    rig.use_ledger(f"sqlite:///{tmp_path / 'new.db'}")
    rig.worker("--new-ledger").ready()
    assert rig.settle().items() >= {"subjects": 1, "alerts": 1, "keep_posts_days": None}.items()
    with pytest.raises(InputError, match="belongs to another ledger"):
        check_ledger(rig.urls["db"], rig.urls["kafka"], rig.name, None)


def test_a_dump_restored_under_a_worker_loses_no_post_and_brings_back_nobody(
    rig, command, monkeypatch, tmp_path
):
    worker = rig.worker("--session-timeout", 60, "--stall-timeout", 2)
    rig.send([Post(subject, "gloom", "1") for subject in ("ann", "bo")])
    rig.settle()
    dump = rig.dump()
    rig.send([Post("cy", "gloom", "1"), Post("ann", "tea", "2"), Post("bo", "tea", "2")])
    rig.settle()
    monkeypatch.delenv("EARLYRISK_KAFKA")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another machine"))
    assert command("forget", "ann").code == 0
    until(lambda: len(rig.read("ledger")) == 2)
    worker.send_signal(signal.SIGSTOP)
    rig.restore(dump)
    assert rig.rows("SELECT count(*) FROM alerts WHERE subject = 'ann'") == [(1,)]
    rig.send([Post("bo", "tea", "3")])
    worker.send_signal(signal.SIGCONT)
    worker.says("the ledger has gone back")
    rig.settle()
    assert rig.rows("SELECT subject, k FROM states ORDER BY subject") == [("bo", 3), ("cy", 1)]
    assert len({alert["id"] for alert in rig.read("decisions")}) == 3


def test_posts_are_deleted_once_every_run_has_read_them_and_not_before(rig, command):
    for run, shadow in ((rig.name, False), ("trial", True)):
        Monitor(
            rig.bundle, db=rig.urls["db"], run=run, stream=rig.name, shadow=shadow, driver="worker"
        ).close()
    rig.send([Post(subject, "tea", "1") for subject in "abcde"])
    assert rig.status()["keep_posts_days"] == 30
    assert command("worker", "--run", rig.name, "--keep-posts", 0).code == 2
    worker = rig.worker("--keep-posts", 1e-6).says("kept until run trial has read them")
    assert (len(rig.read("posts")), "run trial" in str(rig.status()["warnings"])) == (5, True)
    assert command("retire", "--run", "trial").code == 0
    worker.says("that every run has read")
    until(lambda: rig.topics.starts("posts") == rig.topics.extent("posts")[1])
    assert rig.settle().items() >= {"posts": 5, "missed": 0, "warnings": []}.items()


def test_the_time_counts_from_the_last_run_s_reading(ledger_url, monkeypatch):
    options = {"db": ledger_url, "stream": "s", "driver": "worker"}
    with scripted(run="live", **options) as live, scripted(run="slow", shadow=True, **options) as slow:
        ledger, stream_id, start, reached = live.ledger, live.run.stream_id, time.time(), {}

        def deletable(day, **offsets):
            monkeypatch.setattr(time, "time", lambda: start + day)
            for monitor in (live, slow):
                if end := offsets.get(name := monitor.run.name):
                    commit(ledger, monitor.run, [], [], [Span("topic", 0, reached.get(name, 0), end)])
                    reached[name] = end
            retention.mark_offsets(ledger, stream_id, "topic", 30)
            return retention.expiry(ledger, stream_id, "topic", 30)

        assert deletable(0, live=10) == ({}, [])
        assert deletable(31, live=20) == ({0: 0}, ["slow"])
        assert deletable(32, slow=15) == ({0: 0}, [])
        assert deletable(61.5) == ({0: 0}, ["slow"])
        assert deletable(62, live=30) == ({0: 15}, ["slow"])
        retire(ledger, slow.run)
        assert deletable(63) == ({0: 20}, [])
