"""What a worker knows of each stream besides its figures, as one record."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.records import layout
from bitspike_core.table.figures import FIGURES, ROWS
from bitspike_core.table.tails import HELD, SIZE

TABLE_FIELDS = 3
"""The most that a stream in the table has."""

FACTS = layout(
    epoch="i8",
    changed_at="i8",  # the last record that its stored head lacks, or 0
    backlog="i8",  # how much of the journal is its own, in rows or their worth
    stamp="i8",  # of the source for which the next three hold; a new head clears it
    shape="i4",
    basis="u1",
    is_asked_counter="?",
    places=("i4", TABLE_FIELDS),  # where its models were last in the table
    mute_group="i8",
    id="i8",
    created_at="f8",
    history="i8",
    silence_after="f8",  # or NaN
    listed="?",  # false for a free slot, and for a head that cannot be read
    is_series="?",
    silent="?",
    severity="u1",  # of the open incident
)

Facts: TypeAlias = NDArray[np.void]


@kernel
def note_scored(
    facts: Facts,
    figures: Floats,
    cursors: Ints,
    slots: Ints,
    counted: Floats,
    size: int,
    position: int,
) -> None:
    """`counted` has each stream's count of new rows, and then its figures from ROWS on.

    A stream whose rows these do not continue is left as it is, and its slot becomes -1.
    """
    for member, slot in enumerate(slots):
        count = counted[member, 0]
        is_alike = cursors[slot, HELD] == 0 or cursors[slot, SIZE] == size
        if slot < 0 or figures[slot, ROWS] + count != counted[member, 1] or not is_alike:
            slots[member] = -1
            continue
        for figure in range(ROWS, FIGURES):
            figures[slot, figure] = counted[member, 1 + figure - ROWS]
        facts[slot].changed_at = position
        facts[slot].backlog += int(count)
