"""Dates as sources spell them, to seconds since 1970."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.values import BadValue, as_string, quoted

_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)[/.-](\d\d?)[/.-]\d\d")
_STAMP = re.compile(r"[0-9]{8}|20[0-9]{10}|[0-9]{14}")  # 20240131, 202401311830, 20240131183000
_NUMBER = re.compile(rf"(?!({_STAMP.pattern})$)[0-9]+(\.[0-9]*)?([eE]\+?[0-9]+)?")
# The parser would follow POSIX, where GMT+1 lies west of Greenwich. Browsers add the zone's name in brackets.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][0-9:]+)(?: \(.*\))?")
_MISSING = {"", "NA", "N/A", "NaN", "NaT", "nan", "NULL", "null", "None"}
_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1900, 9999))


def day_order(columns: Columns, values: Iterable[Any]) -> bool | None:
    """Return whether the day comes first: as the user says, or as dates such as 31/01/2024 all show."""
    if "dates" in columns:
        return columns["dates"] == "day-first"
    matches = filter(None, (_DAY_AND_MONTH.match(str(value)) for value in values))
    orders = {int(match[1]) > 12 for match in matches if max(map(int, match.groups())) > 12}
    return orders.pop() if len(orders) == 1 else None


def as_time(value: Any, day_first: bool | None = None) -> float | None:
    """Read a date, or seconds or milliseconds since 1970. A time without a zone is UTC."""
    if type(value) is int and 0 <= value < 10**11:
        return float(value)
    text = (value if type(value) is str else as_string(value, "the date")).strip()
    if text in _MISSING:
        return None
    try:
        if text[4:5] != "-" and _NUMBER.fullmatch(text):
            seconds = _number(text, typed=isinstance(value, str))
        else:
            time = _date(text, day_first)
            seconds = time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()
    except BadValue:
        raise
    except (ValueError, OverflowError):
        raise BadValue(f"{quoted(text)} is not a date; write it as 2024-01-31 18:30:00") from None
    if not _FIRST <= seconds <= _LAST:
        raise BadValue(f"{quoted(text)} is not a date between the years 1900 and 9999")
    return seconds


def _number(text: str, typed: bool) -> float:
    number = float(text)
    if typed and 0 < number < 1e8:
        raise BadValue(f"{quoted(text)} is a number, not a date; format the column as dates")
    return number / 1000 if number >= 1e11 else number


def _date(text: str, day_first: bool | None) -> datetime:
    if _STAMP.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:]:0<6}")
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return _spelt_out(_NAMED_OFFSET.sub(r" \1", text), day_first)


def _spelt_out(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    match = _DAY_AND_MONTH.match(text)
    if match and day_first is None:
        first, second = map(int, match.groups())
        if first != second and max(first, second) <= 12:
            raise BadValue(
                f"{quoted(text)} could have the day or the month first; "
                "add --columns dates=day-first or dates=month-first"
            )
    # The parser fills gaps from its default, so only a whole date is the same under two defaults.
    one, other = (
        parser.parse(text, default=default, dayfirst=bool(match and day_first), tzinfos=_zone)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    if one != other:
        raise ValueError("the date is partial")
    if match and day_first is not None and one.day != int(match[1 if day_first else 2]):
        raise BadValue(f"{quoted(text)} does not have the {'day' if day_first else 'month'} first")
    return one


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise BadValue(f"the time zone {quoted(name)} is ambiguous; write an offset such as -05:00")
    return offset
