"""The detector in plain numpy, for a series with no timestamps or season, up to its first alert.

It keeps every reading, where the kernels keep only what they will need.
"""

from itertools import product

import numpy as np

from bitspike_core.alerts.state import FITTED
from tests.adaptive.naive import Forecasts

VIEWS = ("value", "forecast", "step", "relative", "drift", "volatility")
GRAINS = dict(zip(VIEWS, (1, 1, 1, 0, 0.35, 0.25), strict=True))


def agreed(first, second):
    return min(first, second, key=abs) if np.sign(first) * np.sign(second) > 0 else 0.0


def tail_bits(share, tail_index):
    if share < 1:
        weight = max(tail_index, 0.06) * share
        return 14 * share * weight / (weight + 0.12 * (1 - share))
    bits = 14 + np.log2(share) / tail_index
    return bits if bits < 24 else 24 + 8 * np.log1p((bits - 24) / 8)


def records(peaks, rows):
    """The four highest episodes' peaks."""
    kept = []
    for peak, row in zip(peaks, rows, strict=True):
        same = [one for one in kept if row - one[1] <= min(128, row / 16)][:1]
        if not same or peak > same[0][0]:
            kept = sorted([*(one for one in kept if one not in same), (peak, row)])[::-1][:4]
    return [peak for peak, _ in kept] + [-np.inf] * (4 - len(kept))


class Detector:
    def __init__(self, grain):
        self.grain, self.ends, self.next_end = grain, [0], 4
        self.readings = {view: [] for view in (*VIEWS, "code length")}
        self.centres, self.limits = dict.fromkeys(VIEWS, 0.0), {}
        self.low, self.high, self.crest, self.jumps = -np.inf, np.inf, 1.0, []
        self.usual_bits, self.code_limit = 0.0, np.inf

    def read(self, value, forecasts):
        """Each view's reading, and how far this row bears it out."""
        readings, grain, centre = self.readings, self.grain, self.centres["value"]
        if not self.jumps:
            self.tamed = value
            return dict.fromkeys(VIEWS, (0.0, 0.0)) | {"value": (value, 0.0)}
        level, away = forecasts.level, value - forecasts.location[3]
        error, unit = agreed(value - forecasts.location[4], away), forecasts.noise + grain
        step = value - readings["value"][-1]
        step = agreed(step, step - (level - self.level))
        lowest = min(centre, level) + 3 * (self.low - centre)
        tamed = np.clip(value, lowest, max(centre, level) + 3 * (self.high - centre))
        drift, swing = readings["drift"][-1], readings["volatility"][-1]
        stride = abs(tamed - self.tamed)
        stride = min(stride, abs(step)) if stride > 4 * self.centres["volatility"] else stride
        swing += (stride - swing) / min(len(self.jumps) + 1, 16)
        self.tamed = tamed
        return {
            "value": (value, value - centre),
            "forecast": (error, away),
            "step": (step, 2 * away),
            "relative": (
                error / unit,
                agreed(away, 4 * (error - np.clip(error, -grain, grain))) / unit,
            ),
            "drift": (
                drift + (tamed - level - drift) / 8,
                2 * agreed(tamed - level, value - level),
            ),
            "volatility": (swing, 2 * abs(away) if swing > self.centres["volatility"] else -np.inf),
        }

    def judge(self, value, bits, forecasts):
        count, read = len(self.jumps), self.read(value, forecasts)
        shares = [(0.0, 1.0)]
        for view, (reading, borne_out) in read.items():
            self.readings[view].append(reading)
            shown = agreed(reading - self.centres[view], borne_out)
            limit, tail_index = self.limits.get((view, -1 if shown < 0 else 1), (np.inf, 1))
            if view in ("forecast", "step"):
                limit = max(limit, FITTED["least_errors"] * forecasts.noise)
            shares.append((abs(shown) / limit, tail_index))
        jump = value - forecasts.location[3] if count else 0.0
        coded = self.code_score(bits, count) * (abs(jump) >= 1.5 * self.grain)
        score = max(tail_bits(*max(shares)), coded)
        self.learn(jump)
        return score if count >= 24 else 10 * score / (score + 10)

    def code_score(self, bits, count):
        excess = (bits - self.usual_bits) * (count > 0)
        if count < 16:
            self.usual_bits, excess = self.usual_bits + excess / (2 if count > 1 else 1), 0.0
        self.usual_bits += np.clip(excess, -2, 2) / 32
        self.readings["code length"].append(excess := max(excess, 0.0))
        if excess < self.code_limit:
            return 14 * (excess / self.code_limit) ** 2
        return min(14 + excess - self.code_limit, 19)

    def learn(self, jump):
        self.jumps.append(abs(jump))
        count, latest = len(self.jumps), np.array(self.jumps[-16:]) + self.grain
        if count % 16 == 0:
            self.crest += (np.log(latest.max() / latest.mean()) - self.crest) / min(
                count / 16 + 4, 64
            )
        if count == self.next_end:
            self.ends.append(count)
            self.next_end += min(max(count // 32, 4), 32)
            if len(self.ends) > 2:
                self.set_limits(count)

    def peaks(self, view, side):
        return np.maximum.reduceat(side * np.array(self.readings[view]), self.ends[:-1])

    def quantile(self, view, side, share):
        """The latest block is left out."""
        return np.quantile(self.peaks(view, side)[:-1][-64:], share)

    def set_limits(self, count):
        for view in ("value", "volatility"):
            means = np.add.reduceat(self.readings[view], self.ends[:-1]) / np.diff(self.ends)
            self.centres[view] = np.median(means[1:][-64:])
        low, high = -self.quantile("value", -1, 0.85), self.quantile("value", 1, 0.85)
        steps = self.quantile("step", 1, 0.85) + self.quantile("step", -1, 0.85)
        freshness = min((steps + self.grain) / (high - low + self.grain), 1)
        for view, side in product(VIEWS, (1, -1)):
            self.limits[view, side] = self.limit(view, side, count, freshness)
        self.low = min(low, self.centres["value"] - 0.3 * self.limits["value", -1][0])
        self.high = max(high, self.centres["value"] + 0.3 * self.limits["value", 1][0])
        if len(peaks := self.peaks("code length", 1)) > 4:
            margin = FITTED["code_margin"] + FITTED["code_youth"] * np.sqrt(24 / count)
            self.code_limit = np.quantile(peaks[1:][-64:], 0.85) + margin

    def limit(self, view, side, count, freshness):
        """The distance from the centre that is a warning, and the index of the tail beyond it."""
        centre, peaks = side * self.centres[view], self.peaks(view, side)
        grain = 0.2 if view == "relative" else GRAINS[view] * self.grain
        opposite = max(self.quantile(view, -side, 0.5) + centre, 0)
        floor, infancy = grain + FITTED["other_side_share"] * opposite, np.sqrt(24 / count)
        median, upper = (max(self.quantile(view, side, q) - centre, 0) + floor for q in (0.5, 0.75))
        highest = np.array(records(peaks[:-2], self.ends[3:]))
        fourth = max(highest[3] - centre + floor, upper)
        second = np.clip(highest[1] - centre + floor, fourth, 5.5 * fourth)
        first = np.clip(highest[0] - centre + floor, second, 5.5 * second)
        usual = max(self.quantile(view, side, 0.85) - centre, infancy * opposite) + floor
        usual, spikiness = max(usual, FITTED["rare_share"] * fourth), max(self.crest - 1.15, 0)
        bursts, wander = np.log(fourth / usual), np.log(0.5 / np.clip(freshness, 0.01, 0.5))
        wander *= FITTED["wander_margin"] * (view in ("value", "drift"))

        youth = max(np.log(1000 / (count * max(freshness, 0.4) ** 2)), 0)
        margin = FITTED.get(f"{view}_novelty", np.inf) + wander + 2.7 * spikiness
        margin += FITTED["novelty_youth"] * (2.6 * infancy + youth)
        novelty = np.sqrt(first * second) * np.exp(margin - FITTED["record_discount"] * bursts)
        novelty = max(novelty, min(median + 7 * (usual - median), 2.1 * median))

        margin = (
            FITTED.get(f"{view}_distance", np.inf) + wander + FITTED["spiky_margin"] * spikiness
        )
        margin += FITTED["distance_youth"] * infancy + FITTED["fall_margin"] * (side < 0)
        margin += FITTED["burst_margin"] * bursts * min(count / 4000, 1)
        distance = max(usual * np.exp(margin), 2.7 * median)

        sustained = 1.5 * (peaks[-3:].min() - centre + floor) if len(peaks) > 2 else 0
        limit = max(min(novelty, distance), sustained, floor) - floor + grain / 2
        if (view, side) == ("volatility", -1):
            rare_low = np.clip(-highest[3], 0, -centre) * (
                count >= 256 and -highest[3] > -0.1 * centre
            )
            limit = -centre - 0.15 * rare_low + grain
        return limit, 0.08 + 0.25 * np.log(upper / median) + 1.2 * spikiness + 0.05 * infancy


def scores(values, bits, grain):
    forecasts, detector, found = Forecasts(grain), Detector(grain), []
    for value, cost in zip(values, bits, strict=True):
        forecasts.prepare()
        found.append(detector.judge(value, cost, forecasts))
        level = forecasts.level
        forecasts.learn(value)
        detector.level = level if len(found) > 8 else forecasts.level
    return np.array(found)
