import numpy as np
import pytest

from benchmarks import shapes
from bitspike import Stream


def relation_incidents(scores):
    return [incident for incident in scores.incidents if incident.causes[0].view == "relation"]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("Gaussian, correlation 0.99", (1.3, -1.3)),
        ("Parabola", (0.0, 0.9)),
        ("Circle", (0.0, 0.0)),
        ("A label and a number", ("c0", 2.0)),
    ],
)
def test_a_row_alerts_where_each_field_alone_is_normal(name, row):
    x, y = shapes.TIGHT[name](np.random.default_rng(0), 4100)
    columns = {"x": [*x, row[0]], "y": [*y, row[1]]}
    scores = Stream().observe(columns)
    incident = relation_incidents(scores)[-1]
    assert incident.opened_row == 4100
    assert {cause.field for cause in incident.causes} == {"x", "y"}
    assert all(Stream().observe(column).score[-1] < 8 for column in columns.values())


def test_a_new_pairing_of_known_labels_alerts():
    kinds = np.random.default_rng(0).integers(4, size=1000)
    stream = Stream()
    stream.observe({"country": shapes.labels(kinds), "currency": shapes.labels(kinds % 2)})
    assert stream.score({"country": "c2", "currency": "c0"}).severity == [None]
    assert stream.score({"country": "c2", "currency": "c1"}).severity != [None]


def test_the_broken_edge_is_blamed_among_many_fields():
    rng = np.random.default_rng(0)
    columns = {f"noise{number}": rng.normal(size=3001) for number in range(10)}
    for name in ("a", "b"):
        columns[name], columns[f"{name}2"] = shapes.correlated(0.995)(rng, 3001)
    columns["b"][-1], columns["b2"][-1] = 1.3, -1.3
    incident = relation_incidents(Stream().observe(columns))[-1]
    assert incident.opened_row == 3000
    assert {cause.field for cause in incident.causes} == {"b", "b2"}


def test_a_repeated_break_alerts_each_time():
    x, y = shapes.correlated(0.995)(np.random.default_rng(0), 4000)
    rows = list(range(2000, 4000, 400))
    x[rows], y[rows] = 1.3, -1.3
    scores = Stream().observe({"x": x, "y": y})
    assert set(rows) <= {incident.opened_row for incident in relation_incidents(scores)}


def test_a_lasting_change_alerts_at_once_and_is_then_learned():
    x, y = shapes.correlated(0.99)(np.random.default_rng(0), 6000)
    y[3000:] *= -1
    incidents = relation_incidents(Stream().observe({"x": x, "y": y}))
    assert 3000 <= incidents[0].opened_row < 3020
    assert incidents[-1].resolved_row < 3400


def test_steady_relations_of_any_shape_rarely_alert():
    rng = np.random.default_rng(0)
    runs = [dict(zip("xy", draw(rng, 20_000), strict=True)) for draw in shapes.TIGHT.values()]
    false = sum(len(relation_incidents(Stream().observe(run))) for run in runs)
    assert false < 2 * len(runs)
