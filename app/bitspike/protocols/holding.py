"""Putting a stream's samples on trial, and taking them out again as its name says they are."""

from msgspec.structs import replace

from bitspike.protocols.members import count_of
from bitspike.protocols.parts import COUNT, Parts, Piece, has_buckets
from bitspike.protocols.routing import Arrival, Route
from bitspike.protocols.samples import Reason
from bitspike.protocols.trials import Suspect, Trial, is_dip, pieces_of
from bitspike.protocols.unfinished import Unfinished


def casts_doubt(unfinished: Unfinished, arrival: Arrival) -> bool:
    """Whether the stream is new, or these samples do not suit what it has been taken for."""
    route, items, _ = arrival
    if not route.may_be_plain:
        return False
    if not unfinished.members and not unfinished.parts:
        return True
    if route.in_parts:
        parts = unfinished.parts.get(route.member)
        if parts is None or has_buckets(parts.expected):
            return False
        is_lone = len(parts.expected) < 2 and len(unfinished.parts) == 1
        if is_lone or route.is_as_named is False:
            return _lacks_buckets(unfinished)
        items = [(time, values[0]) for time, parts, values in items if parts[0] == COUNT]
    member = unfinished.members.get(route.member)
    since, before = -1.0, 0.0
    if member is not None and member.reading is not None:
        since, before = member.time, count_of(member.reading)
    for time, count in items:
        if time > since:
            if is_dip(before, count):
                return _lacks_buckets(unfinished)
            before = count
    return False


def hold(unfinished: Unfinished, arrivals: list[Arrival], skipped: list[Reason]) -> list[Arrival]:
    """Returns the arrivals that no trial concerns."""
    others = []
    for arrival in arrivals:
        route, items, _ = arrival
        if not route.in_parts and route.kind != "counter":
            others.append(arrival)
            continue
        trial = unfinished.trial = unfinished.trial or Trial(route.in_parts)
        if route.is_as_named is not None:
            trial.is_as_named = route.is_as_named
        suspect = trial.suspects.setdefault(route.member, Suspect(*route.series[:2]))
        if parts := unfinished.parts.get(route.member):
            suspect.add(pieces_of(parts.pending), skipped)
            parts.pending = {}
        pieces: list[Piece] = items if route.in_parts else [(at, [COUNT], [x]) for at, x in items]
        suspect.add(pieces, skipped)
    return others


def acquit(unfinished: Unfinished, route: Route) -> list[Arrival]:
    """Ends the trial. `route` is that of any of the stream's members."""
    trial, unfinished.trial = unfinished.trial, None
    assert trial is not None
    arrivals: list[Arrival] = []
    for key, suspect in trial.suspects.items():
        if trial.in_parts:
            unfinished.parts.setdefault(key, Parts()).expected = sorted(suspect.requests)
        items = pieces_of(suspect.scrapes) if trial.in_parts else suspect.points(COUNT)
        arrivals.append((replace(route, member=key, in_parts=trial.in_parts), items, ()))
    return arrivals


def _lacks_buckets(unfinished: Unfinished) -> bool:
    return not any(
        has_buckets(each.expected) or any(map(has_buckets, each.pending.values()))
        for each in unfinished.parts.values()
    )
