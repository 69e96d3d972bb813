"""Whether a series is a counter or a gauge, by what is said of it and how its values have moved."""

from bitspike_core.arrays import Floats
from bitspike_core.compiled import inlined, kernel
from bitspike_core.table.figures import DIPS, FALLS, LAST_VALUE, RISES

HINT, NAME, METADATA, RULE = range(4)
"""The bases on which a series can be called one or the other, from the least sure on."""

_RESTART_SHARE = 0.1
"""A counter that starts again falls below this share of its total, unless its life was short."""
_RISES_TO_PROVE = 32
_RISES_PER_RESTART = 500
_RISES_PER_DIP = 20
_FALLS_TO_PROVE, _ROWS_PER_FALL = 4, 50
_ROWS_TO_RISE = 24


@inlined
def note_move(figures: Floats, value: float) -> None:
    last = figures[LAST_VALUE]
    figures[RISES] += value > last
    figures[FALLS] += value < last
    figures[DIPS] += _RESTART_SHARE * last <= value < last or value < 0.0
    figures[LAST_VALUE] = value


@kernel
def note_moves(figures: Floats, values: Floats) -> None:
    for value in values:
        note_move(figures, value)


@inlined
def is_counter(figures: Floats, rows: float, is_called_one: bool, basis: int) -> bool:
    rises, falls, dips = figures[RISES], figures[FALLS], figures[DIPS]
    if basis >= RULE:
        return is_called_one
    if not is_called_one:
        only_rises = dips == 0 and rises >= max(_RISES_TO_PROVE, _RISES_PER_RESTART * falls)
        return bool(basis < METADATA and only_rises)
    keeps_dipping = dips >= 2 and _RISES_PER_DIP * dips >= rises
    # Weaker: it could be a counter of rare events, which restarts about as often as it rises.
    is_often = falls >= max(_FALLS_TO_PROVE, rows / _ROWS_PER_FALL)
    keeps_falling = basis < METADATA and is_often and 2 * falls >= rises
    never_counted = basis == HINT and rows >= _ROWS_TO_RISE and rises <= falls
    return not (keeps_dipping or keeps_falling or never_counted)
