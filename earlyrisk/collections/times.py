"""Dates as sources spell them, to seconds since 1970."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from earlyrisk.collections.columns import Columns
from earlyrisk.collections.values import MISSING, BadValue, as_string, quoted

_DAY_AND_MONTH = re.compile(r"\D*(\d\d?)[/.-](\d\d?)[/.-]\d\d")
_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_STAMP = re.compile(rf"({_DAY}|20[0-9]{{10}}|[0-9]{{14}})(?:\.0)?")  # 20240131, 202401311830, 20240131183000
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]*)?([eE]\+?[0-9]+)?")
_TWEETED = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_MONTHS = {name: n for n, name in enumerate(re.findall("...", "JanFebMarAprMayJunJulAugSepOctNovDec"), 1)}
# The parser would follow POSIX, where GMT+1 lies west of Greenwich. Browsers add the zone's name in brackets.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][0-9:]+)(?: \(.*\))?")
_FAR_YEAR = re.compile(r"(000\d|[+-]?\d{5,})-\d\d-\d\d|-?infinity|<value out of range")  # the last is Arrow's
# Names such as CST, IST and BST stand for several zones each.
_ZONES = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2, "JST": 9}
_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1900, 9999))


class NotADate(BadValue):
    """A value that no setting would make a date."""


class FarDate(NotADate):
    """A date such as the year 1, which programs write where they have none."""

    def __init__(self, text: str) -> None:
        super().__init__(f"{quoted(text)} is not a date between the years 1900 and 9999")


def day_order(columns: Columns, values: Iterable[Any] = ()) -> bool | None:
    """Return whether the day comes first: as the user says, or as dates such as 31/01/2024 all show."""
    if "dates" in columns:
        return columns["dates"] == "day-first"
    matches = filter(None, (_DAY_AND_MONTH.match(str(value)) for value in values))
    orders = {int(match[1]) > 12 for match in matches if max(map(int, match.groups())) > 12}
    return orders.pop() if len(orders) == 1 else None


def is_offset(value: Any) -> bool:
    """Whether a number is too small for a time of writing, and is not a day such as 20240131."""
    return type(value) in (int, float) and 0 < value < 1e8 and not _STAMP.fullmatch(str(value))


def as_time(value: Any, day_first: bool | None = None) -> float | None:
    """Read a date, or the time since 1970 in any unit from seconds to nanoseconds. No zone means UTC."""
    if type(value) is int and 10**8 <= value < 10**11:
        return float(value)
    if value is None:
        return None
    text = (value if type(value) is str else as_string(value, "the date")).strip()
    if text in MISSING:
        return None
    try:
        if text[4:5] == "-" or not _NUMBER.fullmatch(text):
            time = _date(text, day_first)
        elif stamp := _STAMP.fullmatch(text):
            time = datetime.fromisoformat(f"{text[:8]}T{stamp[1][8:]:0<6}")
        else:
            return _in_range(_number(text, typed=isinstance(value, str)), text)
        seconds = time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()
    except BadValue:
        raise
    except (ValueError, OverflowError):
        raise NotADate(f"{quoted(text)} is not a date; write it as 2024-01-31 18:30:00") from None
    return seconds if _FIRST <= seconds <= _LAST else _in_range(seconds, text)


def _in_range(seconds: float, text: str) -> float:
    if not _FIRST <= seconds <= _LAST:
        raise FarDate(text)
    return seconds


def _number(text: str, typed: bool) -> float:
    number = float(text)
    if number < 0:
        raise FarDate(text)
    if typed and 0 < number < 1e8:
        raise NotADate(f"{quoted(text)} is a number, not a date; format the column as dates")
    return number / (1 if number < 1e11 else 1e3 if number < 1e15 else 1e6 if number < 1e17 else 1e9)


def _date(text: str, day_first: bool | None) -> datetime:
    try:
        return datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        if _FAR_YEAR.match(text):
            raise FarDate(text) from None
    if (match := _TWEETED.fullmatch(text)) and match[1] in _MONTHS:  # the parser takes 50 times as long
        return datetime.fromisoformat(f"{match[5]}-{_MONTHS[match[1]]:02}-{match[2]}T{match[3]}{match[4]}")
    return _spelt_out(_NAMED_OFFSET.sub(r" \1", text).replace("·", " "), day_first)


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
    if name in _ZONES and offset is None:
        return _ZONES[name] * 3600
    if name and offset is None:
        raise BadValue(f"the time zone {quoted(name)} is ambiguous; write an offset such as -05:00")
    return offset
