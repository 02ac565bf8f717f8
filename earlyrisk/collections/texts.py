"""Posts one by one in the files' own order, whether or not they have a subject."""

from collections.abc import Iterator
from pathlib import Path

from earlyrisk.collections.columns import Columns, check_columns, find_column, need_column
from earlyrisk.collections.documents import Document
from earlyrisk.collections.entries import Entry, Tally
from earlyrisk.collections.formats import rows
from earlyrisk.collections.histories import as_posts
from earlyrisk.collections.scanning import scan
from earlyrisk.collections.values import as_string, as_text
from earlyrisk.records import Post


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
