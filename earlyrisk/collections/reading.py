"""From a path to a checked `Collection`."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earlyrisk.collections.collection import Collection
from earlyrisk.collections.columns import NONE, Columns, check_columns
from earlyrisk.collections.documents import Document
from earlyrisk.collections.entries import Skip, Skipped, Tally
from earlyrisk.collections.formats import Format
from earlyrisk.collections.gold import Labels, read_gold
from earlyrisk.collections.gold_search import GoldFiles, folder_label, gold_beside
from earlyrisk.collections.releases import Claims
from earlyrisk.collections.scanning import scan
from earlyrisk.collections.store import Store
from earlyrisk.collections.values import BadValue, quoted
from earlyrisk.collections.walking import natural
from earlyrisk.errors import InputError, ServiceError
from earlyrisk.records import MAX_ROUND_BYTES

_LABEL_ADVICE = f"; to read the posts without these labels, add --columns label={NONE}"


def read(path: str | Path, gold: str | Path | None = None, columns: Columns | None = None) -> Collection:
    """Read a file, folder or archive in any known format. Every fault is raised here, as an `InputError`.

    `columns` names a table's columns by role, as in `{"subject": "who"}`. Without `gold`, labels are
    looked for in the collection and beside it.
    """
    columns = check_columns(columns)
    labelled = None if gold is None else (str(gold), read_gold(gold))
    try:
        return _Reading(Path(path), {**columns, "label": NONE} if labelled else columns).collect(labelled)
    except sqlite3.OperationalError as error:
        raise ServiceError(f"cannot sort {path} on disk ({error}); point TMPDIR at a larger disk") from None


class _Reading:
    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns = path, columns
        self._wants_labels = columns.get("label") != NONE
        self._store, self._skipped, self._claims = Store(), Tally(), Claims()
        self._gold_files, self._own_labels = GoldFiles(), Labels()

    def collect(self, labelled: tuple[str, dict[str, int]] | None) -> Collection:
        names: list[str] = []
        for document, format in scan(self._path, self._columns, self._skipped, self._gold_files.add):
            with document.placing_errors():
                self._store.add(self._rows(len(names), document, format))
            names.append(document.name)
        order = sorted(range(len(names)), key=lambda file: natural(names[file]))
        # A name that is not UTF-8 cannot be stored as it is.
        files = (
            (file, rank, names[file].encode(errors="replace").decode()) for rank, file in enumerate(order)
        )
        skipped = self._skipped
        if repeats := self._store.finish(files):
            reason = "a post that is there twice, with the same id"
            skipped[reason] = Skipped(reason, repeats, str(self._path))
        source, labels = labelled or (self._wants_labels and self._find_labels()) or (None, {})
        collection = Collection(self._store, format.NAME, labels, source, list(skipped.values()))
        if not self._store.totals()[0]:
            reasons = "".join(f"\n  {each.count} skipped: {each.reason}" for each in collection.skipped)
            raise InputError(f"{self._path} holds no posts{reasons}")
        return collection

    def _rows(self, file: int, document: Document, format: Format) -> Iterator[tuple[Any, ...]]:
        folder = folder_label(document.path)
        for entry in format.read(document, self._columns):
            if isinstance(entry, Skip):
                self._skipped.add(entry.reason, document.place)
                continue
            subject, title, text = entry.subject, entry.title, entry.text
            size = None
            if text is not None:
                size = len(text.encode()) + len(title.encode()) + bool(title)
                if size > MAX_ROUND_BYTES:
                    raise BadValue(f"the text has {size:,} bytes; the limit is {MAX_ROUND_BYTES:,}")
            elif entry.round is None:
                self._claims.add(subject, document)
            if self._wants_labels and (label := entry.label or folder):
                try:
                    self._own_labels.add(subject, label, document.place)
                except BadValue as error:
                    raise BadValue(f"{error}{_LABEL_ADVICE}") from None
            yield file, subject, entry.round, entry.time, entry.id, size, title, text

    def _find_labels(self) -> tuple[str, dict[str, int]] | None:
        own = self._own_labels.binary(_LABEL_ADVICE)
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
        return gold_beside(self._path, self._store.count_known, self._skipped)
