"""earlyrisk as a contender: a bundle, from raw posts to alerts committed in a SQLite file."""

from itertools import count
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.encoding.workloads import Workload
from earlyrisk.engine.monitor import Monitor
from earlyrisk.models.bundle import load_bundle
from earlyrisk.models.encoder import Embedded, Encoder
from earlyrisk.models.screening.language import can_judge


class _Fitted:
    """Another encoder under the bundle's heads. It does all of its work, but the scores mean nothing."""

    def __init__(self, encoder: Encoder, dim: int) -> None:
        self._encoder, self._columns = encoder, np.arange(dim) % encoder.dim

    def embed(self, texts: list[str]) -> Embedded:
        embedded = self._encoder.embed(texts)
        return embedded._replace(vectors=embedded.vectors[:, self._columns])


class ToAlerts:
    def __init__(self, model: str | None, encoder: Encoder, scratch: Path) -> None:
        bundle = load_bundle(model, encoder.device)
        small = getattr(bundle.model, "base", bundle.model)
        if encoder.spec != small.encoder.spec:
            small.encoder = _Fitted(encoder, small.encoder.dim)
        self._languages = small.config.languages
        self._monitor = Monitor(bundle, db=scratch / f"{bundle.name}.db")
        self._calls = count()

    def encodes(self, text: str) -> bool:
        """The bundle sets some posts aside unread. They stay out of the race, where they would be free."""
        return can_judge(text, self._languages)

    def __call__(self, workload: Workload) -> None:
        call = next(self._calls)  # new subjects each time, so that no post is dropped as already seen
        posts = [replace(post, subject=f"{call} {post.subject}") for post in workload.posts]
        assert sum(assessment.judged for assessment in self._monitor.feed(posts)) == len(posts)
