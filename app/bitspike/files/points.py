"""Cells to vectors and places."""

import re
from typing import Any

import orjson

from bitspike.files.errors import InvalidFile, quote
from bitspike.files.spellings import is_missing_number


def read_points(cells: list[str]) -> list[Any]:
    """Each cell is JSON, or numbers with commas, semicolons or spaces between them."""
    return [_read_point(cell, row) for row, cell in enumerate(cells)]


def _read_point(cell: str, row: int) -> Any:
    if is_missing_number(cell):
        return None
    try:
        if cell.lstrip().startswith("{"):
            return orjson.loads(cell)
        numbers = cell.strip().strip("[]()")
        parts = (
            numbers.replace(",", ".").split(";")
            if ";" in numbers
            else re.split(r"[,\s]+", numbers.strip())
        )
        return [float(part) for part in parts]
    except ValueError as error:
        reason = f"{quote(cell)} is not a list of numbers such as [47.6, -122.3]"
        raise InvalidFile(reason, row=row) from error
