"""What every scanner writes: one record for each sample."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

POINT = np.dtype(
    [
        ("key", np.uint64, 2),
        ("time", np.float64),
        ("start", np.float64),  # When the counting began; 0 if that is unknown or of no use.
        ("value", np.float64),
        ("place", np.int32, 5),  # Where the sample is in the body, in its scanner's own terms.
        ("state", np.uint8),
        ("type", np.uint8),  # As its scanner numbers them.
        ("is_histogram", np.bool_),  # Then `value` is 0, and the buckets are still in the body.
    ],
    align=True,
)
Points: TypeAlias = NDArray[Any]

READ, ENDED, UNREAD_NUMBER, TEXT = range(4)
"""States of a sound sample. An unread number is one that is left to `float`."""
UNREADABLE, NO_TIME, NO_VALUE, NO_TEMPORALITY = range(4, 8)
"""States of a faulty one."""

FULL, MALFORMED = -1, -2
"""What a scanner returns in place of its count of points."""
