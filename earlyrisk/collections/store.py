"""Entries in a temporary database, which stays in memory while small and sorts on disk when not."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from earlyrisk.collections.values import quoted
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES

# subject, round, time, id, title, text
Stored = tuple[str, int | None, float | None, str | None, str, str | None]

_SCHEMA = """
PRAGMA journal_mode = OFF; PRAGMA page_size = 32768; PRAGMA cache_size = -32768; PRAGMA temp_store = FILE;
CREATE TABLE entries (file, subject, round, time, id, size, title, text);
CREATE TABLE files (file INTEGER PRIMARY KEY, rank, name);
CREATE TABLE undated (entry INTEGER PRIMARY KEY, time);
CREATE TABLE subjects (subject PRIMARY KEY, posts, rounds, grouped, dated, first, last, size) WITHOUT ROWID;
"""
_COUNT = """
INSERT INTO subjects
SELECT subject, count(size), count(DISTINCT round) + sum(round IS NULL AND size IS NOT NULL),
       count(round), count(time), min(time), max(time), total(size)
FROM entries GROUP BY subject
"""
_REPEATS = """
CREATE TABLE repeats AS
SELECT entry, original FROM (
    SELECT rowid AS entry, min(rowid) OVER (PARTITION BY subject, round, id) AS original FROM entries
    WHERE (subject, id) IN (
        SELECT subject, id FROM entries WHERE id NOTNULL GROUP BY id, subject HAVING count(*) > 1
    )
) WHERE entry != original
"""
# Among dated posts, one without a date stays behind the post that precedes it in the source.
_PLACE_UNDATED = """
INSERT INTO undated
SELECT entry, latest FROM (
    SELECT entry, time, max(time) OVER (PARTITION BY subject, dated) AS latest FROM (
        SELECT rowid AS entry, subject, time, count(time) OVER (PARTITION BY subject ORDER BY rowid) AS dated
        FROM entries WHERE subject IN (SELECT subject FROM subjects WHERE dated BETWEEN 1 AND posts - 1)
    )
) WHERE time IS NULL
"""
_ORDERED = """
SELECT subject, round, e.time, id, title, text
FROM entries e CROSS JOIN files USING (file) LEFT JOIN undated u ON u.entry = e.rowid
WHERE size NOTNULL OR round NOTNULL
ORDER BY subject, {first} coalesce(e.time, u.time), round, rank, e.rowid
"""


class Store:
    """Nothing of it outlives the process: SQLite unlinks its temporary files as it opens them."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(_SCHEMA)

    def add(self, rows: Iterable[tuple[Any, ...]]) -> None:
        """Add rows of `entries`. The size is null where there is no post."""
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def finish(self, files: Iterable[tuple[int, int, str]]) -> int:
        """Take each file's number, rank and name, check the whole, and count the repeats dropped."""
        self._db.executemany("INSERT INTO files VALUES (?, ?, ?)", files)
        repeats = self._drop_repeats()
        self._db.execute(_COUNT)
        self._check_rounds()
        if self._one("SELECT 1 FROM subjects WHERE dated BETWEEN 1 AND posts - 1"):
            self._db.execute(_PLACE_UNDATED)
        return repeats

    def totals(self) -> tuple[int, int, int, float | None, float | None]:
        """Return the numbers of subjects, posts and rounds, and the first and last time."""
        return self._one(
            "SELECT count(*), coalesce(sum(posts), 0), coalesce(sum(rounds), 0), min(first), max(last) "
            "FROM subjects"
        )

    def threaded(self) -> bool:
        return bool(
            self._one(
                "SELECT 1 FROM entries WHERE round NOTNULL GROUP BY subject, round HAVING count(size) != 1"
            )
        )

    def subjects(self) -> list[str]:
        return [subject for (subject,) in self._db.execute("SELECT subject FROM subjects")]

    def count_known(self, subjects: Iterable[str]) -> int:
        listed = msgspec.json.encode(list(subjects)).decode()
        return self._one("SELECT count(*) FROM json_each(?) JOIN subjects ON subject = value", listed)[0]

    def ordered(self, by_round: bool) -> Iterator[Stored]:
        """Yield posts and empty rounds by subject, then by round or by time, then in the source's order."""
        yield from self._db.execute(_ORDERED.format(first="round," if by_round else ""))

    def spool(self, rounds: Iterable[tuple[int, bytes]]) -> None:
        """Keep each encoded round with its k."""
        self._db.execute("CREATE TABLE IF NOT EXISTS spool (k, round)")
        self._db.execute("DELETE FROM spool")
        self._db.executemany("INSERT INTO spool VALUES (?, ?)", rounds)

    def interleaved(self) -> Iterator[tuple[int, bytes]]:
        yield from self._db.execute("SELECT k, round FROM spool ORDER BY k, rowid")

    def _drop_repeats(self) -> int:
        self._db.execute(_REPEATS)
        if clash := self._one(
            "SELECT name, a.subject, a.id FROM repeats CROSS JOIN entries a ON a.rowid = entry "
            "CROSS JOIN entries b ON b.rowid = original CROSS JOIN files f ON f.file = a.file "
            "WHERE (a.time, a.title, a.text) IS NOT (b.time, b.title, b.text)"
        ):
            raise InputError(
                f"{clash[0]}: {quoted(clash[1])} has two different posts with the id {quoted(clash[2])}; "
                "if that is not the post's own id, add --columns id=-"
            )
        return self._db.execute("DELETE FROM entries WHERE rowid IN (SELECT entry FROM repeats)").rowcount

    def _check_rounds(self) -> None:
        if mixed := self._one(
            "SELECT name, subject FROM entries CROSS JOIN files USING (file) "
            "WHERE round ISNULL AND size NOTNULL AND subject IN (SELECT subject FROM subjects WHERE grouped)"
        ):
            raise InputError(f"{mixed[0]}: {quoted(mixed[1])} has posts with a round and posts without one")
        if large := self._one(
            "SELECT name, subject, round FROM entries CROSS JOIN files USING (file) "
            "WHERE subject IN (SELECT subject FROM subjects WHERE grouped AND size > ?1) "
            "GROUP BY subject, round HAVING sum(size) > ?1",
            MAX_ROUND_BYTES,
        ):
            raise InputError(
                f"{large[0]}: round {large[2]} of {quoted(large[1])} has over {MAX_ROUND_BYTES:,} bytes"
            )

    def _one(self, query: str, *parameters: Any) -> Any:
        return self._db.execute(query, parameters).fetchone()
