"""One open file, wherever it lies, and its bytes as text."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from earlyrisk.errors import InputError

MAX_LINE = 16 * 2**20
HEADER_ROWS = 30  # how far down a header may lie

Row = tuple[str, list[str]]  # its place and its cells


class NotPosts(InputError):
    """A file holds something else. Among other files it is skipped; on its own it is an error."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.reason = reason


@dataclass(frozen=True)
class Source:
    name: str  # as messages show it
    path: PurePosixPath  # from the name that the user gave downwards, without a compression suffix
    stream: "io.BufferedReader[Any]"
    alone: bool  # the user named this very file

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def head(self) -> str:
        """Return the first characters that are not white space, without consuming them."""
        start = self.stream.peek()[:4096]
        return start.decode(_encoding(start), errors="replace").lstrip()

    def data(self, limit: int) -> bytes:
        data = bytearray()
        while chunk := self.stream.read(2**18):
            data += chunk
            if len(data) > limit:
                raise InputError(f"{self.name} is over {limit >> 20} MiB, the limit for this kind of file")
        return bytes(data)

    def text(self, limit: int) -> str:
        data = self.data(limit)
        try:
            return data.decode(_encoding(data))
        except UnicodeDecodeError as error:
            raise self._undecodable(error, 0) from None

    def lines(self) -> Iterator[str]:
        """Yield each line. LF, CRLF and CR end one; U+2028 does not."""
        text = io.TextIOWrapper(self.stream, _encoding(self.stream.peek()))
        count = 0
        try:
            while line := text.readline(MAX_LINE):
                count += 1
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"{self.name} line {count}: over the limit of {MAX_LINE >> 20} MiB a line"
                    )
                yield line.removeprefix("\ufeff")  # each of several joined files may bring its mark
        except UnicodeDecodeError as error:
            raise self._undecodable(error, count) from None

    def _undecodable(self, error: UnicodeDecodeError, lines_before: int) -> InputError:
        line = lines_before + error.object[: error.start].count(b"\n") + 1
        return InputError(
            f'{self.name} line {line}: the text is not UTF-8; save the file as UTF-8 (in Excel, "CSV UTF-8")'
        )


def _encoding(start: bytes) -> str:
    return json.detect_encoding(start[:4])  # UTF-8, or UTF-16 as Windows tools write it
