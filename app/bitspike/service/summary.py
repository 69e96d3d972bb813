"""What replies say of a stream."""

import math
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Meta

from bitspike.model.stream import Stream
from bitspike.service.states import is_overdue, is_skipping
from bitspike.shards.catalogue import Catalogue, View
from bitspike.shards.head import config_of
from bitspike.shards.incidents import IncidentReply
from bitspike_core.alerts.incidents import TOTAL_BITS
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import ARRIVED_AT, ROWS, TIMESTAMP, WARM_UP, WATCH, surprises
from bitspike_core.table.rows import FIELD_PARTS, FIELD_SIZE, FIRST_FIELD, ROW_BITS, ROW_SCORE

_LATEST_PARTS = FIELD_PARTS[1:5]


class Summary(TypedDict):
    name: str
    model: Literal["adaptive", "universal"]
    labels: Annotated[dict[str, str], Meta(description="From the metric protocol that made it.")]
    created_at: float
    history: int
    silence_after: float | None
    n: Annotated[int, Meta(description="How many rows the stream has had.")]
    total_bits: Annotated[float, Meta(description="The running -log2 g^n.")]
    ready: Annotated[bool, Meta(description="Whether the stream can alert.")]
    warm_up: Annotated[float, Meta(description="From 0 to 1: how near it is to being ready.")]
    arrived_at: Annotated[float | None, Meta(description="Of the last row, by the server's clock.")]
    timestamp: Annotated[float | None, Meta(description="The greatest that any row has had.")]
    bits: Annotated[float | None, Meta(description="Of the last row, like `score`.")]
    score: float | None
    surprise: Annotated[float, Meta(description="The highest score of the last 5 to 10 minutes.")]
    fields: Annotated[
        dict[str, dict[str, Any]],
        Meta(description="In a listing, each one's last value and band; else what it has learned."),
    ]
    incident: Annotated[IncidentReply | None, Meta(description="The open one.")]
    skipped: Annotated[
        dict[str, int], Meta(description="For each reason, how many samples are in no row.")
    ]
    skipped_at: Annotated[float | None, Meta(description="When the last of those came.")]
    skipping: Annotated[bool, Meta(description="Whether that was in the last five minutes.")]
    silent: Annotated[bool, Meta(description="Whether its next row is overdue.")]
    muted_until: Annotated[float | None, Meta(description="Null unless it is muted now.")]


class StreamDetail(Summary):
    config: dict[str, Any]
    mutes: Annotated[list[str], Meta(description="The ids of the windows that mute it now.")]


def active_at(view: View) -> float:
    """When its last row came, or else when it was made."""
    return float(np.fmax(view.figures[ARRIVED_AT], view.head.created_at))


def all_active_at(catalogue: Catalogue) -> Floats:
    return np.fmax(catalogue.figures[:, ARRIVED_AT], catalogue.facts["created_at"])  # type: ignore[no-any-return]


def summary_of(view: View, now: float) -> Summary:
    head, figures, config = view.head, view.figures.tolist(), config_of(view.head.config)
    last = np.frombuffer(head.last_row).tolist()
    starts = range(FIRST_FIELD + 1, len(last) - 2, FIELD_SIZE)
    silence_after = config.silence_after or math.nan
    return {
        "name": head.name,
        "model": config.model,
        "labels": head.labels,
        "created_at": head.created_at,
        "history": config.history,
        "silence_after": config.silence_after,
        "n": int(figures[ROWS]),
        "total_bits": figures[WATCH + TOTAL_BITS],
        "ready": figures[WARM_UP] >= 1,
        "warm_up": figures[WARM_UP],
        "arrived_at": None if math.isnan(figures[ARRIVED_AT]) else figures[ARRIVED_AT],
        "timestamp": None if math.isnan(figures[TIMESTAMP]) else figures[TIMESTAMP],
        "bits": last[ROW_BITS] if last else None,
        "score": last[ROW_SCORE] if last else None,
        "surprise": surprises(view.figures[None], now).item(),
        "fields": {
            name: dict(zip(_LATEST_PARTS, last[start : start + FIELD_SIZE], strict=False))
            for (name, _), start in zip(head.fields, starts, strict=False)
        },
        "incident": head.incident.to_reply() if head.incident else None,
        "skipped": {reason: count for reason, count in head.skipped if count},
        "skipped_at": head.skipped_at,
        "skipping": is_skipping(head, now),
        "silent": bool(is_overdue(view.figures, silence_after, head.source is not None, now)),
        "muted_until": None,
    }


def detail_of(view: View, stream: Stream, now: float) -> StreamDetail:
    config = stream.config.model_dump(mode="json", exclude={"fields"})
    config["fields"] = {
        name: {"type": field.type} | field.model_dump(mode="json", exclude_defaults=True)
        for name, field in stream.config.fields.items()
    }
    fields = stream.summary()["fields"]
    return {**summary_of(view, now), "fields": fields, "config": config, "mutes": []}
