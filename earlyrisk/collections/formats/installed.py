"""Formats that other packages add, under the entry point group `earlyrisk.formats`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import msgspec

from earlyrisk.collections.columns import Record
from earlyrisk.collections.files.source import Source
from earlyrisk.collections.formats.rows import Rows
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.errors import InputError
from earlyrisk.records import Post
from earlyrisk.user_code import failure, installed


def open_installed(source: Source) -> tuple[Document, Rows] | None:
    """Return a file's rows as the installed format that claims it reads them."""
    for name, format in _formats().items():
        with _blaming(name, source.name):
            claimed = format.matches(source)
        if claimed:
            rows = Rows()
            rows.NAME = name
            return Document(source, "installed", "item", enumerate(_records(name, format, source), 1)), rows
    return None


@cache
def _formats() -> dict[str, Any]:
    formats = {}
    for name, point in sorted(installed("formats").items()):
        with _blaming(name, point.value):
            formats[name] = point.load()
    return formats


def _records(name: str, format: Any, source: Source) -> Iterator[Record]:
    with _blaming(name, source.name):
        for row in format.read(source):
            if not isinstance(row, Post | Mapping):
                raise InputError(f"the format {name} must yield Posts or dicts, not a {type(row).__name__}")
            yield msgspec.structs.asdict(row) if isinstance(row, Post) else dict(row)


@contextmanager
def _blaming(name: str, place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{place}: the installed format {name} failed ({failure(error)})") from None
