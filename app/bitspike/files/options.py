"""What a user can say about a file. The CLI's options and an upload's query share these names."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Self

from bitspike.errors import InvalidInput


def _option(metavar: str, description: str, default: tuple[()] | None = None) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": description})


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Whatever is left out is read from the file itself."""

    time: str | None = _option("COLUMN", "The column of times, or DATE,CLOCK. Default: lone dates.")
    ignore: tuple[str, ...] = _option("COLUMNS", "Columns to leave out, separated by commas.", ())
    missing: tuple[str, ...] = _option("TEXT", "One more spelling of a missing value.", ())
    category: tuple[str, ...] = _option("COLUMNS", "Columns that hold labels, such as codes.", ())
    dates: str | None = _option("dmy|mdy|ymd", "The order of the parts of dates like 01/02/03.")
    decimal: str | None = _option("point|comma", "The decimal mark in numbers like 1,234.")
    separator: str | None = _option("CHARACTER", "What stands between cells; also tab or space.")
    header: str | None = _option("LINE", "The line that names the columns, or 0 if none does.")
    encoding: str | None = _option("NAME", "The text encoding, such as cp1252.")
    sheet: str | None = _option("NAME", "The workbook's sheet, if several are filled.")

    def __post_init__(self) -> None:
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise InvalidInput(f"dates must be dmy, mdy or ymd, not {self.dates!r}")
        if self.decimal not in (None, "point", "comma"):
            raise InvalidInput(f"decimal must be point or comma, not {self.decimal!r}")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InvalidInput(f"separator must be one character, not {self.separator!r}")
        if self.header is not None and not (self.header.isdecimal() and len(self.header) < 9):
            raise InvalidInput(f"header must be a line number or 0, not {self.header!r}")

    @property
    def delimiter(self) -> str | None:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "", self.separator)

    @classmethod
    def from_query(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """From a query's names and values, among which other names are passed over."""
        defaults = {option.name: option.default for option in fields(cls)}
        given: dict[str, Any] = {}
        for name, value in pairs:
            if name in defaults:
                given[name] = (*given.get(name, ()), value) if defaults[name] == () else value
        return cls(**given)
