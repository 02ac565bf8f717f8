"""The values in a JSON file of any size, with little of it in memory.

Real exports hold NaN, raw control characters and half an emoji. Of Python's parsers only `json` takes all
three, and it does not stream, so it is run here on a window that moves along the text.
"""

import io
import json
import marshal
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import IO, Any

import msgspec

from earlyrisk.collections.files.source import Source
from earlyrisk.errors import InputError

MAX_STRING = 32 * 2**20
WINDOW = 2**20  # a list or object with more characters is read member by member

Member = tuple[Any, Any]

_decode = msgspec.json.Decoder().decode
_raw_decode = json.JSONDecoder(strict=False).raw_decode
_skip_space = re.compile("[ \t\r\n\ufeff]*").match
_SCRIPT = re.compile(r"\s*window\.YTD\.(\w+)[\w.]*\s*=")  # X's archive assigns its JSON to a variable
_OPENING = re.compile(r'\s*(\{\s*"[^"]{0,50}")')  # an object's brace and first key
_BATCH = 2**15
_FEW_KEYS = 256
_MARGIN = 16  # a number or word that ends this near the window's end may be cut


def json_values(source: Source) -> tuple[str, Iterator[Member]]:
    """Return "line" and each line's value with its number, or "item" and the file's items with None."""
    head = source.head()
    first, ended, _ = head.partition("\n")
    if source.suffix in (".jsonl", ".ndjson"):
        in_lines = not head.startswith("[") and first.strip() != "{"
    else:
        in_lines = bool(ended) and head.startswith("{") and first.rstrip().endswith("}")
    return ("line", _lines(source)) if in_lines else ("item", _Window(source).values())


def script_name(source: Source) -> str | None:
    """Return which part of an X archive a file is, such as "tweets"."""
    match = _SCRIPT.match(source.head())
    return match[1] if match else None


def _lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        try:
            yield number, _decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError):
            if not line.isspace():
                try:
                    yield number, json.loads(line.rstrip(), strict=False)
                except (ValueError, RecursionError) as error:
                    raise _invalid(source, error, number, 0) from None


def _invalid(source: Source, error: Exception, line: int, column: int) -> InputError:
    """Place an error in a text that begins at this line, after so many characters of it."""
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{source.name} line {line}: the JSON is too deep, or a number too long")
    place = f"line {line + error.lineno - 1}, column {error.colno + (column if error.lineno == 1 else 0)}"
    cause = error.msg.removesuffix(" at")
    if error.doc.startswith(tuple("]}`/#"), error.pos):
        cause = "a trailing comma, a comment or a code fence"
    return InputError(f"{source.name} {place}: not valid JSON ({cause})")


class Large:
    """A list, or an object with many keys, that is too long for memory and is kept in a temporary file."""

    def __init__(self, is_list: bool, file: IO[bytes], batches: Iterable[list[Member]]) -> None:
        self.is_list, self._file = is_list, file
        self._parts: list[list[Member] | tuple[int, int]] = []
        for batch in batches:
            try:
                packed = marshal.dumps(batch)
            except ValueError:  # a member is large too, so it is in the file already
                self._parts.append(batch)
            else:
                self._parts.append((file.seek(0, io.SEEK_END), file.write(packed)))

    def __iter__(self) -> Iterator[Member]:
        for part in self._parts:
            if isinstance(part, tuple):
                self._file.seek(part[0])
                part = marshal.loads(self._file.read(part[1]))
            yield from part


class Pieced(dict[str, Any]):
    """A long object with few keys. Its members may be `Large`."""


def members(value: Any) -> Iterable[Member]:
    """Return the members of a list or object, each with its key, which in a list is None."""
    if isinstance(value, dict):
        return value.items()
    return zip(repeat(None), value) if type(value) is list else value if type(value) is Large else ()


def is_list(value: Any) -> bool:
    return type(value) is list or (type(value) is Large and value.is_list)


def whole(value: Any) -> Any:
    """Return a value with all of it in memory."""
    if type(value) not in (Large, Pieced):
        return value
    parts = [(key, whole(member)) for key, member in members(value)]
    return [member for _, member in parts] if is_list(value) else dict(parts)


class _TooLong(InputError):
    pass


class _Window:
    def __init__(self, source: Source) -> None:
        self._source, self._blocks = source, source.blocks()
        self._text, self._at, self._ended = "", 0, False
        self._offset, self._line, self._column = 0, 1, 0  # of the window's start
        self._spill = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115

    def values(self) -> Iterator[Member]:
        """Yield the file's value, or its list's items. An API's pages may follow one another."""
        self._extend(1)
        if script := _SCRIPT.match(self._text):
            self._at = script.end()
        with self._spill:
            while True:
                if self._peek() == "[":
                    yield from chain.from_iterable(self._batches(0))
                else:
                    yield None, self._value(0)
                if script and self._peek() == ";":
                    self._at += 1
                if not self._peek():
                    return

    def _value(self, depth: int) -> Any:
        first = self._peek()
        if first not in ("[", "{"):
            return self._decode(MAX_STRING)
        with suppress(_TooLong):
            return self._decode(WINDOW)
        if depth > 20:
            raise self._error(RecursionError())
        batches, top = self._batches(depth + 1), []
        for batch in batches if first == "{" else ():
            top += batch
            if len(top) > _FEW_KEYS:
                break
        if first == "{" and len(top) <= _FEW_KEYS:
            return Pieced(top)
        return Large(first == "[", self._spill, chain([top], batches))

    def _batches(self, depth: int) -> Iterator[list[Member]]:
        """Yield the members of the list or object that begins here, a few at a time."""
        closing = "]" if self._peek() == "[" else "}"
        self._at += 1
        more = self._peek() != closing
        while more:
            batch: list[Member] = list(zip(repeat(None), self._objects())) if closing == "]" else []
            end = self._offset + self._at + (0 if batch else _BATCH)
            more = self._goes_on(closing) if batch else True
            while more and self._offset + self._at < end:
                batch.append((self._key() if closing == "}" else None, self._value(depth)))
                more = self._goes_on(closing)
            yield batch
        self._at += 1

    def _goes_on(self, closing: str) -> bool:
        if self._peek() == closing:
            return False
        self._expect(",")
        return True

    def _objects(self) -> list[Any]:
        """Decode a list's next objects in one call, which is far quicker. A cut inside one is never valid."""
        self._extend(_BATCH)
        # The cut is before the last object that opens as this one does, since most others are nested.
        opening = _OPENING.match(self._text, self._at)
        before_last = opening and re.compile(rf"(?s).*\}}(?=,\s*{re.escape(opening[1])})")
        if before_last and (whole_ones := before_last.match(self._text, self._at, self._at + _BATCH)):
            with suppress(ValueError, msgspec.DecodeError, RecursionError):
                values: list[Any] = _decode(f"[{whole_ones[0]}]")
                self._at = whole_ones.end()
                return values
        return []

    def _decode(self, limit: int) -> Any:
        self._peek()
        while True:
            try:
                value, end = _raw_decode(self._text, self._at)
                if self._ended or end < len(self._text) - _MARGIN:
                    self._at = end
                    return value
            except json.JSONDecodeError as error:
                cut = error.pos >= len(self._text) - _MARGIN or error.msg.startswith("Unterminated")
                if self._ended or not cut:
                    raise self._error(error) from None
            except (ValueError, RecursionError) as error:
                raise self._error(error) from None
            size = len(self._text) - self._at
            if size > limit:
                line = self._line + self._text.count("\n", 0, self._at)
                raise _TooLong(
                    f"{self._source.name} line {line}: one value is over {limit >> 20} MiB, the limit"
                )
            self._extend(min(4 * size + _MARGIN, limit) + 1)

    def _key(self) -> str:
        if self._peek() != '"':
            self._expect('"')
        key: str = self._decode(MAX_STRING)
        self._expect(":")
        return key

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            cause = f"Expecting {mark!r}" if self._peek() else "the file is cut short"
            raise self._error(json.JSONDecodeError(cause, self._text, self._at))
        self._at += 1

    def _peek(self) -> str:
        """Move to the next character that is not white space, and return it. At the end it is empty."""
        while True:
            self._at = _skip_space(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._extend(1)

    def _extend(self, size: int) -> None:
        """Drop what has been read, and hold at least so many characters if the file has them."""
        held = len(self._text) - self._at
        if held >= size or self._ended:
            return
        breaks = self._text.count("\n", 0, self._at)
        self._offset, self._line = self._offset + self._at, self._line + breaks
        self._column = self._at - self._text.rfind("\n", 0, self._at) - 1 + (0 if breaks else self._column)
        parts = [self._text[self._at :]]
        while held < size and not self._ended:
            block = next(self._blocks, None)
            self._ended = block is None
            parts.append(block or "")
            held += len(parts[-1])
        self._text, self._at = "".join(parts), 0

    def _error(self, error: Exception) -> InputError:
        return _invalid(self._source, error, self._line, self._column)
