"""Finding the posts in JSON: in a list, inside an API's or an export's wrapping, or in pandas' layouts."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat, zip_longest
from typing import Any

from earlyrisk.collections.columns import NONE, Columns, Record, dig, plain, role_of
from earlyrisk.collections.files.source import NotPosts, Source
from earlyrisk.collections.syntax.json_values import Large, Member, is_list, json_values, members, whole
from earlyrisk.errors import InputError

THREAD_KEYS = {"submission", "targetSubject"}
ANSWERS = ("comments", "replies")

_PAGES = {"data", "results", "items", "records", "rows", "messages", "children", "feed", "orderedItems"}
_HOLDERS = ("data", "tweet", "node", "_source", "row")  # each holds one post, and all that matters of it
WRAPPERS = {*_PAGES, *_HOLDERS, "posts", "statuses", "tweets", "chats", "list"}
# Under these lie the posts that others quote or answer, or text that nobody posted.
_ASIDE = {"includes", "context", "reply", "error", "errors", "meta", "schema", "features"}
_DEPTH, _GLANCE = 6, 50  # how far down, and at how many members, to look for a post

Path = tuple[str, ...]


def json_records(source: Source, columns: Columns) -> tuple[str, Iterator[tuple[int, Record]]]:
    """Return what a record's number counts, and each record with its number."""
    unit, values = json_values(source)
    return unit, unwrapped(source, columns, unit, values)


def unwrapped(
    source: Source, columns: Columns, unit: str, values: Iterable[Member]
) -> Iterator[tuple[int, Record]]:
    """Yield the posts in some values, each with its value's number or, if that has none, with its own."""
    for count, (number, record) in enumerate(_Finder(source.name, columns).in_items(values), 1):
        if type(record) is dict:
            yield number or count, record
        elif count == 1:
            raise NotPosts(source.name, "the JSON holds no objects")
        else:
            raise InputError(f"{source.name} {unit} {number or count}: not a JSON object")


class _Finder:
    def __init__(self, name: str, columns: Columns) -> None:
        self._name = name
        self._named = {plain(column.partition(".")[0]) for column in columns.values()}
        text = columns.get("text", NONE)
        self._text_names = {plain(text), plain(text.rpartition(".")[2])} - {""}

    def in_items(self, items: Iterable[Member]) -> Iterator[Member]:
        """Yield each post among or inside the items, with its item's key. Other items are yielded too."""
        last: Path = ("",)  # where the last post had its text, so that the next is known at a glance
        for key, item in items:
            if type(item) is dict and (
                type(item.get(last[0])) is str
                if len(last) == 1
                else type(dig(item, last)) is str and not any(map(item.get, ANSWERS))
            ):
                yield key, item
            elif isinstance(item, dict) and (path := self._post_path(item)):
                held = len(path) == 2 and path[0] in _HOLDERS and not _signed(item)
                last = last if held else path
                yield key, whole(item[path[0]] if held else item)
            else:
                yield from ((key, record) for record in self._inside(item))

    def _inside(self, value: Any) -> Iterator[Any]:
        if is_list(value):
            return (record for _, record in self.in_items(members(value)))
        if type(value) is Large:  # posts or people under their ids
            return (record for _, record in self.in_items(value))
        if not isinstance(value, dict):
            return iter([value])
        if rows := self._table(value) or self._history(value):
            return rows
        keys = [key for key, member in value.items() if self._holds_posts(key, member)]
        if any(is_list(value[key]) for key in keys):  # beside a list, a lone text with no author is no post
            keys = [key for key in keys if not self._own_text(value[key]) or _signed(value[key])]
        return chain.from_iterable(self._below(value, key) for key in keys) if keys else iter([whole(value)])

    def _below(self, outer: Record, key: str) -> Iterator[Any]:
        """Yield a member's posts, with the author and label that are named once above them."""
        shared = None
        for _, record in self.in_items([(key, outer[key])]):
            if shared is None and type(record) is dict:
                roles = {"subject", "label"} - set(map(role_of, record))
                names = [name for name in outer if role_of(name) in roles or plain(name) in self._named]
                shared = {name: outer[name] for name in names if key not in (name, *ANSWERS)}
                if "subject" in roles and not _signed(outer) and key not in WRAPPERS:
                    shared["key"] = key  # as in {"ana": [...]}, where subject=key then names the author
            yield shared | record if shared and type(record) is dict else record

    def _post_path(self, value: Record) -> Path:
        """Return the path to an object's text if the object is a post, and not a wrapping around posts."""
        if thread := THREAD_KEYS.intersection(value):
            return (thread.pop(),)
        path = self._text_path(value, _DEPTH)
        if len(path) == 1:  # but {"message": "ok", "data": [...]} is a reply
            return () if not _signed(value) and self._has_list(value, WRAPPERS) else path
        if not path or self._table(value):
            return ()
        if any(self._has_list(dig(value, path[:end])) for end in range(len(path) - 1)):
            return ()
        by_id = not any(map(role_of, value)) and all(map(self._own_text, value.values()))
        return () if by_id and (len(value) > 1 or any(map(str.isdigit, path[0]))) else path

    def _has_list(self, value: Record, keys: Iterable[str] | None = None) -> bool:
        return any(is_list(value.get(key)) and self._holds_posts(key, value[key]) for key in keys or value)

    def _holds_posts(self, key: str | None, value: Any, depth: int = _DEPTH) -> bool:
        if key in _ASIDE or not depth:
            return False
        first = list(islice(members(value), _GLANCE))
        if key in _PAGES and is_list(value) and all(isinstance(item, dict) for _, item in first):
            return True
        if type(value) is dict and self._table(value):
            return True
        return bool(self._own_text(value)) or any(self._holds_posts(*each, depth - 1) for each in first)

    def _is_text(self, key: str) -> bool:
        return plain(key) in self._text_names if self._text_names else role_of(key) == "text"

    def _own_text(self, value: Any) -> str | None:
        """Return the key of an object's text. Telegram writes a formatted one as a list."""
        for key, member in value.items() if isinstance(value, dict) else ():
            scalar = member is None or type(member) in (str, float)
            if self._is_text(key) and (
                scalar or (key == "text" and type(member) is list and "date" in value and "type" in value)
            ):
                return str(key)
        return None

    def _text_path(self, value: Any, depth: int) -> Path:
        if key := self._own_text(value):
            return (key,)
        for key, member in value.items() if isinstance(value, dict) and depth else ():
            if key not in _ASIDE and (path := self._text_path(member, depth - 1)):
                return key, *path
        return ()

    def _table(self, value: Record) -> Iterator[Record] | None:
        """Return the rows of a table that pandas wrote column by column, or with `orient="split"`."""
        if is_list(value.get("columns")) and is_list(value.get("data")):
            names = whole(value["columns"])
            rows = (whole(row) for _, row in members(value["data"]))
            labels = chain(members(value.get("index")), repeat((None, None)))
            return (
                {"index": label, **dict(zip(map(str, names), row, strict=False))}
                if type(row) is list
                else row
                for row, (_, label) in zip(rows, labels, strict=False)
            )
        tops = {name: list(islice(members(column), _GLANCE)) for name, column in value.items()}
        index, *others = {tuple(key for key, _ in top) for top in tops.values()} or [()]
        if others or not index or any(key and role_of(key) for key in index):
            return None
        texts = (top[0][1] for name, top in tops.items() if self._is_text(name))
        unnamed = len(value) > 1 and index[0] == "0" and not isinstance(tops[next(iter(value))][0][1], dict)
        return self._rows(value) if unnamed or any(not isinstance(t, dict | list) for t in texts) else None

    def _rows(self, columns: Record) -> Iterator[Record]:
        for cells in zip_longest(*map(members, columns.values())):
            if None in cells or len({index for index, _ in cells}) > 1:
                raise InputError(f"{self._name}: the columns do not all have the same rows")
            row = {name: whole(cell) for name, (_, cell) in zip(columns, cells, strict=True)}
            yield row if cells[0][0] is None else {"index": cells[0][0], **row}

    def _history(self, value: Record) -> Iterator[Record] | None:
        """Return the posts of a record such as {"user": "ana", "posts": ["a", "b"], "dates": [...]}."""
        keys = [key for key in value if self._is_text(key) and key != "text" and is_list(value[key])]
        if len(keys) != 1 or not (_signed(value) or self._named.intersection(map(plain, value))):
            return None
        if any(type(text) is not str for _, text in islice(members(value[keys[0]]), 1)):
            return None
        value = whole(value)
        count = len(value[keys[0]])
        lists = {key: each for key, each in value.items() if type(each) is list and len(each) == count}
        shared = {
            key: each for key, each in value.items() if role_of(key) != "id" or plain(key) in self._named
        }
        return ({**shared, **{key: each[n] for key, each in lists.items()}} for n in range(count))


def _signed(value: Record) -> bool:
    return "subject" in map(role_of, value)
