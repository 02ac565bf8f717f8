"""Short lists with a subject on each line: gold labels, counts and decisions."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path

from earlyrisk.collections.columns import plain
from earlyrisk.collections.documents import Document
from earlyrisk.collections.entries import Tally
from earlyrisk.collections.sources import Source
from earlyrisk.collections.tables import HEADER_ROWS, WORKBOOKS, Row, sheet_rows
from earlyrisk.collections.walking import walk
from earlyrisk.errors import InputError

Fields = Mapping[str, Sequence[str]]  # each field in order, with the names that a header may give it


def open_file(path: Path) -> Iterator[Source]:
    """Yield the one file at a path."""
    for source in walk(path, Tally()):
        if not source.alone:
            break
        yield source
        return
    raise InputError(f"{path} is a folder or an archive; give one file")


def open_list(source: Source, fields: Fields) -> Document:
    """Read fields set apart by white space, commas or semicolons: in order, or by name under a header."""

    def positions(cells: list[str]) -> list[int]:
        names = list(map(plain, cells))
        found = [[names.index(name) for name in usual if name in names] for usual in fields.values()]
        if all(found):
            return [places[0] for places in found]
        return list(range(len(fields))) if len(cells) == len(fields) and found[0][:1] == [0] else []

    def records(rows: Iterator[Row]) -> Iterator[tuple[str, dict[str, str]]]:
        top = list(islice(rows, HEADER_ROWS))
        start = next((number for number, (_, cells) in enumerate(top) if positions(cells)), None)
        header = list(fields) if start is None else top[start][1]
        places = range(len(fields)) if start is None else positions(header)
        for place, cells in chain(top if start is None else top[start + 1 :], rows):
            if not max(places) < len(cells) <= len(header):
                expected = " ".join(f"<{field}>" for field in fields)
                raise InputError(f"{source.name} {place}: {len(cells)} fields, where a line is {expected}")
            yield place, {field: cells[number] for field, number in zip(fields, places, strict=True)}

    if source.suffix in WORKBOOKS:
        rows = sheet_rows(source, None, len)
    else:
        rows = ((f"line {number}", _split(line)) for number, line in enumerate(source.lines(), 1))
    filled = ((place, _trimmed(cells)) for place, cells in rows if any(map(str.strip, cells)))
    return Document(source.name, "list", records(filled), source.path)


def _split(line: str) -> list[str]:
    if line.startswith(("# ", "```")):
        return []
    words = line.split()
    delimiter = next((mark for mark in "\t;," if mark in line.strip()), None)
    inside_an_id = len(words) > 1 and words[0][-1] not in ";," and "".join(words[1:]).isdigit()
    if delimiter is None or (inside_an_id and delimiter != "\t"):
        return words
    cells = next(csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True))
    return [cell for cell in cells if cell.strip()] if delimiter == "\t" else cells


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while not cells[-1]:
        cells.pop()
    return cells
