"""eRisk 2025-2026, as released or as served. A round is a thread, even if the subject wrote nothing in it."""

from collections.abc import Iterator
from typing import Any

from earlyrisk.collections.columns import NONE, Columns, Record
from earlyrisk.collections.entries import Entry, pack_context
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.envelopes import THREAD_KEYS
from earlyrisk.collections.times import day_order
from earlyrisk.collections.values import BadValue, as_count, as_id, as_string, as_text

NAME = "eRisk threads"


def matches(document: Document, columns: Columns) -> bool:
    return document.syntax == "JSON" and not THREAD_KEYS.isdisjoint(document.keys)


def read(document: Document, columns: Columns) -> Iterator[Entry]:
    day_first, with_context = day_order(columns), columns.get("context") != NONE
    if "targetSubject" not in document.keys:
        yield Entry(as_id(document.path.stem, "the file's name"))
    for index, thread in enumerate(document):
        subject = as_id(thread.get("targetSubject", document.path.stem), "the subject")
        number = as_count(thread.get("number", index), "number")
        others = []
        for writing in _writings(thread):
            get = writing.get
            author, time = get("user_id", get("author")), get("created_utc", get("date"))
            if get("target") in (True, "True", "true") or as_string(author, "the author") == subject:
                text, title = as_text(_spelt(get("body"))), as_text(_spelt(get("title")))
                yield Entry(subject, text, title, document.time(time, day_first), round=number)
            elif with_context and writing:
                others.append((author, _spelt(get("body")), _spelt(get("title")), time))
        yield Entry(subject, round=number, context=pack_context(others))


def _writings(thread: Record) -> list[Record]:
    opening, comments = thread.get("submission", thread) or {}, thread.get("comments") or []
    if not isinstance(comments, list) or not all(isinstance(each, dict) for each in (opening, *comments)):
        raise BadValue("a thread needs a submission object and a list of comment objects")
    return [opening, *comments]


def _spelt(value: Any) -> Any:
    return None if value == "None" else value  # the release printed Python's None
