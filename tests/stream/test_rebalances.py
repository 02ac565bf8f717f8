import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.stream.rig import invent, until

POSTS = list(invent(1200, 40))


def test_workers_joining_and_leaving_share_the_partitions_and_lose_nothing(rig):
    posts, first = list(invent(4000, 80)), rig.worker().ready()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(rig.send, posts, 400)
        second = rig.worker().ready()
        first.says("reading partitions", times=2)
        assert "[0, 1, 2, 3]" not in second.log.read_text()
        rig.worker().ready()
        assert first.stop() == 0
        sending.result()
    rig.check(posts)


@pytest.mark.parametrize("step", ["folding", "inserting"], ids=["before its transaction", "holding locks"])
def test_a_worker_paused_past_its_session_changes_nothing_when_it_resumes(rig, step):
    rig.send(POSTS)
    paused = rig.worker(fault=f"pause:{step}")
    until(lambda: psutil.Process(paused.pid).status() == psutil.STATUS_STOPPED)
    successor = rig.worker()
    rig.settle()
    said = paused.log.read_text().count("reading partitions")  # it may have been paused before it could
    paused.send_signal(signal.SIGCONT)
    paused.says("reading partitions", times=said + 1)
    assert successor.stop() == 0
    later = list(invent(200, 40, seed=1))
    rig.send(later)
    rig.check(POSTS + later)


def test_a_batch_slower_than_the_session_timeout_causes_no_rebalance(rig):
    rig.send(POSTS)
    worker = rig.worker(fault="slow:7")
    rig.check(POSTS)
    assert worker.log.read_text().count("reading partitions") == 1
