"""One module a format. Each has a `NAME`, `matches` and `read`."""

from collections.abc import Iterator
from typing import Protocol

from earlyrisk.collections.columns import Columns, no_column
from earlyrisk.collections.entries import Entry, Skip
from earlyrisk.collections.files.source import NotPosts
from earlyrisk.collections.formats import erisk_xml, mentalriskes, reddit, rows, threads, writings
from earlyrisk.collections.syntax.documents import Document


class Format(Protocol):
    NAME: str

    def matches(self, document: Document, columns: Columns) -> bool: ...

    def read(self, document: Document, columns: Columns) -> Iterator[Entry | Skip]: ...


FORMATS: tuple[Format, ...] = (erisk_xml, threads, writings, mentalriskes, reddit, rows)


def format_of(document: Document, columns: Columns) -> Format:
    """Return the first format that matches. Naming the subject's or the text's column asks for plain rows."""
    chosen = document.syntax != "XML" and columns.keys() & {"subject", "text"}
    for format in (rows,) if chosen else FORMATS:
        if format.matches(document, columns):
            return format
    raise NotPosts(document.name, no_column("text", document.keys))
