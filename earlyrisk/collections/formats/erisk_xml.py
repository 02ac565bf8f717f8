"""eRisk 2017-2024: one subject, or one chunk of a subject, in each XML file."""

from collections.abc import Iterator

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.times import day_order
from earlyrisk.collections.values import as_id, as_text
from earlyrisk.text.clean import repair_entities

NAME = "eRisk XML"


def matches(document: Document, columns: Columns) -> bool:
    return document.syntax == "XML"


def read(document: Document, columns: Columns) -> Iterator[Entry]:
    day_first = day_order(columns, (record.get("DATE") for record in document.sample))
    records = iter(document)
    subject = as_id(next(records)["ID"], "the subject")
    yield Entry(subject)
    for record in records:
        yield Entry(
            subject,
            as_text(repair_entities(record.get("TEXT", ""))),
            as_text(repair_entities(record.get("TITLE", ""))),
            document.time(record.get("DATE"), day_first),
        )
