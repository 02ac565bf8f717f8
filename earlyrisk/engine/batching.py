"""Driving a monitor from a collection, with no servers."""

from collections.abc import Callable, Iterable, Iterator

from earlyrisk.engine.monitor import Monitor
from earlyrisk.records import Round

# Batches follow from the input alone, so a resumed run encodes the very same ones.
MAX_ROUNDS = 4096
MAX_CHARACTERS = 400_000


def feed_all(monitor: Monitor, rounds: Iterable[Round], advance: Callable[[int], None]) -> None:
    for batch in batches(rounds):
        monitor.feed(batch)
        advance(sum(len(round.posts) for round in batch))


def batches(rounds: Iterable[Round]) -> Iterator[list[Round]]:
    batch, characters = [], 0
    for round in rounds:
        batch.append(round)
        characters += sum(len(post.text) for post in round.posts)
        if len(batch) == MAX_ROUNDS or characters >= MAX_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
