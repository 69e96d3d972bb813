"""Two memories of a quantity's peak in each block of rows: the usual ones, and the records."""

import math

from bitspike_core.arrays import Record
from bitspike_core.compiled import inlined, kernel
from bitspike_core.precision import bits_of, float_of
from bitspike_core.records import layout

WINDOW_BLOCKS = 64
USUAL_SHARE = 0.85
"""The quantile of a window's peaks that counts as usual."""

# A window's values rise, and each has a turn: its block's number, modulo the window's length.
# A wide one holds a double's bits. A narrow one holds their top half: any size, to six digits.
# A coarse one holds their top quarter, which is five significant bits.
WIDE_WINDOW = layout(values=("i8", WINDOW_BLOCKS), turns=("u1", WINDOW_BLOCKS))
NARROW_WINDOW = layout(values=("i4", WINDOW_BLOCKS), turns=("u1", WINDOW_BLOCKS))
COARSE_WINDOW = layout(values=("i2", WINDOW_BLOCKS), turns=("u1", WINDOW_BLOCKS))
LONG_WINDOW = layout(values=("i4", 256), turns=("u1", 256))

RECORD_COUNT = 4
RECORDS = layout(
    values=("f8", RECORD_COUNT),  # in falling order, from separate episodes; -inf for none
    rows=("f4", RECORD_COUNT),
)

_RECORD_LIFE = 16_000.0
_EPISODE_ROWS = 128.0


@inlined
def _dropped_bits(window: Record) -> int:
    return int(64 - 8 * window.values.itemsize)


@inlined
def _value_at(window: Record, place: int) -> float:
    return float_of(int(window.values[place]) << _dropped_bits(window))


@kernel
def add_to_window(window: Record, block: int, value: float) -> None:
    """Blocks count from 0. Once the window is full, each takes the place of the oldest."""
    dropped, size = _dropped_bits(window), len(window.turns)
    kept = (bits_of(value) + (1 << dropped >> 1)) >> dropped
    value = float_of(kept << dropped)
    turn = block % size
    last = min(block, size - 1)
    place = 0
    if block < size:
        place = block
    else:
        while window.turns[place] != turn:
            place += 1
    while place < last and _value_at(window, place + 1) < value:
        window.values[place], window.turns[place] = (
            window.values[place + 1],
            window.turns[place + 1],
        )
        place += 1
    while place > 0 and _value_at(window, place - 1) > value:
        window.values[place], window.turns[place] = (
            window.values[place - 1],
            window.turns[place - 1],
        )
        place -= 1
    window.values[place], window.turns[place] = kept, turn


@inlined
def window_quantile(window: Record, blocks: int, share: float) -> float:
    last = min(blocks, len(window.turns)) - 1
    below = int(share * last)
    lower, upper = _value_at(window, below), _value_at(window, min(below + 1, last))
    return lower + (share * last - below) * (upper - lower)


@kernel
def add_to_records(records: Record, row: float, value: float) -> None:
    """An episode holds one place, however many blocks it lasts."""
    place = RECORD_COUNT - 1
    for rank in range(RECORD_COUNT - 1, -1, -1):
        if row - records.rows[rank] > _RECORD_LIFE:
            for later in range(rank + 1, RECORD_COUNT):
                records.values[later - 1] = records.values[later]
                records.rows[later - 1] = records.rows[later]
            records.values[RECORD_COUNT - 1], records.rows[RECORD_COUNT - 1] = -math.inf, -math.inf
    for rank in range(RECORD_COUNT - 1, -1, -1):
        if row - records.rows[rank] <= min(_EPISODE_ROWS, row / 16.0):
            place = rank
    if value > records.values[place]:
        while place > 0 and records.values[place - 1] < value:
            records.values[place] = records.values[place - 1]
            records.rows[place] = records.rows[place - 1]
            place -= 1
        records.values[place], records.rows[place] = value, row
