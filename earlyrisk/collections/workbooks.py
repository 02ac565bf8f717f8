"""The rows of an XLSX workbook."""

import io
import zipfile
from collections.abc import Callable, Iterator
from itertools import islice

from earlyrisk.collections.sources import HEADER_ROWS, Row, Source
from earlyrisk.collections.values import as_string
from earlyrisk.errors import InputError

MAX_WORKBOOK = 512 * 2**20
WORKBOOKS = (".xlsx", ".xlsm")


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
