"""How streams depend on each other."""

from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np
from fastapi import APIRouter, Query, Response

from bitspike.analysis.alignment import TimedField
from bitspike.analysis.between import MOST_LAG, USUAL_LAG, LaggedPair, compare_series, ranked
from bitspike.analysis.sample import declared_config
from bitspike.errors import DamagedState, InvalidInput, NotFound
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.model.batch import Batch
from bitspike.model.config import StreamConfig
from bitspike.model.limits import RELATED_TYPES
from bitspike.service.names import check_name
from bitspike.service.service import Service

router = APIRouter(tags=["relations"])

MOST_COMPARED = 500
"""A search ends once it has tried this many fields of other streams."""

Field = Annotated[str | None, Query(description="Needed if the stream has several.")]
MaxLag = Annotated[int, Query(ge=0, le=MOST_LAG, description="Steps to try in each direction.")]


class Related(msgspec.Struct):
    """`compared` counts fields. `skipped` counts the other streams that gave none."""

    pairs: list[LaggedPair]
    compared: int
    skipped: int


async def _timed_rows(service: Service, name: str) -> tuple[Batch, StreamConfig]:
    """A row with no timestamp stands at its time of arrival."""
    history = await service.usable_history(name)
    times = history.batch.timestamps
    times = history.arrived if times is None else np.where(np.isnan(times), history.arrived, times)
    return replace(history.batch, timestamps=times), await service.read(name, declared_config)


async def _series(
    service: Service, name: str, field: str | None
) -> tuple[TimedField, StreamConfig]:
    chosen = await service.read(name, lambda stream: stream.field(field).name)
    rows, config = await _timed_rows(service, name)
    return await service.run_long(TimedField.of, name, chosen, rows, config), config


@router.get("/v1/independence", responses=replying(LaggedPair))
async def compare_streams(
    service: ServiceOf,
    x: Annotated[str, Query(description="A stream's name.")],
    y: Annotated[str, Query(description="Another's.")],
    x_field: Field = None,
    y_field: Field = None,
    max_lag: MaxLag = USUAL_LAG,
) -> Response:
    """The independence of two streams' retained rows, aligned on time, at the best small lag."""
    first, config = await _series(service, check_name(x), x_field)
    second, _ = await _series(service, check_name(y), y_field)
    return JsonReply(await service.run_long(compare_series, first, second, config, max_lag))


@router.get("/v1/streams/{name}/related", responses=replying(Related))
async def find_related(
    name: StreamName,
    service: ServiceOf,
    field: Field = None,
    search: Annotated[
        str, Query(max_length=1024, description="Words that the other streams' names hold.")
    ] = "",
    max_lag: MaxLag = USUAL_LAG,
    limit: Annotated[int, Query(ge=1, le=MOST_COMPARED)] = 20,
) -> Response:
    """What moves with this stream, among the most recently active others: most evidence first."""
    own, config = await _series(service, name, field)
    pairs: list[LaggedPair] = []

    def compare(other: str, field: str, rows: Batch, theirs: StreamConfig) -> None:
        with suppress(InvalidInput, NotFound):  # They share too few times.
            pairs.append(
                compare_series(own, TimedField.of(other, field, rows, theirs), config, max_lag)
            )

    summaries, total = await service.streams(search, "recent", 0, MOST_COMPARED + 1)
    others = [summary["name"] for summary in summaries if summary["name"] != name]
    tried = 0
    for other in others:
        if tried >= MOST_COMPARED:
            break
        with suppress(NotFound, DamagedState):
            rows, theirs = await _timed_rows(service, other)
            for candidate, declared in theirs.fields.items():
                if declared.type in RELATED_TYPES:
                    await service.run_long(compare, other, candidate, rows, theirs)
                    tried += 1
    is_listed = all(word in name.casefold() for word in search.casefold().split())
    skipped = total - is_listed - len({pair.y for pair in pairs})
    return JsonReply(Related(ranked(pairs, config.alpha)[:limit], len(pairs), skipped))
