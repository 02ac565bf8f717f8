"""Items grouped by key, in memory while they are few and on disk when they are not."""

import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Generic, TypeVar

import msgspec

from earlyrisk.errors import ServiceError

Key = TypeVar("Key", str, int)
Item = TypeVar("Item")

BUFFER_BYTES = 48 * 2**20
_ITEM_OVERHEAD = 300


class Buckets(Generic[Key, Item]):
    """Nothing of it outlives the process: SQLite unlinks a temporary database as it opens it."""

    def __init__(self, item_type: type[Item]) -> None:
        self._decode = msgspec.msgpack.Decoder(list[item_type]).decode  # type: ignore[valid-type]
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA page_size = 32768; PRAGMA cache_size = -32768;"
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
            yield key, (item for _, items in own for item in self._decode(items))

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
