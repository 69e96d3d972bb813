import numpy as np
import pytest

from benchmarks import shapes
from bitspike import InvalidInput, Stream, compare_streams

MINUTES = 1.7e9 + 60 * np.arange(1000)


def stream_of(values, times=MINUTES, config=None):
    stream = Stream(config)
    stream.observe(values, times)
    return stream


def walks(correlation):
    return shapes.correlated(correlation, 1)(np.random.default_rng(0), 1000)


@pytest.mark.parametrize("lag", [-3, 0, 2])
def test_the_lag_is_found_through_jitter(lag):
    x, y = walks(0.5)
    times = MINUTES + 60 * lag + np.random.default_rng(0).uniform(-9, 9, 1000)
    pair = compare_streams(stream_of(x), stream_of(y, times))
    assert (pair.dependent, pair.lag) == (True, lag)
    assert pair.lag_seconds == pytest.approx(60 * lag, rel=0.05)


def test_the_search_over_lags_is_paid_for():
    x, y = map(stream_of, walks(0.5))
    alone, searched = (compare_streams(x, y, max_lag=lag).evidence_bits for lag in (0, 20))
    assert searched == pytest.approx(alone - 1)


def test_with_no_lag_the_scores_are_those_of_one_stream():
    x, y = walks(0.5)
    (reference,) = Stream().observe({"x": x, "y": y}, MINUTES).independence
    pair = compare_streams(stream_of(x), stream_of(y), max_lag=0)
    assert (pair.evidence_bits, pair.bits_xy) == (reference.evidence_bits, reference.bits_xy)


@pytest.mark.parametrize("name", ["Counts, mostly 0", "Random walks", "Categorical"])
def test_independent_streams_with_one_field_name_are_not_dependent(name):
    rng = np.random.default_rng(0)
    runs = [map(stream_of, shapes.INDEPENDENT[name](rng, 1000)) for _ in range(20)]
    assert sum(compare_streams(*streams).dependent for streams in runs) <= 1


def test_a_fast_counter_is_aligned_with_a_slow_gauge():
    rng = np.random.default_rng(0)
    load, seconds = rng.uniform(5, 20, 600), MINUTES[0] - 25 + 10 * np.arange(3600)
    counter = {"fields": {"value": {"type": "counter"}}}
    requests = stream_of(rng.poisson(10 * load.repeat(6)).cumsum(), seconds, counter)
    pair = compare_streams(requests, stream_of(load, MINUTES[:600]))
    assert (pair.dependent, pair.lag, pair.step_seconds, pair.n) == (True, 0, 60, 600)


@pytest.mark.parametrize(("times", "message"), [(MINUTES + 1e6, "share 0"), (None, "timestamps")])
def test_streams_that_cannot_be_aligned_are_refused(times, message):
    x, y = walks(0)
    with pytest.raises(InvalidInput, match=message):
        compare_streams(stream_of(x), stream_of(y, times))
