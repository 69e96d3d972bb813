import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bitspike import InvalidInput, Stream
from bitspike.analysis.proximity import RelativeDensity
from bitspike.model.fields.point_forms import read_points
from bitspike.packing import pack
from bitspike_core.proximity.kernels import KERNELS
from bitspike_core.proximity.metrics import METRICS, as_objects
from bitspike_core.trace import OBSERVED

SIZES = (500, 5000, 100_000)


def stream_of(kind, **options):
    return Stream({"fields": {"value": {"type": kind, **options}}})


def places_of(directions):
    x, y, z = directions.T
    return np.degrees([np.arcsin(z), np.arctan2(y, x)]).T


def mainland(rng, n):
    return rng.normal([38, -97], [4, 10], (n, 2))


@pytest.mark.parametrize(
    ("metric", "first", "second", "distance"),
    [
        ("euclidean", [0, 0], [3, 4], 5),
        ("manhattan", [0, 0], [3, 4], 7),
        ("angular", [1e300, 0], [1e-300, 1e-300], math.pi / 4),
        ("great_circle", [51.5074, -0.1278], [40.7128, -74.006], 5570.2),
        ("great_circle", [0, 179.5], [0, -179.5], 111.195),
    ],
)
def test_distances(metric, first, second, distance):
    computed = METRICS[metric](*np.array(read_points([first, second], metric, None))[:, None])
    assert computed[0, 0] == pytest.approx(distance, rel=1e-4)


def test_edit_distance():
    assert METRICS["edit"](as_objects(["kitten"]), as_objects(["sitting", ""])).tolist() == [[3, 6]]


@pytest.mark.parametrize(
    ("kernel", "weight"),
    [
        ("gaussian", lambda x: math.exp(-x * x / 2)),
        ("exponential", lambda x: math.exp(-x)),
        ("epanechnikov", lambda x: max(1 - x * x, 0)),
        ("uniform", lambda x: x <= 1),
    ],
)
def test_the_ratio_is_that_of_two_kernel_sums(kernel, weight):
    sample = np.random.default_rng(0).normal(size=(200, 3))
    x, y = [1.0, 0.5, 0.0], [0.0, 0.0, 0.0]
    sums = [sum(weight(math.dist(at, point) / 0.9) for point in sample) for at in (x, y)]
    for metric in ("euclidean", math.dist):
        computed = RelativeDensity(sample, metric, kernel, 0.9).ratio([x], [y])
        assert computed[0] == pytest.approx(sums[0] / sums[1])


def assert_converges(draw, metric, x, y, log2_truth, kernel="gaussian"):
    def error(n):
        return np.abs(RelativeDensity(draw(n), metric, kernel).log2_ratio(x, y) - log2_truth).mean()

    errors = [
        np.mean([error(n) for _ in range(repeats)])
        for n, repeats in zip(SIZES, (8, 4, 1), strict=True)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.1


@pytest.mark.parametrize("kernel", KERNELS)
def test_it_converges_on_a_gaussian(kernel):
    rng = np.random.default_rng(1)
    x, y = rng.uniform(-1.3, 1.3, (2, 50, 2))
    truth = ((y**2).sum(axis=1) - (x**2).sum(axis=1)) / 2 / math.log(2)
    assert_converges(lambda n: rng.normal(size=(n, 2)), "euclidean", x, y, truth, kernel)


@pytest.mark.parametrize(
    ("metric", "written"), [("angular", np.array), ("great_circle", places_of)]
)
def test_it_converges_on_a_sphere(metric, written):
    law = stats.vonmises_fisher([-1, 0, 0], 2, seed=2)  # around the date line
    x, y = law.rvs(50), law.rvs(50)
    truth = (law.logpdf(x) - law.logpdf(y)) / math.log(2)
    assert_converges(lambda n: written(law.rvs(n)), metric, written(x), written(y), truth)


def test_the_square_with_half_its_mass_on_the_diagonal():
    rng = np.random.default_rng(3)

    def draw(n):
        points = rng.random((n, 2))
        on_line = rng.random(n) < 0.5
        points[on_line, 1] = points[on_line, 0]
        return points

    along = rng.uniform(0.2, 0.8, (2, 40, 1)).repeat(2, axis=2)
    off = rng.uniform([0.1, 0.6], [0.4, 0.9], (2, 40, 2))
    off[1] = off[1, :, ::-1]
    assert_converges(draw, "euclidean", *along, 0)
    assert_converges(draw, "euclidean", *off, 0)
    across = [RelativeDensity(draw(n)).log2_ratio(along[0], off[0]).mean() for n in SIZES]
    assert all(later > earlier + 0.3 for earlier, later in pairwise(across))


def test_a_far_point_keeps_a_finite_logarithm():
    density = RelativeDensity([[0.0], [1.0]], bandwidth=1)
    assert density.log2_ratio([[101]], [[0]])[0] == pytest.approx(-5000 / math.log(2), abs=1)
    assert np.isfinite(density.ratio([[0], [1e308]], [[1e308], [0]])).all()


def test_a_stream_answers_for_one_point_or_many():
    stream = stream_of("vector", sample_size=8192)
    stream.observe(np.random.default_rng(4).normal(size=(8000, 2)))
    one = stream.relative_density([1, 0], [0, 0])
    assert one["ratio"] == pytest.approx(math.exp(-0.5), rel=0.15)
    many = stream.relative_density([[1, 0], [0, 0]], [0, 0])
    assert many["ratio"] == pytest.approx([one["ratio"], 1], rel=1e-12)
    compact = stream.relative_density([[9, 9], [0, 0]], [[0, 0], [9, 9]], kernel="uniform")
    assert (compact["ratio"], compact["log2_ratio"]) == ([0, None], [None, None])


@pytest.mark.parametrize(("dimensions", "tolerance"), [(2, 0.15), (10, 0.35)])
def test_a_gaussians_ratio_is_not_pulled_towards_one(dimensions, tolerance):
    sample = np.random.default_rng(0).normal(size=(20_000, dimensions))
    found = RelativeDensity(sample).compare([0] * dimensions, [1] * dimensions)
    assert found["ratio"] == pytest.approx(math.exp(dimensions / 2), rel=tolerance)


@pytest.mark.parametrize(
    "law", [stats.multivariate_normal([0, 0]), stats.multivariate_t([0, 0], df=4)], ids=["z", "t"]
)
def test_the_interval_holds_the_ratio(law):
    rng, truth = np.random.default_rng(1), law.pdf([0, 0]) / law.pdf([1, 1])
    densities = (RelativeDensity(law.rvs(1024, random_state=rng)) for _ in range(30))
    low, high = np.vstack([own.interval([[0, 0]], [[1, 1]]) for own in densities]).T
    assert np.sum((low <= truth) & (truth <= high)) >= 24
    assert np.median(high / low) < 2.5


def test_the_bandwidth_tightens_unless_it_is_set():
    free, fixed = stream_of("vector"), stream_of("vector", bandwidth=2)
    widths = []
    for points in np.split(np.random.default_rng(5).normal(size=(1500, 2)), [30, 200]):
        free.observe(points), fixed.observe(points)
        widths.append(free.summary()["fields"]["value"]["bandwidth"])
    assert widths == sorted(widths, reverse=True)
    assert fixed.relative_density([0, 0], [1, 1])["bandwidth"] == 2


def test_a_points_figure_is_its_ratio_to_a_typical_point():
    stream = stream_of("vector")
    stream.observe(np.random.default_rng(6).normal(size=(500, 2)))
    near, far = (stream.score([x]).traces["value"][OBSERVED, 0] for x in ([0, 0], [3, 3]))
    assert near < 0 < far
    half = stream.summary()["fields"]["value"]["bandwidth"] / 2
    between = stream.relative_density([3, 3], [0, 0], bandwidth=half)
    assert near - far == pytest.approx(between["log2_ratio"])


def test_conditional_probabilities_approach_bayes_rule():
    rng = np.random.default_rng(7)
    is_right = rng.random(4000) < 0.5
    points = rng.normal(size=(4000, 2)) + np.outer(2 * is_right - 1, [1, 0])
    stream = Stream({"fields": {"at": {"type": "vector"}}})
    stream.observe({"at": [*points, None], "side": [*np.where(is_right, "right", "left"), "left"]})
    found = stream.conditional([0.5, 0], "side", "at")
    assert found["n"] == 4000
    assert sum(found["probabilities"].values()) == pytest.approx(1)
    assert found["probabilities"]["right"] == pytest.approx(1 / (1 + math.exp(-1)), abs=0.05)


def test_labels_in_small_patches_get_a_tight_bandwidth():
    points = np.random.default_rng(11).random((4000, 2))
    squares = ((points * 10).astype(int).sum(axis=1) % 2).tolist()
    chances = RelativeDensity(points).probabilities([[0.45, 0.45], [0.45, 0.55]], squares)
    np.testing.assert_allclose(chances[0], [1, 0], atol=0.02)


def test_a_mid_ocean_place_opens_an_incident_and_costs_no_bits():
    stream = stream_of("geo")
    assert not stream.observe(mainland(np.random.default_rng(8), 2000)).incidents
    scores = stream.observe({"value": [{"lat": 30, "lon": -40}]})
    (incident,) = scores.incidents
    assert incident.explanation == "value was [30, -40], far from the places before it."
    assert scores.total_bits == 0


def test_an_odd_text_opens_an_incident():
    stream = stream_of("text")
    assert not stream.observe([f"GET /orders/{row * 7919 % 9973}" for row in range(500)]).incidents
    assert stream.observe("'; DROP TABLE orders; --").incidents


def test_the_library_takes_any_metric():
    def words_apart(first, second):
        return len(set(first.split()) ^ set(second.split()))

    stream = stream_of("text", metric=words_apart, bandwidth=1)
    stream.observe(["a b", "b a", "c"])
    assert stream.relative_density("b  a", "c")["ratio"] == pytest.approx(2, rel=0.02)


def test_memory_is_bounded_and_the_adaptive_model_follows_a_move():
    stream, rng = stream_of("vector", sample_size=64), np.random.default_rng(9)
    stream.observe(rng.normal(size=(20_000, 2)))
    stream.observe(rng.normal(50, size=(4000, 2)))
    assert stream.relative_density([50, 50], [0, 0])["ratio"] > 5
    assert stream.incident is None
    assert len(stream.snapshot()) < 5000


@pytest.mark.parametrize("kind", ["vector", "geo", "text"])
@settings(max_examples=10)
@given(stops=st.lists(st.integers(0, 400), max_size=12))
def test_batches_and_restarts_change_nothing(kind, stops):
    rng = np.random.default_rng(10)
    points = rng.normal(size=(400, 9 if kind == "vector" else 2)).tolist()
    points = [f"{x:.2f}{y:.1f}" for x, y in points] if kind == "text" else points
    points[5::17] = [None] * len(points[5::17])
    whole, stream, parts = stream_of(kind, sample_size=50), stream_of(kind, sample_size=50), []
    reference = whole.observe({"value": points}).traces["value"]
    for start, stop in pairwise([0, *sorted(stops), 400]):
        parts.append(stream.observe({"value": points[start:stop]}).traces["value"])
        stream = Stream.restore(stream.snapshot())
    np.testing.assert_array_equal(np.hstack(parts), reference)
    assert pack(stream.field().state()) == pack(whole.field().state())


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_scores_are_finite(numbers):
    points = [[number, 1.0] for number in numbers]
    scores = stream_of("vector").observe(points[:1] * 40 + points * 30)
    assert np.isfinite(scores.score).all()
    assert np.isfinite(scores.traces["value"][OBSERVED, 2:]).all()


@pytest.mark.parametrize(
    ("kind", "options", "good", "bad", "cause"),
    [
        ("vector", {}, [1, 2], [1, 2, 3], "has 3 numbers"),
        ("vector", {}, [1, 2], [1, math.nan], "finite numbers"),
        ("vector", {}, [1, 2], [1, "2"], "finite numbers"),
        ("vector", {}, [1, 2], 5, "finite numbers"),
        ("vector", {"metric": "angular"}, [1, 2], [0, 0], "no direction"),
        ("geo", {}, [1, 2], [-122.3, 47.6], "before longitude"),
        ("geo", {}, [1, 2], {"lat": 1}, "a place is"),
        ("text", {}, "a", 5, "takes strings"),
    ],
)
def test_a_bad_point_is_refused_by_row(kind, options, good, bad, cause):
    stream = stream_of(kind, **options)
    with pytest.raises(InvalidInput, match=f"row 1, field 'value': .*{cause}"):
        stream.observe({"value": [good, bad]})
    assert stream.n == 0
