"""How a file was read."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(slots=True)
class ColumnReport:
    name: str
    role: str = "empty"
    """A field's type; or `time`, `ignored`, or `empty` for a column that has had no value."""
    missing: int = 0
    detail: str = ""


@dataclass(slots=True)
class Report:
    """It is complete once the whole file has been read."""

    format: str
    encoding: str = "utf-8"
    separator: str | None = None
    rows: int = 0
    columns: list[ColumnReport] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    """By field, for the numbers that were written with one."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def lines(self) -> Iterable[str]:
        """For a person: the columns of each role, then the notes."""
        roles: dict[str, list[str]] = {}
        for column in self.columns:
            missing = f"{column.missing:,} missing" if column.missing else ""
            remarks = ", ".join(filter(None, (missing, column.detail)))
            roles.setdefault(column.role, []).append(column.name + f" ({remarks})" * bool(remarks))
        yield from (f"{role}: {', '.join(names)}" for role, names in roles.items())
        if self.encoding != "utf-8":
            yield f"note: the text is {self.encoding}"
        yield from (f"note: {note}" for note in self.notes)
