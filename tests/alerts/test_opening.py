"""A wild value among a series' first is as if it had not come."""

import numpy as np
import pytest

from bitspike import Stream
from bitspike_core.alerts.state import CODE_LENGTH
from bitspike_core.trace import VIEW
from tests.alerts.sources import noise


def near_fifty():
    values = (50 + 5 * noise(3000)).round(2)
    values[2000] = 120
    return values, 60.0 * np.arange(3000)


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize("wild", [1e6, 4294967295.0, 1.8e19, -1e300])
@pytest.mark.parametrize("places", [[0], [1], [2], [7], [0, 0, 0]], ids=str)
def test_later_results_are_those_of_the_series_without_it(model, wild, places):
    config = {"model": model, "direction": "up", "min_deviation": 1}
    values, times = near_fifty()
    reference = Stream(config).observe(values, times)
    stream = Stream(config)
    scores = stream.observe(np.insert(values, places, wild), np.insert(times, places, 0))
    later = slice(8 - len(values), None)
    # The paper's measure counts every value, so its code lengths remember the wild ones.
    views = np.array([one.traces["value"][VIEW, later] for one in (scores, reference)])
    same = (views != CODE_LENGTH).all(axis=0) | (model == "adaptive")
    np.testing.assert_equal(scores.score[later][same], reference.score[later][same])
    assert same.mean() > 0.5
    np.testing.assert_equal(np.array(scores.band())[:, later], np.array(reference.band())[:, later])
    assert [incident.opened_row - len(places) for incident in scores.incidents] == [2000]
    assert stream.summary()["fields"]["value"]["n"] == stream.n
    if model == "adaptive":
        np.testing.assert_equal(scores.bits[later], reference.bits[later])


@pytest.mark.parametrize("model", ["adaptive", "universal"])
def test_restarts_among_the_first_values_change_nothing(model):
    values, stream, scores = np.insert(near_fifty()[0][:40], 1, 1e9), Stream({"model": model}), []
    for value in values:
        stream = Stream.restore(stream.snapshot())
        scores += [stream.observe(value).score[0]]
    assert scores == Stream({"model": model}).observe(values).score.tolist()


def test_a_first_zero_before_large_steady_values_is_wild_too():
    values = 1e9 + noise()
    scores = Stream().observe(np.append(0, values))
    np.testing.assert_equal(scores.score[9:], Stream().observe(values).score[8:])


def test_a_first_burst_among_zeros_is_learned():
    values = np.zeros(200)
    values[[6, 100]] = 2e7
    second_burst = Stream().observe(values).score[100]
    assert second_burst < Stream().observe(np.delete(values, 6)).score[99]
