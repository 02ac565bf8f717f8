"""MentalRiskES: a JSON list of messages for each subject or each round, from files or from its server."""

from collections.abc import Iterator

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.times import day_order
from earlyrisk.collections.values import as_count, as_id, as_text

NAME = "MentalRiskES"


def matches(document: Document, columns: Columns) -> bool:
    return document.syntax == "JSON" and {"id_message", "message"} <= set(document.keys)


def read(document: Document, columns: Columns) -> Iterator[Entry]:
    day_first = day_order(columns, (record.get("date") for record in document.sample))
    stem = document.path.stem
    unnamed = None if stem.lower().startswith("round") or "nick" in document.keys else stem
    if unnamed:
        yield Entry(as_id(unnamed, "the file's name"))
    for record in document:
        number = record.get("round")
        yield Entry(
            as_id(record.get("nick", unnamed), "nick"),
            as_text(record.get("message")),
            time=document.time(record.get("date"), day_first),
            round=None if number is None else as_count(number, "round"),
        )
