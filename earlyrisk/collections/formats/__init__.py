"""The formats of collections. Each has a `NAME`, `matches` and `read`."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from earlyrisk.collections.columns import Columns, no_column, roles_among
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.files.source import NotPosts
from earlyrisk.collections.formats import erisk_xml, mentalriskes, threads, writings
from earlyrisk.collections.formats.platforms import Bluesky, Discord, Mastodon, Reddit, Telegram
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.formats.tweets import Tweets, TweetsArchive
from earlyrisk.collections.syntax.documents import Document


class Format(Protocol):
    NAME: str

    def matches(self, document: Document, columns: Columns) -> bool: ...

    def read(self, document: Document, columns: Columns) -> Iterator[Entry]: ...


def known_formats() -> list[Format]:
    """Return the formats in the order in which they are tried. Some remember what a collection has held."""
    kinds = (Reddit, TweetsArchive, Tweets, Mastodon, Bluesky, Discord, Telegram, Rows)
    return [erisk_xml, threads, writings, mentalriskes, *(kind() for kind in kinds)]


def format_of(document: Document, columns: Columns, formats: Sequence[Format]) -> Format:
    """Return the first format that matches. Naming the subject or the text asks for a row in each record."""
    named = document.syntax != "XML" and columns.keys() & {"subject", "text", "person"}
    for format in formats:
        if (isinstance(format, Rows) or not named) and format.matches(document, columns):
            return format
    if "text" in roles_among(document.names, columns):
        raise NotPosts(document.name, "no subject column; if one person wrote it, give --columns person=NAME")
    raise NotPosts(document.name, no_column("text", document.names))
