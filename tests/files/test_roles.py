import pytest

from bitspike.errors import InvalidInput
from bitspike.files.options import ReadOptions
from bitspike.files.reader import naming_lines, read_upload
from bitspike.model.config import FieldConfig
from bitspike.model.stream import Stream
from tests.files.fuzzing import survives
from tests.files.reading import read, refusal, table_of

DAY = "1970-01-02"


def roles(data, **options):
    return [column.role for column in table_of(data, **options).report.columns]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (f"a,b,c,d\n{DAY},1,x,\n", ["time", "real", "category", "empty"]),
        (f"born,died,a\n{DAY},{DAY},1\n", ["ignored", "ignored", "real"]),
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
    assert read_upload(b"code,cost\n17,1\n", fields=fields).batch.columns["code"] == ["17"]
    with pytest.raises(InvalidInput, match="line 2, column 'cost': 'x' is not a number"):
        read_upload(b"code,cost\n17,x\n", fields=fields)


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
    assert read_upload(b"1\n2.5\n", "ndjson").batch.columns["value"].tolist() == [1, 2.5]
    assert refusal('{"a": 1}\n{"a": NaN}\n').startswith("line 2: NDJSON")
    assert refusal('{"a":' * 5000 + "1" + "}" * 5000).startswith("line 1: NDJSON")


def test_options_from_a_query():
    pairs = [("ignore", "a"), ("reset", "true"), ("ignore", "b"), ("time", "t")]
    assert ReadOptions.from_query(pairs) == ReadOptions(time="t", ignore=("a", "b"))
    with pytest.raises(InvalidInput, match="dates must be dmy, mdy or ymd"):
        ReadOptions.from_query([("dates", "ydm")])


def test_mutated_files_are_scored_or_refused():
    outcomes = [survives(seed) for seed in range(1500)]
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9
