"""What a reader finds in a file, and how one subject's entries are checked and made into rounds."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter

from msgspec import Struct

from earlyrisk.collections.values import quoted
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES, Post, Round, digest

_round, _time = attrgetter("round"), attrgetter("time")


class Entry(Struct, gc=False, array_like=True):
    """A post. With no text, it is a round that may be empty or, with no round, says whose file this is."""

    subject: str
    text: str | None = None
    title: str = ""
    time: float | None = None
    id: str | None = None
    round: int | None = None
    label: str | None = None
    file: int = 0  # which of the collection's files holds it

    def size(self) -> int:
        """Return the bytes of title and text, with a line break between them."""
        return len(self.title.encode()) + len((self.text or "").encode()) + bool(self.title and self.text)


class Skip(Struct, frozen=True):
    """A record or file that is left out on purpose."""

    reason: str


class Skipped(Struct):
    """How many records or files were left out for one reason, and where the first lies."""

    reason: str
    count: int
    first: str


class Tally(dict[str, Skipped]):
    """All that was skipped, by reason."""

    def add(self, reason: str, place: str) -> None:
        self.setdefault(reason, Skipped(reason, 0, place)).count += 1

    def listing(self) -> str:
        return "".join(f"\n  {each.first}: {each.reason}" for each in list(self.values())[:10])


def without_repeats(entries: Iterable[Entry], files: Sequence[str]) -> tuple[list[Entry], list[Entry]]:
    """Return the posts and rounds to keep, and the posts that are there again under the same id."""
    kept, repeats = [], []
    known: dict[str, Entry] = {}
    for entry in entries:
        first = entry if entry.id is None else known.setdefault(entry.id, entry)
        if first is entry:
            if entry.text is not None or entry.round is not None:
                kept.append(entry)
        elif (first.time, first.title, first.text) == (entry.time, entry.title, entry.text):
            repeats.append(entry)
        else:
            raise InputError(
                f"{files[entry.file]}: {quoted(entry.subject)} has two different posts with the id "
                f"{quoted(entry.id)}; if that is not the post's own id, add --columns id=-"
            )
    return kept, repeats


def round_sizes(entries: Sequence[Entry], files: Sequence[str]) -> list[int]:
    """Return how many posts each round holds. Refuse rounds that cannot be ordered or assessed."""
    if all(entry.round is None for entry in entries):
        return [1] * len(entries)
    posts: Counter[int] = Counter()
    size: Counter[int] = Counter()
    for entry in entries:
        if entry.round is None:
            raise InputError(f"{files[entry.file]}: only some posts of {quoted(entry.subject)} have a round")
        posts[entry.round] += entry.text is not None
        size[entry.round] += entry.size()
        if size[entry.round] > MAX_ROUND_BYTES:
            raise InputError(
                f"{files[entry.file]}: round {entry.round} of {quoted(entry.subject)} "
                f"is over the limit of {MAX_ROUND_BYTES:,} bytes"
            )
    return list(posts.values())


def by_time(entries: Sequence[Entry]) -> list[Entry]:
    """Sort by time. Equal times keep their order, and an undated post stays behind the one before it."""
    if None not in map(_time, entries):
        return sorted(entries, key=_time)
    latest, keyed = -math.inf, []
    for place, entry in enumerate(entries):
        latest = latest if entry.time is None else entry.time
        keyed.append((latest, place))
    return [entries[place] for _, place in sorted(keyed)]


def as_posts(entries: Iterable[Entry]) -> Iterator[Post]:
    """Where the source has no id, make one of content, time and occurrence, which a longer export keeps."""
    seen: dict[str, int] = {}
    for entry in entries:
        if entry.text is None:
            continue
        id = entry.id
        if id is None:
            id = digest(repr(entry.time), entry.title, entry.text)
            seen[id] = occurrence = seen.get(id, 0) + 1
            id = id if occurrence == 1 else f"{id}-{occurrence}"
        yield Post(entry.subject, entry.text, id, as_datetime(entry.time), entry.title, entry.round)


def as_rounds(subject: str, entries: Sequence[Entry]) -> list[Round]:
    posts = as_posts(by_time(entries))
    if not entries or entries[0].round is None:
        return [Round(subject, post.id or "", (post,)) for post in posts]
    filled = {number: tuple(own) for number, own in groupby(sorted(posts, key=_round), _round)}
    return [Round(subject, f"round-{n}", filled.get(n, ())) for n in sorted(set(map(_round, entries)))]


def as_datetime(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)
