"""What a field will do next, and when it has changed."""

from functools import partial
from typing import Annotated, TypedDict

from fastapi import APIRouter, Query, Response

from bitspike.analysis.changes import Change, changes_in
from bitspike.analysis.forecast import MAX_STEPS, Forecaster, checked_levels
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.replies import JsonReply
from bitspike.http.routes.descriptions import FieldName
from bitspike.http.struct_schemas import replying
from bitspike.model.forecast import DEFAULT_QUANTILES, DEFAULT_STEPS, ForecastReply
from bitspike.model.stream import Stream

router = APIRouter(tags=["fields"])


class ChangesReply(TypedDict):
    field: str
    changes: list[Change]


@router.get("/v1/streams/{name}/forecast", responses=replying(ForecastReply))
async def read_forecast(
    name: StreamName,
    service: ServiceOf,
    steps: Annotated[
        int, Query(ge=1, le=MAX_STEPS, description="Each is the usual interval between rows.")
    ] = DEFAULT_STEPS,
    field: FieldName = None,
    quantiles: Annotated[
        list[str] | None,
        Query(description="Between 0 and 1, repeated or with commas. By default 0.1,0.5,0.9."),
    ] = None,
) -> Response:
    """Quantiles of a numeric field's next values. A counter is forecast as its rate."""
    levels = checked_levels(
        steps, ",".join(quantiles).split(",") if quantiles else DEFAULT_QUANTILES
    )
    forecaster = await service.read(name, partial(Forecaster.of, name=field))
    history = await service.usable_history(name)
    rows = history.batch, history.n
    found = await service.run_long(forecaster.forecast, *rows, steps, levels, history.muted)
    return JsonReply(found.to_dict())


@router.get("/v1/streams/{name}/changes", responses=replying(ChangesReply))
async def read_changes(name: StreamName, service: ServiceOf, field: FieldName = None) -> Response:
    """The retained rows at which a field's level, spread, slope or label frequencies changed."""

    def read(stream: Stream) -> tuple[str, str]:
        chosen = stream.field(field)
        return chosen.name, chosen.config.type

    chosen, kind = await service.read(name, read)
    history = await service.usable_history(name)
    first_row = history.n - history.batch.size
    found = await service.run_long(
        changes_in, history.batch, chosen, kind, first_row, history.muted
    )
    return JsonReply({"field": chosen, "changes": found.changes})
