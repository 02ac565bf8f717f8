"""Throwaway servers and one stream on them, for the benchmarks beside this file."""

import logging
import os
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from earlyrisk.stack.servers import Stack
from tests.fixtures.models import write_light_bundle
from tests.stream.rig import Rig


@contextmanager
def bench(bundle=None):
    with TemporaryDirectory() as name:
        folder = Path(name)
        stack = Stack(folder / "stack")
        stack.up()
        os.environ.update(stack.kafka.login, XDG_STATE_HOME=str(folder))
        logging.getLogger("kafka").setLevel(logging.ERROR)  # it warns of each login without TLS
        try:
            with closing(Rig(stack.urls, bundle or write_light_bundle(folder / "light"), folder)) as rig:
                yield stack, rig
        finally:
            stack.down()


def committed_rate(rig, run):
    """Return a run's posts a second, from its first commit to its last, so that starting is left out."""
    batches = rig.rows(f"SELECT posts, committed_at FROM commits WHERE run = '{run}' ORDER BY committed_at")
    return sum(posts for posts, _ in batches[1:]) / (batches[-1][1] - batches[0][1])
