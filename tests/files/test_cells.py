from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitspike.files import text
from tests.files.reading import column, read, refusal, table_of

NOON = datetime(2024, 1, 31, 12, 30, tzinfo=UTC).timestamp()
MIDNIGHT = NOON - 45_000


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 128)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", "+2", ".5", "7."], [1000, 2, 0.5, 7]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,125"], [1234.5, 1234, 0.125]),
        (["1 234,5", "1\u202f234"], [1234.5, 1234]),
        (["1'234.5"], [1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["\u22122.5", "(3)", "4-", "\uff15"], [-2.5, -3, -4, 5]),
        (["$1,200.50", "-$3", "$-4", "($5)"], [1200.5, -3, -4, -5]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["5 furlongs", "6 furlongs"], [5, 6]),
        (["5ms", "6"], [5, 6]),
        (["1", "", "NA", "n/a", "NaN", "None", "-", "?", "#DIV/0!"], [1] + [None] * 8),
    ],
)
def test_numbers(cells, expected):
    assert read(column(*cells))["a"] == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["2xx", "4xx", "5xx"],
        ["2019_01", "2019_02"],
        ["10 Main", "12 High"],
        ["10.0.0.1", "10.0.0.2"],
        ["1.2.10", "1.3.11"],
        ["None", "Minor", "?", "-", "Na"],
        ["None", "None"],
        ["NA", "EU", "US"],
        ["AA", "Aa", "aa", "x7Kq", "X7kQ"],
    ],
)
def test_labels_stay_as_they_are(cells):
    assert read(column(*cells))["a"] == cells


def test_a_word_in_another_case_is_the_same_label_and_reported():
    table = table_of(column("RAIN", "rain", "rain", "Rain.", "NA", ""))
    assert table.batch.columns["a"] == ["rain"] * 4 + [None] * 2
    assert next(iter(table.report.lines())) == "category: a (2 missing, 'RAIN' read as 'rain'), key"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "3O"], "line 4, column 'a': '3O' is not a number"),
        (["1", "2", "1_0"], "'1_0' is not a number"),
        (["1", "-inf"], "line 3, column 'a': '-inf' is not finite"),
        (["1", "1e999"], "too large"),
        (["5 ms", "6 ms", "2 s"], "line 4, column 'a': '2 s' has a unit, but the rest"),
        (["1.5", "2.5", "3,5"], "line 4, column 'a': '3,5' is not a number where"),
        (["987", "1,234"], "'1,234' may have decimals or thousands (try --decimal point or"),
        (["01/02/2024"], "line 2, column 'a': '01/02/2024' may be day first or month first"),
        (["13/02/2024", "02/13/2024"], "'02/13/2024' is not on the calendar, read day first"),
        (["2024-01-31", "2024-02-30"], "line 3, column 'a': '2024-02-30' is not on the calendar"),
        (["2024-01-31", "2024-01-31+01:00"], "line 3, column 'a': '2024-01-31+01:00' is not a"),
        (["2024-01-31", "9999-12-31"], "line 3, column 'a': '9999-12-31' is not a date"),
        (["2024-01-31 25:00"], "not on the calendar"),
        (["2024-01-31", "2024-02-01", "soon"], "line 4, column 'a': 'soon' is not a date"),
        (["2024-01-31 12:00 EST"], "names a zone"),
    ],
)
def test_doubtful_cells_are_refused_by_line(cells, message):
    assert message in refusal(column(*cells))


def test_the_decimal_mark_comes_from_an_option_or_another_column():
    assert read(column("1,234"), decimal="comma")["a"] == [1.234]
    assert read(column("1,234"), decimal="point")["a"] == [1234]
    assert read("a;b\n1.234;0,5\n")["a"] == [1234]
    assert read("a;b\n1.234;0.5\n")["a"] == [1.234]
    assert read('a,b,c\n1.234,"1,2",0.5\n')["a"] == [1.234]
    assert "--decimal" in refusal("a;b\n1.234;5\n")


def test_short_dates_that_may_be_year_first_are_not_read_as_day_first():
    days = column(*(f"24/01/{day:02}" for day in range(1, 20)), name="day")
    assert "--dates ymd" in refusal(days)
    assert read(days, dates="ymd")["@"][:2] == [1_704_067_200, 1_704_153_600]
    assert read(column("30/01/24", "31/01/24", "01/02/24", name="day"))["@"][-1] == 1_706_745_600


def test_missing_takes_text_and_numbers():
    data = "a,b\n-999.0,unknown\n2,x\nERR,y\n"
    columns = read(data, missing=("-999", "ERR", "unknown"))
    assert columns == {"a": [None, 2, None], "b": [None, "x", "y"]}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-01-31T12:30:00Z", NOON),
        ("2024-01-31 12:30", NOON),
        ("2024-01-31T14:00:00.25+01:30", NOON + 0.25),
        ("2024-01-31 07:30:00 -0500 EST", NOON),
        ("2024-01-31 12:30:00,5 UTC", NOON + 0.5),
        ("2024/1/31 12:30", NOON),
        ("31/01/2024 12:30:00", NOON),
        ("1/31/24 12:30 PM", NOON),
        ("1/31/2024, 12:30:00\u202fAM", NOON - 43_200),
        ("31.01.2024", MIDNIGHT),
        ("01.02.2024", MIDNIGHT + 86_400),
        ("2024-01-30 24:00", MIDNIGHT),
        ("2024-02", MIDNIGHT + 86_400),
        ("31-Jan-24", MIDNIGHT),
        ("01-Jan-70", 0),
        ("January 31st, 2024", MIDNIGHT),
        ("Wed, 31 Jan 2024 12:30:00 GMT", NOON),
        ("31/Jan/2024:13:30:00 +0100", NOON),
        ("1706704200", NOON),
        ("1706704200000", NOON),
        ("1706704200000000000", NOON),
        ("20240131", MIDNIGHT),
        ("202401311230", NOON),
        ("20240131123000", NOON),
        ("20240131T123000Z", NOON),
        ("Wed Jan 31 12:30:00 UTC 2024", NOON),
        ("45322.5208333", NOON),
    ],
)
def test_times(cell, expected):
    assert read(column(cell, name="date"))["@"] == [expected]


def test_iso_times_of_several_forms_and_offsets_in_one_column():
    forms = column("2024-01-31", "2024-01-31T12:30", "2024-01-31 12:30:00.5")
    assert read(forms)["@"] == [MIDNIGHT, NOON, NOON + 0.5]
    assert read(column("2024-01-31 13:30+01:00", "2024-01-31 14:30+02:00"))["@"] == [NOON] * 2


moments = st.datetimes(
    datetime(1900, 1, 1),
    datetime(2200, 1, 1),
    timezones=st.sampled_from([UTC, timezone(timedelta(hours=-5)), timezone(timedelta(hours=5.5))]),
)


@given(st.lists(moments, min_size=1, max_size=4), st.booleans())
def test_iso_times_equal_the_standard_library(times, one_zone):
    times = [time.astimezone(times[0].tzinfo) for time in times] if one_zone else times
    cells = [time.isoformat(timespec="microseconds") for time in times]
    assert read(column(*cells))["@"] == [time.timestamp() for time in times]


@given(
    st.lists(st.datetimes(datetime(1969, 1, 1), datetime(2068, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(
        [
            ("%m/%d/%y %I:%M:%S.%f %p", "mdy"),
            ("%d/%m/%Y %H:%M:%S,%f", "dmy"),
            ("%y.%m.%d %H:%M:%S.%f", "ymd"),
            ("%a, %d %B %Y %H:%M:%S.%f GMT", None),
        ]
    ),
)
def test_other_times_are_what_strftime_was_given(times, form):
    cells = [time.strftime(form[0]) for time in times]
    expected = [time.replace(tzinfo=UTC).timestamp() for time in times]
    assert read(column(*cells), dates=form[1])["@"] == expected


def test_later_blocks_settle_what_the_first_leaves_open(small_blocks):
    data = "day;cost;size;damage;late\n" + "01/02/2024;1,500;None;None;\n" * 50
    columns = read(data + "01/13/2024;2,5;7;Minor;8\n")
    assert columns["@"][0] == datetime(2024, 1, 2, tzinfo=UTC).timestamp()
    assert [columns[name][0] for name in ("cost", "size", "damage")] == [1.5, None, "None"]
    assert columns["late"] == [None] * 50 + [8]


def test_labels_that_cycle_are_not_taken_for_numbers():
    assert all(read("a\n" + "1\nx\ny\n" * size)["a"][0] == "1" for size in range(20, 80))


def test_a_late_typo_names_its_line(small_blocks):
    assert refusal("a\n" + "1\n" * 500 + "x\n").startswith("line 502, column 'a'")
