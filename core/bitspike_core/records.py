"""Model state as structured records, which kernels change in place."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import inlined

Records: TypeAlias = NDArray[np.void]
Members: TypeAlias = dict[str, NDArray[Any]]
"""Records taken apart: an array for each path, such as `grid.step`, with a row for each record."""

SCRATCH = np.dtype("f8", metadata={"scratch": True})
"""The type of a member that every row writes before reading it, and that is not stored."""


def layout(**members: Any) -> np.dtype[np.void]:
    """A record type. Each member is a dtype, or a dtype and a shape."""
    return np.dtype(list(members.items()), align=True)


def padded(record: np.dtype[np.void], multiple: int) -> np.dtype[np.void]:
    """The same members, in a size that is a multiple of so many bytes."""
    names = list(record.names or ())
    size = record.itemsize + -record.itemsize % multiple
    formats = [record[name] for name in names]
    return np.dtype({"names": names, "formats": formats, "itemsize": size}, align=True)


def offset_of(record: np.dtype[Any], *path: str) -> int:
    """In bytes, of a member, or of a member's member."""
    offset = 0
    for name in path:
        assert record.fields is not None
        record, start = record.fields[name][:2]
        offset += start
    return offset


def members_of(records: Records) -> Members:
    """Views of every member that is not scratch."""
    members: Members = {}
    for name in records.dtype.names or ():
        member: NDArray[Any] = records[name]
        if member.dtype.names:
            members |= {f"{name}.{path}": inner for path, inner in members_of(member).items()}
        elif not member.dtype.metadata:
            members[name] = member
    return members


def records_of(members: Mapping[str, NDArray[Any]]) -> Records:
    """Flat records, whose members are named by these paths."""
    types = [(path, member.dtype, member.shape[1:]) for path, member in members.items()]
    records = np.empty(len(next(iter(members.values()))), types)
    for path, member in members.items():
        records[path] = member
    return records


@inlined
def copy_bytes(source: Bytes, target: Bytes) -> None:
    """A plain loop compiles and runs several times faster than numba's assignment to a slice."""
    for place in range(len(source)):
        target[place] = source[place]


@inlined
def clip(value: float, limit: float) -> float:
    """Keep a value within what a member can hold, or should be moved by."""
    return min(max(value, -limit), limit)


@inlined
def agreed(first: float, second: float) -> float:
    """The smaller of two deviations, or 0 if they differ in sign."""
    return max(min(first, second), 0.0) + min(max(first, second), 0.0)
