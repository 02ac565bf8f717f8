"""What a reader finds in a file: a row becoming a post, and a subject's posts becoming rounds."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter, countOf
from typing import Any

import msgspec

from earlyrisk.collections.times import FarDate, as_time
from earlyrisk.collections.values import (
    MISSING,
    BadValue,
    as_count,
    as_id,
    as_string,
    as_subject,
    as_text,
    filled,
    is_rounded,
    quoted,
)
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES, Post, Round, digest, storable

_id, _round, _time, _packed = map(attrgetter, ("id", "round", "time", "context"))
_TAKEN_DOWN = re.compile(r"|\[ ?(deleted|removed)\b[^]]*\]", re.IGNORECASE)


class Entry(msgspec.Struct, gc=False, array_like=True):
    """A post. With no text, it is a round that may be empty or, with no round, says whose file this is."""

    subject: str
    text: str | None = None
    title: str = ""
    time: float | None = None
    id: str | None = None
    round: int | None = None
    label: str | None = None
    file: int = 0  # which of the collection's files holds it
    guessed_time: bool = False  # from a column that was found by its values, not by its name
    context: bytes = b""  # others' posts in its round, packed so that sorting need not decode them

    def size(self) -> int:
        """Return the bytes of title and text, with a line break between them."""
        return len(self.title.encode()) + len((self.text or "").encode()) + bool(self.title and self.text)


def as_entry(subject: Any, text: Any, title: Any, id: Any, round: Any) -> Entry:
    """Read a row's values, all but its time: what to do without a good one is up to the caller."""
    entry = Entry(as_subject(subject), as_text(text), "" if title is None else as_text(title, "the title"))
    if id is not None and (id if type(id) is str else as_string(id, "the id")).strip() not in MISSING:
        entry.id = as_id(id, "the id")
    if round is not None and filled(round):
        entry.round = as_count(round, "the round")
    return entry


def as_post(fields: Mapping[str, Any]) -> Post:
    """Read one row whose keys are `Post`'s, as a file's row is read. An error quotes no value."""
    if "text" not in fields and "title" not in fields:
        raise BadValue("the text is missing")
    get = fields.get
    entry = as_entry(get("subject"), get("text"), get("title"), get("id"), None)
    try:
        field = "time is not a date such as 2024-01-31T18:30:00Z"
        with suppress(FarDate):
            entry.time = as_time(get("time"))
        field = "round is not a whole number"
        entry.round = as_count(get("round"), "the round") if filled(get("round")) else None
    except BadValue:
        raise BadValue(f"the {field}") from None
    return Post(entry.subject, entry.text or "", entry.id, as_datetime(entry.time), entry.title, entry.round)


def pack_context(writings: Sequence[tuple[Any, ...]]) -> bytes:
    """Pack others' author, text, title and time as they are. Most models never ask for them to be read."""
    try:
        return msgspec.msgpack.encode(writings) if writings else b""
    except (UnicodeEncodeError, OverflowError, TypeError):
        return pack_context([tuple(storable(str(value or "")) for value in each) for each in writings])


def _as_context(author: Any, text: Any, title: Any, time: Any) -> Post:
    """A fault in another person's writing never stops the subject's own from being read."""
    try:
        name = as_subject(author)
    except BadValue:
        name = "unknown"
    try:
        moment = as_datetime(as_time(time))
    except BadValue:
        moment = None
    text, title = (as_text(each) if type(each) is str else "" for each in (text, title))
    return Post(name, text, None, moment, title)


def without_repeats(entries: list[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Return the entries to keep, the repeats that were left out, and the kept posts that shared an id."""
    if len(set(map(_id, entries)) - {None}) == len(entries) - countOf(map(_id, entries), None):
        return [entry for entry in entries if entry.text is not None or entry.round is not None], [], []
    kept: list[Entry] = []
    repeats, renamed = [], []
    first_with: dict[str, int] = {}
    versions: set[tuple[Any, ...]] = set()
    for entry in entries:
        if entry.text is None and entry.round is None:
            continue
        if entry.id is None or (place := first_with.setdefault(entry.id, len(kept))) == len(kept):
            kept.append(entry)
            continue
        first, version = kept[place], (entry.id, entry.time, entry.title, entry.text)
        exact = not is_rounded(entry.id)
        if exact and (version in versions or _adds_nothing(entry, first)):
            repeats.append(entry)
        elif exact and _adds_nothing(first, entry):
            repeats.append(first)
            kept[place] = entry
        else:  # an edit, or a column that is not the post's own id: either way the text must be read
            versions.add(version)
            renamed.append(msgspec.structs.replace(entry, id=None))
            kept.append(renamed[-1])
    return kept, repeats, renamed


def _adds_nothing(entry: Entry, other: Entry) -> bool:
    """Whether a post is the other one again, as it was or after it was taken down."""
    texts = ((entry.title, other.title), (entry.text or "", other.text or ""))
    same_time = entry.time is None or entry.time == other.time
    return same_time and all(own == theirs or _TAKEN_DOWN.fullmatch(own) for own, theirs in texts)


def round_sizes(entries: Sequence[Entry], files: Sequence[str]) -> list[int]:
    """Return how many posts each round holds. Refuse rounds that cannot be ordered or assessed."""
    if countOf(map(_round, entries), None) == len(entries):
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
    """Where the source has no id, make one of content, time and occurrence, which a longer export keeps.

    A guessed time is left out, so that stored runs still know their posts when the guessing gets better.
    """
    seen: dict[str, int] = {}
    for entry in entries:
        if entry.text is None:
            continue
        id = entry.id
        if id is None:
            id = digest(repr(None if entry.guessed_time else entry.time), entry.title, entry.text)
            seen[id] = occurrence = seen.get(id, 0) + 1
            id = id if occurrence == 1 else f"{id}-{occurrence}"
        yield Post(entry.subject, entry.text, id, as_datetime(entry.time), entry.title, entry.round)


def as_rounds(subject: str, entries: Sequence[Entry], context: bool = True) -> list[Round]:
    ordered = by_time(entries)
    posts = as_posts(ordered)
    if not entries or entries[0].round is None:
        if not (context and any(map(_packed, entries))):
            return [Round(subject, post.id or "", (post,)) for post in posts]
        pairs = zip(posts, ordered, strict=True)
        return [Round(subject, post.id or "", (post,), _context([entry])) for post, entry in pairs]
    own = {number: tuple(group) for number, group in groupby(sorted(posts, key=_round), _round)}
    members = defaultdict(list)
    for entry in entries:
        members[_round(entry)].append(entry)
    return [
        Round(subject, f"round-{n}", own.get(n, ()), _context(members[n]) if context else ())
        for n in sorted(members)
    ]


def _context(entries: Sequence[Entry]) -> tuple[Post, ...]:
    """Return as much of a round's context as fits in the limit beside the subject's own posts."""
    packed = dict.fromkeys(entry.context for entry in entries if entry.context)
    if not packed:
        return ()
    posts = tuple(_as_context(*writing) for each in packed for writing in msgspec.msgpack.decode(each))
    room = MAX_ROUND_BYTES - sum(map(Entry.size, entries))
    if sum(map(len, packed)) > room:
        for count, post in enumerate(posts):
            room -= len(post.content.encode())
            if room < 0:
                return posts[:count]
    return posts


def as_datetime(time: float | None) -> datetime | None:
    return None if time is None else datetime.fromtimestamp(time, UTC)
