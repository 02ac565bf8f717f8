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
from earlyrisk.collections.formats.markup import is_html, without_html
from earlyrisk.collections.formats.odd_rows import Faults, own_writing
from earlyrisk.collections.roles import Keys, Roles, advice, getter
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.envelopes import ANSWERS
from earlyrisk.collections.times import NotADate, as_time, day_order, is_offset
from earlyrisk.collections.values import (
    MISSING,
    BadValue,
    Nobody,
    Rounded,
    as_string,
    as_text,
    is_nobody,
    padded_with_zeros,
    quoted,
)
from earlyrisk.records import Post

_NO_LABEL = MISSING - {"None"}  # beside names of disorders, "None" marks a control
_REPR = re.compile(r"""(?s)\[['"].*['"]\]|b'.*'|b".*\"""")


class Rows:
    NAME = "rows of posts"
    COLUMNS: ClassVar[Mapping[str, Keys]] = {}  # where the platform puts each role; () where it has none
    # These take the platform's markup off a text and a title.
    CLEAN_TEXT: Callable[[Any], Any] | None = None
    CLEAN_TITLE: Callable[[Any], Any] | None = None
    _counted = False  # whether an earlier file's subjects were its rows' numbers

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

    def read(self, document: Document, columns: Columns) -> Iterator[Entry]:
        roles = self._roles(document, columns)
        _check_and_report(document, roles)
        keys, computed = roles.lookups()
        if columns.get("subject") == NONE:
            computed.append((0, lambda record: f"{document.path.stem}:{document.count}"))
        times = list(map(roles.getter("time"), document.sample))
        day_first, offsets = day_order(columns, times), int in map(type, times) and any(map(is_offset, times))
        guessed, with_context = roles.time_is_guessed(), columns.get("context") != NONE
        faults, clean, clean_title = Faults(document, roles), self._cleaner(roles), self.CLEAN_TITLE
        records = own_writing(document, self.posts(document, columns), roles)
        if "person" in columns:
            records = _by_person(document, records, columns["person"], self.COLUMNS.get("subject", ()))
        for record in records:
            values: list[Any] = [*map(record.get, keys)]
            for place, get in computed:
                values[place] = get(record)
            subject, text, title, time, id, round, label = values
            if clean and text:
                text = clean(text)
            if clean_title and title:
                title = clean_title(title)
            try:
                entry = as_entry(subject, text, title, id, round)
            except Nobody as error:
                document.skip(str(error))
                continue
            if (not entry.text or entry.text[0] in "=#") and not faults.keeps(entry, record, text, time):
                continue
            entry.guessed_time = guessed
            try:
                offset = offsets and type(time) is int and 0 <= time < 1e8
                entry.time = float(time) if offset else as_time(time, day_first)
            except NotADate as error:
                faults.undated(error)
            if label is not None and as_string(label, "the label").strip() not in _NO_LABEL:
                entry.label = as_string(label, "the label")
            if with_context and "context" in record:
                entry.context = _context(record["context"])
            yield entry
        faults.check()

    def texts(self, document: Document, columns: Columns) -> Iterator[Post]:
        """Read only what a score needs, so that no other column can stand in its way."""
        roles = Roles(document, columns, self.COLUMNS)
        if not self.COLUMNS:
            return map(self.text_reader(roles), document)
        posts = map(self.text_reader(roles), own_writing(document, self.posts(document, columns), roles))
        return (post for post in posts if not (roles["subject"] and is_nobody(post.subject)))

    def text_reader(self, roles: Roles) -> Callable[[Record], Post]:
        """Return what reads a row's subject, text and title, whether or not it has an author."""
        roles.need("text")
        subject, text, title = map(roles.getter, ("subject", "text", "title"))
        clean, clean_title = (
            each or (lambda value: value) for each in (self._cleaner(roles), self.CLEAN_TITLE)
        )
        return lambda record: Post(
            as_string(subject(record), "the subject").strip(),
            as_text(clean(text(record))),
            title=as_text(clean_title(title(record)), "the title"),
        )

    def _cleaner(self, roles: Roles) -> Callable[[Any], Any] | None:
        return self.CLEAN_TEXT or (without_html if is_html(roles.values(roles["text"][0])) else None)

    def _roles(self, document: Document, columns: Columns) -> Roles:
        """Check that there are a text and a subject. `id` is the subject only where nothing else could be."""
        roles = Roles(document, columns, self.COLUMNS)
        roles.need("text")
        if "subject" in columns or "person" in columns or roles["subject"]:
            return roles
        others = [name for name in document.names if not (usual_role(name) or name in columns.values())]
        if (
            "id" in map(plain, document.names)
            and "id" not in columns
            and set(map(plain, others)) <= {"info", "index"}
        ):
            self._check_ids(document)
            return Roles(document, {**columns, "subject": "id"}, self.COLUMNS)
        lines = f' ("{roles.subject_lines}" holds subject lines)' if roles.subject_lines else ""
        raise BadValue(
            f"{no_column('subject', document.names)}{lines}. If one person wrote every row, give "
            f"--columns person=NAME; if each row is by another, --columns subject={NONE}"
        )

    def _check_ids(self, document: Document) -> None:
        ids = [str(value) for row in document.sample for key, value in row.items() if plain(key) == "id"]
        if any(ids == [str(n) for n in range(start, start + len(ids))] for start in (0, 1)):
            if self._counted:
                raise BadValue(
                    "its ids count the rows, as another file's do, so they would merge people. "
                    f"Add --columns subject={NONE}, or --columns subject=id if they are the same people"
                )
            self._counted = True


def _by_person(document: Document, records: Iterator[Record], person: str, known: Keys) -> Iterator[Record]:
    """An export also holds messages that the person received. Only a file given alone is taken whole."""
    names = [name for name in document.names if role_of(name) == "subject" or name in known]
    getters = [getter([name]) for name in names]
    for record in records:
        authors = [name for get in getters if not is_nobody(name := str(get(record)).strip())]
        if authors and person not in (name.rpartition("u/")[2].lstrip("@") for name in authors):
            if not document.source.alone:
                document.skip(f"the row names an author other than {person}")
                continue
            document.note(f"the row names another author, but is read as {person}'s")
        yield record


def _check_and_report(document: Document, roles: Roles) -> None:
    if any(padded_with_zeros(roles.values(key)) for key in roles["subject"]):
        raise Rounded
    if any(str(value).startswith("{'") for key in roles["subject"] for value in roles.values(key)[:1]):
        raise BadValue(
            "the subject is a Python dict written as text; save the table with to_json or to_parquet"
        )
    if roles.joins_comments:
        document.note("each row holds a comment and the post that it answers; only the comment is read")
    if any(type(value) is str and _REPR.fullmatch(value) for value in roles.values(roles["text"][0])[:1]):
        document.note("the texts are Python's lists or bytes written as text; save the table with to_json")
    if any(
        re.fullmatch(r"1\.\d{1,5}E\+\d\d", str(v)) for key in roles["time"] for v in roles.values(key)[:1]
    ):
        document.note("a spreadsheet has rounded the times, so posts with equal ones keep the file's order")
    for name in roles.unreadable_times():
        document.note(f"{quoted(name)} holds no dates that can be read, so posts keep the file's order")
    for role in ROLES:
        document.source.report.use(role, roles.describe(role))
    for name in roles.unused_times():
        remedy = f"if they tell when a post was written, add {advice('time', name)}"
        document.note(f"the dates in {quoted(name)} are not used; {remedy}")
    replies = (value for key in ANSWERS if key in document.keys for value in roles.values(key))
    if any(type(value) is list and dict in map(type, value) for value in replies):
        document.note("replies that lie inside a post are not read; only the posts are")


def _context(writings: Any) -> bytes:
    """Read the context that `convert --rounds` writes."""
    posts = [each for each in writings if type(each) is dict] if type(writings) is list else []
    keys = ("subject", "text", "title", "time")
    return pack_context([tuple(map(post.get, keys)) for post in posts if "text" in post])
