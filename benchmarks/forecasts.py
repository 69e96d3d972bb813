"""Forecasts of a day ahead, against yesterday's values: python -m benchmarks.forecasts DATA"""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.corpora import cloud, nab, servers
from bitspike import Stream

DECILES = np.arange(1, 10) / 10
DAY = 86_400


def resampled(times, values, interval):
    means = pd.Series(values, pd.to_datetime(times, unit="s")).resample(f"{interval}s").mean()
    return means.interpolate()


def pinball(values, quantiles):
    errors = values[:, None] - quantiles
    return np.maximum(DECILES * errors, (DECILES - 1) * errors).mean()


def judge(series, interval, days_back):
    """The loss over the baseline's, the share inside the 80% band, and each forecast's CPU time."""
    values, day = series.to_numpy(), DAY // interval
    stream, ours, theirs, inside, seconds = Stream(), 0, 0, [], []
    for end in (len(values) - back * day for back in days_back):
        stream.observe(series.iloc[stream.n : end])
        started = time.process_time()
        quantiles = stream.forecast(day, quantiles=DECILES).quantiles
        seconds.append(time.process_time() - started)
        past, truth = values[:end], values[end : end + day]
        ours += pinball(truth, quantiles)
        theirs += pinball(truth, past[-day:, None] + np.quantile(past[day:] - past[:-day], DECILES))
        inside.append(((quantiles[:, 0] <= truth) & (truth <= quantiles[:, -1])).mean())
    return ours / theirs, np.mean(inside), np.median(seconds)


def main():
    data = sys.argv[1]
    real = [
        resampled(one.times, one.values, 1800)
        for one in nab(data)
        if one.domain.startswith("real")
        and np.median(np.diff(one.times)) <= 1800
        and np.ptp(one.times) >= 12 * DAY
    ]
    hourly = [resampled(one.times, one.values, 3600) for one in cloud(data)]
    machines = [
        resampled(one.times, column, 1800) for one in servers(data) for column in one.values.T
    ]
    # A constant series gives the baseline no loss to divide by.
    hourly = [one for one in hourly if len(one) > 300 and one.iloc[-96:].std() > 0]
    machines = [one for one in machines if one.iloc[-192:].std() > 0]
    last_days = (4, 3, 2, 1)
    print("| Series | Count | Loss | In the 80% band | Milliseconds |\n|---|---|---|---|---|")
    for name, corpus, interval, days_back in (
        ("NAB, its last four days", real, 1800, last_days),
        ("NAB, the three days before", real, 1800, (7, 6, 5)),
        ("Cloud Monitoring, hourly", hourly, 3600, last_days),
        ("Servers", machines, 1800, last_days),
    ):
        losses, inside, seconds = np.array([judge(one, interval, days_back) for one in corpus]).T
        loss = np.exp(np.log(losses).mean())
        print(
            f"| {name} | {len(corpus)} | {loss:.3f} | {inside.mean():.1%} "
            f"| {1000 * np.median(seconds):.1f} |"
        )


if __name__ == "__main__":
    main()
