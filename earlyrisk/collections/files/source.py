"""One open file, wherever it lies, and its bytes as text."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from earlyrisk.collections.report import Report
from earlyrisk.errors import InputError

MAX_LINE = 16 * 2**20
HEADER_ROWS = 30  # how far down a header may lie

Row = tuple[int, list[str]]  # its number and its cells

_BLOCK = 2**16
# What Excel saves a CSV in, on Windows in each region and on a Mac.
_CODE_PAGES = [*(f"cp{n}" for n in range(1250, 1258)), "cp874", "cp932", "gb18030", "cp949", "mac-roman"]
_PUNCTUATION = "€…‘’“”•–—™\xa0¡£©«®°·»½¿".encode("cp1252")


class NotPosts(InputError):
    """A file holds something else. Among other files it is skipped; on its own it is an error."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.reason = reason


@dataclass(frozen=True)
class Source:
    """A file. Records that come from no file, such as a DataFrame's, have a source with only a name."""

    name: str  # as messages show it
    report: Report = field(default_factory=Report)
    # From the name that the user gave downwards, without a compression suffix.
    path: PurePosixPath = field(default_factory=PurePosixPath)
    stream: "io.BufferedReader[Any]" = field(default_factory=lambda: io.BufferedReader(io.BytesIO()))
    alone: bool = True  # the user named this very file
    encoding: str | None = None  # as the user named it
    beside: Callable[[str], Iterator["Source"]] = lambda pattern: iter(())  # opens files in the same folder

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def head(self) -> str:
        """Return the first characters that are not white space, without consuming them."""
        start = self.stream.peek()[:4096]
        return start.decode(json.detect_encoding(start[:4]), errors="replace").lstrip()

    def data(self, limit: int) -> bytes:
        data = bytearray()
        while chunk := self.stream.read(_BLOCK):
            data += chunk
            self._check_size(len(data), limit)
        return bytes(data)

    def text(self, limit: int) -> str:
        blocks, size = [], 0
        for block in self.blocks():
            blocks.append(block)
            self._check_size(size := size + len(block), limit)
        return "".join(blocks)

    def blocks(self) -> Iterator[str]:
        """Yield the text in pieces. The encoding is settled by the first piece that is not ASCII."""
        encoding = self.encoding or json.detect_encoding(self.stream.peek()[:4])  # a mark, or UTF-16's zeros
        settled = encoding != "utf-8" or bool(self.encoding)
        decoder, line, more = codecs.getincrementaldecoder(encoding)(), 1, True
        while more:
            data = self.stream.read(_BLOCK)
            more = bool(data)
            if not settled and not data.isascii():
                data += self.stream.read(_BLOCK)
                encoding, settled = _encoding_of(data), True
                decoder = codecs.getincrementaldecoder(encoding)()
                if encoding != "utf-8":
                    advice = "if its letters come out wrong, add --columns encoding=NAME"
                    self.report.note(f"a file that is not UTF-8 was read as {encoding}; {advice}", self.name)
            try:
                text = decoder.decode(data, final=not more)
            except UnicodeError as error:
                line += getattr(error, "object", b"")[: getattr(error, "start", 0)].count(b"\n")
                raise InputError(
                    f"{self.name} line {line}: the text is not {encoding.upper().removesuffix('-SIG')}; "
                    'mend that line, or save the file as UTF-8 (in Excel, "CSV UTF-8")'
                ) from None
            line += text.count("\n")
            yield text

    def lines(self) -> Iterator[str]:
        """Yield each line with its end. LF, CRLF and CR end one; U+2028 does not."""
        return chain.from_iterable(map(io.StringIO, self._whole_lines()))

    def _whole_lines(self) -> Iterator[str]:
        translate = io.IncrementalNewlineDecoder(None, translate=True).decode
        begun: list[str] = []
        line, size = 1, 0
        for block in self.blocks():
            ended, end, rest = translate(block).rpartition("\n")
            if end:
                yield _without_marks("".join([*begun, ended, end]))
                begun, line, size = [], line + ended.count("\n") + 1, 0
            begun.append(rest)
            if (size := size + len(rest)) >= MAX_LINE:
                raise InputError(f"{self.name} line {line}: over the limit of {MAX_LINE >> 20} MiB a line")
        yield _without_marks("".join([*begun, translate("", final=True)]))

    def _check_size(self, size: int, limit: int) -> None:
        if size > limit:
            raise InputError(f"{self.name} is over {limit >> 20} MiB, the limit for this kind of file")


def _without_marks(lines: str) -> str:
    """Each of several joined files may bring its byte order mark."""
    return lines.removeprefix("\ufeff").replace("\n\ufeff", "\n")


def _encoding_of(data: bytes) -> str:
    """Mostly valid UTF-8 is damaged UTF-8. A code page would garble all its accents and hide the damage."""
    valid = data.decode(errors="ignore")
    faults = len(data.decode(errors="replace")) - len(valid)
    if not faults or faults <= len(valid) - len(valid.encode("ascii", "ignore")):
        return "utf-8"
    import chardet

    accented = b"\n".join(line for line in data.splitlines() if not line.isascii())
    guess = chardet.detect(accented, include_encodings=_CODE_PAGES)
    # English, and text with only a few kinds of accent, fit many code pages equally well.
    letters = {byte for byte in accented if byte > 127 and byte not in _PUNCTUATION}
    telling = guess["encoding"] and guess["language"] != "en" and len(letters) > 3
    return str(guess["encoding"]) if telling else "Windows-1252"
