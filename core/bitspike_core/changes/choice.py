"""Whether a series changed at all, and which of the search's sets of splits is best."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.evidence import Evidence
from bitspike_core.changes.lines import fit_lines
from bitspike_core.changes.search import Fit, Search
from bitspike_core.changes.segments import (
    ESCAPES,
    SHORTEST,
    Code,
    Segments,
    measured,
    polished,
    segments_at,
    shortest_segments,
    vague_bits,
)

LONG = 50_000
"""So many rows leave little in doubt, and each reading of them takes long."""
_RELIEF, _PLAIN_RELIEF = 2.0, 1.4
"""Off the bits of a split's row: always, and for each plain step after the first."""
_TRANSITION_PRICE = 2.0
_DOUBT_ROWS = 50
"""In so few rows, noise most often passes for a change. The next two figures fade with more."""
_FIRST_PRICE = 6.0
"""What it costs to have any change."""
_TAIL_BENEFIT = 5.0
"""In a series that wanders, a heavy tail looks like a jump, and gets the benefit of the doubt."""
_LAG_PRICE = 4.0
"""For no change with two lags, which can mimic a few real turns. Truly smooth noise takes three."""
_MODEST_SAVING = 10.0
"""Beside changes that save far more bits than this, a faint one is not worth naming."""
_MOST_PRUNED = 12


class _Offer(NamedTuple):
    code: Code
    price: float
    segments: Segments
    bits: float
    """By the evidence, with the splits' rows."""
    changes: int


def _without_transitions(code: Code, price: float, segments: Segments, positions: Ints) -> Segments:
    """A step that takes a row or two would have a brief segment to itself. It is one change."""
    briefs = np.flatnonzero(np.diff(segments.bounds)[1:-1] <= SHORTEST + 1) + 1
    if not len(briefs):
        return segments
    bounds, lines = segments.bounds.copy(), fit_lines(code.values, positions, segments)
    before, after = lines.ends(positions[bounds[1:-1]])
    kept = np.ones(len(bounds), np.bool_)
    for segment in briefs:
        start, stop = bounds[segment : segment + 2]
        old, new = before[segment - 1], after[segment]
        shares = (code.values[start:stop] - old) / (new - old or math.nan)
        if kept[segment] and shares.min() > -0.25 and shares.max() < 1.25:
            bounds[segment], kept[segment + 1] = start + np.count_nonzero(shares < 0.5), False
    merged = segments_at(code, bounds[kept], price)
    # The rows between fit neither side, which must not make the change seem worthless.
    return merged._replace(savings=np.maximum(merged.savings, segments.savings[kept[1:-1]]))


def _ladders(fit: Fit, plain: Code | None) -> list[tuple[Code, tuple[float, ...]]]:
    """Codes, each with rising factors on the usual price of a split."""
    if plain is None:
        return [(fit.code, (1.0, 3.0))]
    extremes = (fit.extremes[0], (1.5, 3.0)), (fit.extremes[-1], (0.55, 1.5))
    others = (one for one in extremes if one[0] is not fit.code)
    return [(plain, (0.35, 0.55, 0.9)), (fit.code, (0.55, 0.9, 1.5, 3.0)), *others]


def _favouring_jumps(code: Code, factor: float) -> Code:
    """A higher price is for a smooth curve's wobbles. A jump tells as much as ever."""
    if factor <= 1.0:
        return code
    sums = code.sums.copy()
    sums[:, ESCAPES] *= factor
    return code._replace(sums=sums)


class _Judge:
    def __init__(self, fit: Fit, positions: Ints, plain: Code | None) -> None:
        self._evidence = Evidence(positions, fit.code.floor)
        self._fit, self._positions, self._plain = fit, positions, plain
        self._known: dict[bytes, float] = {}
        rows = len(positions)
        self._shortness = min(rows / _DOUBT_ROWS, _DOUBT_ROWS / rows)

    @cached_property
    def _lags(self) -> int:
        """How many rows the noise remembers, if nothing changed."""
        return self._evidence.bits(self._fit.values, np.array([0, len(self._positions)]))[1]

    def unchanged(self, values: Floats) -> float:
        """The bits that an offer must beat."""
        benefit = _TAIL_BENEFIT * math.sqrt(self._shortness) * self._fit.extremes[-1].carry ** 2
        bits, lags = self._evidence.bits(values, np.array([0, len(values)]), benefit)
        return bits + _LAG_PRICE * (lags == 2) - _FIRST_PRICE * self._shortness

    def _is_sloping(self, bounds: Ints) -> bool:
        """Whether plain steps would only follow a slope."""
        _, is_line = measured(self._fit.extremes[0], bounds[:-1], bounds[1:])
        return bool(is_line.mean() > 0.5)

    def offer(self, code: Code, price: float, segments: Segments) -> _Offer:
        splits, key = len(segments.savings), segments.bounds.tobytes()
        if not splits or (code is self._plain and self._is_sloping(segments.bounds)):
            return _Offer(code, price, segments, math.inf, 0)
        if key not in self._known:
            bits, _ = self._evidence.bits(code.values, segments.bounds)
            if self._plain is not None and self._lags > 1:
                bits = min(bits, self._evidence.shocked_bits(code.values, segments.bounds))
            self._known[key] = bits
        changes = len(_without_transitions(code, price, segments, self._positions).savings)
        bits = self._known[key] - vague_bits(code, segments.bounds)
        bits += changes * (math.log2(len(code.values)) - _RELIEF)
        bits += (splits - changes) * _TRANSITION_PRICE
        bits -= _PLAIN_RELIEF * (splits - 1) * (code is self._plain)
        return _Offer(code, price, segments, bits, changes)

    def best(self, offers: list[_Offer], surcharge: float) -> _Offer:
        """The shortest if each change pays so much more, less any splits that do not then pay."""

        def length(offer: _Offer) -> float:
            return offer.bits + surcharge * offer.changes

        best = min(offers, key=length)
        while 1 < len(best.segments.savings) <= _MOST_PRUNED and self._plain is not None:
            code, price, bounds = best.code, best.price, best.segments.bounds
            fewer = (np.delete(bounds, split) for split in range(1, len(bounds) - 1))
            rival = min(
                (self.offer(code, price, polished(code, one, price)) for one in fewer), key=length
            )
            if length(rival) >= length(best):
                break
            best = rival
        return best


def chosen(search: Search, fit: Fit, untouched: Floats) -> Fit | None:
    """None if nothing changed. `untouched` is `fit.values` with their cycles and spikes."""
    positions, is_long = search.positions, len(fit.values) > LONG
    if is_long and not len(fit.segments.savings):
        return None
    plain = None if is_long else search.code(fit.values, 0.0, is_plain=True)
    judge, offers = _Judge(fit, positions, plain), []
    for own, factors in _ladders(fit, plain):
        for factor in factors:
            code, price = _favouring_jumps(own, factor), factor * search.price
            segments = fit.segments if factor == 1.0 else shortest_segments(code, price)
            offers.append(judge.offer(code, price, segments))
            if not len(segments.savings):
                break
    least = min(offer.bits for offer in offers)
    if least == math.inf or (saving := judge.unchanged(fit.values) - least) <= 0.0:
        return None
    # Taking a supposed cycle or spike out of a smooth series leaves marks that look like changes.
    if not is_long and (untouched != fit.values).any() and judge.unchanged(untouched) <= least:
        return None
    best = judge.best(offers, math.log2(1.0 + saving / _MODEST_SAVING))
    segments = _without_transitions(best.code, best.price, best.segments, positions)
    code = best.code if best.code is plain else fit.code
    _, is_line = measured(code, segments.bounds[:-1], segments.bounds[1:])
    segments = segments._replace(is_line=is_line)
    return fit._replace(
        code=code, segments=segments, lines=fit_lines(fit.values, positions, segments)
    )
