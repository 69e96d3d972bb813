"""Generated tables: small pairs, causes that confound two columns, and rows that are in order."""

import numpy as np

from benchmarks import shapes


def _normal(rng, n, count=1):
    return rng.normal(size=(count, n))


def _same(function, noise, causes=_normal):
    """Both columns follow one function, so that a regression's flaws are shared too."""
    return causes, lambda z, a, b: (function(*z) + noise * a, function(*z) + noise * b)


def _two(rng, n):
    return _normal(rng, n, 2)


def _weak(function, strength, causes=_normal):
    """The signal shrinks as the rows grow, which keeps every size's power far from 0 and 1."""

    def draw(rng, n):
        (x,) = causes(rng, n)
        signal = function(x)
        return x, strength * signal / signal.std() / np.sqrt(n) + rng.normal(size=n)

    return draw


def _uniform(rng, n):
    return rng.uniform(-1, 1, (1, n))


UNRELATED = {
    "Gaussian": shapes.correlated(0),
    "Cauchy": lambda rng, n: rng.standard_cauchy((2, n)),
    "Counts, mostly 0": shapes.INDEPENDENT["Counts, mostly 0"],
    "Two labels": shapes.INDEPENDENT["Categorical"],
    "Skewed labels and a number": lambda rng, n: (shapes.labels(rng.zipf(2, n)), rng.random(n)),
}
RELATED = {
    "Correlation 0.3": shapes.correlated(0.3),
    "Correlation 0.5": shapes.correlated(0.5),
    "Weak line, Gaussian x": _weak(np.asarray, 2.5),
    "Weak line, uniform x": _weak(np.asarray, 2.5, _uniform),
    "Weak parabola, Gaussian x": _weak(np.square, 4),
    "Weak parabola, uniform x": _weak(np.square, 4, _uniform),
    "Weak half of a parabola": _weak(lambda x: (x + 1) ** 2, 2.5, _uniform),
}

CONFOUNDERS = {
    "Line": _same(lambda z: z, 1),
    "exp(z), noise 0.05": _same(np.exp, 0.05),
    "z squared, noise 0.1": _same(np.square, 0.1),
    "abs(z), noise 0.1": _same(np.abs, 0.1),
    "sin(5z), noise 0.1": _same(lambda z: np.sin(5 * z), 0.1),
    "Stairs, noise 0.1": _same(lambda z: np.floor(2 * z), 0.1),
    "Log of a skewed z": _same(np.log, 0.05, lambda rng, n: np.exp(2 * _normal(rng, n))),
    "Cauchy z": _same(lambda z: z, 0.1, lambda rng, n: rng.standard_cauchy((1, n))),
    "Shared spread": (_normal, lambda z, a, b: (a * np.exp(z[0]), b * np.exp(z[0]))),
    "Noise that multiplies": (_normal, lambda z, a, b: np.exp(2 * z[0] + 0.3 * np.array([a, b]))),
    "Product of two": _same(np.multiply, 0.1, _two),
    "Distance in two": _same(np.hypot, 0.1, _two),
    "Sine of a product": _same(lambda u, v: np.sin(u * v), 0.2, _two),
    "exp of a sum of three": _same(
        lambda *z: np.exp(sum(z) / 2), 0.1, lambda rng, n: _normal(rng, n, 3)
    ),
    "Curves in five": _same(
        lambda *z: np.tanh(2 * np.array(z)).sum(axis=0), 0.2, lambda rng, n: _normal(rng, n, 5)
    ),
    "One of 100 labels": (
        lambda rng, n: [shapes.labels(rng.integers(100, size=n))],
        lambda z, a, b: np.sin(np.unique(z[0], return_inverse=True)[1]) + 0.3 * np.array([a, b]),
    ),
    "A curve for each of 4 labels": _same(
        lambda kind, z: np.sin(z + kind * 2) * kind,
        0.1,
        lambda rng, n: np.array([rng.integers(4, size=n), rng.normal(size=n)]),
    ),
}


def confounded(name, rng, n, correlation=0.0):
    """A table of x, y and their causes, where x's and y's own noises have this correlation."""
    draw, effects = CONFOUNDERS[name]
    causes = draw(rng, n)
    x, y = effects(causes, *shapes.correlated(correlation)(rng, n))
    return {"x": x, "y": y} | {f"z{number}": own for number, own in enumerate(causes)}


def _arranged(order):
    def draw(rng, n):
        x, y = shapes.correlated(0.8)(rng, n)
        rows = order(rng, x)
        return x[rows], y[rows]

    return draw


def _with_strays(rng, x):
    rows = np.argsort(x)
    strays = rng.choice(len(x), len(x) // 20, replace=False)
    rows[strays] = rng.permutation(rows[strays])
    return rows


def blocks(count):
    def draw(rng, n):
        means = 2 * rng.permutation(count)[np.arange(n) * count // n]
        return means + rng.normal(size=(2, n))

    return draw


ARRANGED = {
    "Sorted, with one row appended": _arranged(lambda _, x: np.append(np.argsort(x[:-1]), -1)),
    "Sorted, with 5% of rows astray": _arranged(_with_strays),
    "Sorted by a noisy key": _arranged(
        lambda rng, x: np.argsort(x + 0.3 * rng.normal(size=len(x)))
    ),
    "Two sorted halves": _arranged(lambda _, x: np.lexsort((x, np.arange(len(x)) % 2))),
    "Three blocks": blocks(3),
    "Eight blocks": blocks(8),
}
"""Dependent pairs whose order hides that from a series' test."""

SERIES = {
    "Random walks": shapes.correlated(0, 1),
    "Random walks with drift": lambda rng, n: rng.normal(0.3, 1, (2, n)).cumsum(axis=1),
    "Random walks under noise": lambda rng, n: _two(rng, n).cumsum(axis=1) + _two(rng, n),
    "Running totals": lambda rng, n: rng.exponential(size=(2, n)).cumsum(axis=1),
    "AR(0.9)": shapes.correlated(0, 0.9),
    "AR(0.5)": shapes.correlated(0, 0.5),
    "Labels that persist": shapes.sticky_labels,
    "One season": shapes.same_season,
}
"""Independent pairs whose order would fool a shuffled table's test."""

LOOKALIKES = {
    "Random walks under twice the noise": lambda rng, n: (
        _two(rng, n).cumsum(axis=1) + 2 * _two(rng, n)
    ),
    "Noise around about four level shifts": lambda rng, n: (
        (3 * _two(rng, n) * (rng.random((2, n)) < 4 / n)).cumsum(axis=1) + _two(rng, n)
    ),
}
"""Independent series that can pass for tables in blocks."""
