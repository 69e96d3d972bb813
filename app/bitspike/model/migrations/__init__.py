"""Steps that bring a stored state from each model version to the next.

To change what a model stores, or a default of its config, append a step. It changes the state in
place, and may find no "config" or "watch" there. It reads and writes records by their members'
paths, with `members_of` and `records_of`. It imports no present layout or constant, since those
will change again.
"""

from collections.abc import Callable

from bitspike.model.migrations import from_1
from bitspike_core.arrays import State

STEPS: list[Callable[[State], None]] = [from_1.migrate]
"""The first is from version 1."""
