"""Rows that are not ordinary posts: someone else's writing, a row of totals, or a row with a fault."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from earlyrisk.collections.columns import NONE, Record, plain, role_of
from earlyrisk.collections.entries import Entry
from earlyrisk.collections.roles import Roles, getter
from earlyrisk.collections.syntax.documents import UNDATED, Document
from earlyrisk.collections.syntax.tables import TOTALS
from earlyrisk.collections.syntax.workbooks import LOST_TEXT
from earlyrisk.collections.times import FarDate, NotADate
from earlyrisk.collections.values import MISSING, Formula
from earlyrisk.errors import InputError

REPOST = "a repost, which someone else wrote"
BOT = "the author is a bot"

_FAULTY_SHARE = 0.01  # more faulty rows than this are no accident, but a wrong column or a wrong setting
_RETWEET = re.compile(r"\s*RT @\w{1,20}:")
_ABOUT_TWEETS = re.compile(r"tweet|screenname|fulltext|idstr|^authorid$")
_UNSET = {*map(str.lower, MISSING), "false", "0", "0.0", "[]", "{}"}
# The columns that can mark a repost, each with the test of its value in lower case.
_MARKS = {
    r"is(retweet|repost|reblog|rt|forward)(ed)?": lambda value: value in ("true", "1", "1.0", "yes"),
    r"retweet": lambda value: value == "true",
    r"(tweet|post|reference)?type": lambda value: value in ("retweet", "retweeted", "repost", "reblog"),
    r"retweet(ed)?((status|tweet)(id)?|id)|reblogid|(forwarded|fwd)from": lambda value: value not in _UNSET,
}
_MARK_PATTERNS = [(re.compile(pattern), test) for pattern, test in _MARKS.items()]


def own_writing(document: Document, records: Iterator[Record], roles: Roles) -> Iterator[Record]:
    """Leave out the rows that a column, or a tweet's first words, mark as not the author's own."""
    names = dict.fromkeys([*document.keys, *(name for name in document.names if name.endswith(".id"))])
    tests = [
        (getter([name]), test, REPOST)
        for name in names
        for pattern, test in _MARK_PATTERNS
        if pattern.fullmatch(plain(name))
    ]
    if "role" in names and "user" in roles.values("role"):  # the log of a talk with a chatbot
        tests.append((getter(["role"]), lambda value: value in ("assistant", "system"), BOT))
    text = roles.getter("text") if any(_ABOUT_TWEETS.search(plain(name)) for name in document.names) else None

    def is_own(record: Record) -> bool:
        for get, test, reason in tests:
            if test(str(get(record)).strip().lower()):
                document.skip(reason)
                return False
        if text and _RETWEET.match(str(text(record))):
            document.skip(REPOST)
            return False
        return True

    return filter(is_own, records) if tests or text else records


class Faults:
    """A file's faulty rows. A few are kept or skipped, and listed; many stop the reading."""

    def __init__(self, document: Document, roles: Roles) -> None:
        self._document, self._text_name = document, roles.describe("text")
        keys = (*roles["text"], *roles["title"], "title")
        self._text_keys = {*keys, *(key.partition(".")[0] for key in keys)}
        self._count, self._first = 0, ""

    def keeps(self, entry: Entry, record: Record, text: Any, time: Any) -> bool:
        """Decide on a row whose text is empty, or may have been taken for a formula."""
        if isinstance(text, Formula):
            self._document.note("a text is stored as a formula; it is read as it was typed")
        elif entry.text == LOST_TEXT:
            self._document.note(f"a spreadsheet has replaced a text with {LOST_TEXT}; use the original file")
        elif not (entry.text or entry.title or time) and entry.subject.lower() in TOTALS:
            self._document.skip("a row of totals")
            return False
        elif not self._has_text(record) and entry.round is not None:
            entry.text = None  # an empty round
        elif not self._has_text(record):
            strange = record.keys() - self._usual_keys
            if any(isinstance(record[key], str) and role_of(key) in (None, "text") for key in strange):
                self._add(f'"{self._text_name}" is missing')  # the text may lie under that other key
            self._document.skip("a record with no text")
            return False
        return True

    def undated(self, error: NotADate) -> None:
        if not isinstance(error, FarDate):
            self._add(f"{error}. To keep the file's order instead, add --columns time={NONE}")
        self._document.note(UNDATED)

    def check(self) -> None:
        if self._count > self._document.count * _FAULTY_SHARE:
            raise InputError(self._first)

    def _add(self, message: str) -> None:
        self._count += 1
        self._first = self._first or f"{self._document.place}: {message}"
        if self._count > max(1000, self._document.count / 2):  # a wrong column need not be read to its end
            self.check()

    @cached_property
    def _usual_keys(self) -> set[str]:
        return set().union(*filter(self._has_text, self._document.sample))

    def _has_text(self, record: Record) -> bool:
        return not self._text_keys.isdisjoint(record)
