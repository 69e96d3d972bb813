"""Time to a limit: whether a series is heading for its `min` or `max`, or for zero, and how soon.

The *room* is the distance left to a limit. Rows are averaged in short blocks, and rings keep the
least room of the latest blocks at three scales. A *prospect* begins when a straight line through a
ring's latest blocks runs out of room within the horizon, and lasts while that is still likely.
"""

import math

import numpy as np

from bitspike_core.alerts.approach import Approach, fit_approach, is_straight
from bitspike_core.alerts.excursion import UNTIMED_ROW_SECONDS
from bitspike_core.alerts.rooms import (
    DAYS,
    HOURS,
    MINUTES,
    RINGS,
    SLOTS,
    SPANS,
    forget_blocks,
    is_precedented,
    note_room,
    read_ring,
)
from bitspike_core.arrays import Floats, Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.records import layout
from bitspike_core.trace import ACCEPTED, IMMINENT, NEARING

PROSPECT = layout(
    clock="f8",  # the last row's time
    block_ends="f8",
    sum="f8",  # of the present block's values
    rows="i4",
    standing="i1",  # 0, NEARING or IMMINENT
    side="i1",  # 0 for the lower limit, and 1 for the upper
    window="i1",  # the one that began it
    horizon="f4",  # in seconds; 0 turns all this off
    block_seconds="f4",
    due="f8",  # when the limit will be reached
    pace="f4",  # the room used in a second
    relief="f4",  # so much room ends it
)

_BLOCK_SECONDS = 1200.0
_BLOCKS_IN_HORIZON = 18.0
"""A horizon of fewer blocks than this makes them shorter."""
_WINDOWS = np.array(
    [
        *((HOURS, blocks, 6) for blocks in (24, 18)),
        *((HOURS, blocks, 1) for blocks in (24, 16, 11, 8)),
        *((MINUTES, blocks, 1) for blocks in (24, 16, 10, 6)),
        (DAYS, 24, 7),
        *((DAYS, blocks, 1) for blocks in (24, 12, 5)),
    ]
)
"""A ring, how many of its latest blocks, and the cycle that is allowed for in them."""
_LEAST_SPANS = np.array([4, 7, 4])
_IMMINENT_SHARE = 0.25
_DECLARED_REACH, _ZERO_REACH = 2.0, 1.0
"""How far ahead a line is believed, in the spans that it was seen over."""
_LENIENCE = 2.0
"""A prospect that has begun lasts until the limit is this many times too far."""
_REACHED_SHARE = 0.03
_ACCEPTED_AFTER = 86_400.0


@inlined
def _room(detector: Record, side: int, value: float) -> float:
    """Infinite where there is no limit, or moves towards it may not alert."""
    settings = detector.settings
    if settings.direction == (-1.0 if side else 1.0):
        return math.inf
    if side:
        return float(settings.greatest - value)
    is_unbounded = settings.least == -math.inf and not detector.was_negative
    return float(value if is_unbounded else value - settings.least)


@inlined
def _block_seconds(prospect: Record, ring: int) -> float:
    return float(prospect.block_seconds * SPANS[ring])


@inlined
def _reach(prospect: Record, detector: Record, side: int, ring: int, line: Approach) -> float:
    """In blocks."""
    is_declared = side or detector.settings.least > -math.inf
    believed = (_DECLARED_REACH if is_declared else _ZERO_REACH) * line.span
    return float(min(believed, prospect.horizon / _block_seconds(prospect, ring)))


@inlined
def _expect(prospect: Record, ring: int, line: Approach, usual_room: float) -> None:
    seconds = _block_seconds(prospect, ring)
    prospect.due, prospect.pace = prospect.clock + line.left * seconds, line.pace / seconds
    relief = usual_room + 0.25 * line.pace * line.span + 4.0 * line.scatter
    prospect.relief = min(prospect.relief, relief)


@inlined
def _consider(
    prospect: Record,
    rooms: Record,
    detector: Record,
    side: int,
    window: int,
    block: int,
    scratch: Floats,
) -> None:
    """Begin a prospect if this window shows one; or renew or end the one that it began."""
    ring, blocks, cycle = _WINDOWS[window, 0], _WINDOWS[window, 1], _WINDOWS[window, 2]
    recent = scratch[0, :blocks]
    first, last = read_ring(rooms[side, ring], block // SPANS[ring], recent)
    if not prospect.standing and not last < 0.8 * first:
        return
    line = fit_approach(recent, cycle, scratch[2:])
    if ring != MINUTES:
        # A nightly clean-up is no relief.
        last, _ = read_ring(rooms[side, HOURS], block // SPANS[HOURS], scratch[1, :7])
    reach = _reach(prospect, detector, side, ring, line)
    if prospect.standing:
        if line.lowest > _REACHED_SHARE * prospect.relief:
            _expect(prospect, ring, line, last)
            prospect.standing *= line.left <= _LENIENCE * reach
        return
    is_declared = side == 1 or detector.settings.least > -math.inf
    # One cycle's teeth, or a step between two cycles, can look like a line.
    is_short = line.span < max(3 * cycle - 1, _LEAST_SPANS[ring])
    if is_short or not line.left <= reach or line.lowest <= _REACHED_SHARE * first:
        return
    if is_precedented(rooms[side], ring, block, blocks, cycle, line):
        return
    if is_straight(recent, cycle, line, is_declared, scratch[1, :blocks], scratch[2:]):
        prospect.standing, prospect.side, prospect.window = NEARING, side, window
        prospect.relief = math.inf
        _expect(prospect, ring, line, last)


@kernel
def _end_block(
    prospect: Record, rooms: Record, detector: Record, now: float, interval: float
) -> None:
    seconds = np.float32(min(_BLOCK_SECONDS, prospect.horizon / _BLOCKS_IN_HORIZON))
    block = int(np.floor(prospect.block_ends / prospect.block_seconds - 0.5))
    following = int(np.floor(now / seconds))
    if seconds != prospect.block_seconds or following <= block:
        block, prospect.standing, prospect.rows = following - SLOTS * SPANS[DAYS], 0, 0
    # What came before a long gap is no guide to the present.
    is_fresh = now - prospect.clock < 2.0 * interval + seconds * SPANS[HOURS]
    scratch = np.empty((5, SLOTS))
    for side in range(2):
        room = _room(detector, side, prospect.sum / prospect.rows)
        is_own = prospect.standing and prospect.side == side
        if is_own:
            _hasten(prospect, room, prospect.clock)
            prospect.standing *= not room >= prospect.relief
        if room < math.inf:
            note_room(rooms[side], block, room)
            for window in range(len(_WINDOWS)):
                span = SPANS[_WINDOWS[window, 0]]
                is_due = is_own and window == prospect.window if prospect.standing else not is_own
                if is_due and is_fresh and following // span > block // span:
                    _consider(prospect, rooms, detector, side, window, block, scratch)
        for ring in range(RINGS):
            forget_blocks(rooms[side, ring], block // SPANS[ring], following // SPANS[ring])
    prospect.block_seconds, prospect.block_ends = seconds, (following + 1.0) * seconds
    prospect.sum = prospect.rows = 0


@inlined
def _hasten(prospect: Record, room: float, now: float) -> None:
    """A sudden loss of room brings the limit nearer, before any line can show it."""
    prospect.due = min(prospect.due, now + room / prospect.pace)


@inlined
def follow_prospect(
    prospect: Record,
    rooms: Record,
    detector: Record,
    value: float,
    time: float,
    interval: float,
    score: float,
) -> int:
    """Learn a row, which had this score. Returns its standing towards a limit, or else 0.

    `interval` is the usual one, so that a block can end with its last row, however slow they are.
    """
    if not prospect.horizon:
        return 0
    now = time if time == time else prospect.clock + UNTIMED_ROW_SECONDS
    if not 0.0 < prospect.block_ends - now < _BLOCK_SECONDS * SPANS[DAYS] + 2.0 * interval:
        _end_block(prospect, rooms, detector, now, interval)
    prospect.clock, prospect.sum, prospect.rows = now, prospect.sum + value, prospect.rows + 1
    if now + interval >= prospect.block_ends:
        _end_block(prospect, rooms, detector, now + interval, interval)
    if not prospect.standing:
        return 0
    room = _room(detector, prospect.side, value)
    if score >= detector.settings.warning_at:
        _hasten(prospect, room, now)
    if now - prospect.due > (detector.settings.new_normal_after or _ACCEPTED_AFTER):
        prospect.standing = 0
        return ACCEPTED
    if prospect.due - now <= _IMMINENT_SHARE * prospect.horizon:
        prospect.standing = IMMINENT
    return int(prospect.standing)


@inlined
def time_left(prospect: Record) -> float:
    """In seconds, of which there is always at least one; negative for the lower limit."""
    return float(max(prospect.due - prospect.clock, 1.0) * (1.0 if prospect.side else -1.0))
