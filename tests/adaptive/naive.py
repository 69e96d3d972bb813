"""The adaptive measure in plain numpy, for a series with a fixed resolution and no season."""

import numpy as np

LEVELS = 8
CELLS = 2 ** np.arange(LEVELS)


def median_and_spread(values):
    median = np.sort(values)[len(values) // 2]
    distances = np.sort(np.abs(np.subtract(values, median)))
    distances = distances[distances > 0]
    return median, distances[(len(distances) - 1) // 2] if len(distances) else 0.0


def follow(size, sample, rate, proven):
    return size + rate * (min(abs(sample), max(12 * size, proven)) - size)


class Forecasts:
    """Each expert's location and scale: constant, recent, last, average, regression, season."""

    def __init__(self, step):
        self.step, self.values, self.frozen = step, [], False
        self.location, self.scale = np.zeros(6), np.zeros(6)
        self.level = self.quick = self.before_last = self.noise = 0.0
        self.residual = self.drift = self.last_deviation = 0.0
        self.products, self.targets, self.coefficients = np.zeros((6, 6)), np.zeros(6), np.zeros(6)

    def prepare(self):
        latest = np.array([self.location[2], self.before_last, self.quick, self.location[3]])
        self.inputs = np.r_[latest - self.level, self.residual, self.drift]
        self.location[4:] = self.level + self.coefficients @ self.inputs, self.level + self.drift

    def learn(self, value):
        self.values.append(value)
        count = len(self.values)
        if count <= 8:
            median, spread = median_and_spread(self.values)
            self.origin = self.level = self.quick = self.before_last = self.location[:] = median
            self.steady_spread = self.noise = spread
            self.location[2], self.scale[:] = value, spread if count > 1 else abs(value)
            return
        self._follow(value, max(1 / count, 1 / 256))
        if (count - 8) % (8 if count < 256 else 32) == 0:
            if (count - 8) % 256 == 0 or not self.frozen:
                self._anchor()
            ridge = np.diag(2 + 1e-6 * self.products.diagonal())
            self.coefficients = np.linalg.solve(self.products + ridge, self.targets)
            self.products, self.targets = 0.97 * self.products, 0.97 * self.targets

    def _follow(self, value, slow):
        location, scale, misses = self.location, self.scale, value - self.location
        deviation, proven = value - self.level, max(self.last_deviation, self.step)
        noise, error = self.noise + 0.1 * self.step, abs(misses[4])
        weight = 1 / max(noise, error / 2) / max(noise, 0.02 * abs(self.inputs).max(), error / 10)
        self.products += weight * np.outer(self.inputs, self.inputs)
        self.targets += weight * self.inputs * deviation
        self.noise = follow(self.noise, error, max(slow, 1 / 32), proven)
        self.residual, self.last_deviation = deviation, abs(deviation)
        self.drift += (deviation - self.drift) / 8
        scale[2] += (abs(misses[2]) - scale[2]) / 4
        for expert, rows in ((3, 16), (4, 12), (5, 32)):
            scale[expert] = follow(scale[expert], misses[expert], 1 / rows, proven)
        self.before_last, location[2] = location[2], value
        self.quick += (value - self.quick) / 4
        location[3] += np.clip(misses[3], -4 * scale[3], 4 * scale[3]) / 16
        reach = 6 * (self.steady_spread + self.step)
        self.steady_spread += slow * (min(abs(deviation), reach) - self.steady_spread)
        self.level += slow * np.clip(deviation, -reach, reach)

    def _anchor(self):
        offsets = np.float32(np.array(self.values[8:][-65:]) - self.origin).astype(float)
        offset, spread = median_and_spread(offsets)
        median = self.origin + offset
        if not self.frozen:
            self.location[0], self.scale[0] = median, 1.5 * spread
            self.frozen = len(self.values) >= 64 and spread > 0
        if abs(median - self.location[1]) > 2 * spread or not 0.4 < self.scale[1] / spread < 6:
            self.location[1], self.scale[1] = median, 1.5 * spread


class Expert:
    """The paper's mixture of KT histograms, on (0, 1)."""

    def __init__(self):
        self.counts, self.weights = np.zeros(CELLS[-1]), np.full(LEVELS, 1 / LEVELS)

    def code(self, start, middle, stop):
        total = self.counts.sum()
        below = np.r_[0, self.counts.cumsum()]
        masses = np.empty(LEVELS)
        for level, cells in enumerate(CELLS):
            edges = np.arange(cells + 1)
            kt = (below[:: CELLS[-1] // cells] + edges / 2) / (total + cells / 2)
            lower, upper = np.interp([start * cells, stop * cells], edges, kt)
            masses[level] = self.weights[level] * (upper - lower)
        floor = 1e-4 / (total + 1)
        self.weights = masses / masses.sum() * (1 - LEVELS * floor) + floor
        self.counts[int(middle * CELLS[-1])] += 1
        return masses.sum()


def code_lengths(values, step):
    """Of all values but the first, which has a code of its own."""
    forecasts, experts, weights = Forecasts(step), [Expert() for _ in range(6)], np.full(6, 1 / 6)
    forecasts.learn(values[0])
    bits = []
    for count, value in enumerate(values[1:], 1):
        forecasts.prepare()
        cell = value + step * np.array([[-0.5], [0], [0.5]])
        z = (cell - forecasts.location) / (forecasts.scale + step / 2)
        squashed = 0.5 + 0.5 * z / (1 + abs(z))
        shares = weights * [one.code(*own) for one, own in zip(experts, squashed.T, strict=True)]
        bits.append(-np.log2(shares.sum()))
        switch = 1 / (count + 1)
        weights = shares / shares.sum() * (1 - switch) + switch / 6
        forecasts.learn(value)
        for expert in experts[1:] if (count + 1) % 64 == 0 else ():
            if expert.counts.sum() >= 4096:
                expert.counts //= 2
    return np.array(bits)
