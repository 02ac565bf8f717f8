"""From a path or a DataFrame to a checked `Collection` or to single posts, and from a reply to rounds."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from typing import Any

from earlyrisk.collections.collection import Buckets, Collection
from earlyrisk.collections.columns import NONE, Columns, Record, check_columns
from earlyrisk.collections.entries import Entry, as_posts, as_rounds
from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.collections.files.walking import walk
from earlyrisk.collections.formats import Format, format_of, known_formats
from earlyrisk.collections.formats.installed import open_installed
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.labels.gold import (
    Found,
    GoldFiles,
    Labels,
    folder_label,
    gold_beside,
    is_gold,
    read_gold,
)
from earlyrisk.collections.report import Report
from earlyrisk.collections.syntax.documents import Document, open_document
from earlyrisk.collections.syntax.envelopes import unwrapped
from earlyrisk.collections.syntax.frames import frame_rows, is_frame
from earlyrisk.collections.values import BadValue, as_id, quoted
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES, Post, Round

_CHUNK = re.compile(r"chunk[ _-]?([0-9]+)", re.IGNORECASE)
_FRAME = "the DataFrame"


def read(path: Any, gold: Any = None, columns: Columns | None = None) -> Collection:
    """Read a file, folder or archive in any known format, or a DataFrame. Every fault is an `InputError`.

    `columns` names a table's columns by role, as in `{"subject": "who"}`. `gold` is a file of labels, or a
    mapping or Series from subject to label. Without it, labels are sought in the collection and beside it.
    """
    columns = check_columns(columns)
    if gold is None:
        return _Reading(_origin(path), columns).collect(None)
    return _Reading(_origin(path), {**columns, "label": NONE}).collect(_given_labels(gold))


def read_texts(path: Any, columns: Columns | None = None) -> Iterator[Post]:
    """Yield each post, and every row of a table. The subject is empty where the source names none."""
    columns = check_columns(columns)
    for document, format in _scan(_origin(path), columns, Report()):
        with document.placing_errors():
            if isinstance(format, Rows):
                yield from format.texts(document, columns)
            else:
                yield from as_posts(format.read(document, columns))


def read_reply(records: Sequence[Record], format: Format) -> tuple[int, list[Round]]:
    """Return the server's number for the round, and what each subject wrote in it."""
    document = Document(Source("the reply"), "JSON", "item", enumerate(records, 1))
    if not format.matches(document, {}):
        raise InputError(f"the reply does not hold {format.NAME}")
    with document.placing_errors():
        entries = list(format.read(document, {}))
    number = entries[0].round
    if number is None or any(entry.round != number for entry in entries):
        raise InputError("the reply's items do not agree on the number of the round")
    by_subject = groupby(sorted(entries, key=attrgetter("subject")), attrgetter("subject"))
    return number, [round for subject, own in by_subject for round in as_rounds(subject, list(own))]


def _origin(path: Any) -> Any:
    if isinstance(path, str | os.PathLike):
        return Path(path)
    if not is_frame(path):
        raise InputError(f"give a path or a DataFrame to read, not a {type(path).__name__}")
    return path


def _given_labels(gold: Any) -> Found:
    if isinstance(gold, str | os.PathLike):
        return str(gold), read_gold(Path(gold))
    if not hasattr(gold, "items") or hasattr(gold, "columns"):
        raise InputError("gold is a path, or a mapping or Series from subject to label")
    labels = Labels()
    for subject, label in gold.items():
        labels.add(as_id(subject, "a subject in gold"), str(label), f"gold, {quoted(subject)}")
    return "the labels given", labels.binary()


def _scan(
    origin: Any, columns: Columns, report: Report, on_gold: Callable[[Source], None] | None = None
) -> Iterator[tuple[Document, Format]]:
    """Yield each file of posts with its format. All must have the same one, and there must be a file."""
    formats = known_formats()
    if not isinstance(origin, Path):
        source = Source(_FRAME, report, PurePosixPath("row"))
        document = Document(
            source, "DataFrame", "row", unwrapped(source, columns, "row", enumerate(frame_rows(origin), 1))
        )
        if not document.sample:
            raise InputError(f"{_FRAME} has no rows")
        yield document, format_of(document, columns, formats)
        return
    first_of: dict[str, str] = {}
    format: Format
    for source in walk(origin, report, columns.get("encoding")):
        if is_gold(source):
            if on_gold:
                on_gold(source)
            continue
        try:
            if installed := open_installed(source):
                document, format = installed
            else:
                document = open_document(source, columns)
                format = format_of(document, columns, formats)
        except NotPosts as error:
            if source.alone:
                raise
            report.skip(error.reason, source.name)
            continue
        first_of.setdefault(f"{format.NAME} ({document.syntax})", source.name)
        if len(first_of) > 1:
            found = "".join(f"\n  {name}: {kind}" for kind, name in first_of.items())
            raise InputError(f"{origin} holds posts in two formats; give the path of one:{found}")
        yield document, format
    if not first_of:
        raise InputError(f"{origin} holds no posts in a known format{report.listing()}")


class _Claims:
    """Which file holds each subject's whole history, or each chunk of it."""

    def __init__(self) -> None:
        self._files: dict[str, dict[int | None, str]] = {}

    def add(self, subject: str, document: Document) -> None:
        start, _, number = document.path.stem.rpartition("_")
        named = re.fullmatch("([0-9]+)", number) if start == subject else None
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


class _Reading:
    def __init__(self, origin: Any, columns: Columns) -> None:
        self._origin, self._columns = origin, columns
        self._wants_labels = columns.get("label") != NONE
        self._entries: Buckets[str, Entry] = Buckets(Entry)
        self._files: list[str] = []
        self._format = ""
        self._report, self._claims, self._gold_files = Report(), _Claims(), GoldFiles()
        self._own_labels = Labels(f"; to read the posts without these labels, add --columns label={NONE}")

    def collect(self, gold: Found | None) -> Collection:
        self._entries.fill(self._read_files())
        source, labels = gold or (self._wants_labels and self._find_labels()) or (None, {})
        collection = Collection(self._entries, self._files, self._format, labels, source, self._report)
        if collection.subject_count == collection.absent_count:
            name = self._origin if isinstance(self._origin, Path) else _FRAME
            raise InputError(f"{name} holds no posts{self._report.listing()}")
        return collection

    def _read_files(self) -> Iterator[tuple[str, Entry, int]]:
        for document, format in _scan(self._origin, self._columns, self._report, self._gold_files.add):
            self._format = format.NAME
            file, folder = len(self._files), folder_label(document.path)
            self._files.append(document.name)
            with document.placing_errors():
                for entry in format.read(document, self._columns):
                    entry.file = file
                    length = len(entry.text or "") + len(entry.title)
                    if length > MAX_ROUND_BYTES // 5 and entry.size() > MAX_ROUND_BYTES:
                        raise BadValue(
                            f"the text has {entry.size():,} bytes; the limit is {MAX_ROUND_BYTES:,}"
                        )
                    if entry.text is None and entry.round is None:
                        self._claims.add(entry.subject, document)
                    if (label := entry.label or folder) and self._wants_labels:
                        self._own_labels.add(entry.subject, label, document.place)
                    yield entry.subject, entry, length + len(entry.context)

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
        return (
            gold_beside(self._origin, self._entries, self._report) if isinstance(self._origin, Path) else None
        )
