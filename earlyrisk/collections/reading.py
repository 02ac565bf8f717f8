"""From a path to a checked `Collection` or to single posts, and from a server's reply to rounds."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from earlyrisk.collections.collection import Buckets, Collection
from earlyrisk.collections.columns import NONE, Columns, check_columns, find_column, need_column
from earlyrisk.collections.entries import Entry, Skip, Tally, as_posts, as_rounds
from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.collections.files.walking import walk
from earlyrisk.collections.formats import Format, format_of, rows
from earlyrisk.collections.labels.gold import (
    Found,
    GoldFiles,
    Labels,
    folder_label,
    gold_beside,
    is_gold,
    read_gold,
)
from earlyrisk.collections.syntax.documents import Document, Record, open_document
from earlyrisk.collections.values import BadValue, as_string, as_text, quoted
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES, Post, Round

_CHUNK = re.compile(r"chunk[ _-]?([0-9]+)", re.IGNORECASE)


class Claims:
    """Which file holds each subject's whole history, or each chunk of it."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int | None, str]] = {}

    def add(self, subject: str, document: Document) -> None:
        named = re.fullmatch(rf"{re.escape(subject)}_([0-9]+)", document.path.stem)
        match = named or _CHUNK.fullmatch(document.path.parent.name)
        chunk = int(match[1]) if match else None
        files = self._files.setdefault(subject, {})
        for other, name in files.items():
            if other == chunk or None in (other, chunk):
                raise InputError(
                    f"two files hold {quoted(subject)}; give the path of one release or copy:"
                    f"\n  {name}\n  {document.name}"
                )
        files[chunk] = document.name


def scan(
    path: Path, columns: Columns, skipped: Tally, on_gold: Callable[[Source], None] | None = None
) -> Iterator[tuple[Document, Format]]:
    """Yield each file of posts with its format. All must have the same one, and there must be a file."""
    first_of: dict[str, str] = {}
    for source in walk(path, skipped):
        if is_gold(source):
            if on_gold:
                on_gold(source)
            continue
        try:
            document = open_document(source, columns)
            format = format_of(document, columns)
        except NotPosts as error:
            if source.alone:
                raise
            skipped.add(error.reason, source.name)
            continue
        first_of.setdefault(f"{format.NAME} ({document.syntax})", source.name)
        if len(first_of) > 1:
            found = "".join(f"\n  {name}: {kind}" for kind, name in first_of.items())
            raise InputError(f"{path} holds posts in two formats; give the path of one:{found}")
        yield document, format
    if not first_of:
        raise InputError(f"{path} holds no posts in a known format{skipped.listing()}")


def read(path: str | Path, gold: str | Path | None = None, columns: Columns | None = None) -> Collection:
    """Read a file, folder or archive in any known format. Every fault is raised here, as an `InputError`.

    `columns` names a table's columns by role, as in `{"subject": "who"}`. Without `gold`, labels are
    looked for in the collection and beside it.
    """
    columns = check_columns(columns)
    if gold is None:
        return _Reading(Path(path), columns).collect(None)
    return _Reading(Path(path), {**columns, "label": NONE}).collect((str(gold), read_gold(gold)))


class _Reading:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns = path, columns
        self._wants_labels = columns.get("label") != NONE
        self._entries: Buckets[str, Entry] = Buckets(Entry)
        self._files: list[str] = []
        self._format = ""
        self._skipped, self._claims, self._gold_files = Tally(), Claims(), GoldFiles()
        self._own_labels = Labels(f"; to read the posts without these labels, add --columns label={NONE}")

    def collect(self, gold: Found | None) -> Collection:
        self._entries.fill(self._scan())
        source, labels = gold or (self._wants_labels and self._find_labels()) or (None, {})
        collection = Collection(self._entries, self._files, self._format, labels, source, self._skipped)
        if collection.subject_count == collection.absent_count:
            raise InputError(f"{self._path} holds no posts{self._skipped.listing()}")
        return collection

    def _scan(self) -> Iterator[tuple[str, Entry, int]]:
        for document, format in scan(self._path, self._columns, self._skipped, self._gold_files.add):
            self._format = format.NAME
            with document.placing_errors():
                yield from self._read_file(document, format, len(self._files))
            self._files.append(document.name)

    def _read_file(self, document: Document, format: Format, file: int) -> Iterator[tuple[str, Entry, int]]:
        folder = folder_label(document.path)
        for entry in format.read(document, self._columns):
            if isinstance(entry, Skip):
                self._skipped.add(entry.reason, document.place)
                continue
            entry.file = file
            length = len(entry.text or "") + len(entry.title)
            if length > MAX_ROUND_BYTES // 5 and entry.size() > MAX_ROUND_BYTES:
                raise BadValue(f"the text has {entry.size():,} bytes; the limit is {MAX_ROUND_BYTES:,}")
            if entry.text is None and entry.round is None:
                self._claims.add(entry.subject, document)
            if (label := entry.label or folder) and self._wants_labels:
                self._own_labels.add(entry.subject, label, document.place)
            yield entry.subject, entry, length

    def _find_labels(self) -> Found | None:
        own = self._own_labels.binary()
        if found := self._gold_files.only():
            name, labels = found
            for subject, label in own.items():
                if labels.get(subject, label) != label:
                    raise InputError(
                        f"{name} and the posts' own label disagree on {quoted(subject)}; choose with --gold"
                    )
            return name, own | labels
        if own:
            return "the label column or folders", own
        return gold_beside(self._path, self._entries, self._skipped)


def read_texts(path: str | Path, columns: Columns | None = None) -> Iterator[Post]:
    """Yield each post, and every row of a table. The subject is empty where the source names none."""
    columns = check_columns(columns)
    for document, format in scan(Path(path), columns, Tally()):
        with document.placing_errors():
            if format is rows:
                yield from _table(document, columns)
                continue
            yield from as_posts(entry for entry in format.read(document, columns) if isinstance(entry, Entry))


def _table(document: Document, columns: Columns) -> Iterator[Post]:
    """Read only what a score needs, so that no other column can stand in its way."""
    text, title = need_column("text", document.keys, columns), find_column("title", document.keys, columns)
    subject = find_column("subject", document.keys, columns)
    for record in document:
        yield Post(
            as_string(record.get(subject or ""), "the subject").strip(),
            as_text(record.get(text)),
            title=as_text(record.get(title or ""), "the title"),
        )


def read_reply(records: Sequence[Record], format: Format) -> tuple[int, list[Round]]:
    """Return the server's number for the round, and what each subject wrote in it."""
    document = Document("the reply", "JSON", ((f"item {n}", record) for n, record in enumerate(records, 1)))
    if not format.matches(document, {}):
        raise InputError(f"the reply does not hold {format.NAME}")
    with document.placing_errors():
        entries = [entry for entry in format.read(document, {}) if isinstance(entry, Entry)]
    number = entries[0].round
    if number is None or any(entry.round != number for entry in entries):
        raise InputError("the reply's items do not agree on the number of the round")
    by_subject = groupby(sorted(entries, key=attrgetter("subject")), attrgetter("subject"))
    return number, [round for subject, own in by_subject for round in as_rounds(subject, list(own))]
