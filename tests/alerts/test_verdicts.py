"""How code lengths, the detector's rules and its settings make a verdict."""

import re

import numpy as np
import pytest

from bitspike import Stream
from bitspike.errors import InvalidConfig
from bitspike.model.zones import zone_of
from bitspike_core.calendar.wall import DAY_SECONDS, is_month_end, wall_time
from tests.alerts import naive
from tests.alerts.cases import DAY, MONDAY, clock, daily_cycle
from tests.alerts.sources import SOURCES, noise

both_models = pytest.mark.parametrize("model", ["adaptive", "universal"])
FAULTS = {
    "spike": lambda rows: 40.0 * (rows == 1200),
    "shift": lambda rows: 3.0 * (rows >= 1200),
    "swings": lambda rows: 3.5 * (-1) ** rows * (rows >= 1200),
}


@pytest.mark.parametrize(
    ("name", "fault"),
    [*(("Gaussian", fault) for fault in FAULTS), ("Poisson", "spike"), ("AR(0.95)", "spike")],
)
def test_the_kernels_agree_with_their_plain_twin(name, fault):
    values = (SOURCES[name](np.random.default_rng(2), 1300) + FAULTS[fault](np.arange(1300))).round(
        2
    )
    computed = Stream({"fields": {"value": {"resolution": 0.01}}}).observe(values)
    end = computed.incidents[0].opened_row + 1
    assert end > 1200
    reference = naive.scores(values[:end], computed.bits[:end], 0.01)
    # The kernels keep fewer digits of their peaks, so a near tie can go to another view.
    assert computed.score[end - 1] == pytest.approx(reference[-1], rel=0.03)
    assert np.isclose(computed.score[:end], reference, rtol=0.07, atol=0.01).mean() > 0.997


@both_models
def test_the_measures_kt_counts_change_the_score_and_the_alert(model):
    """Two streams have had the same rows, but one's measure has also counted some threes."""
    random = np.random.default_rng(0)
    values = random.choice([0.0, 100.0], 8000)
    stream, other = (
        Stream({"model": model, "fields": {"value": {"type": "integer"}}}) for _ in "ab"
    )
    stream.observe(values)
    other.observe(np.where(random.random(8000) < 0.02, 3, values))
    (incident,) = stream.score([3]).incidents
    assert incident.causes[0].view == "code length"
    if model == "universal":
        stream.field().measure = other.field().measure
    else:
        stream.field().series.record["mixture"] = other.field().series.record["mixture"]
    informed = stream.score([3])
    assert informed.score[0] < incident.score - 4
    assert not informed.incidents


@both_models
def test_a_value_between_two_modes_is_named_for_its_empty_cell(model):
    values = np.random.default_rng(0).choice([10, 90], 5000) + 2 * noise(5000)
    incident = Stream({"model": model}).observe(np.append(values, 50)).incidents[-1]
    assert (incident.opened_row, incident.causes[0].view) == (5000, "empty cell")


def test_many_fields_that_are_each_a_little_odd_alert_together():
    columns = {f"m{index}": noise(3001, index) for index in range(20)}
    for name in list(columns)[:12]:
        columns[name][-1] = 4
    scores = Stream({"pairs": False}).observe(columns)
    (incident,) = scores.incidents
    assert (incident.opened_row, incident.causes[0].view) == (3000, "joint code length")
    assert max(trace[1, -1] for trace in scores.traces.values()) < 14


def test_a_wide_stream_goes_on_alike_after_a_restart_and_sees_one_fields_fault():
    columns = {f"m{index}": noise(1001, index) for index in range(20)}
    columns["m7"][-1] = 15
    whole, stream = Stream({"pairs": False}).observe(columns), Stream({"pairs": False})
    stream.observe({name: column[:500] for name, column in columns.items()})
    rest = Stream.restore(stream.snapshot()).observe({n: c[500:] for n, c in columns.items()})
    assert rest.score.tolist() == whole.score[500:].tolist()
    assert [(one.opened_row, one.field) for one in whole.incidents] == [(1000, "m7")]


def test_each_figure_of_an_incident_is_of_one_row():
    times, random = clock(20, 900), np.random.default_rng(0)
    values = daily_cycle(random, times)
    values[[800, 801, 1000]] += 18, 400, -60
    values[1300:1400] += np.linspace(0, 60, 100)
    values[1700:] += 7
    scores = Stream().observe(values, times)
    assert {"opened", "escalated"} < {event.kind for event in scores.events}
    for incident in (event.incident for event in scores.events):
        band = tuple(line[incident.row] for line in scores.band())
        assert (incident.low, incident.expected, incident.high) == band
        assert (incident.observed, incident.at) == (values[incident.row], times[incident.row])
        assert incident.low <= incident.expected <= incident.high
        for quoted in re.findall(r"(?:usual|the|where) ([\d.]+\d)", incident.explanation):
            assert float(quoted) == pytest.approx(incident.expected, rel=0.005)


def after_calm(config, later):
    values = np.r_[100 + noise(), later + noise(len(later), 1)]
    return Stream(config).observe(values, MONDAY + 10.0 * np.arange(len(values)))


@both_models
def test_min_duration_waits_for_a_fault_to_last(model):
    config = {"model": model, "min_duration": 1500}
    assert not after_calm(config, np.repeat([200, 100], [140, 300])).incidents
    (incident,) = after_calm(config, np.repeat([200, 100], [160, 300])).incidents
    assert (incident.opened_row, incident.severity) == (1150, "critical")


@pytest.mark.parametrize(("value", "count"), [(115, 0), (125, 1), (75, 1)])
def test_min_deviation_can_be_a_share(value, count):
    assert len(after_calm({"min_deviation": "20%"}, np.array([value])).incidents) == count


@both_models
def test_new_normal_after_sets_when_a_change_is_accepted(model):
    scores = after_calm({"model": model, "new_normal_after": 3000}, np.repeat([200, 100], 600))
    (incident,) = scores.incidents
    assert (incident.resolution, incident.resolved_at - incident.opened_at) == ("new_normal", 3000)


def test_a_warning_that_lasts_and_is_large_escalates():
    values = np.r_[10 + noise(), 19.5 + noise(40, 1) / 10]
    scores = Stream({"sensitivity": "low"}).observe(values)
    assert scores.alert[1000] == "warning"
    assert scores.alert[1019] == "critical"


def test_a_numeric_sensitivity_is_the_score_of_a_warning():
    later = np.array([108.0])
    score = after_calm({}, later).score[-1]
    assert after_calm({"sensitivity": score - 0.01}, later).alert[-1] == "warning"
    assert after_calm({"sensitivity": score + 0.01}, later).alert[-1] is None


def test_max_bits_is_a_plain_threshold():
    bits = after_calm({}, np.zeros(0)).bits
    limit = np.sort(bits[24:])[-2]
    (incident,) = after_calm({"max_bits": limit}, np.zeros(0)).incidents
    assert bits[incident.opened_row] > limit
    assert incident.causes[0].view == "max_bits"
    assert incident.explanation.startswith("The row cost")


def test_a_mild_second_fault_leaves_a_lasting_one_critical():
    columns = {"cpu": 100 + noise(1100), "disk": 100 + noise(1100, 1)}
    columns["cpu"][1000:] += 100
    columns["disk"][1099] += 9
    first, second = Stream({"pairs": False}).observe(columns).incidents
    assert (first.resolution, second.field, second.severity) == ("superseded", "disk", "critical")


@pytest.mark.parametrize(
    "config",
    [
        {"timezone": "Mars/Olympus"},
        {"timezone": "../etc/passwd"},
        {"timezone": "Europe"},
        {"holidays": ["02-30"]},
        {"holidays": ["Christmas"]},
        {"sensitivity": 3},
        {"min_deviation": "-5%"},
        {"min_duration": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(config):
    with pytest.raises(InvalidConfig, match=rf"^{next(iter(config))}(\.0)?: "):
        Stream(config)


def test_month_ends_are_those_of_the_calendar():
    days = np.arange("1899-01-01", "2101-01-01", dtype="M8[D]")
    first = wall_time(zone_of("UTC", ()), DAY * days[0].astype(float))[0] // DAY_SECONDS
    computed = [is_month_end(first + day) for day in range(len(days))]
    assert computed == ((days + 1).astype("M8[M]") != days.astype("M8[M]")).tolist()


@pytest.mark.parametrize(
    ("utc", "hour", "is_holiday"),
    [
        ("2024-03-10T06:59", 1, True),
        ("2024-03-10T07:00", 3, True),
        ("2024-03-11T03:59", 23, True),
        ("2024-03-11T04:00", 0, False),
        ("2031-12-25T04:59", 23, False),
        ("2031-12-25T05:00", 0, True),
    ],
)
def test_local_hours_and_holidays(utc, hour, is_holiday):
    zone = zone_of("America/New_York", ("2024-03-10", "12-25"))
    wall, holiday = wall_time(zone, np.datetime64(utc, "s").astype(float))
    assert (wall // 3600 % 24, holiday) == (hour, is_holiday)
