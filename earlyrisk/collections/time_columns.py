"""Finding the column that tells when a post was written, whatever its name."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from earlyrisk.collections.columns import Columns, plain
from earlyrisk.collections.times import NotADate, as_time, day_order
from earlyrisk.collections.values import MISSING, BadValue

_CLOCK = re.compile(r"\s*\d\d?:\d\d")
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-.]\d\d?[-.](\d{4}|\d\d )|\d\d?/\d\d?/\d\d|[A-Za-z]{3}\b.*\b\d{4}\b"
)
_EPOCH = re.compile(r"1\d{9}(\d{3}){0,3}(\.\d+)?|1\.\d+[eE]\+?(0?9|12|15|18)")
_STAMP = re.compile(r"(19|20)\d{6}")
_SERIAL = re.compile(r"[34]\d{4}(\.\d+)?")  # a spreadsheet's count of days, from 1982 to 2036
_TIME_NAME = re.compile(
    r"time|date|day|hour|utc|stamp|epoch|unix|creat|posted|publish|sent$|when|^(ts?|index)$|at$"
)
_OTHER_EVENT = re.compile(
    r"birth|dob|join|regist|signup|since|diagnos|edit|updat|modif|delet|expir|last|parent|quot|retweet|replied|"
    r"retriev|scrap|crawl|fetch|collect|download|loaded|export|ingest|annot|label|zone"
)
_MAYBE_OTHER = re.compile(r"member|account|user|author|profile|first|thread|indexed")
_SAME_TIME = 38 * 3600  # a day without its clock, in another zone
_TRIED = 50


def is_clock(texts: Sequence[str]) -> bool:
    """Whether a column holds only the time of day."""
    return any(_CLOCK.match(text) and not _DATE.search(text[:70]) for text in texts[:_TRIED])


def is_named_like_time(name: str) -> bool:
    return bool(re.search(r"(time|date|datum|fecha|posted|published|when)$", plain(name)))


def holds_dates(values: Sequence[Any]) -> bool:
    given = (value for value in values if str(value).strip() not in MISSING)
    verdicts = list(map(_is_date, islice(given, 3)))
    if not all(verdicts):
        verdicts += map(_is_date, islice(given, _TRIED))
    return 2 * sum(verdicts) > len(verdicts)


def may_be_dates(name: str, texts: Sequence[str], values: Sequence[Any]) -> bool:
    """Whether a column with no usual name holds dates. Serials count, so that they are refused."""
    first, timely = texts[0] if texts else "", _TIME_NAME.search(plain(name))
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?([eE]\+?[0-9]+)?", first):
        if is_named_like_time(name) and all(map(_SERIAL.fullmatch, texts)):
            return True
        if timely:
            return bool(_EPOCH.fullmatch(first) or _STAMP.match(first)) and holds_dates(values)
        return not re.search(r"id|count|num", plain(name)) and all(map(_EPOCH.fullmatch, texts))
    return 0 < len(first) < 70 and bool(timely or _DATE.search(first)) and holds_dates(values)


def tells_writing(name: str, texts: Sequence[str], varies: Callable[[], bool]) -> bool:
    """Whether such a column is about the post. `varies` says if one subject has several values in it."""
    if _OTHER_EVENT.search(plain(name)) or (
        _EPOCH.fullmatch(texts[0]) and not _TIME_NAME.search(plain(name))
    ):
        return False
    return not _MAYBE_OTHER.search(plain(name)) or varies()


def may_be_clock(name: str) -> bool:
    return bool(re.search("(time|hour|clock)$", plain(name))) and not _OTHER_EVENT.search(plain(name))


def same_times(columns: Columns, values: Sequence[Sequence[Any]]) -> bool:
    """Whether several columns spell one time, each in its own way."""
    orders = [day_order(columns, column) for column in values]
    for row in list(zip(*values, strict=True))[:_TRIED]:
        with suppress(BadValue):
            times = [time for time in map(as_time, row, orders) if time is not None]
            if times and max(times) - min(times) > _SAME_TIME:
                return False
    return True


def _is_date(value: Any) -> bool:
    try:
        return as_time(value) is not None
    except NotADate:
        return False
    except BadValue:  # its zone, or its order of day and month, is ambiguous
        return not isinstance(value, list)
