"""The rows of a workbook: XLSX, XLSB, XLS or ODS."""

import io
import posixpath
import re
import zipfile
from collections.abc import Callable, Iterator
from itertools import chain, islice, repeat
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring, iterparse

from earlyrisk.collections.columns import role_of
from earlyrisk.collections.files.source import HEADER_ROWS, Row, Source
from earlyrisk.collections.values import Formula, as_string
from earlyrisk.errors import InputError

MAX_WORKBOOK = 512 * 2**20
LOST_TEXT = "#NAME?"  # what a spreadsheet shows for a text that it took for a formula

Formulas = dict[int, dict[int, str]]  # by row from 1, then by column from 0

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".ods")
_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")


def is_workbook(source: Source) -> bool:
    """Many sites name a text file .xls, and people name a workbook .csv, so the first bytes count too."""
    return source.suffix in _SUFFIXES or source.stream.peek().startswith(_SIGNATURES)


def sheet_rows(source: Source, name: str | None, fitness: Callable[[list[str]], int]) -> Iterator[Row]:
    """Yield the filled rows of the named sheet, or of the only one that has a row fit to be a header."""
    from python_calamine import CalamineError, CalamineWorkbook

    data = source.data(MAX_WORKBOOK)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive and sum(info.file_size for info in archive.infolist()) > MAX_WORKBOOK:
            raise InputError(f"{source.name} expands to over {MAX_WORKBOOK >> 20} MiB; save it as CSV")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [title for title in book.sheet_names if name in (None, title)]
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        tops = {title: islice(_rows(sheets[title], {}), HEADER_ROWS) for title in titles}
        fit = [title for title in titles if any(fitness(cells) for _, cells in tops[title])]
        if len(fit) > 1 or not sheets:
            choices = ", ".join(map(repr, fit or book.sheet_names))
            raise InputError(f"{source.name}: choose a sheet with --columns sheet=NAME from {choices}")
        title = (fit or titles)[0]
        rows = _rows(sheets[title], _formulas_without_values(archive, title) if archive else {})
        if archive and "content.xml" in archive.namelist():  # calamine cannot tell an ODS's merged cells
            return rows
        return _unmerged(rows, sheets[title], lambda: book.get_sheet_by_name(title, load_merged_cells=True))
    except (CalamineError, zipfile.BadZipFile, ParseError) as error:
        if "limit" in str(error):
            raise InputError(
                f"{source.name}: a sheet spans too many cells; clear those far from the table"
            ) from None
        kind = source.suffix[1:].upper() if source.suffix in (".xls", ".xlsb", ".ods") else "XLSX"
        raise InputError(f"{source.name} is cut short, encrypted or not an {kind} workbook") from None


def _rows(sheet: Any, formulas: Formulas) -> Iterator[Row]:
    if not sheet.height:
        return
    left, below = sheet.start[1], max(formulas, default=0) - sheet.end[0] - 1
    rows = chain(sheet.iter_rows(preserve_errors=True), repeat([""] * sheet.width, below))
    for number, values in enumerate(rows, 1):
        cells = [value if type(value) is str else _cell(value) for value in values]
        for column, formula in formulas[number].items() if number in formulas else ():
            if 0 <= column - left < len(cells):
                cells[column - left] = Formula(f"={formula}")
        if any(map(str.strip, cells)):
            yield number, cells


def _unmerged(rows: Iterator[Row], sheet: Any, with_merges: Callable[[], Any]) -> Iterator[Row]:
    """Give an author's cell to each row that it spans. Merges are loaded only once such a cell is empty."""
    top = list(islice(rows, HEADER_ROWS))
    columns = {n for _, cells in top for n, cell in enumerate(cells) if role_of(cell[:200]) == "subject"}
    above: dict[int, str] = {}
    spanned: set[tuple[int, int]] | None = None
    for number, cells in chain(top, rows):
        for column in columns:
            if cells[column]:
                above[column] = cells[column]
            elif column in above and role_of(above[column]) is None:
                if spanned is None:
                    merges = with_merges().merged_cell_ranges
                    spanned = {
                        (row + 1, left)
                        for (first, left), (last, _) in merges
                        for row in range(first + 1, min(last, sheet.end[0]) + 1)
                    }
                cells[column] = above[column] if (number, column + sheet.start[1]) in spanned else ""
        yield number, cells


def _cell(value: Any) -> str:
    if type(value) is float and value >= 1e15 and value % 10 == 0:
        return f"{value:.15E}"  # Excel keeps 15 digits, and the exponent shows that they may be rounded
    if type(value).__name__ == "CellError":
        return LOST_TEXT if value.value == LOST_TEXT else ""
    return as_string(value, "a cell")


def _formulas_without_values(archive: zipfile.ZipFile, title: str) -> Formulas:
    """Most tools store a post that begins with "=" as a formula, which calamine leaves out."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return {}
    book, links = (fromstring(archive.read(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    own = {
        v for s in book.findall(".//{*}sheet") if s.get("name") == title for k, v in s.items() if "}id" in k
    }
    (target,) = (link.get("Target", "") for link in links if link.get("Id") in own)
    path = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
    if path not in archive.namelist() or not _has_formula(archive, path):
        return {}
    # XlsxWriter saves 0 as every formula's value, and asks for them to be worked out on opening.
    unworked = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.findall("{*}calcPr"))
    formulas: Formulas = {}
    for _, row in iterparse(archive.open(path)):
        if not row.tag.endswith("}row"):
            continue
        for cell in row.findall("{*}c/{*}f/.."):
            value, place = cell.findtext("{*}v") or "", re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))
            unsaved = (not value and cell.get("t") != "str") or (value == "0" and unworked)
            if place and (unsaved or value == LOST_TEXT):
                column = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(place[1]))) - 1
                formulas.setdefault(int(place[2]), {})[column] = cell.findtext("{*}f") or ""
        row.clear()
    return formulas


def _has_formula(archive: zipfile.ZipFile, path: str) -> bool:
    with archive.open(path) as file:
        last = b""
        while block := file.read(2**18):
            if b"f>" in last + block:
                return True
            last = block[-1:]
    return False
