"""A series' largest rise and fall in each hour of the last two weeks.

A job seldom starts on the same row twice, so a profile of averages blurs it. Its leap stays sharp.
"""

import math

from bitspike_core.arrays import Record
from bitspike_core.calendar.wall import HOUR_SECONDS
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import from_short, to_short
from bitspike_core.records import clip, layout

RISE, FALL = range(2)
_DAY, _WEEK = 24, 168
_HOURS = 2 * _WEEK + 2
_TICK_SECONDS, _HOUR_TICKS = 300, 12
_TICK_BITS = 0b1111
_LEAST_DAYS = 3
_LOOSEST_TICKS = 8
_SHARE_THAT_COUNTS = 0.3

LEAPS = layout(
    # A ring of short floats, whose lowest bits are 1 + the five minutes in which the leap came.
    # 0 is an hour with no rows.
    hours=("u2", (_HOURS, 2)),
    jitter="i8",  # in ticks of five minutes, by how much the latest job's start has varied
    due_size="f8",  # of the rise that is awaited
)

THIS_HOUR = layout(
    hour="i8",
    due_by="i8",  # the time by which a rise is awaited, or 0
    sizes=("f4", 2),
    ticks=("i4", 2),
)


@inlined
def _size(leaps: Record, hour: int, side: int) -> float:
    return from_short(leaps.hours[hour % _HOURS, side] & ~_TICK_BITS)


@inlined
def made_leap(leaps: Record, now: Record, side: int) -> float:
    """The largest of this hour and the last."""
    return max(float(now.sizes[side]), _size(leaps, now.hour - 1, side))


@kernel
def usual_leap(leaps: Record, wall: int, side: int) -> float:
    """What came within 40 minutes of this time on both of the last two days, or weeks."""
    now, usual = wall // _TICK_SECONDS, 0.0
    for lag in (_DAY, _WEEK):
        both = math.inf
        for then in (now - lag * _HOUR_TICKS, now - 2 * lag * _HOUR_TICKS):
            largest = 0.0
            for hour in range(then // _HOUR_TICKS - 1, then // _HOUR_TICKS + 2):
                tick = hour * _HOUR_TICKS + (leaps.hours[hour % _HOURS, side] & _TICK_BITS) - 1
                if abs(tick - then) <= _LOOSEST_TICKS:
                    largest = max(largest, _size(leaps, hour, side))
            both = min(both, largest)
        usual = max(usual, both)
    return usual


@inlined
def _rise_near(leaps: Record, hour: int) -> tuple[float, int]:
    """The largest rise of this hour and the two beside it, or -1; and its tick in this hour."""
    largest, tick = -1.0, 0
    for near in range(-1, 2):
        own = leaps.hours[(hour + near) % _HOURS, RISE] & _TICK_BITS
        if own and _size(leaps, hour + near, RISE) > largest:
            largest, tick = _size(leaps, hour + near, RISE), near * _HOUR_TICKS + own - 1
    return largest, tick


@inlined
def _await_rise(leaps: Record, now: Record, least: float) -> None:
    """A job is a like rise at about one time on each of three days or more, or of two weeks."""
    for lag, most, fewest in ((_DAY, 7, _LEAST_DAYS), (_WEEK, 2, 2)):
        smallest, largest, earliest, latest, runs = math.inf, 0.0, 2 * _HOUR_TICKS, -_HOUR_TICKS, 0
        while runs < most:
            size, tick = _rise_near(leaps, now.hour - (runs + 1) * lag)
            is_alike = size > least and max(largest, size) < 2.0 * min(smallest, size)
            if not is_alike or max(latest, tick) - min(earliest, tick) > _LOOSEST_TICKS:
                break
            smallest, largest = min(smallest, size), max(largest, size)
            earliest, latest, runs = min(earliest, tick), max(latest, tick), runs + 1
        if runs < fewest or not 0 <= latest < _HOUR_TICKS:
            continue
        # A job that did not run on this day last week keeps a working week.
        if not 0.0 <= _rise_near(leaps, now.hour - _WEEK)[0] < _SHARE_THAT_COUNTS * smallest:
            leaps.jitter, leaps.due_size = latest - earliest, smallest
            grace = 1 + leaps.jitter + (7 - runs) // 2
            now.due_by = now.hour * HOUR_SECONDS + (latest + grace) * _TICK_SECONDS
            return


@kernel
def begin_hour(leaps: Record, now: Record, hour: int, least: float) -> None:
    """No rise under `least` is taken for a job."""
    for side in range(2):
        short = (to_short(now.sizes[side]) + _TICK_BITS) & ~_TICK_BITS
        leaps.hours[now.hour % _HOURS, side] = short + now.ticks[side] if now.ticks[side] else 0
        now.sizes[side] = now.ticks[side] = 0
    for skipped in range(max(now.hour + 1, hour - _HOURS + 1), hour + 1):
        leaps.hours[skipped % _HOURS, RISE] = leaps.hours[skipped % _HOURS, FALL] = 0
    now.hour = hour
    if not now.due_by and least < math.inf:
        _await_rise(leaps, now, least)


@inlined
def note_leap(now: Record, wall: int, step: float) -> None:
    step = clip(step, 1e37)
    for side, size in enumerate((step, -step)):
        if size > now.sizes[side] or not now.ticks[side]:
            now.sizes[side] = max(size, 0.0)
            now.ticks[side] = wall % HOUR_SECONDS // _TICK_SECONDS + 1


@inlined
def missed_rise(leaps: Record, now: Record, wall: int) -> float:
    """The size of a rise whose time has just run out, or else 0."""
    if not now.due_by or wall < now.due_by:
        return 0.0
    now.due_by = 0
    made = max(made_leap(leaps, now, RISE), _size(leaps, now.hour - 2, RISE))
    return float(leaps.due_size) if made < _SHARE_THAT_COUNTS * leaps.due_size else 0.0
