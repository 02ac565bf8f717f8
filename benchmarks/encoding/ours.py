"""earlyrisk as a contender: the default bundle, from raw posts to alerts committed in a SQLite file."""

from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.encoding.contest import Contender
from benchmarks.encoding.workloads import Workload
from earlyrisk.engine.monitor import Monitor
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.encoder import Embedded, Encoder
from earlyrisk.records import Post

FEED = 256


class _Narrowed:
    """Another encoder under the default heads. It does all of its work, but the scores mean nothing."""

    def __init__(self, encoder: Encoder, dim: int) -> None:
        self._encoder, self.dim = encoder, dim

    def embed(self, texts: list[str]) -> Embedded:
        embedded = self._encoder.embed(texts)
        return embedded._replace(vectors=embedded.vectors[:, np.arange(self.dim) % self._encoder.dim])


def to_alerts(encoder: Encoder, scratch: Path) -> Contender:
    bundle = load_bundle(device=encoder.device)
    if encoder.spec != bundle.model.encoder.spec:
        bundle.model.encoder = _Narrowed(encoder, bundle.model.encoder.dim)
    monitor = Monitor(bundle, db=scratch / "ledger.db")
    calls = count()

    def feed(workload: Workload) -> None:
        call = next(calls)  # new subjects each time, so that no post is dropped as already seen
        posts = [
            Post(f"{call} {post.subject}", post.text, post.id, title=post.title) for post in workload.posts
        ]
        assessed = sum(len(monitor.feed(posts[start : start + FEED])) for start in range(0, len(posts), FEED))
        assert assessed == len(posts)

    return feed
