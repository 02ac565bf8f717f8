"""A file as a series of records, whichever of XML, JSON or a table it is."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Any

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.json_records import json_records
from earlyrisk.collections.sources import NotPosts, Source
from earlyrisk.collections.tables import table_records
from earlyrisk.collections.values import BadValue
from earlyrisk.collections.workbooks import WORKBOOKS
from earlyrisk.collections.xml_records import xml_records
from earlyrisk.errors import InputError

Record = dict[str, Any]

THREAD_KEYS = {"submission", "targetSubject"}
_SYNTAXES = {
    ".xml": "XML",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".csv", ".tsv", *WORKBOOKS), "table"),
}


class Document:
    """Records that are read once. `sample` holds the first of them, and `place` says where reading is."""

    def __init__(
        self,
        name: str,
        syntax: str,
        records: Iterable[tuple[str, Record]],
        path: PurePosixPath | None = None,
        header: list[str] | None = None,
    ) -> None:
        self.name, self.syntax, self.path = name, syntax, path or PurePosixPath()
        self.place, self.header = name, header
        rest = iter(records)
        # The sample shows the keys, and the order of day and month. Threads are too large to hold many.
        top = list(islice(rest, 1))
        if top and THREAD_KEYS.isdisjoint(top[0][1]):
            top += islice(rest, 999)
        self.sample = [record for _, record in top]
        self.keys = header or list(dict.fromkeys(chain.from_iterable(self.sample)))
        self._records = chain(top, rest)

    def __iter__(self) -> Iterator[Record]:
        for place, record in self._records:
            self.place = f"{self.name} {place}"
            yield record

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Say in which record a value is wrong."""
        try:
            yield
        except BadValue as error:
            raise InputError(f"{self.place}: {error}") from None


def open_document(source: Source, columns: Columns) -> Document:
    syntax = _SYNTAXES.get(source.suffix) or _guess_syntax(source)
    if syntax == "table":
        header, rows = table_records(source, columns)
        return Document(source.name, syntax, rows, source.path, header)
    records = xml_records(source) if syntax == "XML" else json_records(source)
    document = Document(source.name, syntax, records, source.path)
    if not document.sample:
        raise NotPosts(source.name, "the file holds no records")
    return document


def _guess_syntax(source: Source) -> str:
    head = source.head()
    if re.match(r'\[?\s*\{\s*"', head):
        return "JSON"
    if not source.alone or source.suffix in (".xls", ".ods", ".parquet", ".pdf"):
        raise NotPosts(source.name, "not XML, JSON, CSV, TSV or XLSX")
    return "XML" if head.startswith("<") else "table"
