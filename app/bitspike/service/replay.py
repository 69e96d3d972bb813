"""What brings a model up to date: perhaps a snapshot, and then the rows after it."""

from collections.abc import Iterator

from bitspike.errors import DamagedState
from bitspike.model.snapshot import load_state
from bitspike.shards.catalogue import View
from bitspike.shards.entries import Rows, rows_between
from bitspike.store.contract import Kept, Wanted
from bitspike_core.arrays import State
from bitspike_core.table.figures import PACKED, ROWS, SAVED


def wanted_for(view: View, learned: int) -> Wanted | None:
    """What a model that has learned this many rows needs from the store, if anything."""
    saved = int(view.figures.item(SAVED))
    if learned >= view.figures.item(PACKED) and (learned or not saved):
        return None
    return Wanted(view.head.id, max(learned, saved), saved > learned)


def state_in(kept: Kept, wanted: Wanted | None) -> State | None:
    if wanted is None or not wanted.snapshot:
        return None
    if kept.snapshot is None:
        raise DamagedState("its snapshot is missing")
    return load_state(kept.snapshot)


def rows_after(view: View, kept: Kept, learned: int) -> Iterator[Rows]:
    n = int(view.figures[ROWS])
    for rows in rows_between(kept.entries, view.unpacked, learned, n):
        if rows.first_row != learned:
            break
        yield rows
        learned = rows.end
    if learned != n:
        raise DamagedState(f"its snapshot and entries hold {learned} of its {n} rows")
