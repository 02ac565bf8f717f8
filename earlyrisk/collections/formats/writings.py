"""The eRisk server's writings, 2019-2024: one for each subject in a round."""

from collections.abc import Iterator

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.times import day_order
from earlyrisk.collections.values import as_count, as_id, as_string, as_text
from earlyrisk.text.clean import repair_entities

NAME = "eRisk server writings"


def matches(document: Document, columns: Columns) -> bool:
    return {"nick", "number", "content"} <= set(document.keys)


def read(document: Document, columns: Columns) -> Iterator[Entry]:
    for record in document:
        text, title = (
            as_text(repair_entities(as_string(record.get(key), key))) for key in ("content", "title")
        )
        subject = as_id(record.get("nick"), "nick")
        time = document.time(record.get("date"), day_order(columns))
        yield Entry(subject, text, title, time, round=as_count(record.get("number"), "number"))
