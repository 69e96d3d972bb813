"""The shortest code for a series of labels, whose segments each have frequencies of their own."""

import math

import numpy as np
from scipy.special import gammaln

from bitspike_core.arrays import Floats, Ints
from bitspike_core.changes.segments import Code, Segments, running_sums, shortest_segments

MOST_LABELS = 16
"""Rarer labels than these count as one."""
_PRICE = 4.0


def _kt_tables(rows: int, labels: int) -> Floats:
    counts = np.arange(rows + 1.0)
    parts = [gammaln(counts + prior) - gammaln(prior) for prior in (labels / 2, 0.5)]
    tables: Floats = np.column_stack(parts) / math.log(2)
    return tables


def _repeats_bits(codes: Ints, tables: Floats, labels: int) -> tuple[float, float]:
    """With no splits, but counts for what follows each label; and how often labels only repeat."""
    pairs = np.bincount(codes[:-1] * labels + codes[1:], minlength=labels**2).reshape(labels, -1)
    bits = tables[pairs.sum(1), 0].sum() - tables[pairs, 1].sum()
    chance = ((pairs.sum(1) / pairs.sum()) ** 2).sum()
    return float(bits), float((np.trace(pairs) / pairs.sum() - chance) / (1.0 - chance + 1e-12))


def split_labels(codes: Ints) -> Segments:
    """`codes` count from 0, and are below MOST_LABELS."""
    labels = max(int(codes.max()) + 1, 2)
    sums = running_sums(*((codes == label).astype(float) for label in range(labels)))
    tables = _kt_tables(len(codes), labels)
    code = Code(sums, np.empty((0, 2), np.int64), codes.astype(float), tables, 0.0, 0.0, 0.0)
    price = math.log2(len(codes)) + _PRICE
    segments = shortest_segments(code, price)
    # Labels that come in runs tell less than their number says.
    bits, carry = _repeats_bits(codes, tables, labels)
    if carry > 0.0 and len(segments.savings) and bits + price < segments.bits:
        segments = shortest_segments(code, price * (1.0 + carry) / (1.0 - min(carry, 0.999)))
    return segments
