"""One field's entropy and its two-part descriptions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from bitspike.analysis.describe import DEFAULT_METHOD, description_of
from bitspike.analysis.entropy import USUAL_ORDERS, entropy_of
from bitspike.analysis.field_values import Tally, Values, lifetime_tally, retained_values
from bitspike.http.dependencies import ServiceOf, StreamName
from bitspike.http.replies import JsonReply
from bitspike.http.schemas import Schema
from bitspike.model.fields.base import Field
from bitspike.model.stream import Stream
from bitspike.service.service import Service
from bitspike_core.description.ranking import Description

router = APIRouter(tags=["fields"])

FieldName = Annotated[str | None, Query(description="Needed if there are several.")]


class Renyi(Schema):
    """A figure is null where it is infinite."""

    order: float
    bits: float | None
    """The posterior's median."""
    interval_bits: tuple[float | None, float | None]


class Entropy(Schema):
    """The posterior figures are null, and `note` says why, where too few labels repeat."""

    field: str
    n: int
    labels: int
    plugin_bits: float
    posterior_mean_bits: float | None
    posterior_sd_bits: float | None
    interval_bits: tuple[float, float] | None
    credibility: float
    p_new_label: float | None
    simpson_index: float | None
    """The chance that two rows have the same label."""
    unseen_labels: float | None
    """The posterior's median, supposing that there are finitely many."""
    unseen_labels_interval: tuple[float, float] | None
    renyi: list[Renyi] | None
    priors: dict[str, float] | None
    """Each prior's posterior weight."""
    discount: float | None
    concentration: float | None
    alphabet_size: int | None
    """How many labels were taken to be possible, where that is known."""
    approximate: bool
    """Whether rare labels were forgotten to bound memory."""
    note: str | None


class Descriptions(Schema):
    field: str
    n: int
    resolution: float | None
    summary: str
    models: list[Description]
    """The shortest message first."""


async def _read_values(service: Service, name: str, field: str | None) -> tuple[Field, Values]:
    """The field is the live one, of which only the name and config may be read."""

    def read(stream: Stream) -> tuple[Field, Tally | None]:
        chosen = stream.field(field)
        return chosen, lifetime_tally(chosen)

    chosen, tally = await service.read(name, read)
    if tally is not None:
        return chosen, tally
    history = await service.usable_history(name)
    return chosen, await service.run_long(retained_values, chosen, history.batch)


@router.get("/v1/streams/{name}/entropy", response_model=Entropy)
async def read_entropy(
    name: StreamName,
    service: ServiceOf,
    field: FieldName = None,
    discount: Annotated[float | None, Query(description="From 0 to below 1.")] = None,
    concentration: Annotated[float | None, Query(description="Above minus the discount.")] = None,
    credibility: Annotated[float, Query(description="Of the interval.")] = 0.95,
    order: Annotated[
        list[float] | None, Query(description="Of a Rényi entropy; repeat it. 2 by default.")
    ] = None,
    alphabet_size: Annotated[
        int | None, Query(description="How many labels are possible, if that is known.")
    ] = None,
    prior: Annotated[
        Literal["pitman-yor", "dirichlet", "uniform", "power-law"] | None,
        Query(description="Only this one. By default they are averaged."),
    ] = None,
) -> Response:
    """How diverse a field is, counting labels not seen yet.

    `discount` and `concentration` choose the Pitman-Yor prior, and fix its parameters.
    """
    chosen, values = await _read_values(service, name, field)
    options = discount, concentration, credibility, order or USUAL_ORDERS, alphabet_size, prior
    found = await service.run_long(entropy_of, values, *options)
    return JsonReply({"field": chosen.name} | found)


@router.get("/v1/streams/{name}/describe", response_model=Descriptions)
async def describe_field(
    name: StreamName,
    service: ServiceOf,
    field: FieldName = None,
    method: Annotated[
        Literal["wallace-freeman", "region", "mmld"],
        Query(description="How a coding region is chosen."),
    ] = DEFAULT_METHOD,
    resolution: Annotated[
        float | None, Query(description="By default the decimal grid that the values lie on.")
    ] = None,
) -> Response:
    """Models of a field, ranked by the length of a message that states one and then the data."""
    chosen, values = await _read_values(service, name, field)
    return JsonReply(await service.run_long(description_of, chosen, values, method, resolution))
