"""Short lists with a subject on each line: gold labels, counts and decisions."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from earlyrisk.collections.columns import plain
from earlyrisk.collections.files.source import HEADER_ROWS, Row, Source
from earlyrisk.collections.files.walking import walk
from earlyrisk.collections.report import Report
from earlyrisk.collections.syntax.documents import Document
from earlyrisk.collections.syntax.tables import TOTALS, split_rows
from earlyrisk.collections.syntax.workbooks import is_workbook, sheet_rows
from earlyrisk.errors import InputError

Fields = Mapping[str, Sequence[str]]  # each field in order, with the names that a header may give it

_SPACED = re.compile(r"\S*[^\s,;](\s+-?[0-9.]+)+")  # an id, which may hold a comma, then numbers


def open_file(path: Path, encoding: str | None = None) -> Iterator[Source]:
    """Yield the one file at a path."""
    for source in walk(path, Report(), encoding):
        if not source.alone:
            break
        yield source
        return
    raise InputError(f"{path} is a folder or an archive; give one file")


def open_list(source: Source, fields: Fields) -> Document:
    """Read fields set apart by white space, commas or semicolons: in order, or by name under a header."""
    unit, rows = (
        ("row", sheet_rows(source, None, len)) if is_workbook(source) else ("line", _text_rows(source))
    )
    filled = [(number, _trimmed(cells)) for number, cells in rows if any(map(str.strip, cells))]
    if filled and _ends_in_totals([cells for _, cells in filled]):
        filled.pop()
    start, header = 0, None
    for number, (_, cells) in enumerate(filled[:HEADER_ROWS], 1):
        if _header_positions(cells, fields):
            start, header = number, cells
            break
    return Document(
        source, "list", unit, _records(f"{source.name} {unit}", header, filled[start:], fields), header
    )


def _records(
    place: str, header: list[str] | None, rows: list[Row], fields: Fields
) -> Iterator[tuple[int, dict[str, str]]]:
    width = len(header or fields)
    positions = _header_positions(header, fields) if header else list(range(width))
    for number, cells in rows:
        if not max(positions) < len(cells) <= width:
            expected = " ".join(f"<{field}>" for field in fields)
            raise InputError(f"{place} {number}: a line is {expected}, but this has {len(cells)} field(s)")
        yield number, {field: cells[position] for field, position in zip(fields, positions, strict=True)}


def _ends_in_totals(rows: list[list[str]]) -> bool:
    *above, last = rows
    return last[0].lower() in TOTALS and last[-1] == str(
        sum(int(row[-1]) for row in above if row[-1].isdecimal())
    )


def _header_positions(cells: list[str], fields: Fields) -> list[int]:
    """Return where each field lies, if this row names them all or begins by naming the first."""
    names = list(map(plain, cells))
    found = [[names.index(name) for name in usual if name in names] for usual in fields.values()]
    if all(found):
        return [positions[0] for positions in found]
    begins = len(cells) == len(fields) and found[0][:1] == [0] and not cells[-1].isdigit()
    return list(range(len(fields))) if begins else []


def _text_rows(source: Source) -> Iterator[Row]:
    lines = ["" if line.startswith(("# ", "```")) else line for line in source.lines()]
    top = [line.strip() for line in lines[:HEADER_ROWS]]
    spaced = sum(bool(_SPACED.fullmatch(line)) or "\t" in line for line in top)
    votes = {" ": spaced} | {mark: sum(mark in line for line in top) for mark in ";,"}
    delimiter = max(votes, key=votes.__getitem__)
    if delimiter != " ":
        return split_rows(source, lines, delimiter)
    return ((number, _words(line.strip())) for number, line in enumerate(lines, 1))


def _words(line: str) -> list[str]:
    """Between tabs, a field may hold spaces."""
    return [word.strip().strip('"') for word in line.split("\t" if "\t" in line else None) if word.strip()]


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while not cells[-1]:
        cells.pop()
    return cells
