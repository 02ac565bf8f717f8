"""Files that name people at risk: private, never half written, and safe to open in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import mkstemp
from typing import Any, BinaryIO

# Where a cell could begin, and a formula would.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])""")


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Write a file that only its owner can read. It replaces the one at `path` only once it is whole."""
    if _is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    target, draft = path.resolve(), ""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        handle, draft = mkstemp(prefix=".earlyrisk-", dir=target.parent)
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(target)
    except OSError as error:
        if not draft or error.filename in (None, draft):
            error.filename = str(path)
        raise
    finally:
        if draft:
            Path(draft).unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced. Nor can /dev/stdout, even where it leads to a file."""
    return path.match("/dev/stdout") or path.match("/dev/fd/*") or (path.exists() and not path.is_file())


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> Iterator[bytes]:
    """Yield CSV in which no text is a formula, whichever separator the spreadsheet expects."""
    line = io.StringIO()
    writer = csv.writer(line)
    for cells in chain([columns], ([_inert(row[column]) for column in columns] for row in rows)):
        writer.writerow(cells)
        yield line.getvalue().encode()
        line.seek(0)
        line.truncate()


def _inert(value: Any) -> Any:
    return _FORMULA.sub("'", value) if isinstance(value, str) else value
