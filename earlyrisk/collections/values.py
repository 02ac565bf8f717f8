"""Single values as sources spell them: subjects, ids, texts and whole numbers."""

import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ID_LENGTH, check_id, storable

# How Python, pandas, R, JavaScript, databases and spreadsheets write a missing value. "Nan" is a name.
MISSING = {"", "\\N", *"None NA N/A n/a #N/A <NA> NaN nan NaT NULL null undefined".split()}  # noqa: SIM905

_REMOVED = ("[deleted]", "[removed]")
_STAND_INS = [*_REMOVED, "[unknown]", "[unavailable]", "deleted", "deleted user", "deleted account"]
_STAND_INS += ["anonymous", "unknown"]
_NOT_PEOPLE = {
    prefix + name: reason
    for name, reason in (
        dict.fromkeys((*MISSING, "none", "NONE", "-", "?"), "there is no author")
        | {
            spelt(name): f"the author is {name}, which stands for many people"
            for name in _STAND_INS
            for spelt in (str, str.title, str.upper)
        }
        | {"456226577798135808": "the author is Discord's one id for all deleted accounts"}
        | {"AutoModerator": "the author is the AutoModerator bot"}
    ).items()
    for prefix in ("", "u/", "/u/", "@")
}
_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+)[eE]\+?|[eE]\+)(\d\d)|\d{16,}[.,]0+")


class BadValue(InputError):
    """A value is wrong. Whoever knows the record's place puts that before the message."""


class Nobody(BadValue):
    """A row's author is missing, or is not one person."""


class Rounded(BadValue):
    """A subject's id has lost its last digits."""

    def __init__(self) -> None:
        super().__init__(
            "a spreadsheet has rounded the subject, or another tool that took the id for a number. "
            "That can merge people; use the original file, or import its ids as text"
        )


class Formula(str):
    """A workbook's formula for which no value was saved. Only a post's text can be read from one."""


def quoted(value: Any) -> str:
    """Quote a value for a message, unless it could be the text of a post that is in the wrong column."""
    text = str(value)
    words = sum(word.isalpha() for word in text.split())
    return f'"{text}"' if len(text) <= 40 and words <= 2 and text.isprintable() else "(a longer text)"


def filled(value: Any) -> bool:
    if type(value) is str:
        return bool(value.strip())
    return value is not None and value == value  # NaN differs from itself


def as_string(value: Any, field: str) -> str:
    """Return a scalar as it was typed, and a missing one as the empty string."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, list | dict):
        raise BadValue(f"{field} is a JSON {'list' if isinstance(value, list) else 'object'}, not a string")
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        # From 2**53 on, a float cannot hold every whole number. The exponent shows that to `is_rounded`.
        return f"{value:.15e}" if 2**53 <= value < 1e16 else str(value).removesuffix(".0")
    if isinstance(value, Formula) and field not in ("the text", "the title"):
        raise BadValue(f"{field} is a formula with no saved value; open the workbook and save it again")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_text(value: Any, field: str = "the text") -> str:
    text = (value if type(value) is str else as_string(value, field)).strip()
    if text.isascii():
        return "" if text in _REMOVED else text
    try:
        text.encode()  # far quicker than searching for half a surrogate pair
    except UnicodeEncodeError:
        return storable(text)
    return text


def as_id(value: Any, field: str) -> str:
    text = (value if type(value) is str else as_string(value, field)).strip()
    if not text:
        raise BadValue(f"{field} is missing")
    if len(text) > MAX_ID_LENGTH or not text.isprintable():
        try:
            check_id(field, text)
        except InputError as error:
            raise BadValue(str(error)) from None
    return text


def as_subject(value: Any) -> str:
    """Return the id of one person. Raise `Nobody` or `Rounded` for an id that several could share."""
    text = (value if type(value) is str else as_string(value, "the subject")).strip()
    if text in _NOT_PEOPLE:
        raise Nobody(_NOT_PEOPLE[text])
    if ("+" in text or "." in text or "," in text) and is_rounded(text):
        raise Rounded
    return text if len(text) <= MAX_ID_LENGTH and text.isprintable() else as_id(text, "the subject")


def is_nobody(subject: str) -> bool:
    return subject in _NOT_PEOPLE


def is_rounded(id: str) -> bool:
    """Whether an id was written as a floating-point number that may have lost digits."""
    match = _SCIENTIFIC.fullmatch(id)
    if not match or not match[2]:
        return bool(match)
    digits, exponent = len(match[1] or ""), int(match[2])
    return "E" in id or exponent >= 15 or 3 <= digits < exponent  # R writes 100000, exactly, as 1e+05


def padded_with_zeros(ids: Iterable[Any]) -> bool:
    """Whether long ids were all rounded and then written out in full, as in 1183420991827360000."""
    long = {id for id in set(map(str, ids)) if len(id) >= 18 and id.isascii() and id.isdigit()}
    digits = {id: len(id.rstrip("0")) for id in long}
    if not all(digits[id] >= 12 and Decimal(repr(float(id))) == Decimal(id) for id in long):
        return False
    return sum(len(id) - digits[id] for id in long) >= 4  # fewer zeros could be chance


def as_count(value: Any, field: str) -> int:
    try:
        number = float(as_string(value, field))
    except ValueError:
        number = math.nan
    if not (0 <= number < 2**53 and number.is_integer()):
        raise BadValue(f"{field} is {quoted(value)}, not a whole number")
    return int(number)
