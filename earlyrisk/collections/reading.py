"""From a path to a checked `Collection`."""

from collections.abc import Iterator
from pathlib import Path

from earlyrisk.collections.buckets import Buckets
from earlyrisk.collections.collection import Collection
from earlyrisk.collections.columns import NONE, Columns, check_columns
from earlyrisk.collections.documents import Document
from earlyrisk.collections.entries import Entry, Skip, Tally
from earlyrisk.collections.formats import Format
from earlyrisk.collections.gold import Labels, read_gold
from earlyrisk.collections.gold_search import Found, GoldFiles, folder_label, gold_beside
from earlyrisk.collections.releases import Claims
from earlyrisk.collections.scanning import scan
from earlyrisk.collections.values import BadValue, quoted
from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ROUND_BYTES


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
