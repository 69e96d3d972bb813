"""Each segment's level or line by plain least squares, and what differs from one to the next."""

from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.segments import SHORTEST, Segments

KINDS = ("level", "slope", "spread")
LEVEL, SLOPE, SPREAD = range(3)
_NO_STEP = 3.0
"""In standard errors."""


class Lines(NamedTuple):
    """But for `errors`, each member has a number for each segment."""

    rows: Ints
    middles: Floats
    """The mean position."""
    means: Floats
    slopes: Floats
    runs: Floats
    """The sum of the positions' squared distances from the middle; infinite for a level."""
    spreads: Floats
    errors: Floats

    @property
    def spread_of_rows(self) -> Floats:
        return np.repeat(self.spreads, self.rows)

    def ends(self, places: Floats | Ints) -> tuple[Floats, Floats]:
        """At a place for each split: the line before it, and the line after."""
        before, after = (
            self.means[side] + self.slopes[side] * (places - self.middles[side])
            for side in (slice(-1), slice(1, None))
        )
        return before, after

    def _steps(self, places: Floats | Ints, carry: float) -> Floats:
        """In standard errors."""
        before, after = self.ends(places)
        variance = sum(
            self.spreads[side] ** 2
            * (1.0 / self.rows[side] + (places - self.middles[side]) ** 2 / self.runs[side])
            for side in (slice(-1), slice(1, None))
        )
        widening = np.minimum(
            (1.0 + carry) / (1.0 - carry), np.minimum(self.rows[:-1], self.rows[1:])
        )
        # Where the lines cross nearby, a bend there fits the rows between almost as well.
        between = np.abs(after - before) / (np.abs(np.diff(self.slopes)) + 1e-100)
        noise = np.maximum(self.spreads[:-1], self.spreads[1:]) ** 2
        variance = np.maximum(variance, 3.0 * noise / (between + 1e-100))
        steps: Floats = np.abs(after - before) / np.sqrt(variance * widening)
        return steps

    def _bends(self) -> Floats:
        """Likewise, and 0 between two levels."""
        variances = self.spreads**2 / self.runs
        bends: Floats = np.abs(np.diff(self.slopes)) / np.sqrt(
            variances[:-1] + variances[1:] + 1e-300
        )
        return bends

    def corners(self, positions: Ints, bounds: Ints, carry: float) -> Ints:
        """The bounds, with each split that is only a bend moved to where its lines cross."""
        splits = bounds[1:-1]
        before, after = self.ends(positions[splits])
        is_corner = self.kinds(positions[splits], carry) == SLOPE
        is_corner &= self._steps(positions[splits], carry) < _NO_STEP
        turns = np.where(is_corner, np.diff(self.slopes), np.inf)
        moves = np.searchsorted(positions, positions[splits] + (before - after) / turns) - splits
        room = (np.minimum(self.rows[:-1], self.rows[1:]) - SHORTEST) // 2
        return np.concatenate(([0], splits + moves.clip(-room, room), bounds[-1:]))

    def kinds(self, places: Ints, carry: float) -> Ints:
        """For each split, the difference that is worth most bits."""
        rows, variances = self.rows, self.spreads**2
        together = rows[:-1] + rows[1:]
        pooled = (rows[:-1] * variances[:-1] + rows[1:] * variances[1:]) / together
        apart = rows * np.log(variances)
        spread = together * np.log(pooled) - apart[:-1] - apart[1:]
        memory = (1.0 - carry) / (1.0 + carry)
        step, bend = self._steps(places, carry) ** 2, self._bends() ** 2 * memory
        spread = spread * (1.0 - carry**2) / (1.0 + carry**2)
        # A step is the plainest thing to say, so one that is beyond doubt, and large, goes first.
        before, after = self.ends(places)
        is_plain = (step > 4.0 * _NO_STEP**2) & ((after - before) ** 2 > pooled)
        kinds: Ints = np.where(is_plain, LEVEL, np.argmax([step, bend, spread], axis=0))
        return kinds


def fit_lines(values: Floats, positions: Ints, segments: Segments) -> Lines:
    starts, rows = segments.bounds[:-1], np.diff(segments.bounds)
    middles, means = (np.add.reduceat(one, starts) / rows for one in (positions, values))
    x, y = positions - np.repeat(middles, rows), values - np.repeat(means, rows)
    runs = np.where(segments.is_line, np.add.reduceat(x * x, starts), np.inf)
    slopes = np.add.reduceat(x * y, starts) / runs
    errors = y - np.repeat(slopes, rows) * x
    spreads = np.sqrt(np.add.reduceat(errors * errors, starts) / rows + 1e-24)
    return Lines(rows, middles, means, slopes, runs, spreads, errors)
