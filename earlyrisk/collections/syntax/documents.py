"""A file as a series of records, whatever its syntax."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any

from earlyrisk.collections.columns import Columns, Record
from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.collections.syntax.envelopes import THREAD_KEYS, json_records, unwrapped
from earlyrisk.collections.syntax.frames import parquet_rows
from earlyrisk.collections.syntax.json_values import script_name
from earlyrisk.collections.syntax.tables import table_records
from earlyrisk.collections.syntax.xml_records import xml_records
from earlyrisk.collections.times import FarDate, as_time
from earlyrisk.collections.values import BadValue
from earlyrisk.errors import InputError

SAMPLE_ROWS = 1000
UNDATED = "a time is not a real date; the post is kept without one"

_SYNTAXES = {
    ".xml": "XML",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xlsm"), "table"),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), "older workbook"),
    **dict.fromkeys((".parquet", ".pq"), "Parquet"),
}
_JSON = re.compile(r'\[?\s*\{\s*"|window\.YTD\.')


class Document:
    """Records that are read once. `sample` holds the first of them, and `place` says where reading is."""

    def __init__(
        self,
        source: Source,
        syntax: str,
        unit: str,
        records: Iterable[tuple[int, Record]],
        header: list[str] | None = None,
    ) -> None:
        self.source, self.name, self.path = source, source.name, source.path
        self.syntax, self.header = syntax, header
        self._unit, self._number, self.count = unit, 0, 0
        self.script = script_name(source) if syntax == "JSON" else None
        rest = iter(records)
        # The sample settles the columns' roles and the order of day and month. Threads are too large for it.
        top = list(islice(rest, 1))
        if top and THREAD_KEYS.isdisjoint(top[0][1]):
            top += islice(rest, SAMPLE_ROWS - 1)
        self.sample = [record for _, record in top]
        self.keys = header or list(dict.fromkeys(chain.from_iterable(self.sample)))
        self._records = chain(top, rest)

    def __iter__(self) -> Iterator[Record]:
        for self._number, record in self._records:  # noqa: B020
            self.count += 1
            yield record

    @property
    def place(self) -> str:
        return f"{self.name} {self._unit} {self._number}" if self._number else self.name

    @cached_property
    def names(self) -> list[str]:
        """The columns' names. A nested field has a dotted one, such as `author.id`."""
        return list(filter(None, self.header or _leaves(self.sample, "", 6)))

    def skip(self, reason: str) -> None:
        self.source.report.skip(reason, self.place)

    def note(self, reason: str) -> None:
        self.source.report.note(reason, self.place)

    def time(self, value: Any, day_first: bool | None) -> float | None:
        """Read a time. A stand-in such as the year 1 is noted, and counts as none."""
        try:
            return as_time(value, day_first)
        except FarDate:
            self.note(UNDATED)
            return None

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Say in which record a value is wrong."""
        try:
            yield
        except BadValue as error:
            raise InputError(f"{self.place}: {error}") from None


def _leaves(records: list[Record], prefix: str, depth: int) -> Iterator[str]:
    nested: dict[str, list[Record]] = {}
    if depth and dict in map(type, chain.from_iterable(map(dict.values, records))):
        for record in records:
            for key, value in record.items():
                if type(value) is dict:
                    nested.setdefault(key, []).append(value)
    for key in dict.fromkeys(chain.from_iterable(records)):
        if key not in nested or any(isinstance(record.get(key), str) for record in records):
            yield prefix + key
        if key in nested:
            yield from _leaves(nested[key], f"{prefix}{key}.", depth - 1)


def open_document(source: Source, columns: Columns) -> Document:
    syntax = _SYNTAXES.get(source.suffix) or _guess_syntax(source)
    if syntax == "XML":
        document = Document(source, syntax, "writing", xml_records(source))
    elif syntax == "JSON":
        document = Document(source, syntax, *json_records(source, columns))
    elif syntax == "Parquet":
        document = Document(
            source, syntax, "row", unwrapped(source, columns, "row", enumerate(parquet_rows(source), 1))
        )
    else:
        return Document(source, syntax, *table_records(source, columns))
    if not document.sample:
        raise NotPosts(source.name, "the file holds no records")
    return document


def _guess_syntax(source: Source) -> str:
    head = source.head()
    if _JSON.match(head):
        return "JSON"
    if not source.alone or source.suffix == ".pdf":
        raise NotPosts(source.name, "not XML, JSON, CSV, TSV, Parquet or a workbook")
    return "XML" if head.startswith("<") else "Parquet" if head.startswith("PAR1") else "table"
