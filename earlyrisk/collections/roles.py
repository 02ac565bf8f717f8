"""Which column of a file fills each role. Names propose, the first rows settle, and a tie is refused."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import methodcaller
from typing import Any

from earlyrisk.collections.columns import (
    NONE,
    ROLES,
    Columns,
    Record,
    dig,
    listing,
    no_column,
    plain,
    role_of,
    usual_role,
)
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.envelopes import WRAPPERS
from earlyrisk.collections.times import NotADate, as_time, day_order
from earlyrisk.collections.values import MISSING, BadValue, filled, quoted

Keys = tuple[str, ...]  # of each row, the first of these columns that is filled counts
Getter = Callable[[Record], Any]

_REPLY = re.compile(r"\s*(re|fwd?|aw)\s*:", re.IGNORECASE)

_STABLE_ID = re.compile(r"(.+?)(?:id|idstr|did|uuid)")
_SAME_ACCOUNT = re.compile(r"(user|screen|display|nick)?name|nick|handle|acct|login|email|id|idstr|did|")
_NUMBERED = re.compile(r"(\S+ )?\S*\d\S*")  # s017, Patient 17
_OTHERS = re.compile(r"quot|retweet|repost|reblog|repl|parent|root|embed|user|author|account", re.IGNORECASE)
_WHOLE_TEXT = re.compile(r"(extendedtweet|tweet)?(full|extended)(text|content|body)|(text|content|body)full")
_CUT = re.compile(r"(?:…|\.\.\.)\s*(?:https?://\S+)?\s*$")
_TOKEN = re.compile(r"(?i)[!-~]*\d[!-~]*|true|false|https?://\S+")  # an id, a count, a flag or a link
_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_DATED = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d )|[A-Za-z]{3}\b.*\b\d{4}\b")
_TIME_NAME = re.compile(r"time|date|day|hour|utc|stamp|epoch|unix|creat|posted|publish|sent$|when|^ts?$|at$")
_OTHER_TIME = re.compile(
    r"birth|dob|join|regist|signup|since|member|account|user|author|profile|diagnos|edit|updat|modif|delet|"
    r"retriev|scrap|crawl|fetch|collect|download|export|index|ingest|load|expir|last|first|annot|label|"
    r"parent|quot|retweet|repl|thread|zone"
)
_SAME_TIME = 38 * 3600  # a day without its clock, in another zone
_EVIDENCE = 50  # rows that are tried as dates


def getter(keys: Sequence[str]) -> Getter:
    """Return what takes a value from a record. A dotted key is a column's name, or else a path."""
    if len(keys) == 1 and "." not in keys[0]:
        return methodcaller("get", keys[0])
    places = [(key, key.split(".")) for key in keys]

    def first_filled(record: Record) -> Any:
        for key, path in places:
            value = record[key] if key in record else dig(record, path) if path[0] in record else None
            if value is not None and filled(value):
                return value
        return None

    return first_filled


def advice(role: str, name: str) -> str:
    return f"--columns {shlex.quote(f'{role}={name}')}"


class Roles:
    """A file's columns by role. `known` holds those of a platform whose format the file has."""

    def __init__(self, document: Document, columns: Columns, known: Mapping[str, Keys] | None = None) -> None:
        self._document, self._columns, self._known = document, columns, known or {}
        self._names = document.names
        self._chosen: dict[str, Keys] = {}
        self._taken = {self._named(role) for role in ROLES if columns.get(role, NONE) != NONE}
        self.subject_lines: str | None = None  # a column "subject" that is an e-mail's, not a person

    def __getitem__(self, role: str) -> Keys:
        if role not in self._chosen:
            self._chosen[role] = self._choose(role)
        return self._chosen[role]

    def need(self, role: str) -> Keys:
        if not self[role]:
            raise BadValue(no_column(role, self._names))
        return self[role]

    def getter(self, role: str) -> Getter:
        return self._computed(role) or methodcaller("get", self._key(role))

    def lookups(self) -> tuple[list[Any], list[tuple[int, Getter]]]:
        """Return each role's key in the order of `ROLES`, and a getter wherever a key is not enough."""
        computed = enumerate(map(self._computed, ROLES))
        return list(map(self._key, ROLES)), [(place, get) for place, get in computed if get]

    def describe(self, role: str) -> str | None:
        if role == "subject" and "person" in self._columns:
            return f"(all by {self._columns['person']})"
        if role == "subject" and self._columns.get(role) == NONE:
            return "(each row is by another person)"
        names = " or ".join(key for key in self[role] if key in self._names)
        return f"{names} and {self._clock}" if role == "time" and self._clock else names or None

    def values(self, key: str) -> list[Any]:
        """Return what a column holds in the first rows."""
        return list(map(getter([key]), self._document.sample))

    def _key(self, role: str) -> str | None:
        unseen = role not in (*self._columns, *self._known, *self._names)
        return next(iter(self[role]), role if unseen else None)  # JSON may bring a key after its first rows

    def _computed(self, role: str) -> Getter | None:
        keys = self[role]
        if role == "subject" and (person := self._columns.get("person")):
            return lambda record: person
        if role == "time" and self._clock:
            day, hour = getter(keys), getter([self._clock])
            return lambda record: f"{day(record) or ''} {hour(record) or ''}"
        if role == "title" and self.subject_lines in keys:  # an answer's subject line is someone else's
            line = getter(keys)
            return lambda record: None if _REPLY.match(str(line(record))) else line(record)
        return getter(keys) if len(keys) > 1 or "." in "".join(keys) else None

    def _choose(self, role: str) -> Keys:
        if self._columns.get(role) == NONE or (role == "subject" and "person" in self._columns):
            return ()
        if role in self._columns:
            key = self._named(role)
            if role == "time" and self._is_clock(key):
                return self._time([name for name in self._by_name(role) if name != key]) or (key,)
            return (key,)
        if role in self._known and (not self._known[role] or set(self._known[role]) & set(self._names)):
            return self._known[role]
        choose = {"subject": self._subject, "text": self._text, "time": self._time}.get(role)
        return choose(self._by_name(role)) if choose else self._other(role, self._by_name(role))

    def _named(self, role: str) -> str:
        """Return the column that the user named. The name may begin with the wrappers that were taken off."""
        name = self._columns[role]
        while True:
            found = [name] if name in self._names else [n for n in self._names if plain(n) == plain(name)]
            wrapper, _, name = name.partition(".")
            if found:
                return self._one(role, found)[0]
            if wrapper not in WRAPPERS or not name:
                near = sorted(self._names, key=lambda n: plain(wrapper) not in plain(n))
                raise BadValue(f"there is no column {self._columns[role]!r}; {listing(near)}")

    @cached_property
    def _home(self) -> list[str]:
        """The path of the object that holds the text. Its fields are named as if they lay at the top."""
        if self._columns.get("text", NONE) != NONE:
            return self._named("text").split(".")[:-1]
        if any(role_of(name) == "text" for name in self._names):
            return []
        paths = [name.split(".") for name in self._names]
        homes = [path[:-1] for path in paths if role_of(path[-1]) == "text"]
        return min((home for home in homes if not _OTHERS.search(".".join(home))), key=len, default=[])

    def _local(self, name: str) -> str:
        for part in self._home:
            name = name.removeprefix(f"{part}.")
        return re.sub(r"\.\$\w+", "", name).removesuffix(".1")  # MongoDB's $date; a repeated heading

    def _by_name(self, role: str, rarer: bool = False) -> list[str]:
        free = [n for n in self._names if n not in self._taken and role_of(self._local(n)) == role]
        usual = [n for n in free if usual_role(self._local(n)) and not self._is_nested(n)]
        return free if rarer else self._in_use(usual) or self._in_use(free) or (usual or free)[:1]

    def _is_nested(self, name: str) -> bool:
        return "." in self._local(name) and name not in self._document.keys

    def _in_use(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._texts(name)]

    def _texts(self, key: str) -> list[str]:
        texts = (str(value).strip() for value in self.values(key) if value is not None)
        return [text for text in texts if text not in MISSING]

    def _exact(self, role: str, names: Sequence[str]) -> list[str]:
        return [name for name in names if plain(self._local(name)) == role]

    def _one(self, role: str, names: Sequence[str]) -> Keys:
        if len(names) > 1:
            options = " or ".join(advice(role, name) for name in names)
            raise BadValue(
                f"{' and '.join(map(quoted, names))} could each be the {role}; choose with {options}"
            )
        return tuple(names)

    def _other(self, role: str, names: list[str]) -> Keys:
        if role == "title" and not names and self["subject"] and self.subject_lines:
            return (self.subject_lines,)
        names = [name for name in names if not any(isinstance(v, list) for v in self.values(name))]
        names = self._exact(role, names) or names
        if role == "id" and len(names) > 1:  # a comment also carries the id of the post that it answers
            names = [n for n in names if len(set(self._texts(n))) == len(self._document.sample)] or names
        return (names[0],) if self._alike(names) else self._one(role, names)

    def _subject(self, names: list[str]) -> Keys:
        if exact := self._exact("subject", names):
            names = self._people_or_lines(exact[0], usual_rivals=len(names) > 1)
        if self._alike(names):
            return (names[0],)
        # People rename themselves, so an id beats a name of the same account. id_str is safer than id.
        for name in sorted(names, key=len, reverse=True):
            if match := _STABLE_ID.fullmatch(plain(self._local(name))):
                rest = [plain(self._local(other)).removeprefix(match[1]) for other in names if other != name]
                if all(map(_SAME_ACCOUNT.fullmatch, rest)):
                    return (name,)
        return self._one("subject", names)

    def _people_or_lines(self, key: str, usual_rivals: bool) -> list[str]:
        """A column named "subject" holds people, or e-mails' subject lines. Return the candidates."""
        authors = [name for name in self._by_name("subject", rarer=True) if name != key]
        lines, rivals = self._texts(key), self._in_use(authors)
        numbered = all(map(_NUMBERED.fullmatch, lines))
        worded = 2 * sum(" " in line and not line.istitle() for line in lines) > len(lines) and not numbered
        if any(map(_REPLY.match, lines)) or (worded and rivals):
            self.subject_lines = key
            return [name for name in rivals if usual_role(self._local(name))] or rivals
        same = all(self._same_people(key, name) for name in rivals)
        if (numbered and not usual_rivals) or (same and (numbered or len(set(lines)) < len(lines))):
            return [key]
        return sorted([key, *rivals], key=self._names.index)

    def _alike(self, names: Sequence[str]) -> bool:
        return len(names) > 1 and all(self._texts(name) == self._texts(names[0]) for name in names)

    def _same_people(self, one: str, other: str) -> bool:
        pairs = set(zip(map(str, self.values(one)), map(str, self.values(other)), strict=True))
        return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})

    def _text(self, names: list[str]) -> Keys:
        whole = [name for name in self._names if _WHOLE_TEXT.fullmatch(plain(self._local(name)))]
        names = [name for name in names if name not in whole]
        if len(names) > 1:
            names = [name for name in names if not all(map(_TOKEN.fullmatch, self._texts(name)))] or names
        if len(names) == 1:
            whole += [name for name in self._continuing(names[0]) if name not in whole]
        elif names:
            ordered = sorted(names, key=lambda name: -max(map(len, self._texts(name))))
            names = ordered if self._one_text(ordered) else list(self._one("text", names))
        return (*[name for name in whole if name not in self._taken], *names)

    def _continuing(self, key: str) -> list[str]:
        """Return the columns that go on where this one's text is cut off with an ellipsis."""
        texts = zip(self._document.sample, map(str, self.values(key)), strict=True)
        cut = [(row, _CUT.sub("", text)) for row, text in texts if _CUT.search(text[-200:])]
        cut = [(row, start) for row, start in cut[:_EVIDENCE] if len(start) >= 20]

        def continues(name: str) -> bool:
            others = [(start, str(value)) for row, start in cut if filled(value := getter([name])(row))]
            longer = any(
                len(other) > len(start) and not _CUT.match(other, len(start)) for start, other in others
            )
            return longer and all(other.startswith(start) for start, other in others)

        return [name for name in self._names if name != key and not _OTHERS.search(name) and continues(name)]

    def _one_text(self, names: Sequence[str]) -> bool:
        """Whether, in each row, the first of these columns that is filled holds all that the others do."""
        for row in zip(*map(self.values, names), strict=True):
            first, *rest = [str(value).strip() for value in row if filled(value)] or [""]
            if not all(first.startswith(_CUT.sub("", other)) for other in rest):
                return False
        return True

    def _time(self, names: list[str]) -> Keys:
        usual = [name for name in names if not self._is_clock(name)]
        dated = [name for name in usual if self._holds_dates(name)]
        if not dated:
            dated = [name for name in self._unusual_times if not _OTHER_TIME.search(plain(self._local(name)))]
        if len(dated) > 1 and self._same_times(dated):
            exact = self._exact("time", dated)
            return (max(exact or dated, key=lambda n: ("utc" in plain(n), len(set(self._texts(n))))),)
        # A usual name that holds no dates is kept, so that reading it says what is wrong.
        return self._one("time", dated or self._exact("time", names) or names)

    @cached_property
    def _unusual_times(self) -> list[str]:
        """The columns that hold dates under another name. Numbers count only under a name like a time's."""

        def promising(name: str) -> bool:
            first = next(iter(self._texts(name)), "")
            if re.fullmatch(r"[0-9.eE+]+", first) and not _DATED.match(first):
                return bool(
                    _TIME_NAME.search(plain(name)) and re.match(r"(19|20)\d{6}|[12]\d{9}|1\.\d+e", first)
                )
            return len(first) < 70 and bool(
                _DATED.search(first) or (_TIME_NAME.search(plain(name)) and first)
            )

        taken = {*self._taken, *self["text"]}
        free = [name for name in self._names if name not in taken and role_of(self._local(name)) is None]
        return [name for name in free if promising(name) and self._holds_dates(name)]

    def time_is_guessed(self) -> bool:
        found = () if "time" in self._columns or "time" in self._known else self["time"]
        return any(role_of(self._local(key)) is None for key in found)

    def unused_times(self) -> list[str]:
        return [] if self["time"] or "time" in self._columns else self._unusual_times

    @cached_property
    def _clock(self) -> str | None:
        """The column with the time of day, where the time's column holds only the day."""
        if not self["time"] or any(":" in text for text in self._texts(self["time"][0])):
            return None
        if "time" in self._columns:
            clocks = [self._named("time")]
        else:
            clocks = self._by_name("time", rarer=True)
            clocks += [name for name in self._names if re.search("(time|hour|clock)$", plain(name))]
        days = all(len(text) != 10 or not text.isdigit() for text in self._texts(self["time"][0]))
        return next(
            (n for n in clocks if days and self._is_clock(n) and not _OTHER_TIME.search(plain(n))), None
        )

    def _is_clock(self, key: str) -> bool:
        return any(_CLOCK.match(text) and not _DATED.search(text) for text in self._texts(key)[:_EVIDENCE])

    def _holds_dates(self, key: str) -> bool:
        def is_date(value: Any) -> bool:
            try:
                return as_time(value) is not None
            except BadValue as error:
                return not isinstance(error, NotADate) and not isinstance(
                    value, list
                )  # ambiguous, but a date

        values = [value for value in self.values(key) if filled(value) and str(value) not in MISSING]
        return 2 * sum(map(is_date, values[:_EVIDENCE])) > len(values[:_EVIDENCE])

    def _same_times(self, names: Sequence[str]) -> bool:
        columns = [self.values(name) for name in names]
        orders = [day_order(self._columns, values) for values in columns]
        for row in list(zip(*columns, strict=True))[:_EVIDENCE]:
            with suppress(BadValue):
                times = [time for time in map(as_time, row, orders) if time is not None]
                if times and max(times) - min(times) > _SAME_TIME:
                    return False
        return True
