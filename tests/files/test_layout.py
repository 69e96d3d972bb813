import bz2
import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitspike.errors import TooLarge
from bitspike.files import text
from tests.files.reading import read, refusal, table_of, uploaded

HEADER = "date,rain,weather\n"
BODY = "2024-01-30,0.5,Zürich\n2024-01-31,12,sun\n2024-02-01,3.25,Zürich\n"
CLEAN = HEADER + BODY
EXPECTED = {
    "@": [1706572800, 1706659200, 1706745600],
    "rain": [0.5, 12, 3.25],
    "weather": ["Zürich", "sun", "Zürich"],
}
SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n\n"),
    "rows of separators": CLEAN.replace("sun\n", "sun\n,,\n") + ",,\n",
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + BODY.replace("\n", ",\n"),
    "trailing separator in the header": HEADER.replace("\n", ",\n") + BODY,
    "title": "Rain, by day\n\n" + CLEAN,
    "padded title": "Rain by day,,\n,,\n" + CLEAN,
    "comments": "# Station 4, north, roof\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "details as wide as the table": "Station,North,Roof\nRows,3,\n\n" + CLEAN,
    "group names": "When,What,Sky\n" + CLEAN,
    "units": HEADER + "UTC,mm,\n" + BODY,
    "dashes for units": HEADER + ",-,-\n" + BODY,
    "totals": CLEAN + "Total,15.75,\n\n",
    "joined files": CLEAN.replace("sun\n", "sun\n" + HEADER),
    "code fence": f"```csv\n{CLEAN}```\n",
    "row names": "," + HEADER + "".join(f"{n},{row}\n" for n, row in enumerate(BODY.split())),
    "separate accents": CLEAN.replace("ü", "u\u0308", 1),
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_result(form):
    assert read(SAVED_AS[form]) == EXPECTED


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("1\n2\n", {"value": [1, 2]}),
        ("1.5,2\n3,4\n", {"column_1": [1.5, 3], "column_2": [2, 4]}),
        ("1970-01-02,5\n", {"@": [86400], "value": [5]}),
        ("1,x\n2,x\n", {"column_1": [1, 2], "column_2": ["x", "x"]}),
        ("country,2019,2020\nPeru,1,2\n", {"country": ["Peru"], "2019": [1], "2020": [2]}),
        ("x  y\n1  2\n3  4\n", {"x": [1, 3], "y": [2, 4]}),
        ("cost\n1,5\n2\n2,25\n", {"cost": [1.5, 2, 2.25]}),
        ("city\nNew York\nSan Jose\n", {"city": ["New York", "San Jose"]}),
        ('a\n1\n""\n\n2\n', {"a": [1, None, 2]}),
        ("from,to\na,b\n\nc,d\ne,f\n", {"from": ["a", "c", "e"], "to": ["b", "d", "f"]}),
        (
            "cpu,load\nuser,1\nidle,2\ntotal,9\n",
            {"cpu": ["user", "idle", "total"], "load": [1, 2, 9]},
        ),
        ("Roads,\nfrom,to\na,b\n", {"from": ["a"], "to": ["b"]}),
        ("a,b\n", {}),
    ],
)
def test_small_shapes(data, expected):
    assert read(data) == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (" \n", "the file is empty"),
        ("a,b\n1,2\n3\n4,5,6\n7,8\n", "line 3: the table has 2 columns, but this row has 1"),
        ("a,b\n1,2\n1,2\n3,4,5\n", "line 4: the table has 2 columns, but this row has 3; put"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the table has 2 columns"),
        ("a,b,c\n1,2\n4,5\n", "line 2: the table has 3 columns"),
        ('a,b\n1,"x\n2,y\n3,z\n', "line 2: a quoted cell is not closed"),
        ("a,a\nx,y\nz,w\n", "line 1: 2 columns are named 'a'"),
        ("name,cost\nx,m\ny,1\nz,2\n", "line 2, column 'cost': 'm' is not a number"),
        ("date,a\n31-01-24,1\n", "line 2, column 'date': '31-01-24' is not a date"),
        ("a,b,a\n1,2,3\n", "line 1: 2 columns are named 'a'"),
        ("name,50,95\nx,1,2\n", "line 1: this row may be names or values (try --header 1 or"),
        ("name,cost\nx,abc\ny,1\nz,2\n", "line 2, column 'cost': 'abc' is not a number"),
        ('a,b\n"x\ny",1\n\nz,2\nz,2x\n', "line 6, column 'b'"),
        (b"PK\x03\x04rest", "workbook"),
        (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(16) + b"\x3e\0\3\0" * 9, "an .xls workbook"),
        (bz2.compress(CLEAN.encode()), "this is application/x-bzip2; save it as CSV"),
        (b"%PDF-1.7\n%\xe2\xe3\n", "this is application/pdf"),
        (gzip.compress(CLEAN.encode())[:-9], "the gzip data is damaged"),
    ],
)
def test_refusals_name_the_cause(data, message):
    assert message in refusal(data)


def test_options_settle_the_layout():
    assert read("name,50\nx,1\n", header="1") == {"name": ["x"], "50": [1]}
    assert read("a,b\nc,d\ne,f\n", header="2") == {"c": ["e"], "d": ["f"]}
    assert read("x\ny\n", header="0") == {"value": ["x", "y"]}
    assert read("a:b\n1:2\n", separator=":") == {"a": [1], "b": [2]}
    assert read("a\nŁódź\n".encode("cp1250"), encoding="cp1250") == {"a": ["Łódź"]}


def test_whatever_is_skipped_is_reported():
    notes = table_of("Rain\n\n" + HEADER + "UTC,mm,\n" + BODY + "Total,15.75,\n").report.notes
    assert notes == [
        "the table starts on line 3",
        "skipped the units on line 4",
        "skipped the totals on line 8",
    ]


def test_a_late_byte_of_another_encoding_names_its_line(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_SIZE", 64)
    data = ("a\n" + "x\n" * 100 + "Zürich\n").encode("cp1252")
    assert refusal(data) == "line 102: the text is not utf-8 (try --encoding cp1252)"


def test_a_short_gzip_file_is_not_taken_for_utf_16():
    assert read(gzip.compress(b"a b\n1  4\n", mtime=0)) == {"a": [1], "b": [4]}


cell = st.text('ab ,;"\n\t', max_size=6).map(lambda middle: f"x{middle}x")


@given(
    st.lists(st.tuples(cell, st.floats(allow_nan=False, allow_infinity=False)), min_size=1),
    st.sampled_from(",;\t"),
    st.integers(16, 200),
)
def test_reads_what_the_csv_module_writes_wherever_blocks_end(rows, separator, block_size):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("label", "x"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_SIZE", block_size)
        columns = read(file.getvalue(), separator=separator, decimal="point")
    assert list(zip(columns["label"], columns["x"], strict=True)) == rows


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (gzip.compress(b"1\n" * 5_000_000), {"max_size": 1000}),
        (b"a\n" + b"1\n" * 11, {"max_rows": 10}),
        (b"a,b\n" + b"1,2\n" * 6, {"max_values": 10}),
        (b"a\n" + b"1" * 6_000_000, {}),
        (b"1," * 5000, {}),
        (b"".join(b'{"k%d":1}\n' % key for key in range(5000)), {}),
    ],
    ids=["unzipped size", "rows", "values", "line", "columns", "keys"],
)
def test_limits(body, limit):
    with pytest.raises(TooLarge):
        uploaded(body, **limit)
