"""Keeping a wrongly dated sample from carrying a derived stream's clock away with it."""

import math
from bisect import bisect_left
from itertools import pairwise
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from bitspike.protocols.routing import Arrival, Route, count_samples
from bitspike.protocols.samples import Delta, Reason
from bitspike.protocols.unfinished import Aside, Unfinished
from bitspike_core.table.samples import CLOCK_SLACK, is_leap

_time_of = itemgetter(0)


def believed(
    unfinished: Unfinished, arrivals: list[Arrival], now: float, skipped: list[Reason]
) -> list[Arrival]:
    """The samples that continue the stream, with any that they bear out.

    A leap into the future is never believed. One within the past may be a gap in a history, so it
    waits in the `Unfinished` until the stream goes on, there or here.
    """
    clock = unfinished.newest()
    for _, items, _ in arrivals:
        if (
            unfinished.aside
            or not clock - CLOCK_SLACK < items[0][0] <= items[-1][0] < clock + CLOCK_SLACK
        ):
            break
    else:
        return arrivals

    if _is_astray(unfinished, arrivals, clock, now):
        skipped += ["set_aside"] * _start_again(unfinished)
        clock = -math.inf
    if unfinished.aside:
        arrivals = _with_aside(unfinished, arrivals, clock, skipped)
    cut = _first_doubted(unfinished, arrivals, clock, now)
    kept = []
    for route, items, starts in arrivals:
        at = bisect_left(items, cut, key=_time_of)
        if at:
            kept.append((route, items[:at], starts))
        for item in items[at:]:
            if item[0] > now + CLOCK_SLACK > clock:
                skipped += ["set_aside"] * count_samples(route, [item])
            else:
                unfinished.aside.append(_aside(route, item))
    return kept


def _is_astray(unfinished: Unfinished, arrivals: list[Arrival], clock: float, now: float) -> bool:
    """Whether the clock rests on first samples, or is in the future, and these are far behind."""
    behind = [
        items[0][0]
        for route, items, _ in arrivals
        if items[0][0] < clock - CLOCK_SLACK and not _is_resent(unfinished, route, items[0][0])
    ]
    if not behind:
        return False
    if clock > now + CLOCK_SLACK >= min(behind):
        return True
    has_live_row = unfinished.idle is not None and unfinished.idle.heard_at > 0
    return not has_live_row and not any(each.has_several() for each in unfinished.members.values())


def _is_resent(unfinished: Unfinished, route: Route, time: float) -> bool:
    member = unfinished.members.get(route.member)
    return member is not None and member.seen is not None and time in member.seen


def _start_again(unfinished: Unfinished) -> int:
    """Returns how many samples that leaves in no row."""
    unused = sum(
        len(scrape) for each in unfinished.parts.values() for scrape in each.pending.values()
    )
    unused += sum(not each.interval for each in unfinished.members.values())
    unfinished.forget_members()
    return unused


def _with_aside(
    unfinished: Unfinished, arrivals: list[Arrival], clock: float, skipped: list[Reason]
) -> list[Arrival]:
    aside, unfinished.aside = unfinished.aside, []
    until = min(each.time for each in aside) - CLOCK_SLACK
    if any(clock < item[0] < until for _, items, _ in arrivals for item in items):
        skipped += ["set_aside"] * sum(len(each.parts) or 1 for each in aside)
        return arrivals
    route = arrivals[0][0]
    earlier: list[Arrival] = [
        (replace(route, member=each.member, in_parts=bool(each.parts)), [_item(each)], ())
        for each in aside
    ]
    return sorted(earlier + arrivals, key=lambda arrival: arrival[1][0][0])


def _first_doubted(
    unfinished: Unfinished, arrivals: list[Arrival], clock: float, now: float
) -> float:
    """The time from which nothing is believed yet."""
    times = sorted({item[0] for _, items, _ in arrivals for item in items if item[0] > clock})
    usual = step = max([each.interval for each in unfinished.members.values()], default=0.0)
    cut, leaps = math.inf, []
    for before, time in pairwise([clock, *times] if clock > -math.inf else times):
        interval, step = max(usual, step), time - before
        if step > CLOCK_SLACK and is_leap(time, before, interval, now):
            if time > now + CLOCK_SLACK >= before:
                cut = time
                break
            leaps.append(time)
    for leap in reversed(leaps):
        if _is_borne_out(arrivals, leap, cut):
            break
        cut = leap
    return cut


def _is_borne_out(arrivals: list[Arrival], leap: float, cut: float) -> bool:
    """One stray scrape gives each member a single time, and all of them close together."""
    firsts: dict[int, float] = {}
    for route, items, _ in arrivals:
        for time, *_ in items[bisect_left(items, leap, key=_time_of) :]:
            if time >= cut:
                break
            if firsts.setdefault(route.member, time) != time or time > leap + CLOCK_SLACK:
                return True
    return False


def _aside(route: Route, item: Any) -> Aside:
    if route.in_parts:
        return Aside(route.member, item[0], parts=item[1], values=item[2])
    time, value = item
    if isinstance(value, Delta):
        return Aside(route.member, time, value.amount, value.start)
    return Aside(route.member, time, value)


def _item(aside: Aside) -> Any:
    if aside.parts:
        return aside.time, aside.parts, aside.values
    return aside.time, aside.amount if aside.start is None else Delta(aside.start, aside.amount)
