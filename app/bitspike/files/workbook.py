"""An .xlsx sheet as CSV, since it has the same titles, units and totals to be told from rows."""

import csv
import io
import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any
from zipfile import ZipFile

import openpyxl

from bitspike.errors import TooLarge
from bitspike.files.errors import InvalidFile, NoTable, reading_as

_MOST_ROWS = 1 << 20
_ROWS_FOR_WIDTH = 120

# It warns of the styles and extensions that it would lose on saving.
warnings.filterwarnings("ignore", module="openpyxl")


def sheet_lines(source: IO[bytes], wanted: str | None, max_size: int | None) -> Iterator[str]:
    """One line for each row, so that errors give the sheet's row numbers."""
    with reading_as("an .xlsx workbook"):
        if max_size and sum(part.file_size for part in ZipFile(source).infolist()) > max_size:
            raise TooLarge(f"the workbook holds more than {max_size:,} bytes once unzipped")
        book = openpyxl.load_workbook(source, read_only=True, data_only=True, keep_links=False)
        rows = _rows(_choose(book.worksheets, wanted))
        head = list(islice(rows, _ROWS_FOR_WIDTH))
        width = max(map(len, head), default=0)
        for row in chain(head, rows):
            csv.writer(line := io.StringIO(), lineterminator="\n").writerow(
                row and row + [""] * (width - len(row))
            )
            yield line.getvalue()


def _choose(sheets: list[Any], wanted: str | None) -> Any:
    filled = {sheet.title: sheet for sheet in sheets if any(_rows(sheet))}
    shown = [name for name, sheet in filled.items() if sheet.sheet_state == "visible"]
    if wanted in filled or (wanted is None and len(shown) == 1):
        return filled[wanted or shown[0]]
    if not filled:
        raise NoTable("the workbook is empty")
    fixes = tuple(("sheet", name) for name in (shown or list(filled))[:8])
    raise InvalidFile("which sheet holds the table?", fixes=fixes)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs declare too few rows.
    for row in islice(sheet.values, _MOST_ROWS):
        cells = list(map(_text, row))
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _text(cell: Any) -> str:
    text = "" if cell is None else " ".join(str(cell).splitlines())
    if isinstance(cell, float) and text[-4:-3] == ".":
        return text + "0"  # 1.234 could be thousands, but 1.2340 cannot.
    return text.removesuffix(" 00:00:00")  # A workbook has no dates, only midnights.
