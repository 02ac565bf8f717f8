"""Which column, or JSON key, plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence

from earlyrisk.collections.values import BadValue, quoted
from earlyrisk.errors import InputError

Columns = Mapping[str, str]
NONE = "-"

_NAMES = {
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
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_DATE_ORDERS = ("day-first", "month-first")


def check_columns(columns: Columns | None) -> Columns:
    """Refuse unknown roles. Besides the roles, `sheet` and `dates` say how a table is read."""
    known = [*_NAMES, "sheet", "dates"]
    for role, name in (columns or {}).items():
        if role not in known:
            raise InputError(f"--columns: {role!r} is not one of {', '.join(known)}")
        if role == "dates" and name not in _DATE_ORDERS:
            raise InputError(f"--columns: dates is {' or '.join(_DATE_ORDERS)}")
    return columns or {}


def usual_names(role: str) -> list[str]:
    return _NAMES[role].split()


def plain(name: str) -> str:
    """Return a name without case, spaces or punctuation."""
    return re.sub(r"[\s_.:-]+", "", name).casefold()


def roles_among(names: Iterable[str], columns: Columns) -> set[str]:
    """Return the roles that some of the names could play."""
    roles = _ROLES | {plain(name): role for role, name in columns.items() if role in _NAMES and name != NONE}
    return {roles[key] for key in map(plain, names) if key in roles}


def find_column(role: str, names: Sequence[str], columns: Columns) -> str | None:
    """Return the column that the user chose for a role, or else the only one with a usual name."""
    if columns.get(role) == NONE:
        return None
    if role in columns:
        found = [name for name in names if plain(name) == plain(columns[role])]
        if not found:
            raise BadValue(f"there is no column {columns[role]!r}; {_listing(names)}")
    else:
        taken = {plain(name) for other, name in columns.items() if other in _NAMES}
        usual = [name for name in names if _ROLES.get(plain(name)) == role and plain(name) not in taken]
        found = [name for name in usual if plain(name) == role] or usual
    if len(found) > 1:
        raise BadValue(
            f"{' and '.join(map(quoted, found))} could each be the {role}; choose with --columns {role}=NAME"
        )
    return found[0] if found else None


def need_column(role: str, names: Sequence[str], columns: Columns) -> str:
    if found := find_column(role, names, columns):
        return found
    raise BadValue(no_column(role, names))


def no_column(role: str, names: Sequence[str]) -> str:
    return f"no {role} column: name it with --columns {role}=NAME; {_listing(names)}"


def _listing(names: Sequence[str]) -> str:
    return f"the columns are {', '.join(map(quoted, names[:20]))}{', ...' if len(names) > 20 else ''}"
