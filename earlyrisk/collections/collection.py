"""A collection that has been read and checked."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from hashlib import blake2b
from itertools import chain, groupby
from operator import attrgetter, itemgetter

import msgspec

from earlyrisk.collections.entries import Skipped
from earlyrisk.collections.identities import grouped, identified
from earlyrisk.collections.store import Store
from earlyrisk.records import Post, Round

_subject = attrgetter("subject")


class Collection:
    """Subjects' posts in order, with any labels. Subjects come in the order of their ids as strings."""

    def __init__(
        self,
        store: Store,
        format: str,
        labels: dict[str, int],
        label_source: str | None,
        skipped: list[Skipped],
    ) -> None:
        self._store = store
        self.format = format
        self.labels = labels
        self.label_source = label_source
        self.skipped = skipped
        writers, self.post_count, self.round_count, first, last = store.totals()
        self.absent_count = len(labels) - store.count_known(labels)  # labelled, but in no file of posts
        self.subject_count = writers + self.absent_count
        self.first_time, self.last_time = (
            None if time is None else datetime.fromtimestamp(time, UTC) for time in (first, last)
        )

    @cached_property
    def subjects(self) -> list[str]:
        """Every subject's id. One who is labelled and wrote nothing is a subject too."""
        return sorted({*self._store.subjects(), *self.labels})

    @cached_property
    def threaded(self) -> bool:
        """Whether any round holds no post, or several."""
        return self._store.threaded()

    @property
    def digest(self) -> str:
        """A hash of the rounds. Labels, file names and packing are no part of it."""
        return self._spooled

    def posts(self) -> Iterator[Post]:
        """Yield each subject's posts by time."""
        return (post for _, _, post in identified(self._store.ordered(by_round=False)) if post)

    def histories(self) -> Iterator[tuple[str, list[Round]]]:
        """Yield the rounds of each subject who has any."""
        for subject, rounds in groupby(self._by_subject(), _subject):
            yield subject, list(rounds)

    def rounds(self) -> Iterator[Round]:
        """Yield every subject's first round, then every second one, and so on."""
        return chain.from_iterable(self.waves())

    def waves(self) -> Iterator[Iterator[Round]]:
        """Yield, for each k in turn, round k of every subject who has one."""
        _ = self._spooled
        decode = msgspec.msgpack.Decoder(Round).decode
        for _, wave in groupby(self._store.interleaved(), itemgetter(0)):
            yield (decode(encoded) for _, encoded in wave)

    def _by_subject(self) -> Iterator[Round]:
        return grouped(self._store.ordered(by_round=True))

    @cached_property
    def _spooled(self) -> str:
        """Store the rounds for interleaving, and hash them on the way."""
        hasher, encode = blake2b(digest_size=16), msgspec.msgpack.Encoder().encode

        def numbered() -> Iterator[tuple[int, bytes]]:
            for _, rounds in groupby(self._by_subject(), _subject):
                for k, encoded in enumerate(map(encode, rounds), 1):
                    hasher.update(encoded)
                    yield k, encoded

        self._store.spool(numbered())
        return hasher.hexdigest()
