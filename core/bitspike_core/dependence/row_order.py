"""What the order of a table's rows is: nothing, an arrangement, or a series.

Sorting and blocks give a column a memory, as drift does. Shuffling a series makes false verdicts,
while keeping an arranged table's order only loses true ones. So an arrangement must be shown: each
column with a memory gives its evidence, in nats, and the sum must reach odds of 50 to 1.
"""

import math
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, ndtri

from bitspike_core.arrays import Floats, Ints
from bitspike_core.dependence.order_codes import arrangement_savings
from bitspike_core.dependence.variable import Variable

_LEAST_ROWS, _SHORT_ROWS = 8, 64
_FALSE_MEMORY, _FALSE_COINCIDENCE = 0.01, 0.05
CLEAR_AUTOCORRELATION = 0.1
_SORTED_SHARE = 0.85
_STEPWISE_SHARE = 0.3
_MOST_ROWS = 50_000
_NEEDED_NATS = math.log(50)
_MOST_NATS = 2 * _NEEDED_NATS
"""From one column, either way, so that no column outweighs all the others."""


class Pattern(Enum):
    NONE = auto()
    ROW_NUMBER = auto()
    SORTED = auto()
    GROUPED = auto()
    """Equal values stand together."""
    STEPWISE = auto()
    """Values come in long runs, and come back."""
    MOVING = auto()
    """Any other memory: drift, a season, or noise around steps or a trend."""


class Reading(NamedTuple):
    is_series: bool
    pattern: Pattern
    column: str | None
    """One that shows that pattern."""
    is_clear: bool


def has_memory(variable: Variable, columns: int = 1, least: float = 0.0) -> bool:
    """Whether rows are like their neighbours: the next one, the next 8 or the next sixteenth."""
    shapes = variable.shapes.values
    shapes = shapes[:, :2] if variable.has_order else shapes[:, -4:]
    rows, count = shapes.shape
    if rows < _LEAST_ROWS or not count:
        return False
    sums = np.cumsum(np.vstack([np.zeros(count), shapes]), axis=0)
    spans = {1, min(8, rows // 8), max(rows // 16, 1)}
    needed = -ndtri(_FALSE_MEMORY / (columns * len(spans) * count))
    for span in spans:
        before = sums[:-1] - sums[np.maximum(np.arange(rows) - span, 0)]
        correlations = (shapes * before).sum(axis=0) / span + 1 / rows
        sizes = np.abs(correlations) if span == 1 else correlations
        # Over a long span the law is skewed, as a chi-squared with few degrees is.
        skew = 1 + needed * math.sqrt(span / rows) / 2
        if sizes.max() > max(needed * skew / math.sqrt(rows * span), least):
            return True
    return False


def pattern_of(variable: Variable, columns: int = 1) -> Pattern:
    values = variable.values[variable.present]
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    changes, distinct = int(rises + falls), len(variable.counts)
    if len(values) < _LEAST_ROWS or not changes:
        return Pattern.NONE
    if changes < 1.2 * distinct <= 0.6 * len(values) and variable.counts.max() < 0.9 * len(values):
        return Pattern.GROUPED
    if not has_memory(variable, columns, CLEAR_AUTOCORRELATION):
        return Pattern.NONE
    if variable.has_order and max(rises, falls) >= _SORTED_SHARE * changes:
        steps = np.abs(np.diff(variable.standard))
        is_even = np.median(np.abs(steps - np.median(steps))) < 1e-6 * np.median(steps)
        return Pattern.ROW_NUMBER if is_even else Pattern.SORTED
    if changes < _STEPWISE_SHARE * (len(values) - (variable.counts**2).sum() / len(values)):
        return Pattern.STEPWISE
    return Pattern.MOVING


def read_order(variables: Mapping[str, Variable]) -> Reading:
    patterns = {name: pattern_of(own, len(variables)) for name, own in variables.items()}

    def showing(*wanted: Pattern) -> list[str]:
        return [name for pattern in wanted for name in patterns if patterns[name] is pattern]

    def reading(is_series: bool, name: str, is_clear: bool) -> Reading:
        return Reading(is_series, patterns[name], name, is_clear)

    sorted_by, grouped = showing(Pattern.SORTED), showing(Pattern.GROUPED)
    lasting, moving = showing(Pattern.GROUPED, Pattern.STEPWISE), showing(Pattern.MOVING)
    if len(sorted_by) > 1 and not moving and not grouped:
        # Running totals. Read as a series, copies are still found.
        return reading(True, sorted_by[0], False)
    if not moving and len(lasting) < 2:
        if arranged := [*sorted_by, *grouped, *showing(Pattern.ROW_NUMBER), *lasting]:
            return reading(False, arranged[0], True)
        # A short series cannot show its memory beyond the doubt that many columns raise.
        short = [name for name, own in variables.items() if own.count < _SHORT_ROWS]
        if len(suspects := [name for name in short if has_memory(variables[name])]) > 1:
            return reading(True, suspects[0], False)
        return Reading(False, Pattern.NONE, None, True)

    key = max(grouped, key=lambda name: len(variables[name].counts), default=None)
    cuts = _changes(variables[key]) if key is not None else np.zeros(0, np.int64)
    nats = dict(zip(moving, _savings([variables[name] for name in moving], cuts), strict=True))
    if key is not None:
        nats |= {name: _coincidence(variables[name], cuts) for name in lasting if name != key}
    total = np.clip(list(nats.values()), -_MOST_NATS, _MOST_NATS).sum()
    needed = _NEEDED_NATS if len(moving + lasting) > 1 and not grouped else 0.0
    # A column that a sorted one fixes closely can pass for a series, so one is not enough.
    if total < (-_MOST_NATS if sorted_by else needed):
        is_clear = not (sorted_by or grouped) and max(nats.values(), default=0) < -_NEEDED_NATS
        return reading(True, min(nats, key=nats.__getitem__) if nats else lasting[0], is_clear)
    if keys := sorted_by + grouped:
        return reading(False, keys[0], min(nats.values(), default=0) >= 0)
    return reading(False, next(name for name in nats if nats[name] >= 0), False)


def _changes(variable: Variable) -> Ints:
    """The rows whose value is not the last one."""
    rows = np.flatnonzero(variable.present)
    values = variable.values[rows]
    return np.asarray(rows[1:][values[1:] != values[:-1]])


def _coincidence(variable: Variable, cuts: Ints) -> float:
    """How far the chance of its changing at so many of the cuts lies below that which is needed."""
    changes, places = _changes(variable), len(variable.values) - 1
    shared = np.arange(np.isin(changes, cuts).sum(), min(len(changes), len(cuts)) + 1)

    def log_ways(count: int, chosen: Ints | int) -> Floats:
        return np.asarray(gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1))

    ways = log_ways(len(cuts), shared) + log_ways(places - len(cuts), len(changes) - shared)
    return float(log_ways(places, len(changes)) - logsumexp(ways)) + math.log(_FALSE_COINCIDENCE)


def _savings(variables: list[Variable], cuts: Ints) -> list[float]:
    """Of an arrangement, for each variable's ranks or commonest label."""
    if not variables:
        return []
    lines = np.full((len(variables), len(variables[0].values)), np.nan)
    for line, own in zip(lines, variables, strict=True):
        line[own.present] = own.ranks[own.present] if own.has_order else own.shapes.values[:, -1]
    step = math.ceil(lines.shape[1] / _MOST_ROWS)
    lines = lines[:, ::step]
    is_read = (~np.isnan(lines)).sum(axis=1) >= _LEAST_ROWS
    lines, savings = lines[is_read], np.zeros(len(lines))
    if is_read.any():
        lines -= np.nanmean(lines, axis=1, keepdims=True)
        lines /= np.nanstd(lines, axis=1, keepdims=True) + 1e-300
        savings[is_read] = arrangement_savings(lines, np.unique(-(-cuts // step)))
    return list(savings)
