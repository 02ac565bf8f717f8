"""The lines that `score` prints."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import asdict

from earlyrisk.engine.batching import batches
from earlyrisk.monitor.model import Model
from earlyrisk.records import Post, Round


def scored(model: Model, posts: Iterable[Post]) -> Iterator[list[dict[str, Any]]]:
    """Yield a line for each post, a batch at a time. It names the subject where the source does."""
    for rounds in batches(Round(post.subject, "", (post,)) for post in posts):
        batch = [round.posts[0] for round in rounds]
        yield [
            ({"subject": post.subject} if post.subject else {})
            | asdict(reading.signals)
            | {"judged": reading.judged}
            for post, reading in zip(batch, model.read([post.content for post in batch]), strict=True)
        ]
