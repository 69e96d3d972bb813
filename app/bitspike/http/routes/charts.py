"""One field of each of many streams, for drawing them side by side."""

import asyncio
from typing import Annotated, TypedDict

import numpy as np
from fastapi import APIRouter, Response
from msgspec import Meta
from pydantic import AfterValidator, ConfigDict, Field

from bitspike.errors import DamagedState, NotFound
from bitspike.http import schemas
from bitspike.http.dependencies import ServiceOf
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.model.incidents import Severity
from bitspike.service.history import History
from bitspike.service.names import check_name
from bitspike.service.service import Service
from bitspike_core.arrays import Floats

router = APIRouter(tags=["streams"])

_MOST_CHARTS = 200
_MOST_ROWS = 4096
_AT_ONCE = 25


class Line(schemas.Schema):
    model_config = ConfigDict(extra="forbid")

    stream: Annotated[str, AfterValidator(check_name)]
    field: str | None = None
    """By default the stream's only one. Of several, the rows' bits are given in its place."""
    band: bool = False


class Wanted(schemas.Schema):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    lines: list[Line] = Field(max_length=_MOST_CHARTS)
    rows: int = Field(_MOST_ROWS, ge=1, le=_MOST_ROWS)
    """Only among each stream's latest this many."""
    since: float | None = None
    """Unix seconds, like `until`. A row with no timestamp counts as of its arrival."""
    until: float | None = None


class Drawn(TypedDict):
    field: Annotated[str | None, Meta(description="Null where the values are the rows' bits.")]
    first_row: int
    times: Floats
    values: Floats
    low: Floats | None
    high: Floats | None
    severity: list[Severity | None]


class Charts(TypedDict):
    lines: Annotated[list[Drawn | None], Meta(description="Null for a stream that is gone.")]


@router.post("/v1/charts", responses=replying(Charts))
async def read_charts(wanted: Wanted, service: ServiceOf) -> Response:
    """Recent values of many streams. Changes nothing."""
    lines: list[Drawn | None] = []
    for start in range(0, len(wanted.lines), _AT_ONCE):
        some = wanted.lines[start : start + _AT_ONCE]
        lines += await asyncio.gather(*(_read(service, line, wanted) for line in some))
    return await asyncio.to_thread(JsonReply, Charts(lines=lines))


async def _read(service: Service, line: Line, wanted: Wanted) -> Drawn | None:
    try:
        return _drawn(await service.history(line.stream, wanted.rows), line, wanted)
    except (NotFound, DamagedState):
        return None


def _drawn(history: History, line: Line, wanted: Wanted) -> Drawn:
    times, stamps = history.arrived, history.batch.timestamps
    if stamps is not None:
        times = np.where(np.isnan(stamps), times, stamps)
    since = -np.inf if wanted.since is None else wanted.since
    until = np.inf if wanted.until is None else wanted.until
    inside = np.flatnonzero((times >= since) & (times <= until)).tolist()
    rows = slice(inside[0], inside[-1] + 1) if inside else slice(0, 0)
    field = next(iter(history.fields)) if len(history.fields) == 1 else line.field
    parts = history.fields.get(field or "")
    if parts is not None and isinstance(history.batch.columns[field or ""], list):
        parts = None
    return {
        "field": field if parts else None,
        "first_row": history.n - history.batch.size + rows.start,
        "times": times[rows],
        "values": (parts["observed"] if parts else history.bits)[rows],
        "low": parts["low"][rows] if parts and line.band else None,
        "high": parts["high"][rows] if parts and line.band else None,
        "severity": history.to_dict()["severity"][rows],
    }
