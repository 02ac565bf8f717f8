"""The `--columns` settings, and the names that columns usually have."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from earlyrisk.collections.values import BadValue, as_subject, quoted
from earlyrisk.errors import InputError

Columns = Mapping[str, str]
Record = dict[str, Any]

NONE = "-"

_USUAL = {
    "subject": "subject subjectid user userid username author authorid authorname nick nickname screenname "
    "person personid participant participantid patient patientid",
    "text": "text body content message post posts posttext textdata selftext tweet tweets tweettext fulltext "
    "comment commenttext writing",
    "title": "title posttitle",
    "time": "time date datetime timestamp created createdat createdutc postedat postcreated postdate",
    "id": "id postid messageid tweetid commentid",
    "round": "round",
    "label": "label labels class classlabel classlabels gold truth target",
}
ROLES = tuple(_USUAL)
_USUAL_ROLES = {name: role for role, names in _USUAL.items() for name in names.split()}
# These count only where no column has a usual name.
_RARER = {
    "subject": re.compile(
        r"(user|author|from(user)?|sender|creator|poster|writer|redditor|speaker|account(?=.))"
        r"(id|idstr|did|uuid|name|username|screenname|displayname|nickname|handle|acct|login|email)?|by|handle|uid|email|fromiduserid"
    ),
    "text": re.compile(
        r"contents|caption|msg|(raw|post|message|comment|status|body|text)(text|body|content)"
        r"|(content|body)(rendered|raw)"
    ),
}
_SETTINGS = ("person", "context", "sheet", "dates", "encoding")
_DATE_ORDERS = ("day-first", "month-first")


def check_columns(columns: Columns | None) -> Columns:
    """Refuse unknown roles, and settings that cannot be followed."""
    columns = columns or {}
    for role in columns:
        if role not in (*ROLES, *_SETTINGS):
            raise InputError(f"--columns: {role!r} is not one of {', '.join((*ROLES, *_SETTINGS))}")
    if columns.get("dates", _DATE_ORDERS[0]) not in _DATE_ORDERS:
        raise InputError(f"--columns: dates is {' or '.join(_DATE_ORDERS)}")
    if columns.get("context", NONE) != NONE:
        raise InputError(f"--columns: context can only be {NONE}, which leaves it out")
    if "person" in columns and "subject" in columns:
        raise InputError("--columns: give person or subject, not both")
    try:
        as_subject(columns.get("person", "anyone"))
        "a".encode(columns.get("encoding", "utf-8"))
    except BadValue:
        raise InputError(f"--columns: {columns['person']!r} cannot be a person's id") from None
    except (LookupError, UnicodeError):
        raise InputError(f"--columns: {columns['encoding']!r} is not an encoding such as cp1252") from None
    return columns


def usual_names(role: str) -> list[str]:
    return _USUAL[role].split()


@lru_cache(4096)
def plain(name: str) -> str:
    """Return a name without case, spaces or punctuation."""
    return re.sub(r"[\s_.:-]+", "", name).casefold()


def usual_role(name: str) -> str | None:
    return _USUAL_ROLES.get(plain(name))


@lru_cache(4096)
def role_of(name: str) -> str | None:
    """Return the role that a name suggests, whether the name is a usual or a rarer one."""
    if name.endswith("._"):  # Telethon puts an object's type there
        return None
    rarer = (role for role, names in _RARER.items() if names.fullmatch(plain(name)))
    return usual_role(name) or next(rarer, None)


def roles_among(names: Iterable[str], columns: Columns) -> set[str]:
    """Return the roles that some of the names could play. A table's cells may be passed as names."""
    chosen = {plain(name): role for role, name in columns.items() if role in ROLES and name != NONE}
    short = [name for name in names if len(name) < 200]
    return set(filter(None, (chosen.get(plain(name)) or role_of(name) for name in short)))


def dig(record: Any, path: Iterable[str]) -> Any:
    """Return the value at a path of keys, or None."""
    for key in path:
        if type(record) is not dict:
            return None
        record = record.get(key)
    return record


def no_column(role: str, names: Sequence[str]) -> str:
    return f"no {role} column: name it with --columns {role}=NAME; {listing(names)}"


def listing(names: Sequence[str]) -> str:
    return f"the columns are {', '.join(map(quoted, names[:30]))}{', ...' if len(names) > 30 else ''}"
