"""The Numenta Anomaly Benchmark's standard profile."""

import numpy as np

FALSE_ALERT_COST = 0.11


def _sigmoid(position):
    return np.where(position > 3, -1.0, 2 / (1 + np.exp(5 * np.minimum(position, 3))) - 1)


def probation(series):
    return min(int(0.15 * len(series.values)), 750)


def scored_windows(series):
    return [(first, last) for first, last in series.windows if last >= probation(series)]


def row_worth(series):
    """What an alert on each row is worth, and the number of the row's window or else -1."""
    rows = np.arange(len(series.values))
    worth, window = np.full(len(rows), -FALSE_ALERT_COST), np.full(len(rows), -1)
    for number, (first, last) in enumerate(series.windows):
        width, inside = last - first + 1, slice(first, last + 1)
        worth[inside] = _sigmoid(-(last - rows[inside] + 1) / width) / _sigmoid(np.array(-1.0))
        worth[last + 1 :] = FALSE_ALERT_COST * _sigmoid((rows[last + 1 :] - last) / (width - 1))
        window[inside] = number
    worth[: probation(series)], window[: probation(series)] = 0, -1
    return worth, window


def tally(series, alert_rows):
    """Points above those of never alerting, windows, windows caught, and false alerts."""
    worth, window = (line[alert_rows] for line in row_worth(series))
    caught = [worth[window == number].max() + 1 for number in np.unique(window[window >= 0])]
    false = worth[(window < 0) & (worth < 0)]
    return np.array(
        [sum(caught) + false.sum(), len(scored_windows(series)), len(caught), len(false)]
    )


def standard_score(tallies):
    points, windows = np.sum(tallies, axis=0)[:2]
    return 100 * points / (2 * windows)
