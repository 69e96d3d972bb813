"""Generated pairs and trees whose dependence is known. Each pair takes a generator and a length."""

import numpy as np
from scipy.signal import lfilter

from bitspike import Stream
from bitspike_core.dependence.bets import Bets
from bitspike_core.trace import RANK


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


def line(noise):
    def draw(rng, n):
        x = rng.normal(size=n)
        return x, x + noise(rng, x)

    return draw


def label_and_number(rng, n):
    kinds = rng.choice(4, n, p=[0.6, 0.3, 0.09, 0.01])
    return labels(kinds), 2 * kinds + 0.3 * rng.normal(size=n)


def two_labels(rng, n):
    kinds = rng.zipf(1.7, n).clip(0, 30)
    return labels(kinds), labels((kinds + rng.geometric(0.8, n)) % 8)


def two_counts(rng, n):
    x = rng.poisson(3, n).astype(float)
    return x, x + rng.poisson(0.1, n)


TIGHT = {
    "Gaussian, correlation 0.9": correlated(0.9),
    "Gaussian, correlation 0.99": correlated(0.99),
    "AR(0.5), correlation 0.98": correlated(0.98, 0.5),
    "Line, Student-t noise": line(lambda rng, x: 0.1 * rng.standard_t(3, len(x))),
    "Line, Cauchy noise": line(lambda rng, x: 0.02 * rng.standard_cauchy(len(x))),
    "Line, growing noise": line(lambda rng, x: 0.1 * np.exp(x) * rng.normal(size=len(x))),
    "Parabola": curve(np.square, 0.05),
    "Circle": circle(0.05),
    "Two counts": two_counts,
    "A label and a number": label_and_number,
    "Two labels": two_labels,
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


def ever_dependent(columns, alpha=0.05):
    """For each pair, tested alone: whether it was dependent after any row, and after the last.

    The evidence moves only at every fourth row, so the stream's ranks are replayed in fours.
    """
    types = {name: "category" if isinstance(own, list) else "real" for name, own in columns.items()}
    stream = Stream({"fields": {name: {"type": kind} for name, kind in types.items()}})
    ranks = np.array([trace[RANK] for trace in stream.observe(columns).traces.values()])
    bets, evidence = Bets(len(ranks)), []
    for row in range(0, stream.n, 4):
        bets.observe(ranks[:, row : row + 4])
        evidence.append(bets.evidence_bits())
    assert evidence[-1].max() == stream.independence(1)[0].evidence_bits
    return np.array([np.max(evidence, axis=0), evidence[-1]]) >= -np.log2(alpha)
