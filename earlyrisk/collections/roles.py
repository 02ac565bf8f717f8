"""Which column of a file fills each role. Names propose, the first rows settle, and a tie is refused."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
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
from earlyrisk.collections.time_columns import (
    holds_dates,
    is_clock,
    is_named_like_time,
    may_be_clock,
    may_be_dates,
    same_times,
    tells_writing,
)
from earlyrisk.collections.values import MISSING, BadValue, as_string, filled, quoted

Keys = tuple[str, ...]  # of each row, the first of these columns that is filled counts
Getter = Callable[[Record], Any]

_REPLY = re.compile(r"\s*(re|fwd?|aw)\s*:", re.IGNORECASE)

_STABLE_ID = re.compile(r"(.+?)(?:id|idstr|did|uuid)")
_SAME_ACCOUNT = re.compile(r"(user|screen|display|nick)?name|nick|handle|acct|login|email|id|idstr|did|")
_NUMBERED = re.compile(
    r"(?i)((patient|participant|subject|user|person|case|client) )?(?=\S*\d)\S+"
)  # s017, Patient 17
_OTHERS = re.compile(r"quot|retweet|repost|reblog|repl|parent|root|embed|user|author|account", re.IGNORECASE)
_WHOLE_TEXT = re.compile(r"(extendedtweet|tweet)?(full|extended)(text|content|body)|(text|content|body)full")
_CUT = re.compile(r"(?:…|\.\.\.)\s*+(?:https?://\S{1,200})?\s*+$")
_TOKEN = re.compile(
    r"(?i)[!-~]{0,99}\d[!-~]{0,99}|true|false|https?://\S+"
)  # an id, a count, a flag or a link
_COMMENTER = re.compile(r"commenter(id|name)?|(comment|reply)(author|user)(id|name)?")
_COMMENTS_OWN = re.compile(r"(?i)(comment|reply)[\s_.-]*(?!er)(?=.)")
_CALENDAR = ("year", "month", "day")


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
        self._spelt: dict[str, list[str]] = {}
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
        if role == "time" and self._time_parts:
            return " and ".join(self._time_parts)
        return " or ".join(key for key in self[role] if key in self._names) or None

    def values(self, key: str) -> list[Any]:
        """Return what a column holds in the first rows."""
        return list(map(getter([key]), self._document.sample))

    def time_is_guessed(self) -> bool:
        found = () if "time" in (*self._columns, *self._known) else self._time_parts or self["time"]
        return bool(found) and not any(map(self._suggested.get, found))

    def unused_times(self) -> list[str]:
        return [] if self["time"] or "time" in self._columns else self._unusual_times

    def unreadable_times(self) -> list[str]:
        names = () if self["time"] or "time" in self._columns else filter(is_named_like_time, self._names)
        return [name for name in self._in_use(names) if name not in self._unusual_times]

    def _key(self, role: str) -> str | None:
        unseen = role not in (*self._columns, *self._known, *self._names)
        return next(iter(self[role]), role if unseen else None)  # JSON may bring a key after its first rows

    def _computed(self, role: str) -> Getter | None:
        keys = self[role]
        if role == "subject" and (person := self._columns.get("person")):
            return lambda record: person
        if role == "time" and self._time_parts:
            return self._joined_time
        if role == "title" and self.subject_lines in keys:  # an answer's subject line is someone else's
            line = getter(keys)
            return lambda record: None if _REPLY.match(str(line(record))) else line(record)
        return getter(keys) if len(keys) > 1 or "." in "".join(keys) else None

    def _choose(self, role: str) -> Keys:
        if self._columns.get(role) == NONE or (role == "subject" and "person" in self._columns):
            return ()
        if role in self._columns:
            key = self._named(role)
            if role == "time" and is_clock(self._texts(key)):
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
            found = found or [n for n in self._names if n == f"post.{name}"]  # an item of Bluesky's feeds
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
        if any(role_of(name) == "text" and name in self._document.keys for name in self._names):
            return []
        homes = [path[:-1] for name in self._names if role_of((path := name.split("."))[-1]) == "text"]
        return min((home for home in homes if not _OTHERS.search(".".join(home))), key=len, default=[])

    def _local(self, name: str) -> str:
        if "." not in name:
            return name
        for part in self._home:
            name = name.removeprefix(f"{part}.")
        return re.sub(r"\.\$\w+", "", name).removesuffix(".1")  # MongoDB's $date; a repeated heading

    @cached_property
    def _suggested(self) -> dict[str, str | None]:
        roles = {name: role_of(self._local(name)) for name in self._names if name not in self._taken}
        if not self.joins_comments:
            return roles
        own = {
            name: role_of(_COMMENTS_OWN.sub("", name))
            for name in roles
            if plain(name).startswith(("comment", "reply"))
        }
        own |= {name: "subject" for name in roles if _COMMENTER.fullmatch(plain(name))}
        shared = {"text", "time"} - set(own.values())  # a plain `body` or `date` may be the comment's
        of_post = ("selftext", "post", "submission")
        return {
            n: own.get(n) or (r if r in (*shared, "label") and not plain(n).startswith(of_post) else None)
            for n, r in roles.items()
        }

    @cached_property
    def joins_comments(self) -> bool:
        """Whether each row holds a comment beside the post that it answers, and the comment is meant."""
        chosen = [plain(self._columns.get(role, "comment")) for role in ("subject", "text")]
        meant = all(name.startswith(("comment", "reply", "body")) for name in chosen)
        return meant and any(_COMMENTER.fullmatch(plain(name)) for name in self._names)

    def _by_name(self, role: str, rarer: bool = False) -> list[str]:
        free = [name for name, suggested in self._suggested.items() if suggested == role]
        if len(free) < 2:
            return free
        usual = [n for n in free if usual_role(self._local(n)) and not self._is_nested(n)]
        return free if rarer else self._in_use(usual) or self._in_use(free) or (usual or free)[:1]

    def _is_nested(self, name: str) -> bool:
        return "." in self._local(name) and name not in self._document.keys

    def _in_use(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self._texts(name)]

    def _texts(self, key: str) -> list[str]:
        if key not in self._spelt:
            self._spelt[key] = [
                text for value in self.values(key) if (text := str(value).strip()) not in MISSING
            ]
        return self._spelt[key]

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
        names = [name for name in names if list not in map(type, self.values(name))]
        names = self._exact(role, names) or names
        if role == "title":
            names = [name for name in names if not self._is_threads_title(name)]
        if role == "id" and len(names) > 1:  # a comment also carries the id of the post that it answers
            names = [n for n in names if len(set(self._texts(n))) == len(self._document.sample)] or names
        return (names[0],) if self._alike(names) else self._one(role, names)

    def _is_threads_title(self, key: str) -> bool:
        """Scrapers copy a thread's title beside each comment. Two of these three signs show that."""
        signs = (plain(key) == "posttitle") + any(plain(name).startswith("comment") for name in self["text"])
        if signs != 1:
            return signs == 2
        rows = zip(self.values(key), map(self.getter("subject"), self._document.sample), strict=True)
        pairs = {(str(title), str(subject)) for title, subject in rows if filled(title)}
        return len(pairs) > len(dict(pairs))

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
        lines = self._texts(key)
        rivals = self._in_use(name for name in self._by_name("subject", rarer=True) if name != key)
        numbered = all(map(_NUMBERED.fullmatch, set(lines)))
        worded = 2 * sum(" " in line and not line.istitle() for line in lines) > len(lines) and not numbered
        if worded and not rivals and (named := self._exact("name", self._names)):
            return [key, *named]
        if any(map(_REPLY.match, set(lines))) or (worded and rivals):
            self.subject_lines = key
            return [name for name in rivals if usual_role(self._local(name))] or rivals
        same = all(self._same_people(key, name) for name in rivals)
        if (numbered and not usual_rivals) or (same and (numbered or len(set(lines)) < len(lines))):
            return [key]
        return [key, *rivals]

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
        # Where comments and submissions were merged, one's column may be empty in all the first rows.
        unseen = [
            n
            for n in self._by_name("text", rarer=True)
            if n not in names and usual_role(n) and not self._texts(n)
        ]
        return tuple(name for name in dict.fromkeys([*whole, *names, *unseen]) if name not in self._taken)

    def _continuing(self, key: str) -> list[str]:
        """Return the columns that go on where this one's text is cut off with an ellipsis."""
        texts = zip(self._document.sample, map(str, self.values(key)), strict=True)
        cut = [
            (row, _CUT.sub("", text))
            for row, text in texts
            if ("…" in text or "..." in text) and _CUT.search(text[-200:])
        ]
        cut = [(row, start) for row, start in cut[:50] if len(start) >= 20]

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
        dated = [name for name in names if holds_dates(self.values(name))]
        dated = dated or [
            name
            for name in self._unusual_times
            if tells_writing(self._local(name), self._texts(name), partial(self._varies, name))
        ]
        if len(dated) > 1 and same_times(self._columns, list(map(self.values, dated))):
            exact = self._exact("time", dated)
            return (max(exact or dated, key=lambda n: ("utc" in plain(n), len(set(self._texts(n))))),)
        parts = [self._exact(part, self._names) for part in _CALENDAR]
        if not dated and all(parts):
            return tuple(found[0] for found in parts)
        # A usual name that holds no dates is kept, so that reading it says what is wrong.
        return self._one("time", dated or self._exact("time", names) or names)

    def _varies(self, key: str) -> bool:
        subjects = list(map(str, map(self.getter("subject"), self._document.sample)))
        return len(set(zip(subjects, map(str, self.values(key)), strict=True))) > len(set(subjects))

    @cached_property
    def _unusual_times(self) -> list[str]:
        taken = {*self._taken, *self["text"]}
        free = [name for name in self._names if name not in taken and role_of(self._local(name)) is None]
        return [name for name in free if may_be_dates(name, self._texts(name), self.values(name))]

    @cached_property
    def _time_parts(self) -> Keys:
        """The columns that spell the time together: the day's one or three, and then the clock's."""
        keys = self["time"]
        if not keys or keys is self._known.get("time"):
            return ()
        clocks = [*self._by_name("time", rarer=True), *filter(may_be_clock, self._names)]
        if "time" in self._columns:
            clocks = [self._named("time")]
        if set(clocks) - set(keys) and not any(
            ":" in text or (len(text) > 8 and text.isdigit()) for text in self._texts(keys[0])
        ):
            keys += tuple(name for name in clocks if is_clock(self._texts(name)))[:1]
        return keys if len(keys) > 1 else ()

    def _joined_time(self, record: Record) -> str:
        parts = [as_string(getter([key])(record), "the date").strip() for key in self._time_parts]
        days = len(self["time"])
        return " ".join(["-".join(filter(None, parts[:days])), *parts[days:]])
