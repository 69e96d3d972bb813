"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bytes: TypeAlias = NDArray[np.uint8]

Record: TypeAlias = Any
"""One element of a structured array. Kernels get it by reference, with no counting of owners."""

State: TypeAlias = dict[str, Any]
"""What a model saves: plain values, lists, further states and arrays, which may hold records."""
