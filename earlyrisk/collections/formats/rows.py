"""One post in each table row or JSON object. A platform's format adds what is particular to it."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

from earlyrisk.collections.columns import (
    NONE,
    ROLES,
    Columns,
    Record,
    no_column,
    plain,
    role_of,
    roles_among,
    usual_role,
)
from earlyrisk.collections.entries import Entry, as_entry, pack_context
from earlyrisk.collections.roles import REPLY, Getter, Keys, Roles, advice, getter
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.envelopes import ANSWERS
from earlyrisk.collections.syntax.tables import TOTALS
from earlyrisk.collections.syntax.workbooks import LOST_TEXT
from earlyrisk.collections.times import FarDate, NotADate, as_time, day_order, is_offset
from earlyrisk.collections.values import (
    MISSING,
    BadValue,
    Formula,
    Nobody,
    Rounded,
    as_string,
    as_text,
    filled,
    is_nobody,
    padded_with_zeros,
    quoted,
)
from earlyrisk.errors import InputError
from earlyrisk.records import Post

REPOST = "a repost, which someone else wrote"
BOT = "the author is a bot"
RETWEET = re.compile(r"\s*RT @\w{1,20}:")

_ODD_SHARE = 0.01  # more unreadable rows than this are no accident, but a wrong column or a wrong setting
_ABOUT_TWEETS = re.compile(r"tweet|screenname|fulltext|idstr|^authorid$")
_YES = {"true", "1", "1.0", "yes"}
# Columns that mark a row as not its author's writing, with the values that do. None stands for any value.
_MARKS = (
    (re.compile(r"is(retweet|repost|reblog|rt|forward)(ed)?"), _YES, REPOST),
    (re.compile(r"retweet"), {"true"}, REPOST),
    (re.compile(r"(tweet|post|reference)?type"), {"retweet", "retweeted", "repost", "reblog"}, REPOST),
    (
        re.compile(r"(retweet(ed)?(status|tweet)|reblog)(id)?|retweet(ed)?id|(forwarded|fwd)from"),
        None,
        REPOST,
    ),
    (re.compile(r"role"), {"assistant", "system"}, BOT),
)


class Rows:
    NAME = "rows of posts"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {}  # where the platform puts each role; () where it has none

    def matches(self, document: Document, columns: Columns) -> bool:
        """Whether the rows are meant as posts, even if `read` will find a column missing."""
        usual = set(map(usual_role, document.keys))
        if "text" in usual or {"subject", "time"} <= usual:
            return True
        parts = [*document.names, *(part for name in document.names for part in name.split("."))]
        roles = roles_among(parts, columns)
        named = "text" in columns and plain(columns["text"].rpartition(".")[2]) in map(plain, parts)
        if named or document.source.alone:
            return named or bool(roles & {"text", "subject"})
        return "text" in roles and ("subject" in roles or "person" in columns)

    def posts(self, document: Document, columns: Columns) -> Iterator[Record]:
        """Yield the records that are their authors' own writing, and skip the others."""
        return iter(document)

    def clean(self, text: Any) -> Any:
        """Return a text without the platform's markup."""
        return text

    def clean_title(self, title: Any) -> Any:
        return self.clean(title)

    def read(self, document: Document, columns: Columns) -> Iterator[Entry]:
        if "person" in columns and _has_several_authors(document, self.COLUMNS):
            if not document.source.alone:  # such as the messages that the person has received
                document.skip("a file that names several authors, so the person did not write all of it")
                return
            document.note(f"the file names several authors, but every row is read as {columns['person']}'s")
        roles = self._roles(document, columns)
        _check_sample(document, roles)
        for role in ROLES:
            person = f"(all by {columns['person']})" if role == "subject" and "person" in columns else None
            document.source.report.use(role, person or roles.describe(role))
        for name in roles.unused_times():
            document.note(
                f"the dates in {quoted(name)} are not used; if they tell when a post was written, "
                f"add {advice('time', name)}"
            )
        subject, (text, title) = _subject_getter(document, columns, roles), self._text_getters(roles)
        time, id, round, label = map(roles.getter, ("time", "id", "round", "label"))
        times = list(map(time, document.sample))
        day_first, offsets = day_order(columns, times), any(map(is_offset, times))
        with_context = columns.get("context") != NONE
        guessed = roles.time_is_guessed()
        odd = _OddRows(document, roles)
        for record in self._own(document, columns, roles):
            written, moment = text(record), time(record)
            try:
                entry = as_entry(subject(record), written, title(record), id(record), round(record))
            except Nobody as error:
                document.skip(str(error))
                continue
            if (not entry.text or entry.text[0] in "=#") and not odd.keeps(entry, record, written, moment):
                continue
            if moment is not None:
                entry.guessed_time = guessed
                try:
                    entry.time = (
                        float(moment)
                        if offsets and type(moment) is int and 0 <= moment < 1e8
                        else as_time(moment, day_first)
                    )
                except NotADate as error:
                    odd.undated(error)
            if (mark := label(record)) is not None and filled(mark):
                entry.label = as_string(mark, "the label")
            if with_context and "context" in record:
                entry.context = _context(record["context"])
            yield entry
        odd.check()

    def texts(self, document: Document, columns: Columns) -> Iterator[Post]:
        """Read only what a score needs, so that no other column can stand in its way."""
        roles = Roles(document, columns, self.COLUMNS)
        post = row_reader(roles, self, columns.get("person"))
        if not self.COLUMNS:
            return map(post, document)
        rows = map(post, self._own(document, columns, roles))
        return (row for row in rows if not (roles["subject"] and is_nobody(row.subject)))

    def _roles(self, document: Document, columns: Columns) -> Roles:
        """Check that there are a text and a subject. `id` is the subject only where nothing else could be."""
        roles = Roles(
            document, {"subject": NONE, **columns} if "person" in columns else columns, self.COLUMNS
        )
        roles.need("text")
        if "subject" in columns or "person" in columns or roles["subject"]:
            return roles
        others = {
            plain(name) for name in document.names if not (usual_role(name) or name in columns.values())
        }
        if "id" in map(plain, document.names) and "id" not in columns and others <= {"info"}:
            return Roles(document, {**columns, "subject": "id"}, self.COLUMNS)
        lines = f' ("{roles.subject_lines}" holds subject lines)' if roles.subject_lines else ""
        raise BadValue(
            f"{no_column('subject', document.names)}{lines}. If one person wrote every row, give "
            f"--columns person=NAME; if each row is by another, --columns subject={NONE}"
        )

    def _text_getters(self, roles: Roles) -> tuple[Getter, Getter]:
        roles.need("text")
        roles["subject"]  # it may find subject lines, which then are the titles
        text, title = roles.getter("text"), roles.getter("title")
        if roles.subject_lines in roles["title"]:  # an answer's subject line is someone else's writing
            return text, lambda record: None if REPLY.match(str(line := title(record))) else line
        if type(self).clean is Rows.clean:
            return text, title
        return lambda record: self.clean(text(record)), lambda record: self.clean_title(title(record))

    def _own(self, document: Document, columns: Columns, roles: Roles) -> Iterator[Record]:
        """Leave out the rows that a column, or a tweet's first words, mark as someone else's."""
        names = dict.fromkeys([*document.keys, *(name for name in document.names if name.endswith(".id"))])
        marks = [
            (getter([name]), values, reason)
            for name in names
            for pattern, values, reason in _MARKS
            if pattern.fullmatch(plain(name))
        ]
        tweets = any(_ABOUT_TWEETS.search(plain(name)) for name in document.names)
        records, text = self.posts(document, columns), roles.getter("text")

        def is_own(record: Record) -> bool:
            for get, values, reason in marks:
                value = str(get(record)).strip()
                if (
                    value.lower() in values
                    if values
                    else value not in MISSING and value.lower() not in ("false", "0")
                ):
                    document.skip(reason)
                    return False
            if tweets and RETWEET.match(str(text(record))):
                document.skip(REPOST)
                return False
            return True

        return filter(is_own, records) if marks or tweets else records


def row_reader(
    roles: Roles, format: Rows | None = None, person: str | None = None
) -> Callable[[Record], Post]:
    """Return what reads a row's subject, text and title, whether or not it has an author."""
    (text, title), subject = (format or Rows())._text_getters(roles), roles.getter("subject")
    return lambda record: Post(
        person or as_string(subject(record), "the subject").strip(),
        as_text(text(record)),
        title=as_text(title(record), "the title"),
    )


def _subject_getter(document: Document, columns: Columns, roles: Roles) -> Getter:
    if person := columns.get("person"):
        return lambda record: person
    if columns.get("subject") == NONE:
        return lambda record: f"{document.path.stem}:{document.count}"
    return roles.getter("subject")


def _has_several_authors(document: Document, known: Mapping[str, Keys]) -> bool:
    names = [
        name for name in document.names if role_of(name) == "subject" or name in known.get("subject", ())
    ]
    authors = ({str(value) for value in map(getter([name]), document.sample)} for name in names)
    return any(sum(not is_nobody(author) for author in each) > 1 for each in authors)


def _check_sample(document: Document, roles: Roles) -> None:
    if any(padded_with_zeros(roles.values(key)) for key in roles["subject"]):
        raise Rounded
    answers = [key for key in ANSWERS if key in document.keys and key not in roles["text"]]
    if any(
        type(value) is list and dict in map(type, value) for key in answers for value in roles.values(key)
    ):
        document.note("replies that lie inside a post are not read; only the posts are")


class _OddRows:
    """Rows with a fault. A few are kept or skipped, and listed; many stop the reading."""

    def __init__(self, document: Document, roles: Roles) -> None:
        self._document, self._keys = (
            document,
            [key.partition(".")[0] for key in (*roles["text"], *roles["title"])],
        )
        self._keys += [*roles["text"], *roles["title"], "title"]
        whole = [record for record in document.sample if self._has_text(record)]
        self._usual = {key for record in whole for key in record}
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
        elif not self._has_text(record):
            if entry.round is not None:
                entry.text = None
                return True
            if any(isinstance(record[key], str) and not role_of(key) for key in record.keys() - self._usual):
                self._fault(f'"{self._keys[0]}" is missing')
            self._document.skip("a record with no text")
            return False
        return True

    def undated(self, error: NotADate) -> None:
        if not isinstance(error, FarDate):
            self._fault(f"{error}. To keep the file's order instead, add --columns time={NONE}")
        self._document.note("a time is not a real date; the post is kept without one")

    def check(self) -> None:
        if self._count > self._document.count * _ODD_SHARE:
            raise InputError(self._first)

    def _fault(self, message: str) -> None:
        self._count += 1
        self._first = self._first or f"{self._document.place}: {message}"
        if self._count > max(1000, self._document.count / 2):  # a wrong column need not be read to its end
            self.check()

    def _has_text(self, record: Record) -> bool:
        return any(key in record for key in self._keys)


def _context(writings: Any) -> bytes:
    """Read the context that `convert --rounds` writes."""
    posts = [each for each in writings if type(each) is dict] if type(writings) is list else []
    return pack_context(
        (post.get("subject"), post["text"], post.get("title"), post.get("time"))
        for post in posts
        if "text" in post
    )
