"""Code lengths of columns in their row order: as series, and as a table that was arranged.

An arranged column is noise around a smooth curve, or around steps that fall at the same rows in
every column. A series is best foretold by its last values, or by a season. Lengths are in nats,
less that of white noise, and include what it costs to state each model.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.fft import next_fast_len, rfft
from scipy.special import gammaln

from bitspike_core.arrays import Floats, Ints
from bitspike_core.compiled import kernel
from bitspike_core.dependence.shapes import orthonormal

_MOST_CUTS, _ROWS_FOR_A_CUT = 200, 5
_HIGHEST_DEGREE = 12
_HARMONICS, _PADDING = 6, 4
_PERSISTENCES = np.array([0.5, 0.8, 0.93, 0.98, 0.998])
_NOISE_RATIOS = np.array([0.0, 0.7, 3.0, 15.0, 100.0])
"""The variance of the noise over that of the hidden level's steps."""
_MARGIN_ROWS, _MARGIN_NATS = (50, 200, 50_000), (0, 9, 1000)
"""Real blocks drift a little within themselves, which many rows show."""
_LEAST_VARIANCE = 1e-12


def arrangement_savings(lines: Floats, known_cuts: Ints) -> Floats:
    """What each line saves if it is coded as arranged, and not as a series.

    Lines have mean 0, variance 1 and NaN for missing. A known cut is a row that starts a block.
    """
    wholes = [line[~np.isnan(line)] for line in lines]
    curves = cache(_curves)
    trends = np.array([_nested_nats((own @ curves(len(own))) ** 2, len(own)) for own in wholes])
    series = np.array(
        [min(_wandering_nats(own, curves(len(own))[:, 0]), _season_nats(own)) for own in wholes]
    )
    blocks = np.array(list(_block_nats(lines, known_cuts)))
    cuts, rows = np.arange(len(blocks)), lines.shape[1]
    places = gammaln(rows) - gammaln(rows - cuts) - gammaln(cuts + 1) + np.log1p(cuts)
    # Related series wander together, so however many share the cuts, each pays as one of a pair.
    arranged = np.minimum(blocks, trends) + places[:, None] / min(len(lines), 2)
    best = arranged[arranged.sum(axis=1).argmin()]
    margins = np.interp([len(own) for own in wholes], _MARGIN_ROWS, _MARGIN_NATS)
    # An arrangement that explains little earns little margin, or any weak memory would pass.
    return np.asarray(series - best + np.clip(-best, 0, margins))


def _noise_nats(squares: Floats, freedom: Floats) -> Floats:
    freedom = np.maximum(freedom, 1)
    return np.asarray(freedom / 2 * np.log(np.maximum(squares / freedom, _LEAST_VARIANCE)))


def _nested_nats(explained: Floats, rows: int, width: int = 1) -> float:
    """The best regression on the first few of some orthogonal terms, which come `width` at once."""
    counts = np.arange(1.0, len(explained) + 1)
    terms = width * counts
    nats = _noise_nats(rows - np.cumsum(explained), rows - terms) + terms / 2 * np.log(rows / terms)
    return float((nats + np.log(counts * (counts + 1))).min())


def _curves(rows: int) -> Floats:
    degree = min(_HIGHEST_DEGREE, max(rows // 8, 1))
    return orthonormal(legvander(np.linspace(-1, 1, rows), degree)[:, 1:].astype(float))


def _season_nats(line: Floats) -> float:
    """The strongest wave that comes twice or more, with its harmonics."""
    rows, size = len(line), next_fast_len(_PADDING * len(line), real=True)
    powers = 2 * np.abs(rfft(line.astype(np.float32), size)[: size * 2 // 5]) ** 2 / rows
    slowest = min(2 * size // rows, len(powers) - 1)
    best = slowest + int(powers[slowest:].argmax())
    return _nested_nats(powers[best::best][:_HARMONICS].astype(float), rows, 2) + math.log(rows)


def _wandering_nats(line: Floats, slope: Floats) -> float:
    """A mixture of autoregressions: under any noise, or under little and with a drift."""
    rows = len(line)
    persistences, noises = (own.ravel() for own in np.meshgrid(_PERSISTENCES, _NOISE_RATIOS))
    level = _filtered_nats(line, persistences, noises)
    persistences, noises = persistences[noises < 1], noises[noises < 1]
    drifting = _filtered_nats(line - slope * (slope @ line), persistences, noises)
    drifting += np.log(rows * (1 - persistences) ** 2 + 12 / rows) / 2  # To state the drift.
    shares = np.concatenate([own + math.log(2 * len(own)) for own in (level, drifting)])
    return -float(np.logaddexp.reduce(-shares))


def _filtered_nats(line: Floats, persistences: Floats, noises: Floats) -> Floats:
    squares, logs = np.zeros((2, len(noises)))
    _filter(line, persistences, noises, squares, logs)
    return _noise_nats(squares, np.array(len(line))) + logs / 2


@kernel
def _filter(
    line: Floats, persistences: Floats, noises: Floats, squares: Floats, logs: Floats
) -> None:
    """Kalman's, for each model: sum its squared errors over their variances, and ln of those."""
    count = len(noises)
    levels, doubts, spreads = np.zeros(count), np.zeros(count), np.zeros(count)
    for model in range(count):
        doubts[model], spreads[model] = 1 / (1 - persistences[model] * persistences[model]), 1.0
    for row in range(len(line)):
        for model in range(count):
            kept, variance = persistences[model], doubts[model] + noises[model]
            error, precision = line[row] - levels[model], 1 / variance
            squares[model] += error * error * precision
            spreads[model] *= variance
            levels[model] = kept * (levels[model] + error * doubts[model] * precision)
            doubts[model] = kept * kept * doubts[model] * noises[model] * precision + 1
        if row % 64 == 63 or row == len(line) - 1:  # Logarithms are slow, and products overflow.
            for model in range(count):
                logs[model] += math.log(spreads[model])
                spreads[model] = 1.0


def _block_nats(lines: Floats, known_cuts: Ints) -> Iterator[Floats]:
    """Each line's, with the known cuts, and then with each further cut that explains most."""
    sums, counts = np.zeros((2, lines.shape[1] + 1, len(lines)))
    np.cumsum(np.nan_to_num(lines.T), axis=0, out=sums[1:])
    np.cumsum(~np.isnan(lines.T), axis=0, out=counts[1:])
    rows = counts[-1]
    weights = 1 / (np.nansum(np.diff(lines) ** 2, axis=1) / rows + 0.01)

    def totals_of(*borders: int) -> Floats:
        """The squares that these blocks' levels explain, their number, and ln of their sizes."""
        sizes, own = (np.diff(part[list(borders)], axis=0) for part in (counts, sums))
        parts = own**2 / sizes.clip(1), sizes > 0, np.log(sizes.clip(1))
        return np.array([part.sum(axis=0) for part in parts])

    def best_cut(start: int, stop: int) -> tuple[float, int, int, int]:
        return (*_best_cut(sums, counts, weights, start, stop), start, stop)

    borders = [0, *known_cuts.tolist(), lines.shape[1]]
    totals, cuts = totals_of(*borders), [best_cut(*block) for block in pairwise(borders)]
    for _ in range(1 + min(_MOST_CUTS, lines.shape[1] // _ROWS_FOR_A_CUT)):
        explained, levels, logs = totals
        yield _noise_nats(rows - explained, rows - levels) + (logs - np.log(rows)) / 2
        cuts.remove(best := max(cuts))
        _, middle, start, stop = best
        totals = totals + totals_of(start, middle, stop) - totals_of(start, stop)
        cuts += [best_cut(start, middle), best_cut(middle, stop)]


@kernel
def _best_cut(
    sums: Floats, counts: Floats, weights: Floats, start: int, stop: int
) -> tuple[float, int]:
    """The weighted squares that it explains, and its row."""
    most, best = 0.0, start
    for row in range(start + 1, stop):
        explained = 0.0
        for line in range(len(weights)):
            left = counts[row, line] - counts[start, line]
            right = counts[stop, line] - counts[row, line]
            excess = (sums[row, line] - sums[start, line]) * right
            excess -= (sums[stop, line] - sums[row, line]) * left
            explained += weights[line] * excess * excess / max(left * right * (left + right), 1.0)
        if explained > most:
            most, best = explained, row
    return most, best
