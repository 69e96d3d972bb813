"""What a summary says that no catalogue knows: a stream's mutes, and how its incident ended."""

import asyncio
import time
from collections.abc import Sequence

import numpy as np

from bitspike.model.batch import Batch
from bitspike.service.mutes import Mute
from bitspike.service.patterns import Pattern
from bitspike.service.service import Service
from bitspike.service.summary import StreamDetail, Summary
from bitspike.shards.incidents import unseal_incident

_LEAST_ALERTING_SCORE = 10
_MOST_LOOK_UPS = 100


async def add_standing(service: Service, summaries: Sequence[Summary]) -> list[Mute]:
    """Sets `muted_until`, and `silent` for a series that has ended. Returns the present mutes."""
    now, mutes = time.time(), await service.mutes.refresh()
    if present := [mute for mute in mutes if mute.starts_at <= now < mute.ends_at]:
        # Windows may overlap, so it is muted until the first end that no other window covers.
        times = np.unique([now, *(mute.ends_at for mute in mutes if mute.ends_at > now)])
        moments = Batch(len(times), {}, times)
        for summary in summaries:
            muted = service.mutes.rows(summary["name"], summary["labels"], moments, now)
            if muted is not None and muted[0]:
                summary["muted_until"] = times.item(muted.argmin())
    doubtful = list(filter(_may_have_ended, summaries))[:_MOST_LOOK_UPS]
    await asyncio.gather(*(_note_ending(service, summary) for summary in doubtful))
    return present


async def with_standing(service: Service, stream: StreamDetail) -> StreamDetail:
    present = await add_standing(service, [stream])
    if stream["muted_until"] is not None:
        name, labels = stream["name"], stream["labels"]
        own = [mute for mute in present if Pattern(mute.pattern).matches_stream(name, labels)]
        stream["mutes"] = [mute.id for mute in own]
    return stream


def _may_have_ended(summary: Summary) -> bool:
    """A stale marker closes an incident at once, before the next row is overdue."""
    seems_well = not summary["incident"] and not summary["silent"]
    return seems_well and bool(summary["labels"]) and summary["surprise"] > _LEAST_ALERTING_SCORE


async def _note_ending(service: Service, summary: Summary) -> None:
    for stored in await service.store.incidents(summary["name"], None, None, 1):
        last = unseal_incident(stored.content).incident
        has_ended = last.resolution in ("stale", "idle")
        summary["silent"] = has_ended and last.resolved_row == summary["n"]
