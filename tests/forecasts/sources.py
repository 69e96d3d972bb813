"""Generated series, for the tests and benchmarks of forecasts, limits and change points."""

import numpy as np
from scipy.signal import lfilter

from bitspike import Stream

START = 1_767_571_200.0
"""A Monday's midnight, in UTC."""
HOUR, DAY = 3600.0, 86_400.0


def carried(innovations, carry):
    return lfilter([1], [1, -carry], innovations)


def clock(days, interval):
    return START + interval * np.arange(int(days * DAY / interval))


def filling_disk(rng, interval=300, noise=0.5, clean_up=5.0, steady_days=0, days=6):
    """Times, the percentage used, and when that first reaches 100. It is cleaned up at 03:00."""
    times = clock(steady_days + days + 1, interval) + rng.uniform(0, DAY)
    first, minutes = rng.uniform(15, 40), np.arange(times[0], times[-1] + DAY, 60)

    def used(at):
        filling = ((at - times[0]) / DAY - steady_days).clip(0) / days
        return first + (100 - first - clean_up) * filling + clean_up * ((at - 3 * HOUR) % DAY / DAY)

    noisy = used(times) + rng.normal(0, noise, len(times))
    return times, noisy.clip(0, 100), minutes[np.argmax(used(minutes) >= 100)]


def _sawtooth(rng, times, period):
    """Each tooth has a length of its own."""
    ends = times[0] + np.cumsum(
        period * rng.uniform(0.7, 1.3, int(np.ptp(times) / period * 1.5) + 3)
    )
    ends -= period * rng.uniform(0, 0.7)
    tooth = np.searchsorted(ends, times)
    starts = np.append(ends[0] - period, ends)
    return (times - starts[tooth]) / (ends[tooth] - starts[tooth])


def _daily(rng, times):
    return np.sin(2 * np.pi * (times / DAY + rng.uniform()))


def _wander(rng, times, seconds):
    """With a spread of 1, and a memory of so many seconds."""
    carry = np.exp(-(times[1] - times[0]) / seconds)
    steps = rng.normal(size=len(times))
    steps[1:] *= np.sqrt(1 - carry**2)
    return carried(steps, carry)


def _noise(rng, times, size=1.0):
    return rng.normal(0, size, len(times))


# Percentages that never run out, either way.
HARMLESS = {
    "steady disk": lambda rng, times: rng.uniform(50, 97) + _noise(rng, times, 0.3),
    "disk cleaned nightly": lambda rng, times: (
        95 - rng.uniform(5, 80) * (1 - (times - 3 * HOUR) % DAY / DAY) + _noise(rng, times, 0.3)
    ),
    "slowly growing disk": lambda rng, times: (
        40 + (times - times[0]) / DAY + _noise(rng, times, 0.1)
    ),
    "daily cycle": lambda rng, times: (
        50 + rng.uniform(20, 48) * _daily(rng, times) + _noise(rng, times)
    ),
    "working week": lambda rng, times: (
        (50 + 40 * _daily(rng, times))
        * np.where((times - START) // DAY % 7 < 5, 1, 0.3)
        * np.exp(0.1 * _wander(rng, times, 6 * HOUR))
    ),
    "heap": lambda rng, times: (
        20 + 75 * _sawtooth(rng, times, 10 ** rng.uniform(2.5, 4.7)) + _noise(rng, times, 0.5)
    ),
    "wandering": lambda rng, times: 50 + 15 * _wander(rng, times, 10 ** rng.uniform(3, 5.5)),
    "wandering in proportion": lambda rng, times: (
        10 * np.exp(0.7 * _wander(rng, times, 10 ** rng.uniform(3, 5.5)))
    ),
    "decaying": lambda rng, times: 99 - 90 * np.exp((times[0] - times) / 10 ** rng.uniform(4, 5.7)),
    "stepping": lambda rng, times: (
        rng.uniform(5, 95, 99)[(rng.random(len(times)) < 10 / len(times)).cumsum()]
        + _noise(rng, times, 0.2)
    ),
}

NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_t(3, n) / 1.3,
    "outliers": lambda rng, n: (
        rng.normal(size=n) + (rng.random(n) < 0.02) * rng.choice([-1, 1], n) * rng.uniform(5, 15, n)
    ),
    "AR(0.5)": lambda rng, n: carried(rng.normal(size=n), 0.5) * 0.87,
    "trend": lambda rng, n: rng.normal(size=n) + np.linspace(0, rng.uniform(-20, 20), n),
    "season": lambda rng, n: (
        rng.normal(size=n)
        + rng.uniform(1, 5)
        * np.sin(2 * np.pi * (np.arange(n) / rng.uniform(5, min(n / 4, 300)) + rng.uniform()))
    ),
}

UNCHANGING = NOISES | {
    "AR(0.9)": lambda rng, n: carried(rng.normal(size=n + 50), 0.9)[50:],
    "AR(0.9), heavy tails": lambda rng, n: carried(rng.standard_t(3, n + 50), 0.9)[50:],
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "smooth walk": lambda rng, n: _smooth(rng, n).cumsum(),
    "smooth noise": lambda rng, n: _smooth(rng, n),
    "trend and season": lambda rng, n: NOISES["season"](rng, n) + np.linspace(0, 30, n),
    "working week": lambda rng, n: rng.normal(size=n) - 6 * (np.arange(n) % 7 > 4),
    "sawtooth": lambda rng, n: (
        rng.normal(size=n) + 10 * (np.arange(n) / rng.integers(8, n // 5) % 1)
    ),
    "growth": lambda rng, n: np.exp(np.linspace(0, 3, n) + 0.1 * rng.normal(size=n)),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "counts": lambda rng, n: rng.poisson(10 ** rng.uniform(-1, 1), n).astype(float),
}


def length(rng):
    """From 50 to 5,000, evenly on a logarithmic scale."""
    return int(50 * 100 ** rng.uniform())


def changing(rng, n, noise, kind):
    """A series with one to five changes of a kind, and their rows."""
    count = rng.integers(1, min(n // 40, 5) + 1)
    shortest = max(n // 20, 15)
    rows = np.sort(rng.integers(0, n - shortest * (count + 1), count)) + shortest * np.arange(
        1, count + 1
    )
    segment = np.searchsorted(rows, np.arange(n), "right")
    base = NOISES[noise](np.random.default_rng(seed := rng.integers(2**32)), n)
    if kind == "level":
        steps = rng.choice([-1, 1], count) * rng.uniform(1.5, 5, count)
        return base + np.append(0, steps.cumsum())[segment], rows
    signs = (-1.0) ** (np.arange(count + 1) + rng.integers(2))
    if kind == "slope":
        return base + (signs * rng.uniform(0.05, 0.4, count + 1))[segment].cumsum(), rows
    # Only the noise itself grows, and no trend or season with it.
    own = np.random.default_rng(seed).normal(size=n) if noise in ("trend", "season") else base
    return base + own * (np.where(signs > 0, rng.uniform(2.5, 5, count + 1), 1)[segment] - 1), rows


def _pieces(rng, fewest, most):
    """Each row's segment, in two to six segments of about equal or of quite unequal lengths."""
    n = int(fewest * (most / fewest) ** rng.uniform())
    count = rng.integers(2, np.clip(n // 15, 2, 6) + 1)
    shares = rng.dirichlet(np.full(count, rng.choice([2, 30])))
    return np.repeat(np.arange(count), 7 + np.rint(shares * (n - 7 * count)).astype(int))


def _moves(rng, pieces, least, most):
    """A value for each row, which moves up or down by so much between segments."""
    count = pieces[-1] + 1
    return (rng.choice([-1, 1], count) * rng.uniform(least, most, count)).cumsum()[pieces]


def _smooth(rng, n):
    return np.convolve(rng.normal(size=n + 8), np.hanning(11)[1:-1], "valid") / 1.94


def _short(values, fewest=50, most=300):
    def source(rng):
        pieces = _pieces(rng, fewest, most)
        return values(rng, pieces, len(pieces)), np.flatnonzero(np.diff(pieces)) + 1

    return source


# Short series, with their changes' rows. The later ones are like economic and demographic series.
SHORT = {
    "steps": _short(lambda rng, at, n: _moves(rng, at, 1.5, 4) + rng.normal(size=n)),
    "small steps": _short(lambda rng, at, n: _moves(rng, at, 1, 2) + rng.normal(size=n)),
    "staircase": _short(lambda rng, at, n: 2 * at + rng.normal(size=n)),
    "steps, heavy tails": _short(lambda rng, at, n: _moves(rng, at, 2, 5) + rng.standard_t(3, n)),
    "steps, season": _short(
        lambda rng, at, n: (
            _moves(rng, at, 2, 5) + 2 * np.sin(np.arange(n) * np.pi / 6) + rng.normal(size=n)
        )
    ),
    "steps, trend": _short(
        lambda rng, at, n: _moves(rng, at, 2, 5) + 0.05 * np.arange(n) + rng.normal(size=n)
    ),
    "steps, under 50 rows": _short(
        lambda rng, at, n: _moves(rng, at, 2, 6) + rng.normal(size=n), 15, 50
    ),
    "spreads": _short(lambda rng, at, n: 3.0 ** (at % 2) * rng.normal(size=n)),
    "turns": _short(lambda rng, at, n: _moves(rng, at, 0.15, 0.6).cumsum() + rng.normal(size=n)),
    "turns, smooth noise": _short(
        lambda rng, at, n: _moves(rng, at, 0.4, 1.5).cumsum() + _smooth(rng, n), 30, 500
    ),
    "jumps, smooth noise": _short(
        lambda rng, at, n: _moves(rng, at, 4, 10) + 0.1 * np.arange(n) + _smooth(rng, n), 30, 500
    ),
    "gradual jumps": _short(
        lambda rng, at, n: carried(0.4 * _moves(rng, at, 5, 15) + 0.5 * rng.normal(size=n), 0.6),
        30,
        500,
    ),
    "turns of a walk": _short(
        lambda rng, at, n: (_moves(rng, at, 1, 3) + rng.normal(size=n)).cumsum(), 30, 500
    ),
    "jumps in a walk": _short(
        lambda rng, at, n: _moves(rng, at, 8, 20) + rng.normal(size=n).cumsum(), 30, 500
    ),
    "turns of a smooth walk": _short(
        lambda rng, at, n: (_moves(rng, at, 3, 8) + _smooth(rng, n)).cumsum(), 30, 500
    ),
}


def _recorded(values):
    """Of 50 to 1,000 rows, kept to four figures. Half of them lack some values."""

    def source(rng):
        found, rows = _short(values, 50, 1000)(rng)
        unit = 10 ** np.floor(np.log10(np.ptp(found)) - 3)
        is_missing = rng.random(len(found)) < rng.choice([0, 0.04])
        return np.where(is_missing, np.nan, np.rint(found / unit) * unit), rows

    return source


def _months(rng, n):
    return np.resize(carried(rng.normal(size=12), 0.7), n)


def _bends(rng, at):
    """Lines that each rise or fall by about 1 more than the last would have."""
    return _moves(rng, at, 0.7, 2).cumsum() * (at[-1] + 1) / len(at)


def _drift(rng, n):
    """A walk that goes about 1 in all."""
    return rng.normal(size=n).cumsum() / np.sqrt(n)


# Like published figures and logs, with changes that show in a chart.
RECORDED = {
    "output": _recorded(
        lambda rng, at, n: np.exp(
            np.linspace(0, 2, n)
            - 0.3 * carried(0.6 * at, 0.4)
            + 0.05 * carried(np.diff(_drift(rng, n + 1)), 0.4).cumsum()
        )
    ),
    "population": _recorded(
        lambda rng, at, n: 20 + _bends(rng, at) + 0.3 * _drift(rng, n).cumsum() / n
    ),
    "emissions": _recorded(
        lambda rng, at, n: 20 + _bends(rng, at) + 0.2 * _drift(rng, n) + 0.02 * rng.standard_t(5, n)
    ),
    "passengers": _recorded(
        lambda rng, at, n: np.exp(
            np.linspace(0, 1, n)
            + _moves(rng, at, 0.2, 0.5)
            + 0.08 * (_months(rng, n) + _drift(rng, n) + 0.4 * rng.normal(size=n))
        )
    ),
    "price": _recorded(
        lambda rng, at, n: np.exp(
            _moves(rng, at, 0.3, 0.7) + 0.2 * rng.standard_t(4, n).cumsum() / np.sqrt(n)
        )
    ),
    "river": _recorded(
        lambda rng, at, n: 900 + _moves(rng, at, 180, 350) + carried(rng.normal(0, 110, n), 0.25)
    ),
    "cases": _recorded(
        lambda rng, at, n: rng.poisson(rng.gamma(20, np.exp(_moves(rng, at, 0.6, 1.3)))) * 1.0
    ),
    "sensor": _recorded(
        lambda rng, at, n: _moves(rng, at, 4, 12) + _drift(rng, n) + NOISES["outliers"](rng, n)
    ),
    "curve": _recorded(
        lambda rng, at, n: (
            30 * np.tanh(np.linspace(-2, rng.uniform(0, 2), n))
            + _moves(rng, at, 6, 12)
            + rng.normal(size=n)
        )
    ),
}


def f1(found, rows, margin=5):
    """Each true row is matched by at most one found within the margin."""
    left, hits = list(found), 0
    for row in rows:
        if near := [one for one in left if abs(one - row) <= margin]:
            left.remove(min(near, key=lambda one: abs(one - row)))
            hits += 1
    return 2 * hits / (len(found) + len(rows))


def limit_events(values, times, is_declared=None, **config):
    """Of incidents about a limit. `values` are the percentage used, unless `is_declared` is None:
    a stream gets them with a max of 100, or else gets the bytes that are free."""
    if is_declared:
        config["fields"] = {"value": {"max": 100}}
    elif is_declared is not None:
        values = ((100 - values) * 5e9).round()
    events = Stream(config).observe(values, times).events
    return [one for one in events if any(cause.view == "limit" for cause in one.incident.causes)]
