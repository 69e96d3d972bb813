"""Stationary sources, on which every incident is a false one."""

import numpy as np
from scipy.signal import lfilter

SOURCES = {
    "Gaussian": lambda random, n: random.normal(size=n),
    "Poisson": lambda random, n: random.poisson(5, n).astype(float),
    "sparse Poisson": lambda random, n: random.poisson(0.1, n).astype(float),
    "AR(0.95)": lambda random, n: lfilter([1], [1, -0.95], random.normal(size=n)),
    "seasonal": lambda random, n: 5 * np.sin(np.arange(n) * np.pi / 144) + random.normal(size=n),
    "random walk": lambda random, n: random.normal(size=n).cumsum(),
    "log-normal": lambda random, n: random.lognormal(size=n),
    "Cauchy": lambda random, n: random.standard_cauchy(n),
}


def noise(n=1000, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def false_alerts(scores, after=1000):
    """How many incidents opened, and how many alerts were critical, from row `after` on."""
    opened = sum(incident.opened_row >= after for incident in scores.incidents)
    return opened, scores.alert[after:].count("critical")
