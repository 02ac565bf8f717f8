"""CSV, TSV and workbooks: where the header is, and the rows below it."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, filterfalse, islice

from earlyrisk.collections.columns import Columns, no_column, plain, roles_among
from earlyrisk.collections.files.source import HEADER_ROWS, MAX_LINE, NotPosts, Row, Source
from earlyrisk.collections.syntax.frames import distinct
from earlyrisk.collections.syntax.workbooks import is_workbook, sheet_rows
from earlyrisk.errors import InputError

TOTALS = ("total", "totals", "sum")

_ESCAPED_QUOTE = re.compile(r'(?:^|\t)"[^"\t]*""')
_DATE = re.compile(r" *(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d\d|\d{10})")
_LOOK_AHEAD = 1000  # lines in which a stray quote shows that the rows before it are not quoted either


def table_records(
    source: Source, columns: Columns
) -> tuple[str, Iterator[tuple[int, dict[str, str]]], list[str]]:
    """Return what a row's number counts, each row's number and cells by name, and the header."""

    def fitness(cells: list[str]) -> int:
        roles = roles_among(cells, columns)
        return len(roles) if len(cells) > 1 or "text" in roles else 0

    head = source.head()
    if is_workbook(source):
        unit, rows = "row", sheet_rows(source, columns.get("sheet"), fitness)
    else:
        unit, rows = "line", _delimited_rows(source, fitness)
    top = list(islice(rows, HEADER_ROWS))
    if not top:
        raise NotPosts(source.name, "the file is empty")
    start = max(range(len(top)), key=lambda number: fitness(top[number][1]))
    header = [cell.strip() for cell in top[start][1]]
    if not fitness(header):
        raise NotPosts(source.name, no_column("text", header))
    below = top[start + 1 :]
    if len(below) > 1 and below[1][1][0].startswith('{"ImportId"'):  # Qualtrics writes three rows of headings
        below = below[2:]
    numbered = (
        len(row) > len(header) and row[-1] and row[0] == str(n) for n, (_, row) in enumerate(below, 1)
    )
    if len(below) > 1 and all(numbered) and head.startswith('"'):
        header = ["", *header]  # R gives its rows' numbers no heading
    names = distinct([header[0] or "index", *header[1:]])  # nor does pandas give its index one
    return unit, _named(f"{source.name} {unit}", header, names, chain(below, rows)), names


def _delimited_rows(source: Source, fitness: Callable[[list[str]], int]) -> Iterator[Row]:
    lines = source.lines()
    top = list(islice(lines, HEADER_ROWS))
    csv.field_size_limit(MAX_LINE)

    def cells(line: str, delimiter: str) -> list[str]:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [cells(line, delimiter) for line in top]
        return max(map(fitness, rows), default=0), len(rows[0]) if rows else 0

    delimiter = max(",\t;|", key=fit)
    header = max(top, key=lambda line: fitness(cells(line, delimiter)), default="")
    width = 0 if header.startswith('"') else header.count(delimiter) + 1  # a quoted header settles it
    if delimiter == "\t":
        return _tabbed_rows(source, chain(top, lines), width)
    return split_rows(source, chain(top, lines), delimiter, width)


def _tabbed_rows(source: Source, lines: Iterator[str], width: int) -> Iterator[Row]:
    """Some tools quote a TSV's cells and some never do. Take it as quoted until a quote proves to be text."""
    top = list(islice(lines, _LOOK_AHEAD))
    rows, early = split_rows(source, chain(top, lines), "\t", width), []
    try:
        for row in rows:
            early.append(row)
            if row[0] >= len(top):
                break
        top = []
        yield from chain(early, rows)
    except _StrayQuote as stray:
        source.report.note(
            "a TSV does not quote its cells, so its quotes are text", f"{source.name} line {stray.number}"
        )
        start = 1 if top else stray.number
        for number, line in enumerate(chain(top[: stray.number - 1], stray.lines), start):
            if not line.isspace():
                yield number, line.rstrip("\n").split("\t")


class _StrayQuote(Exception):
    """A TSV is not quoted after all. `lines` goes on from the row that showed it."""

    def __init__(self, number: int, lines: Iterator[str]) -> None:
        self.number, self.lines = number, lines


def split_rows(source: Source, lines: Iterable[str], delimiter: str, width: int = 0) -> Iterator[Row]:
    """Yield the filled rows of CSV. Given the header's width, look out for quotes that are only text."""
    rest = iter(lines)
    held: list[str] = []
    holding = filterfalse(held.append, rest)  # passes every line on, and keeps the present row's
    reader = csv.reader(holding, delimiter=delimiter, skipinitialspace=True, strict=True)
    number, tabs = 1, delimiter == "\t"
    try:
        for cells in reader:
            if (count := len(held)) > 1 and _are_rows(held, delimiter, width):
                # Prose has no tabs, but it has commas, so a CSV needs more proof.
                if tabs or _are_dated(held, delimiter, width):
                    raise csv.Error
                if all(re.match(rf"[\w-]+[{delimiter}]\S", line) for line in held[1:]):
                    doubt = "a quoted cell holds lines that look like rows; check for a stray quote"
                    source.report.note(doubt, f"{source.name} line {number}")
            if tabs and width and (count > 1 or ('""' in held[0] and _ESCAPED_QUOTE.search(held[0]))):
                width = 0  # only a writer that quotes makes such a cell
            if cells and (cells[0].strip() or any(map(str.strip, cells))):
                yield number, cells
            number += count
            held.clear()
    except csv.Error:
        if tabs and _are_rows(held, delimiter, width):
            raise _StrayQuote(number, chain(held, rest)) from None
        raise InputError(
            f"{source.name} line {number}: a quoted cell is not closed, or text follows its closing quote; "
            'inside quotes, write " as ""'
        ) from None


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether the lines that a quote has swallowed are whole rows."""
    if width < 2 or lines[0].count(delimiter) < width - 1:
        return False
    rows = [line.rstrip("\n").split(delimiter) for line in lines if not line.isspace()]
    whole = [row for row in rows if len(row) >= width and not "".join(row[width:]).strip()]
    if len(whole) < len(rows) and len(whole) < max(4, 0.8 * len(rows)):  # many rows may hide a faulty one
        return False
    named = all(any(map(str.isalnum, "".join(row[:-1]))) for row in whole)
    return len(lines) == 1 or (len(rows) > 1 and named)


def _are_dated(lines: list[str], delimiter: str, width: int) -> bool:
    rows = [cells for line in lines if len(cells := line.split(delimiter)) >= width]
    return any(all(_DATE.match(row[n]) for row in rows) for n in range(width))


def _named(
    place: str, header: list[str], names: list[str], rows: Iterable[Row]
) -> Iterator[tuple[int, dict[str, str]]]:
    width = max(number for number, name in enumerate(header, 1) if name)
    for number, cells in rows:
        if len(cells) != len(header) and (len(cells) < width or any(map(str.strip, cells[len(header) :]))):
            raise InputError(
                f"{place} {number}: {len(cells)} cells under a header of {width}; "
                "complete the row, and quote any cell that holds a separator or a line break"
            )
        if cells[0] != header[0] or not _same(cells, header):  # joined files
            yield number, dict(zip(names, cells))  # noqa: B905 (a keyword makes the call a third slower)


def _same(cells: list[str], header: list[str]) -> bool:
    return len(cells) == len(header) and all(
        plain(a[:200]) == plain(b) for a, b in zip(cells, header, strict=True)
    )
