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


def test_what_a_restart_resets_pages_nobody_but_the_same_fall_without_one_does(server, own):
    random, rows, series = np.random.default_rng(0), np.arange(900), []
    for number in range(20):
        labels, times = {"job": "api", "instance": f"api-{number}"}, own.start + 60.0 * rows
        ages = np.where(rows < 300, rows + 5000, rows - 300)
        cached = np.where(rows < 800, 1 - np.exp(-ages / 20), 0.01) * random.normal(1, 0.01, 900)
        series += [
            Series("uptime_seconds", labels, times, 60.0 * ages),
            Series("cache_entries", labels, times, 1e5 * cached),
            Series("requests_total", labels, times, 100.0 * ages + random.integers(20, size=900)),
        ]
    send(server.http, own(series), 1200)
    found = situations(server.http, match=own.match)
    assert [each["started_at"] for each in found] == [own.start + 60 * 800]


def test_a_route_that_was_idle_at_first_is_still_a_baseline(server, own):
    random, rows, series = np.random.default_rng(0), np.arange(240), []
    for number, (first, seconds) in enumerate([(0, 0.05)] * 5 + [(200, 0.5)]):
        labels, times = {"job": "api", "instance": f"api-{number}"}, own.start + 15.0 * rows
        counts = 100.0 * (rows >= 30)
        sums = counts * random.normal(seconds, 0.001, len(rows))
        series += [
            Series(f"request_duration_seconds_{part}", labels, times[first:], each[first:].cumsum())
            for part, each in (("count", counts), ("sum", sums))
        ]
    send(server.http, own(series), 300)
    found = situations(server.http, match=own.match, since=own.start + 15 * 200)
    assert any("where its siblings have 0.05" in each["summary"] for each in found)
