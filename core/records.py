"""Model state as one structured record, so that a snapshot is a copy of its bytes."""

from typing import Any

import numpy as np


def layout(**members: Any) -> np.dtype[np.void]:
    """A record type. Each member is a dtype, or a dtype and a shape."""
    return np.dtype(list(members.items()), align=True)
