"""Generated pairs with their true mutual information in bits, from formulas or by quadrature."""

import numpy as np
from scipy import stats
from scipy.special import entr

from benchmarks.shapes import correlated, curve, labels


def bits_through_noise(signals, noise):
    """Of one of these equally likely signals, with that signal plus normal noise."""
    grid, step = np.linspace(min(signals) - 7 * noise, max(signals) + 7 * noise, 1500, retstep=True)
    density = stats.norm.pdf(grid[:, None], signals, noise).mean(axis=1)
    return (entr(density).sum() * step - stats.norm(0, noise).entropy()) / np.log(2)


def gaussian(correlation, change=np.asarray):
    def draw(rng, n):
        return [change(own) for own in correlated(correlation)(rng, n)]

    return draw, np.log2(1 / (1 - correlation**2)) / 2


def noisy_curve(function, noise):
    middles = np.arange(-999, 1000, 2) / 1000
    return curve(function, noise), bits_through_noise(function(middles), noise)


def sine(periods, noise):
    return noisy_curve(lambda x: np.sin(periods * np.pi * x), noise)


def label_and_number(count, noise):
    def draw(rng, n):
        kinds = rng.integers(count, size=n)
        return labels(kinds), kinds + noise * rng.normal(size=n)

    return draw, bits_through_noise(np.arange(count), noise)


def two_labels(count, copied):
    def draw(rng, n):
        x, other = rng.integers(count, size=(2, n))
        return labels(x), labels(np.where(rng.random(n) < copied, x, other))

    given = (1 - copied) / count + copied * (np.arange(count) == 0)
    return draw, np.log2(count) - stats.entropy(given, base=2)


def count_and_rate():
    def draw(rng, n):
        rate = rng.uniform(0, 20, n)
        return rate, rng.poisson(rate).astype(float)

    given = stats.poisson.pmf(np.arange(70)[:, None], np.arange(0.01, 20, 0.02))
    return draw, stats.entropy(given.mean(axis=1), base=2) - stats.entropy(given, base=2).mean()


SOURCES = {
    **{f"Gaussian, correlation {own}": gaussian(own) for own in (0, 0.3, 0.6, 0.9, 0.99)},
    "Log-normal, correlation 0.9": gaussian(0.9, np.exp),
    "Sine, 1 period, noise 0.2": sine(1, 0.2),
    "Sine, 4 periods, noise 0.2": sine(4, 0.2),
    "Sine, 4 periods, noise 1": sine(4, 1),
    "Sine, 8 periods, noise 0.1": sine(8, 0.1),
    "Parabola, noise 0.1": noisy_curve(np.square, 0.1),
    "Line, uniform x, noise 0.3": noisy_curve(np.asarray, 0.3),
    "20 labels that fix a number": label_and_number(20, 0.25),
    "3 labels that shift a number": label_and_number(3, 1),
    "A rate and its count": count_and_rate(),
    "Two of 4 labels": two_labels(4, 0.5),
    "Two of 30 labels": two_labels(30, 0.5),
}
