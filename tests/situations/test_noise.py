"""Ordinary noise that looks like a fault, and a fault that looks like noise."""

import numpy as np

from tests.situations.fleet import Series
from tests.situations.replay import send, situations


def pages(server, own, metric, values, step=60, **labels):
    """`values` has a line for each instance of one job."""
    times = own.start + step * np.arange(values.shape[1])
    series = [
        Series(metric, {"job": "api", "instance": f"api-{number}", **labels}, times, line)
        for number, line in enumerate(values.astype(float))
    ]
    send(server.http, own(series), 20 * step)
    return situations(server.http, severity="critical", match=own.match)


def test_a_trickle_of_errors_pages_nobody_but_a_burst_does(server, own):
    errors = np.random.default_rng(0).poisson(0.4, (300, 240))
    errors[7, 220:] += 8
    [page] = pages(server, own, "requests_total", errors.cumsum(axis=1), status="500")
    assert page["suspects"][0]["labels"]["instance"].endswith("api-7")
    assert page["started_at"] == own.start + 60 * 220


def test_restarts_that_shift_every_heaps_cycle_page_nobody(server, own):
    random, ages = np.random.default_rng(0), np.arange(4000) % 650
    periods = random.integers(20, 90, (24, 1))
    heaps = 2e8 + 5e8 * (ages % periods) / periods + random.normal(0, 3e6, (24, len(ages)))
    assert pages(server, own, "memory_used_bytes", heaps) == []


def test_a_slowdown_pages_though_the_band_soon_holds_it(server, own):
    seconds = np.random.default_rng(3).lognormal(-3, 0.15, (20, 460))
    seconds[7, 400:] *= np.minimum(1 + np.arange(1, 61) / 4, 3)
    [page] = pages(server, own, "request_latency_seconds", seconds, 15)
    assert page["labels"]["instance"].endswith("api-7")
    assert page["escalated_at"] < own.start + 15 * 412


def test_a_nightly_job_stops_paging_though_every_pod_is_replaced_daily(server, own):
    random, rows, series = np.random.default_rng(0), np.arange(288), []
    for day, surge in enumerate((10, 10, 10, 10, 100)):
        times = own.start + 300 * (288 * day + rows)
        for pod in range(6):
            written = random.lognormal(10, 0.1, 288) * np.where(abs(rows - 200) < 5, surge, 1)
            labels = {"job": "api", "instance": f"api-{day}-{pod}"}
            series.append(Series("written_bytes_total", labels, times, written.cumsum()))
    send(server.http, own(series), 6000)
    found = situations(server.http, severity="critical", match=own.match)
    assert [(each["started_at"] - own.start) // 86_400 for each in found] == [0, 1, 4]
