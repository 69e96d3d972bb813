"""What gives a result its `to_frame()` and its table in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, TypeVar

import msgspec

Row = TypeVar("Row")

_ROWS_SHOWN = 30


def _members(record: Any) -> Mapping[str, Any]:
    return record if isinstance(record, Mapping) else msgspec.structs.asdict(record)


def _written(value: Any) -> str:
    if isinstance(value, msgspec.Struct | Mapping):
        return ", ".join(f"{name}: {_written(own)}" for name, own in _members(value).items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"
    return "" if value is None else str(value)


def _line(tag: str, values: Sequence[Any]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(_written(own))}</{tag}>' for own in values)}</tr>"


class Displayed:
    """A result that is a table: by default one row, of its own members."""

    __slots__ = ()

    def _records(self) -> Sequence[Any]:
        return [self]

    def _columns(self) -> Mapping[str, Sequence[Any]]:
        records = list(map(_members, self._records()))
        return {name: [own[name] for own in records] for name in (records[0] if records else ())}

    def _shown(self) -> Mapping[str, Sequence[Any]]:
        """The columns of the notebook's table."""
        return self._columns()

    def _caption(self) -> str:
        return ""

    def to_frame(self) -> Any:
        """As a pandas data frame."""
        try:
            import pandas
        except ImportError as error:
            raise ImportError("to_frame() needs pandas: pip install pandas") from error
        return pandas.DataFrame(self._columns())

    def _repr_html_(self) -> str:
        columns = self._shown()
        count = len(next(iter(columns.values()), ()))
        rows = list(zip(*(own[:_ROWS_SHOWN] for own in columns.values()), strict=True))
        if count == 1:
            lines = [_line("td", member) for member in zip(columns, rows[0], strict=True)]
        else:
            lines = [_line("th", list(columns)), *(_line("td", row) for row in rows)]
        rest = f"<p>{count - len(rows):,} more rows; to_frame() has them all.</p>"
        caption = self._caption() or ("" if count else "Nothing to show.")
        table = f"<table>{''.join(lines)}</table>"
        return f"<p>{escape(caption)}</p>" * bool(caption) + table + rest * (count > len(rows))


class Rows(list[Row], Displayed):
    """A list of results."""

    def _records(self) -> Sequence[Any]:
        return self


class Report(dict[str, Any], Displayed):
    """A result whose members are those of the HTTP reply."""
