"""Questions about a field of vectors, places or texts."""

from copy import deepcopy
from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import ConfigDict

from bitspike.analysis.proximity import conditional, relative_density
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.replies import JsonReply
from bitspike.http.schemas import Schema

router = APIRouter(tags=["fields"])

_MAX_DISTANCES = 2**24


class RatioQuery(Schema):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"field": "place", "x": [30, -40], "y": [40.7, -74]}]},
    )

    field: str | None = None
    """Needed if there are several."""
    x: Any
    """A point, or a list of them."""
    y: Any
    """A point, or a list as long as `x`."""
    kernel: Literal["gaussian", "exponential", "epanechnikov", "uniform"] | None = None
    bandwidth: float | None = None
    """Like `kernel`, the field's own by default."""


class Ratio(Schema):
    """A figure is null where a compact kernel leaves it infinite or undefined."""

    field: str
    ratio: float | list[float | None] | None
    log2_ratio: float | list[float | None] | None
    interval: tuple[float, float] | list[tuple[float, float] | None] | None
    """Of each ratio, at 95%. Null where too few points lie near x or y."""
    method: Literal["local-gaussian", "extrapolated", "kernel"]
    kernel: str
    bandwidth: float
    sample_size: int


class ConditionalQuery(Schema):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"field": "place", "category": "shop", "x": [40.7, -74]}]},
    )

    field: str
    category: str
    x: Any
    """One point."""


class LabelChances(Schema):
    field: str
    category: str
    n: int
    bandwidth: float
    probabilities: dict[str, float]
    """The likeliest labels first."""


@router.post("/v1/streams/{name}/relative-density", response_model=Ratio)
async def compare_density(name: StreamName, query: RatioQuery, service: ServiceOf) -> Response:
    """How many times denser a field's points are around x than around y. Changes nothing."""
    field = await service.read(name, lambda stream: deepcopy(stream.field(query.field)))
    arguments = (query.x, query.y, query.kernel, query.bandwidth, _MAX_DISTANCES)
    return JsonReply(await service.run_long(relative_density, field, *arguments))


@router.post("/v1/streams/{name}/conditional", response_model=LabelChances)
async def label_chances(name: StreamName, query: ConditionalQuery, service: ServiceOf) -> Response:
    """The chance of each of a category's labels at a point, from the retained rows."""
    field, category = await service.read(
        name, lambda stream: (deepcopy(stream.field(query.field)), stream.field(query.category))
    )
    history = await service.usable_history(name)
    return JsonReply(await service.run_long(conditional, field, category, history.batch, query.x))
