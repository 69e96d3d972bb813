"""A server's side of `bitspike backfill`: histories are grafted a few at a time."""

import time
from collections.abc import Iterator

from bitspike.archive.graft import Graft, incidents_mark
from bitspike.archive.handover import Past, Result
from bitspike.archive.streams import resolved_incidents
from bitspike.errors import BitspikeError, Unavailable
from bitspike.service.names import id_of
from bitspike.service.service import Service
from bitspike.shards.incidents import unseal_incident

_VALUES_AT_ONCE, _STREAMS_AT_ONCE = 100_000, 32
"""Live samples for these streams wait meanwhile."""
_ATTEMPTS = 5


def checked_grafts(streams: list[Past]) -> list[Graft]:
    now, grafts = time.time(), []
    for past in streams:
        source, rows = past.checked(now)
        grafts.append(Graft(source.name, source, rows, past.unfinished))
    return grafts


async def graft_all(service: Service, grafts: list[Graft]) -> list[Result]:
    """Each stream is changed whole or not at all. On Unavailable, send them all again."""
    results: list[Result] = []
    for group in _in_groups(grafts):
        results += await _graft_group(service, group)
    return results


def _in_groups(grafts: list[Graft]) -> Iterator[list[Graft]]:
    group: list[Graft] = []
    for graft in grafts:
        group.append(graft)
        if len(group) == _STREAMS_AT_ONCE or sum(each.weight for each in group) >= _VALUES_AT_ONCE:
            yield group
            group = []
    if group:
        yield group


async def _graft_group(service: Service, waiting: list[Graft]) -> list[Result]:
    results: list[Result] = []
    for _ in range(_ATTEMPTS):
        await service.catalogues()
        for graft in waiting:
            graft.mark = incidents_mark(service.head_of(id_of(graft.name)))
            stored = await resolved_incidents(service.store, graft.name) if graft.mark else []
            graft.resolved = [unseal_incident(each.content) for each in stored]
        outcomes = list(zip(waiting, await service.run_all(waiting), strict=True))
        for graft, outcome in outcomes:
            if isinstance(outcome, BitspikeError):
                results.append(Result(graft.name, "refused", problem=str(outcome)))
            elif outcome is not None:
                results.append(outcome)
        if not (waiting := [graft for graft, outcome in outcomes if outcome is None]):
            return results
    raise Unavailable(f"the incidents of {waiting[0].name!r} keep changing")
