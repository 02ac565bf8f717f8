"""Ordered entries to posts and rounds, with ids that stay the same when a history grows."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import groupby

from earlyrisk.collections.store import Stored
from earlyrisk.records import Post, Round, digest


def identified(rows: Iterable[Stored]) -> Iterator[tuple[str, int | None, Post | None]]:
    """Yield each row's subject, round and post. A missing id is made of content, time and occurrence."""
    seen: dict[str, int] = {}
    current = None
    for subject, number, time, id, title, text in rows:
        if subject != current:
            current, seen = subject, {}
        if text is None:
            yield subject, number, None
            continue
        if id is None:
            id = digest(repr(time), title, text)
            seen[id] = occurrence = seen.get(id, 0) + 1
            if occurrence > 1:
                id = f"{id}-{occurrence}"
        when = None if time is None else datetime.fromtimestamp(time, UTC)
        yield subject, number, Post(subject, text, id, when, title, number)


def grouped(rows: Iterable[Stored]) -> Iterator[Round]:
    """Yield the rounds of rows that are ordered by subject and round."""
    for (subject, number), items in groupby(identified(rows), key=lambda item: item[:2]):
        posts = (post for _, _, post in items if post)
        if number is None:
            yield from (Round(subject, post.id or "", (post,)) for post in posts)
        else:
            yield Round(subject, f"round-{number}", tuple(posts))
