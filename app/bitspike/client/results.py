"""The server's replies, with the JSON's names as attributes."""

from dataclasses import dataclass, fields
from functools import reduce
from importlib import import_module
from operator import iadd
from typing import Any, Literal

import numpy as np

from bitspike.model.incidents import Severity
from bitspike_core.arrays import Floats

FrameLibrary = Literal["pandas", "polars"]


class Record(dict[str, Any]):
    """A JSON object: `pair.x` is `pair["x"]`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no {name!r} among {', '.join(self)}") from None


def to_records(content: Any) -> Any:
    if isinstance(content, dict):
        return Record({name: to_records(member) for name, member in content.items()})
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return list(map(to_records, content))
    return content


class History(Record):
    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """The timestamps, the fields and the results. A field that shares a name gains `_field`."""
        results = {
            name: self[name] for name in ("bits", "total_bits", "score", "severity", "alert")
        }
        times = {}
        if self.timestamps is not None:
            microseconds = np.round(np.array(self.timestamps, float) * 1e6)
            times["timestamp"] = microseconds.astype("M8[us]")
        columns: dict[str, Any] = {}
        for name, column in self.columns.items():
            while name in results or name in times or name in columns:
                name += "_field"
            columns[name] = column
        return import_module(library).DataFrame(times | columns | results)


@dataclass(repr=False, eq=False)
class RemoteScores:
    """`n`, `total_bits`, `ready` and `warm_up` describe the stream after these rows."""

    model: str
    n: int
    total_bits: float
    ready: bool
    warm_up: float
    bits: Floats
    score: Floats
    severity: list[Severity | None]
    alert: list[Severity | None]
    incidents: list[Record]
    independence: list[Record]
    field_bits: dict[str, Floats]
    """Empty for a stream of one field, whose bits are the row's."""
    _index: Any = None

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)[:-1]}

    def to_frame(self, library: FrameLibrary = "pandas") -> Any:
        """One row for each that was sent; under the same index, if those came from pandas."""
        columns = {name: getattr(self, name) for name in ("bits", "score", "severity", "alert")}
        columns |= {f"{name}_bits": bits for name, bits in self.field_bits.items()}
        frame = import_module(library).DataFrame(columns)
        if library == "pandas" and self._index is not None:
            frame.index = self._index
        return frame

    def __len__(self) -> int:
        return len(self.bits)

    def __repr__(self) -> str:
        bits = np.array2string(self.bits, precision=2, threshold=8)
        return f"RemoteScores(n={self.n}, total_bits={self.total_bits:.6g}, bits={bits})"


def join_replies(replies: list[dict[str, Any]], data: Any) -> RemoteScores:
    """The replies to consecutive parts of `data`, as if it had gone in one request."""

    def joined(name: str) -> list[Any]:
        return reduce(iadd, (reply[name] for reply in replies), [])

    def bits_of(reply: dict[str, Any], position: int, field: str) -> Any:
        # Before a second field appeared, the whole row's bits were the first field's.
        absent = reply["bits"] if position == 0 else np.zeros(len(reply["bits"]))
        return reply.get("field_bits", {}).get(field, absent)

    last = replies[-1]
    field_bits = {
        field: np.concatenate([bits_of(reply, position, field) for reply in replies])
        for position, field in enumerate(last.get("field_bits", ()))
    }
    return RemoteScores(
        last["model"],
        last["n"],
        last["total_bits"],
        last["ready"],
        last["warm_up"],
        np.array(joined("bits"), float),
        np.array(joined("score"), float),
        joined("severity"),
        joined("alert"),
        to_records(list({incident["id"]: incident for incident in joined("incidents")}.values())),
        to_records(last["independence"]),
        field_bits,
        data.index if hasattr(data, "iloc") else None,
    )
