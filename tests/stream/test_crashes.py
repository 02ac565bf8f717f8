import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from earlyrisk import Post
from tests.stream.faulty_worker import STEPS
from tests.stream.rig import invent, until

POSTS = list(invent(1200, 40))


@pytest.mark.parametrize("step", STEPS)
def test_kill_after_each_step_of_the_commit_loses_and_doubles_nothing(rig, step):
    rig.send(POSTS)
    assert rig.worker("--session-timeout", 2, fault=f"kill:{step}").wait(60) == -signal.SIGKILL
    before = rig.rows("SELECT * FROM assessments")
    rig.worker()
    rig.check(POSTS)
    assert set(before) <= set(rig.rows("SELECT * FROM assessments"))
    if step == "publishing":  # the broker had them, but the ledger did not know: same ids, same content
        assert len(rig.read("decisions")) > rig.status()["alerts"]


def test_kill_at_random_moments_loses_and_doubles_nothing(rig):
    posts, rng = list(invent(6000, 100)), random.Random(1)
    workers = [rig.worker().ready(), rig.worker().ready()]
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(rig.send, posts, 400)
        for moment in sorted(rng.sample(range(200, 5000), 3)):
            until(lambda moment=moment: rig.assessed() >= moment)
            workers.pop(rng.randrange(2)).kill()
            workers.append(rig.worker())
        sending.result()
    rig.check(posts)


def test_an_exception_in_the_agent_ends_the_worker_and_skips_no_batch(rig):
    rig.send(POSTS)
    crashed = rig.worker(fault="raise:folding")
    assert crashed.wait(60) == 1
    assert "RuntimeError" in crashed.log.read_text()
    rig.worker()
    rig.check(POSTS)


def test_a_broken_model_ends_the_worker_and_rejects_no_post(rig):
    rig.send(POSTS)
    crashed = rig.worker(fault="broken")
    assert crashed.wait(60) == 1
    assert "the model failed (RuntimeError" in crashed.log.read_text()
    rig.worker()
    rig.check(POSTS)
    assert rig.status()["rejected"] == 0


def test_a_post_that_fails_is_rejected_its_partition_goes_on_and_it_can_be_retried(rig):
    rig.send([*POSTS[:600], Post("s1", "marmalade poison", "bad"), *POSTS[600:]])
    worker = rig.worker(fault="poison")
    rig.check(POSTS)
    assert [(each["subject"], each["reason"].partition(" at ")[0]) for each in rig.read("rejected")] == [
        ("s1", "the model fails on the post 'bad' (RuntimeError")
    ]
    rig.send_raw([b"?" * 2**21])
    assert (rig.settle()["rejected"], worker.stop()) == (2, 0)
    rig.worker("--retry-rejected").says("tried 2 rejected messages again")
    assert rig.settle().items() >= {"posts": len(POSTS) + 1, "rejected": 1}.items()


def test_sigterm_finishes_the_batch_publishes_its_alerts_and_exits_0(rig):
    rig.send([Post("a", "gloom", "1")])
    assert rig.worker(fault="slow:2").says("slow batch").stop() == 0
    assert [alert["subject"] for alert in rig.read("decisions")] == ["a"]
    assert rig.status().items() >= {"posts": 1, "lag": 0, "unpublished": 0}.items()
