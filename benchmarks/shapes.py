"""Generated pairs and trees whose dependence is known. Each pair takes a generator and a length."""

import numpy as np
from scipy.signal import lfilter


def labels(numbers):
    return [f"c{number}" for number in np.asarray(numbers, int).tolist()]


def remembering(steps, memory):
    return lfilter([1], [1, -memory], steps)


def correlated(correlation, memory=0):
    def draw(rng, n):
        x, noise = rng.normal(size=(2, n))
        y = correlation * x + np.sqrt(1 - correlation**2) * noise
        return remembering(x, memory), remembering(y, memory)

    return draw


def curve(function, noise):
    def draw(rng, n):
        x = rng.uniform(-1, 1, n)
        return x, function(x) + noise * rng.normal(size=n)

    return draw


def circle(noise):
    def draw(rng, n):
        angle = rng.uniform(0, 2 * np.pi, n)
        return np.array([np.cos(angle), np.sin(angle)]) + noise * rng.normal(size=(2, n))

    return draw


def changing_variance(rng, n):
    x, noise = rng.normal(size=(2, n))
    return x, noise * np.exp(0.4 * x)


def rare_label(rng, n):
    failed = rng.random(n) < 0.03
    return labels(failed), rng.normal(size=n) + 3 * failed


def sticky_labels(rng, n):
    return [labels(np.cumsum(rng.random(n) < 0.05) % 3) for _ in "xy"]


def same_season(rng, n):
    return 3 * np.sin(np.arange(n) * 2 * np.pi / 24) + rng.normal(size=(2, n))


INDEPENDENT = {
    "Gaussian": correlated(0),
    "Log-normal": lambda rng, n: rng.lognormal(size=(2, n)),
    "Categorical": lambda rng, n: [labels(rng.integers(count, size=n)) for count in (3, 5)],
    "AR(0.95)": correlated(0, 0.95),
    "Random walks": correlated(0, 1),
    "Counts, mostly 0": lambda rng, n: rng.poisson(0.3, (2, n)).astype(float),
    "Labels that persist": sticky_labels,
    "One trend": lambda rng, n: 0.05 * np.arange(n) + rng.normal(size=(2, n)),
    "One season": same_season,
}
DEPENDENT = {
    "Gaussian, correlation 0.2": correlated(0.2),
    "Gaussian, correlation 0.3": correlated(0.3),
    "Parabola": curve(np.square, 0.5),
    "Sine": curve(lambda x: np.sin(4 * np.pi * x), 1),
    "Circle": circle(0.3),
    "Changing variance": changing_variance,
    "Random walks, steps correlated at 0.3": correlated(0.3, 1),
    "A rare label and a number": rare_label,
}


def mixed_tree(rng, n, fields=12):
    """Columns of reals, counts and labels, each drawn given one earlier column; and the edges."""
    columns, signals, edges = {}, [], set()
    for child in range(fields):
        pull = np.zeros(n)
        if child:
            parent = int(rng.integers(child))
            pull = signals[parent] * rng.uniform(0.8, 1.4) * rng.choice([-1, 1])
            edges.add(frozenset((f"f{parent}", f"f{child}")))
        hidden = pull + rng.normal(size=n)
        kind = rng.choice(["real", "skewed", "folded", "count", "label"])
        if kind == "label":
            cuts = np.quantile(hidden, np.linspace(0, 1, rng.integers(3, 7))[1:-1])
            signal = np.digitize(hidden, cuts)
            column = labels(signal)
        elif kind == "count":
            signal = column = rng.poisson(np.exp(1.5 + 0.5 * hidden)).astype(float)
        else:
            signal = 2 * np.abs(pull) + rng.normal(size=n) if kind == "folded" else hidden
            column = np.exp(signal) if kind == "skewed" else signal
        columns[f"f{child}"] = column
        signals.append((signal - signal.mean()) / signal.std())
    return columns, edges


def edge_f1(found, true):
    found, true = set(map(frozenset, found)), set(map(frozenset, true))
    return 2 * len(found & true) / (len(found) + len(true))
