"""eRisk 2025-2026, as released or as served. A round is a thread, even if the subject wrote nothing in it."""

from collections.abc import Iterator
from typing import Any

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.syntax.documents import THREAD_KEYS, Document, Record
from earlyrisk.collections.times import as_time
from earlyrisk.collections.values import BadValue, as_count, as_id, as_string, as_text

NAME = "eRisk threads"


def matches(document: Document, columns: Columns) -> bool:
    return document.syntax == "JSON" and not THREAD_KEYS.isdisjoint(document.keys)


def read(document: Document, columns: Columns) -> Iterator[Entry]:
    if "targetSubject" not in document.keys:
        yield Entry(as_id(document.path.stem, "the file's name"))
    for index, thread in enumerate(document):
        subject = as_id(thread.get("targetSubject", document.path.stem), "the subject")
        number = as_count(thread.get("number", index), "number")
        yield Entry(subject, round=number)
        for writing in _writings(thread):
            author = writing.get("user_id", writing.get("author"))
            if writing.get("target") in (True, "True", "true") or as_string(author, "the author") == subject:
                yield Entry(
                    subject,
                    _text(writing.get("body")),
                    _text(writing.get("title")),
                    as_time(writing.get("created_utc", writing.get("date"))),
                    round=number,
                )


def _writings(thread: Record) -> list[Record]:
    opening, comments = thread.get("submission", thread) or {}, thread.get("comments") or []
    if not isinstance(comments, list) or not all(isinstance(each, dict) for each in (opening, *comments)):
        raise BadValue("a thread needs a submission object and a list of comment objects")
    return [opening, *comments]


def _text(value: Any) -> str:
    return "" if value == "None" else as_text(value)  # the release printed Python's None
