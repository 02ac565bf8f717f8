"""Single values as sources spell them: ids, texts and whole numbers."""

import math
from typing import Any

from earlyrisk.errors import InputError
from earlyrisk.records import MAX_ID_LENGTH, check_id, storable

_REMOVED = ("[deleted]", "[removed]")


class BadValue(InputError):
    """A value is wrong. Whoever knows the record's place puts that before the message."""


def quoted(value: Any) -> str:
    """Quote a value for a message, unless it could be the text of a post that is in the wrong column."""
    text = str(value)
    words = sum(word.isalpha() for word in text.split())
    return f'"{text}"' if len(text) <= 40 and words <= 2 and text.isprintable() else "(a longer text)"


def as_string(value: Any, field: str) -> str:
    """Return a scalar as it was typed, and a missing one as the empty string."""
    if type(value) is str:
        return value
    if isinstance(value, list | dict):
        raise BadValue(f"{field} is a JSON {'list' if isinstance(value, list) else 'object'}, not a string")
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value)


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


def as_count(value: Any, field: str) -> int:
    try:
        number = float(as_string(value, field))
    except ValueError:
        number = math.nan
    if not (0 <= number < 2**53 and number.is_integer()):
        raise BadValue(f"{field} is {quoted(value)}, not a whole number")
    return int(number)
