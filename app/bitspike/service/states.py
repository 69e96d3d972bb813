"""The states in which a stream's lack of an incident is no good news."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeAlias, TypedDict

import numpy as np
from msgspec import Meta

from bitspike.shards.catalogue import Catalogue
from bitspike.shards.entries import Mask
from bitspike.shards.head import Head
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import ARRIVED_AT, INTERVAL, WARM_UP

State: TypeAlias = Literal["silent", "skipping", "warming_up"]

_MISSED_ROWS = 3
_SERIES_SECONDS = 20
"""Senders hold samples back for a few seconds, to fill their requests."""
_STREAM_SECONDS = 300
"""Rows are often sent in batches, so that their timestamps say little of when more will come."""
_SKIPPING_SECONDS = 300


class Census(TypedDict):
    streams: int
    silent: int
    skipping: int
    warming_up: Annotated[int, Meta(description="Of those that are not silent.")]
    arrived_at: Annotated[float | None, Meta(description="Of the latest row of any stream.")]


def is_overdue(figures: Floats, silence_after: Any, is_series: Any, now: float) -> Any:
    """Of one stream, or of many in arrays. `silence_after` is NaN where the config has none."""
    least = np.where(is_series, _SERIES_SECONDS, _STREAM_SECONDS)
    usual = np.fmax(_MISSED_ROWS * figures[..., INTERVAL], least)
    return now - figures[..., ARRIVED_AT] > np.where(silence_after > 0, silence_after, usual)


def is_skipping(head: Head, now: float) -> bool:
    return head.skipped_at is not None and now - head.skipped_at < _SKIPPING_SECONDS


def in_state(catalogue: Catalogue, state: State, now: float) -> Mask:
    """By slot."""
    facts, figures = catalogue.facts, catalogue.figures
    if state == "skipping":
        found = np.zeros(len(facts), bool)
        for slot in [slot for slot, head in enumerate(catalogue.heads) if head.skipped_at]:
            found[slot] = is_skipping(catalogue.heads[slot], now)
    else:
        found = is_overdue(figures, facts["silence_after"], facts["is_series"], now)
        if state == "warming_up":
            found = ~found & (figures[:, WARM_UP] < 1)
    return found & facts["listed"]  # type: ignore[no-any-return]


def census(catalogues: Sequence[Catalogue], now: float) -> Census:
    def count(state: State) -> int:
        return sum(int(in_state(each, state, now).sum()) for each in catalogues)

    arrivals = np.concatenate([each.figures[each.by_name(), ARRIVED_AT] for each in catalogues])
    return {
        "streams": len(arrivals),
        "silent": count("silent"),
        "skipping": count("skipping"),
        "warming_up": count("warming_up"),
        "arrived_at": float(np.fmax.reduce(arrivals, initial=0)) or None,
    }
