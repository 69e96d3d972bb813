"""Model state as one structured record, so that a snapshot is a copy of its bytes."""

from typing import Any

import numpy as np

from bitspike_core.compiled import inlined


def layout(**members: Any) -> np.dtype[np.void]:
    """A record type. Each member is a dtype, or a dtype and a shape."""
    return np.dtype(list(members.items()), align=True)


@inlined
def clip(value: float, limit: float) -> float:
    """Keep a value within what a member can hold, or should be moved by."""
    return min(max(value, -limit), limit)
