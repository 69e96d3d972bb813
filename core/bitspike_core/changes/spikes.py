"""Taming spikes, so that they neither look like changes nor hide any."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from bitspike_core.arrays import Floats
from bitspike_core.changes.segments import SHORTEST

_BLOCK = 16
_MEDIAN_STEP = 0.954
"""Between independent Gaussian values, in their standard deviations."""
_CHANCE_FACTOR, _CHANCE_GROWTH = 1.4, 0.2
"""A block's spread differs from the usual one by up to about this, by chance alone.

The second is added for each e-fold in the number of blocks.
"""
_SPIKE = 5.0
"""In spreads."""
_TIE_SHARE = 1.0


def running_medians(values: Floats) -> Floats:
    """They follow a step that lasts SHORTEST rows, and nothing briefer, even at an end."""
    reach = SHORTEST - 1
    medians: Floats = median_filter(values, 2 * reach + 1, mode="nearest")
    for own, end in ((values, medians), (values[::-1], medians[::-1])):
        steps = sorted(b - a for a, b in pairwise(own[reach : reach + 2 * SHORTEST].tolist()))
        slope = steps[len(steps) // 2] if steps[1] * steps[-2] > 0.0 else 0.0
        end[:reach] = end[reach] + slope * np.arange(-reach, 0)
    return medians


def local_spreads(values: Floats, least: float) -> Floats:
    """The noise near each value, by median steps. Beside a change it is that of the louder side."""
    steps = np.abs(values[1:] - values[:-1])
    width = min(_BLOCK, len(steps))
    whole = steps[: len(steps) // width * width]
    blocks = np.sort(np.append(whole, steps[-width:]).reshape(-1, width))
    medians = (blocks[:, (width - 1) // 2] + blocks[:, width // 2]) / 2
    usual = np.sort(medians)[[(len(medians) - 1) // 2, len(medians) // 2]].sum() / 2
    medians = np.concatenate((medians[:1], medians, medians[-1:]))
    before, own, after = medians[:-2], medians[1:-1], medians[2:]
    louder = np.maximum(np.maximum(before, after), own)
    # One block differs from the rest by chance more than three do.
    lasting = np.sqrt(
        louder * np.maximum(np.minimum(before, after), np.minimum(own, np.maximum(before, after)))
    )
    chance = _CHANCE_FACTOR + _CHANCE_GROWTH * np.log(len(own))
    is_loud = np.convolve(lasting > chance * usual, np.ones(3))[1:-1] > 0.0
    is_usual = (usual < chance * louder) & ~is_loud
    spreads = np.maximum(np.where(is_usual, usual, louder) / _MEDIAN_STEP, least)
    return np.repeat(spreads, width)[: len(values)]


def without_spikes(values: Floats, least_spread: float) -> Floats:
    medians = running_medians(values)
    is_spike = np.abs(values - medians) > _SPIKE * local_spreads(values, least_spread)
    if is_spike.any():
        # A spike pulls even a median its way.
        medians = running_medians(np.where(is_spike, medians, values))
    return np.where(is_spike, medians, values)


def least_variance(values: Floats) -> float:
    """Runs of equal values are common in counts, and must not seem to cost nothing."""
    ties = np.count_nonzero(values[1:] == values[:-1]) / (len(values) - 1)
    flickers = np.abs(values - running_medians(values)) if ties else values[:0]
    if not len(flickers := flickers[flickers > 0.0]):
        return 0.0
    usual = np.minimum(flickers, np.median(flickers))
    return float(_TIE_SHARE * ties * (usual @ usual) / len(values))
