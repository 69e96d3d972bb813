"""Whose each of a table's models is, and how many rows it has learned."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.records import layout
from bitspike_core.table.facts import Facts
from bitspike_core.table.figures import ROWS

TENANT = layout(
    owner="i8",  # its stream's key plus its field's number, or 0 while the place is free
    learned="i8",  # how many of its stream's rows it has been given, or UNSURE
    used_at="f8",
)
UNSURE = -1
"""While a round holds the model, which may then be ahead of what is committed."""

Tenants: TypeAlias = NDArray[np.void]


@kernel
def hold_places(
    tenants: Tenants, facts: Facts, slots: Ints, keys: Ints, now: float, places: Ints, learned: Ints
) -> None:
    """Fill in each stream's places, with -1 for those that it has lost.

    And how many rows its models have learned, or UNSURE if it lacks any of them.
    """
    for member, slot in enumerate(slots):
        learned[member] = tenants[facts[slot].places[0]].learned
        for field in range(places.shape[1]):
            place = facts[slot].places[field]
            tenant = tenants[place]
            is_own = tenant.owner == keys[member] + field
            if not is_own or tenant.learned != learned[member]:
                learned[member] = UNSURE
            places[member, field] = place if is_own else -1
            if is_own:
                tenant.learned, tenant.used_at = UNSURE, now


@kernel
def release_places(tenants: Tenants, places: Ints, figures: Floats, is_committed: bool) -> None:
    """Models that are ahead of what was committed lose their places."""
    for member in range(len(places)):
        for field in range(places.shape[1]):
            if places[member, field] >= 0:
                tenant = tenants[places[member, field]]
                tenant.learned = int(figures[member, ROWS])
                tenant.owner *= is_committed
