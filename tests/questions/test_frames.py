"""What a pandas user passes in, and the frames, plots and notebook tables that come back."""

import numpy as np
import pandas as pd
import pytest

import bitspike
from bitspike import RelativeDensity, Stream, mutual_information, relate

X, NOISE = np.random.default_rng(0).normal(size=(2, 200))
DAYS = pd.date_range("2026-01-01", periods=200)
MARKUP = "<b>$x^$"


@pytest.mark.parametrize(
    "labels", [pd.Categorical((X > 0) * 10), pd.cut(X, 4), pd.qcut(pd.Series(X).where(X < 2), 3)]
)
def test_a_categorical_holds_labels(labels):
    frame, stream = pd.DataFrame({"kind": labels, "y": X + NOISE}), Stream()
    stream.observe(frame)
    assert stream.summary()["fields"]["kind"]["type"] == "category"
    assert stream.entropy("kind")["labels"] == frame.kind.nunique()
    assert relate(frame).pairs[0].dependent
    assert mutual_information(frame.kind, X) > 0.9


def test_two_columns_of_dates_are_numbers_unless_one_is_named_as_the_time():
    ordered = DAYS[np.argsort(X)]
    frame = pd.DataFrame({"ordered": ordered, "shipped": ordered + pd.to_timedelta(NOISE, "D")})
    assert relate(frame).forest.edges == [("ordered", "shipped")]
    assert mutual_information(frame.ordered, frame.shipped) > 3
    found = relate(frame.assign(x=X), "ordered")
    assert (found.fields, found.order) == (["shipped", "x"], "put in order of time")


def test_periods_are_times():
    frame = pd.DataFrame({"x": X, "y": NOISE})
    for dated in (frame.assign(day=DAYS.to_period()), frame.set_index(DAYS.to_period())):
        assert relate(dated) == relate(frame, DAYS)


def test_an_array_or_a_list_of_lists_is_a_table():
    table = np.c_[X, NOISE, X**2]
    assert relate(table) == relate(table.tolist()) == relate(pd.DataFrame(table))
    assert relate(table).forest.edges == [("0", "2")]


def test_a_frames_rows_are_points():
    frame = pd.DataFrame({"x": X, "y": NOISE})
    of_frame = RelativeDensity(frame).ratio(frame[:3], [[0, 0]])
    points = frame.to_numpy().tolist()
    assert of_frame == pytest.approx(RelativeDensity(points).ratio(points[:3], [[0, 0]]))


@pytest.fixture(scope="module")
def results():
    table = {MARKUP: X, "y": X + NOISE, "kind": np.where(X > 0, MARKUP, "low")}
    stream = Stream({"fields": {"place": {"type": "vector"}}})
    return {
        "scores": stream.observe(table | {"place": np.c_[X, NOISE]}, DAYS),
        "pairs": stream.independence(),
        "pair": stream.independence()[0],
        "forest": stream.forest(),
        "table": relate(table),
        "network": bitspike.learn_network(table),
        "candidates": bitspike.compare_networks(table, {MARKUP: [], "one": [("kind", "y")]}),
        "conditional": bitspike.conditional_independence(table, MARKUP, "y", "kind"),
        "entropy": stream.entropy("kind"),
        "description": stream.describe("kind"),
        "ratios": stream.relative_density([[0, 0], [1, 1]], [0, 1], "place"),
        "chances": stream.conditional([0, 0], "kind", "place"),
        "forecast": stream.forecast(5, "y"),
        "changes": bitspike.change_points(X + 5 * (np.arange(200) > 99)),
        "no changes": bitspike.change_points(X),
        "no pairs": Stream().independence(),
        "no forest": Stream().forest(),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "rows", "column"),
    [
        ("scores", 200, "score"),
        ("pairs", 3, "dependent"),
        ("pair", 1, "correlation"),
        ("forest", 2, "mutual_information_bits"),
        ("table", 3, "p_value"),
        ("network", 2, "parent"),
        ("candidates", 2, "probability"),
        ("conditional", 1, "p_value"),
        ("entropy", 1, "posterior_mean_bits"),
        ("description", 2, "total_bits"),
        ("ratios", 2, "interval"),
        ("chances", 2, "probability"),
        ("forecast", 5, "0.9"),
        ("changes", 1, "explanation"),
        ("no changes", 0, None),
        ("no pairs", 0, None),
        ("no forest", 0, None),
    ],
)
def test_a_result_is_a_frame_a_picture_and_a_notebook_table(results, name, rows, column):
    result = results[name]
    frame, page = result.to_frame(), result._repr_html_()
    assert len(frame) == rows
    assert not rows or (column in frame and column in page)
    assert "<b>" not in page
    assert result.plot()._repr_png_().startswith(b"\x89PNG")
