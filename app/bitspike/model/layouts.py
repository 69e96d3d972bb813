"""The records in a stream's state, and the layout that each has in this release."""

from collections.abc import Iterator

import numpy as np

from bitspike.errors import DamagedState
from bitspike.packing import describe
from bitspike_core.adaptive.series import SERIES
from bitspike_core.alerts.crowd import CROWD
from bitspike_core.alerts.order_free import ORDER_FREE
from bitspike_core.arrays import State
from bitspike_core.dependence.bets import PAIR
from bitspike_core.dependence.empty_boxes import EDGE
from bitspike_core.labels_coding import MEMORY
from bitspike_core.records import Records, members_of

LAYOUTS = {
    "series": SERIES,
    "ranker": SERIES,
    "detector": ORDER_FREE,
    "memory": MEMORY,
    "pairs": PAIR,
    "edges": EDGE,
    "crowd": CROWD,
}
"""By the key that the fields, one of them, or a part of the relations keeps them under."""


def record_places(state: State) -> Iterator[tuple[State, str]]:
    """Each part of a stream's state that holds records, with their key."""
    fields = state["fields"]
    parts = [learned for _, _, learned in fields["fields"]]
    for part in (fields, *parts, *(fields["relations"] or {}).values()):
        yield from ((part, key) for key in part if key in LAYOUTS and part[key] is not None)


def in_present_layout(key: str, records: Records) -> Records:
    """Members are matched by name. Each must be there, with the same type and shape."""
    layout = LAYOUTS[key]
    if records.dtype is layout:
        return records
    if differences := set(describe(records.dtype)) ^ set(describe(layout)):
        paths = ", ".join(sorted({line.split()[0] for line in differences}))
        raise DamagedState(f"the snapshot's {key} differs from this release's in {paths:.200}")
    present, stored = np.zeros(len(records), layout), members_of(records)
    for path, member in members_of(present).items():
        member[...] = stored[path]
    return present
