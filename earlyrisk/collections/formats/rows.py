"""One post in each table row or JSON object, under usual or chosen column names."""

import re
from collections.abc import Iterator
from typing import Any

from earlyrisk.collections.columns import (
    NONE,
    Columns,
    find_column,
    need_column,
    no_column,
    plain,
    roles_among,
)
from earlyrisk.collections.entries import Entry, Skip
from earlyrisk.collections.formats.reddit import NOT_PEOPLE
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.tables import TOTALS
from earlyrisk.collections.times import as_time, day_order
from earlyrisk.collections.values import BadValue, as_count, as_id, as_string, as_text

NAME = "rows of posts"

_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")
_TOTALS = Skip("a row of totals")


def matches(document: Document, columns: Columns) -> bool:
    """Whether the rows are meant as posts, even if `read` will find a column missing."""
    roles = roles_among(document.keys, columns)
    return "text" in roles or {"subject", "time"} <= roles


def read(document: Document, columns: Columns) -> Iterator[Entry | Skip]:
    columns = _with_subject(document, columns)
    subject_key, text_key, title_key, time_key, id_key, round_key, label_key = (
        _key(document, role, columns) for role in ("subject", "text", "title", "time", "id", "round", "label")
    )
    day_key = _day_key(document, time_key)
    day_first = day_order(columns, (record.get(day_key or time_key) for record in document.sample))
    for number, record in enumerate(document, 1):
        get = record.get
        subject = as_id(get(subject_key), "the subject") if subject_key else f"{document.path.stem}:{number}"
        text, title, time = as_text(get(text_key)), as_text(get(title_key), "the title"), get(time_key)
        if day_key:
            time = f"{get(day_key) or ''} {time or ''}"
        if "E+" in subject and _ROUNDED.fullmatch(subject):
            raise BadValue(
                f'a spreadsheet has rounded the subject to "{subject}", which can merge people; '
                "use the original file, or import its ids as text"
            )
        if subject in NOT_PEOPLE:
            yield NOT_PEOPLE[subject]
        elif not (text or title or time) and subject.lower() in TOTALS:
            yield _TOTALS
        else:
            entry = Entry(subject, text, title, as_time(time, day_first))
            if id_key in record and _filled(record[id_key]):
                entry.id = as_id(record[id_key], "the id")
            if round_key in record and _filled(record[round_key]):
                entry.round = as_count(record[round_key], "the round")
            if label_key in record and _filled(record[label_key]):
                entry.label = as_string(record[label_key], "the label")
            if text_key not in record and title_key not in record:
                if entry.round is None:
                    raise BadValue(f'"{text_key}" is missing')
                entry.text = None
            yield entry


def _filled(value: Any) -> bool:
    return bool(as_string(value, "a value").strip())


def _key(document: Document, role: str, columns: Columns) -> str:
    """Return a role's key. JSON may bring one only after the sample; a key that is not used is empty."""
    found = find_column(role, document.keys, columns)
    return found or ("" if role in columns or role in document.keys else role)


def _with_subject(document: Document, columns: Columns) -> Columns:
    """Check that there are a text and a subject. `id` is the subject only where nothing else could be."""
    keys = document.keys
    need_column("text", keys, columns)
    if "subject" in columns or find_column("subject", keys, columns):
        return columns
    others = [plain(key) for key in keys if not roles_among([key], columns)]
    if "id" in map(plain, keys) and "id" not in columns and set(others) <= {"", "info"}:
        return {**columns, "subject": "id"}
    raise BadValue(f"{no_column('subject', keys)}. If each row is by another person, give subject={NONE}")


def _day_key(document: Document, time_key: str) -> str | None:
    """Return the column of days, where the time's column holds only the clock."""
    if any(_CLOCK.match(str(record.get(time_key))) for record in document.sample):
        return next((key for key in document.keys if plain(key) in ("date", "day") and key != time_key), None)
    return None
