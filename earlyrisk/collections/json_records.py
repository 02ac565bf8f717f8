"""JSON Lines, or one JSON list of objects."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from earlyrisk.collections.sources import NotPosts, Source
from earlyrisk.errors import InputError

MAX_DOCUMENT = 512 * 2**20

_decode = msgspec.json.Decoder().decode


def json_records(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object with its place."""
    head = source.head()
    whole = head.startswith("[") or (
        source.suffix == ".json" and head.partition("\n")[0].strip() in ("{", "")
    )
    for number, (place, record) in enumerate(_items(source) if whole else _lines(source)):
        if not isinstance(record, dict):
            if number == 0:
                raise NotPosts(source.name, "the JSON holds no objects")
            raise InputError(f"{source.name} {place}: not a JSON object")
        yield place, record


def _lines(source: Source) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if not line.isspace():
            yield f"line {number}", _parse(source, line.rstrip(), number)


def _items(source: Source) -> Iterator[tuple[str, Any]]:
    text = source.text(MAX_DOCUMENT)
    try:
        raws = msgspec.json.decode(text, type=list[msgspec.Raw])  # decoded one at a time, to save memory
        items: Any = (_parse(source, str(raw, "utf-8"), 1) for raw in raws)
    except (msgspec.DecodeError, RecursionError):
        value = _parse(source, text, 1)
        items = value if isinstance(value, list) else [value]
    for number, item in enumerate(items, 1):
        yield f"item {number}", item


def _parse(source: Source, text: str, first_line: int) -> Any:
    try:
        try:
            return _decode(text)
        except msgspec.DecodeError:
            # Real exports hold NaN, raw control characters and half an emoji, which only `json` accepts.
            return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        cause = error.msg.removesuffix(" at")
        if re.match(r"[]}`/#]", text[error.pos :]):
            cause = "a trailing comma, a comment or a code fence"
        raise InputError(f"{source.name} {place}: not valid JSON ({cause})") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{source.name} line {first_line}: the JSON is too deep, or a number too long"
        ) from None
