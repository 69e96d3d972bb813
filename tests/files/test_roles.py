import json

import pytest

from bitspike.errors import InvalidInput
from bitspike.files import text
from bitspike.files.errors import InvalidFile
from bitspike.files.options import ReadOptions
from bitspike.files.reader import naming_lines
from bitspike.model.config import FieldConfig
from bitspike.model.stream import Stream
from tests.files.fuzzing import survives
from tests.files.reading import read, refusal, table_of, uploaded

DAY = "1970-01-02"


def roles(data, **options):
    return [column.role for column in table_of(data, **options).report.columns]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (f"a,b,c,d\n{DAY},1,x,\n", ["time", "real", "category", "empty"]),
        (f"born,Timestamp,a\n{DAY},{DAY},1\n", ["ignored", "time", "real"]),
        ("timestamp,a\n1,1\n", ["time", "real"]),
        ("time,a\n12.5,1\n", ["real", "real"]),
        ("time,a\n1706704200,1\n", ["time", "real"]),
        ("bytes,a\n1706704200,1\n", ["real", "real"]),
    ],
)
def test_inferred_roles(data, expected):
    assert roles(data) == expected


def test_a_date_and_a_time_of_day_make_one_time():
    assert read(f"Date,Time,a\n{DAY},00:01:30,1\n") == {"@": [86_490], "a": [1]}


@pytest.mark.parametrize(
    "data",
    [
        "Datum;Uhrzeit;a\n02.01.1970;00:01:30;1\n",
        "date,time,a\n19700102,00:01:30,1\n",
        "Date,Time,a\n25570,00:01:30,1\n",
        "a,Hora (UTC),Fecha\n1,01:01:30+01:00,1970-01-02\n",
        f'{{"date": "{DAY}", "time": "12:01:30 AM", "a": 1}}',
    ],
)
def test_a_clock_joins_its_date_in_other_languages_and_forms(data):
    assert read(data) == {"@": [86_490], "a": [1]}


def test_a_clock_is_not_added_to_a_date_that_has_one():
    assert refusal(f"at,clock\n{DAY},00:01\n{DAY} 08:00,00:02\n", time="at,clock").startswith(
        "line 3, column 'at': this has a time of day, and so has 'clock'"
    )


def test_a_clock_that_may_be_a_duration_is_asked_about_if_days_repeat():
    data = f"Päivä,Klo\n{DAY},00:01\n{DAY},00:02\n"
    assert refusal(data).endswith("(try --time 'Päivä,Klo' or --category Klo)")
    assert read(data, time="Päivä,Klo") == {"@": [86_460, 86_520]}
    assert roles(f"day,sunrise\n{DAY},08:01\n1970-01-03,08:00\n") == ["time", "category"]


def test_of_two_date_columns_the_user_chooses():
    data = f"created_at,updated_at,amount\n1970-01-01,{DAY},1\n"
    assert "which is the time? (try --time created_at or --time updated_at or" in refusal(data)
    assert read(data, time="updated_at") == {"@": [86_400], "amount": [1]}
    assert table_of(data, time="updated_at").report.columns[0].missing == 0


@pytest.mark.parametrize(
    "data",
    [
        f"born,died,a\n{DAY},{DAY},1\n",
        f"day,start,end\n{DAY},08:00,09:00\n{DAY},10:00,11:00\n",
        f"Date,Time,a\n{DAY},08:00,1\nnever,late,2\n",
        f"at,a\n{DAY} 08:00 CET,1\n{DAY} 09:00 CET,2\n",
        "a,b\n5 ms,1\n6 ms,1\n7 ms,1\n1 s,1\n2 s,1\n",
        f"a,b\n1,1\n2,1\n{'long ' * 30},1\n",
        "a,b\n1,1\n2,1\n\x1b[31minf\x1b[0m,1\n",
        "a,b\n1,1\n2,1\nbroken,1\n",
        'a,b\n987,1\n"1,234",1\n',
        "day,a\n01/02/2024,1\n",
        "name,50,95\nx,1,2\n",
    ],
)
def test_every_option_that_an_error_offers_works(data):
    with pytest.raises(InvalidFile) as caught:
        table_of(data)
    assert caught.value.fixes
    for fix in caught.value.fixes:
        assert uploaded(data.encode(), options=ReadOptions.from_query([fix])).batch.size


def test_no_encoding_is_offered_that_would_fail_too():
    assert refusal(b"a\n\x81\n", encoding="utf-8") == "line 2: the text is not utf-8"


def test_options_name_columns_in_any_case():
    data = 'Step,Body Mass,"x,y",Code,z\n5,1,2,17,3\n'
    columns = read(data, time="step", ignore=("body_mass,z", "x,y"), category=("CODE",))
    assert columns == {"@": [5], "Code": ["17"]}
    assert refusal(data, ignore=("mass",)).startswith("there is no column 'mass'; the file has")


def test_a_config_gives_types_and_names():
    fields = {
        "code": {"type": "category"},
        "grade": {"type": "category", "values": [1, True, "NA", "Good"]},
        "place": {"type": "geo"},
        "point": {"type": "vector"},
        "note": {"type": "text"},
    }
    data = (
        "Code,grade,place,point,note,id\n"
        '17,1,"47.6, -122.3","[1, 2]",12,1\n'
        "017,TRUE,,1 2,NA,2\n"
        '18,NA,"(1,2)","1,5;2",Up,3\n'
        '19,good,NA,"[3,4]",up,4\n'
    )
    assert read(data, {"fields": fields, "ignore": ["id"]}) == {
        "code": ["17", "017", "18", "19"],
        "grade": ["1", "true", "NA", "Good"],
        "place": [[47.6, -122.3], None, [1, 2], None],
        "point": [[1, 2], [1, 2], [1.5, 2], [3, 4]],
        "note": ["12", None, "Up", "up"],
    }


def test_an_existing_stream_keeps_its_types():
    fields = {"code": FieldConfig(type="category"), "cost": FieldConfig(type="real")}
    assert uploaded(b"code,cost\n17,1\n", fields=fields).batch.columns["code"] == ["17"]
    with pytest.raises(InvalidInput, match="line 2, column 'cost': 'x' is not a number"):
        uploaded(b"code,cost\n17,x\n", fields=fields)


def test_the_model_s_refusal_names_the_line():
    table = table_of("Title\n\na\n1\n\n-5\n", header="3")
    stream = Stream({"fields": {"a": {"min": 0}}})
    with pytest.raises(InvalidInput, match=r"line 6, column 'a': -5\.0 is below"):  # noqa: SIM117
        with naming_lines(table.lines):
            stream.observe_batch(table.batch)


def test_json_rows_keep_their_types():
    data = f'{{"at": "{DAY}", "a": 1, "b": "17"}}\n\n{{"a": null, "b": "NA", "c": true}}\n'
    expected = {"@": [86_400, None], "a": [1, None], "b": ["17", "NA"], "c": [None, True]}
    assert read(data) == expected
    assert [column.missing for column in table_of(data).report.columns] == [1, 1, 0, 1]


def test_json_forms():
    assert read('[{"a": 1}, {"a": 2}]') == {"a": [1, 2]}
    assert read('{"zip": 10115}', category=("zip",)) == {"zip": ["10115"]}
    assert read('{"timestamp": 5, "a": 1}') == {"@": [5], "a": [1]}
    assert uploaded(b"1\n2.5\n", is_json=True).batch.columns["value"].tolist() == [1, 2.5]
    assert refusal('{"a": 1}\n{"a": NaN}\n').startswith("line 2: NDJSON")
    assert refusal('{"a":' * 5000 + "1" + "}" * 5000).startswith("line 1: NDJSON")


ROWS = [{"a": 1, "b": {"c": [{}]}}, {"a": 2, "b": "}\n{"}]


@pytest.mark.parametrize(
    "data",
    [
        *(json.dumps(ROWS, indent=indent) for indent in (None, 0, 2, "\t")),
        "\ufeff\r\n" + json.dumps(ROWS, indent=4).replace("\n", "\r\n"),
        "[" + ",\n ".join(map(json.dumps, ROWS)) + "]",
        "[" + "\n,".join(map(json.dumps, ROWS)) + "]",
        "\n".join(json.dumps(row, indent=2) for row in ROWS),
    ],
)
def test_json_may_be_laid_out_in_any_way(data, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 12)
    monkeypatch.setattr(text, "MAX_LINE_LENGTH", 36)
    assert read(data, ignore=("b",)) == {"a": [1, 2]}
    assert "not valid" in refusal(data[:-1], ignore=("b",))


def test_errors_in_indented_json_name_their_lines():
    data = json.dumps([{"a": 1}, {"a": 2}], indent=2)
    assert list(table_of(data).lines) == [2, 5]
    assert refusal(data.replace("2", "two")).startswith("line 6: ")


def test_options_from_a_query():
    pairs = [("ignore", "a"), ("reset", "true"), ("ignore", "b"), ("time", "t")]
    assert ReadOptions.from_query(pairs) == ReadOptions(time="t", ignore=("a", "b"))
    with pytest.raises(InvalidInput, match="dates must be dmy, mdy or ymd"):
        ReadOptions.from_query([("dates", "ydm")])


def test_mutated_files_are_scored_or_refused():
    outcomes = [survives(seed) for seed in range(1500)]
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9
