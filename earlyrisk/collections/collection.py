"""A collection that has been read and checked."""

import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import Generic, TypeVar

import msgspec

from earlyrisk.collections.entries import (
    Entry,
    as_datetime,
    as_posts,
    as_rounds,
    by_time,
    round_sizes,
    without_repeats,
)
from earlyrisk.collections.files.walking import natural
from earlyrisk.collections.report import Report
from earlyrisk.errors import ServiceError
from earlyrisk.records import Post, Round

Key = TypeVar("Key", str, int)
Item = TypeVar("Item")

BUFFER_BYTES = 24 * 2**20
_ITEM_OVERHEAD = 300


class Buckets(Generic[Key, Item]):
    """Nothing of it outlives the process: SQLite unlinks a temporary database as it opens it."""

    def __init__(self, item_type: type[Item]) -> None:
        self._decode = msgspec.msgpack.Decoder(list[item_type]).decode  # type: ignore[valid-type]
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA page_size = 32768; PRAGMA cache_size = -8192;"
            "CREATE TABLE parts (key, items); CREATE INDEX parts_by_key ON parts (key);"
        )

    def fill(self, items: Iterable[tuple[Key, Item, int]]) -> None:
        """Add each item under its key. The third value is its length in characters."""
        buffer: defaultdict[Key, list[Item]] = defaultdict(list)
        size = 0
        for key, item, length in items:
            buffer[key].append(item)
            size += length + _ITEM_OVERHEAD
            if size > BUFFER_BYTES:
                self._write(buffer)
                size = 0
        self._write(buffer)

    def __iter__(self) -> Iterator[tuple[Key, Iterator[Item]]]:
        """Yield the keys in order, each with its items as they were added."""
        parts = self._db.execute("SELECT key, items FROM parts ORDER BY key, rowid")
        for key, own in groupby(parts, itemgetter(0)):
            yield key, chain.from_iterable(self._decode(items) for _, items in own)

    def __contains__(self, key: object) -> bool:
        return bool(self._db.execute("SELECT 1 FROM parts WHERE key = ? LIMIT 1", (key,)).fetchone())

    def keys(self) -> list[Key]:
        return [key for (key,) in self._db.execute("SELECT DISTINCT key FROM parts ORDER BY key")]

    def _write(self, buffer: dict[Key, list[Item]]) -> None:
        parts = ((key, msgspec.msgpack.encode(buffer[key])) for key in sorted(buffer))
        try:
            self._db.executemany("INSERT INTO parts VALUES (?, ?)", parts)
        except sqlite3.OperationalError as error:
            raise ServiceError(
                f"cannot sort the posts on disk ({error}): point TMPDIR at a larger one"
            ) from None
        buffer.clear()


class Collection:
    """Subjects' posts in order, with any labels. Subjects come in the order of their ids as strings.

    Only one subject's history is in memory at a time.
    """

    def __init__(
        self,
        entries: Buckets[str, Entry],
        files: Sequence[str],
        format: str,
        labels: dict[str, int],
        label_source: str | None,
        report: Report,
    ) -> None:
        self._entries, self._files = entries, files
        ranks = {name: rank for rank, name in enumerate(sorted(files, key=natural))}
        self._ranks = [ranks[name] for name in files]  # an archive's own order is arbitrary
        self.format, self.labels, self.label_source = format, labels, label_source
        self.absent_count = sum(subject not in entries for subject in labels)  # labelled, but in no file
        self.subject_count, self.post_count, self.round_count = self.absent_count, 0, 0
        self.threaded = False  # whether any round holds no post, or several
        self.first_time: datetime | None = None
        self.last_time: datetime | None = None
        self._has_context = False
        self._waves: dict[bool, tuple[Buckets[int, bytes], str]] = {}
        self._check_and_count(report)
        self.skipped, self.notes = list(report.skipped.values()), list(report.notes.values())
        # The column that filled each role, or None. A format with fixed fields has no entries here.
        self.columns = {
            role: ", ".join(filter(None, names)) or None for role, names in report.columns.items()
        }

    @cached_property
    def subjects(self) -> list[str]:
        """Every subject's id. One who is labelled and wrote nothing is a subject too."""
        return sorted({*self._entries.keys(), *self.labels})

    @property
    def digest(self) -> str:
        """A hash of the rounds. Context, labels, file names and packing are no part of it."""
        return self._interleaved(context=False)[1]

    def describe_columns(self) -> str:
        """Say which column filled each role."""
        used = "; ".join(f"{role}={name}" for role, name in self.columns.items() if name)
        order = "" if self.columns.get("time", "fixed") else "; no time, so posts keep the file's order"
        return f"columns: {used or f'the fixed fields of {self.format}'}{order}"

    def remarks(self) -> Iterator[str]:
        """Yield a line for each kind of thing that was skipped, or that was odd but kept."""
        for word, remarks in (("skipped", self.skipped), ("noted", self.notes)):
            yield from (f"{word} {each.count}: {each.reason} (first: {each.first})" for each in remarks)

    def posts(self) -> Iterator[Post]:
        """Yield each subject's posts by time."""
        return chain.from_iterable(as_posts(by_time(entries)) for _, entries in self._by_subject())

    def histories(self, context: bool = True) -> Iterator[tuple[str, list[Round]]]:
        """Yield the rounds of each subject who has any. Leaving out threads' context saves much time."""
        return ((s, as_rounds(s, entries, context)) for s, entries in self._by_subject() if entries)

    def rounds(self, context: bool = True) -> Iterator[Round]:
        """Yield every subject's first round, then every second one, and so on."""
        return chain.from_iterable(self.waves(context))

    def waves(self, context: bool = True) -> Iterator[Iterator[Round]]:
        """Yield, for each k in turn, round k of every subject who has one."""
        decode = msgspec.msgpack.Decoder(Round).decode
        waves, _ = self._interleaved(context and self._has_context)
        return (map(decode, wave) for _, wave in waves)

    def _by_subject(self, report: Report | None = None) -> Iterator[tuple[str, list[Entry]]]:
        """Yield each subject with its entries in the source's order, without repeats."""
        for subject, entries in self._entries:
            ordered = list(entries)
            if ordered[0].file != ordered[-1].file:
                ordered.sort(key=lambda entry: self._ranks[entry.file])
            kept, repeats, renamed = without_repeats(ordered)
            if report:
                for entry in repeats:
                    report.skip("a post that is there twice, with the same id", self._files[entry.file])
                for entry in renamed:
                    report.note("a post has the id of another one; both are kept", self._files[entry.file])
            yield subject, kept

    def _check_and_count(self, report: Report) -> None:
        span: list[float] = []
        for _, entries in self._by_subject(report):
            sizes = round_sizes(entries, self._files)
            self.subject_count += 1
            self.post_count += sum(sizes)
            self.round_count += len(sizes)
            self._has_context |= any(map(attrgetter("context"), entries))
            self.threaded |= sizes.count(1) < len(sizes)
            span += [entry.time for entry in entries if entry.time is not None]
            span = span and [min(span), max(span)]
        if span:
            self.first_time, self.last_time = map(as_datetime, span)

    def _interleaved(self, context: bool) -> tuple[Buckets[int, bytes], str]:
        """Return the encoded rounds by k, and their hash."""
        hasher, encode = blake2b(digest_size=16), msgspec.msgpack.Encoder().encode

        def numbered() -> Iterator[tuple[int, bytes, int]]:
            for _, rounds in self.histories(context):
                for k, encoded in enumerate(map(encode, rounds), 1):
                    hasher.update(encoded)
                    yield k, encoded, len(encoded)

        if context not in self._waves:
            waves: Buckets[int, bytes] = Buckets(bytes)
            waves.fill(numbered())
            self._waves[context] = waves, hasher.hexdigest()
        return self._waves[context]
