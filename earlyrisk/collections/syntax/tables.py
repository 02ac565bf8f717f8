"""CSV, TSV and XLSX: where the header is, and the rows below it."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from earlyrisk.collections.columns import Columns, no_column, plain, roles_among
from earlyrisk.collections.files.source import HEADER_ROWS, MAX_LINE, NotPosts, Row, Source
from earlyrisk.collections.values import as_string
from earlyrisk.errors import InputError

MAX_WORKBOOK = 512 * 2**20
WORKBOOKS = (".xlsx", ".xlsm")

TOTALS = ("total", "totals", "sum")

# A cell such as `"No" I said`, which no writer that quotes its cells can produce.
_BARE_QUOTES = re.compile(r'(?:^|\t)"[^"\t\n\\]+" *[^"\s]')


def sheet_rows(source: Source, name: str | None, fitness: Callable[[list[str]], int]) -> Iterator[Row]:
    """Yield the filled rows of the named sheet, or of the only one that has a row fit to be a header."""
    from python_calamine import CalamineError, CalamineWorkbook

    file = io.BytesIO(source.data(MAX_WORKBOOK))
    try:
        if sum(info.file_size for info in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK:
            raise InputError(f"{source.name} expands to over {MAX_WORKBOOK >> 20} MiB; save it as CSV")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False)
            for title in book.sheet_names
            if name in (None, title)
        }
    except (CalamineError, zipfile.BadZipFile) as error:
        if "limit" in str(error):
            raise InputError(
                f"{source.name}: a sheet spans too many cells; clear those far from the table"
            ) from None
        raise InputError(f"{source.name} is cut short, encrypted or not an XLSX workbook") from None

    def rows(title: str) -> Iterator[Row]:
        for number, values in enumerate(sheets[title].iter_rows() if sheets[title].height else (), 1):
            cells = [as_string(value, "a cell") for value in values]
            if any(map(str.strip, cells)):
                yield f"row {number}", cells

    fit = [title for title in sheets if any(fitness(cells) for _, cells in islice(rows(title), HEADER_ROWS))]
    if len(fit) > 1 or not sheets:
        choices = ", ".join(map(repr, fit or book.sheet_names))
        raise InputError(f"{source.name}: choose a sheet with --columns sheet=NAME from {choices}")
    return rows((fit or list(sheets))[0])


def table_records(source: Source, columns: Columns) -> tuple[list[str], Iterator[tuple[str, dict[str, str]]]]:
    """Return the header, and each row's place and cells by name."""

    def fitness(cells: list[str]) -> int:
        roles = roles_among(cells, columns)
        return len(roles) if len(cells) > 1 or "text" in roles else 0

    if source.suffix in WORKBOOKS:
        rows = sheet_rows(source, columns.get("sheet"), fitness)
    else:
        rows = _delimited_rows(source, fitness)
    top = list(islice(rows, HEADER_ROWS))
    if not top:
        raise NotPosts(source.name, "the file is empty")
    start = max(range(len(top)), key=lambda number: fitness(top[number][1]))
    header = [cell.strip() for cell in top[start][1]]
    if not fitness(header):
        raise NotPosts(source.name, no_column("text", header))
    return header, _named(source, header, chain(top[start + 1 :], rows))


def _delimited_rows(source: Source, fitness: Callable[[list[str]], int]) -> Iterator[Row]:
    lines = source.lines()
    top = list(islice(lines, HEADER_ROWS))
    csv.field_size_limit(MAX_LINE)

    def best_header(delimiter: str) -> tuple[int, int]:
        rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in top]
        return max(map(fitness, rows), default=0), len(rows[0]) if rows else 0

    delimiter = max(",\t;|", key=best_header)
    top += islice(lines, 1000 - len(top))
    bare = delimiter == "\t" and not top[0].startswith('"') and any(map(_BARE_QUOTES.search, top))
    return split_rows(source, chain(top, lines), delimiter, quoting=not bare)


def split_rows(source: Source, lines: Iterable[str], delimiter: str, quoting: bool = True) -> Iterator[Row]:
    """Yield the filled rows of CSV."""
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield f"line {line}", cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{source.name} line {line}: a quoted cell is not closed, or text follows its closing quote; "
            'inside quotes, write " as ""'
        ) from None


def _named(source: Source, header: list[str], rows: Iterable[Row]) -> Iterator[tuple[str, dict[str, str]]]:
    width = max(number for number, name in enumerate(header, 1) if name)
    for place, cells in rows:
        if len(cells) < width or any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{source.name} {place}: {len(cells)} cells under a header of {width}; "
                "complete the row, and quote any cell that holds a separator or a line break"
            )
        if cells[0] != header[0] or list(map(plain, cells)) != list(map(plain, header)):  # joined files
            record = dict(zip(header, cells, strict=False))
            record.pop("", None)
            yield place, record
