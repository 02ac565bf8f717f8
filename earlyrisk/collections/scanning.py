"""One pass over the files under a path."""

from collections.abc import Callable, Iterator
from pathlib import Path

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.documents import Document, open_document
from earlyrisk.collections.entries import Tally
from earlyrisk.collections.formats import Format, format_of
from earlyrisk.collections.gold_search import is_gold
from earlyrisk.collections.sources import NotPosts, Source
from earlyrisk.collections.walking import walk
from earlyrisk.errors import InputError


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
