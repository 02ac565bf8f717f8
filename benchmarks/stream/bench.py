"""Throwaway servers and one stream on them, for the benchmarks beside this file."""

import logging
import os
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from earlyrisk.stack.servers import Stack
from tests.fixtures.models import write_light_bundle
from tests.stream.rig import Rig


@contextmanager
def bench(bundle=None, partitions=4):
    with TemporaryDirectory() as name:
        folder = Path(name)
        stack = Stack(folder / "stack")
        stack.up()
        os.environ.update(stack.kafka.login, XDG_STATE_HOME=str(folder))
        logging.getLogger("kafka").setLevel(logging.ERROR)  # it warns of each login without TLS
        try:
            bundle = bundle or write_light_bundle(folder / "light")
            with closing(Rig(stack.urls, bundle, folder, partitions)) as rig:
                yield stack, rig
        finally:
            stack.down()


def committed_rate(rig, run):
    """Return a run's posts a second, from its first commit to its last, so that starting is left out."""
    batches = rig.rows(f"SELECT posts, committed_at FROM commits WHERE run = '{run}' ORDER BY committed_at")
    return sum(posts for posts, _ in batches[1:]) / (batches[-1][1] - batches[0][1])


def backlog_rate(rig, posts):
    """Send the posts, and return the rate at which a worker that starts afterwards commits them."""
    before = rig.assessed()
    rig.send(posts)
    worker = rig.worker().ready()
    while rig.assessed() < before + len(posts):
        assert worker.poll() is None, worker.log.read_text()
        time.sleep(1)
    worker.stop()
    return committed_rate(rig, rig.name)
