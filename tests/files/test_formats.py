"""Workbooks and Parquet."""

import gzip
import io
import os
import random
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from zipfile import ZipFile

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bitspike.errors import InvalidInput, TooLarge
from bitspike.files.reader import Reader, read_table
from tests.files.reading import read, refusal, table_of, uploaded
from tests.files.writing import parquet, workbook

ROWS = [["a", "b"], [1, "x"], [2, "y"]]
COLUMNS = {"a": [1, 2], "b": ["x", "y"]}


def test_a_sheet_reads_as_its_csv_would():
    table = [
        ["Rain by hour"],
        [],
        ["Date", "Time", "rain\nfall", "sky", "wet"],
        [None, None, "mm"],
        [date(1970, 1, 2), time(0, 1), 1.234, "Sun, then fog", True],
        [date(1970, 1, 2), time(0, 2), "#DIV/0!"],
        ["Total", None, 1.234],
    ]
    assert read(workbook(table)) == {
        "@": [86_460, 86_520],
        "rain fall": [1.234, None],
        "sky": ["Sun, then fog", None],
        "wet": ["true", None],
    }
    assert list(table_of(workbook(table)).lines) == [5, 6]


def test_numbers_stored_as_text_do_not_change_the_others():
    assert read(workbook([["a", "b"], [1.234, "2,5"]])) == {"a": [1.234], "b": [2.5]}
    assert "decimals or thousands" in refusal(workbook([["a"], ["1,234"]]))


def test_of_several_sheets_the_user_chooses():
    book = workbook([["c"], [3]], ROWS)
    assert refusal(book) == "which sheet holds the table? (try --sheet 1 or --sheet 2)"
    assert read(book, sheet="2") == COLUMNS
    assert read(workbook([], ROWS, [["c"], [3]], hidden=[3])) == COLUMNS
    assert refusal(workbook([])) == "the workbook is empty"


def test_a_sheet_that_declares_too_few_rows_is_read_whole():
    file = io.BytesIO()
    with ZipFile(io.BytesIO(workbook(ROWS))) as book, ZipFile(file, "w") as changed:
        assert b"A1:B3" in book.read("xl/worksheets/sheet1.xml")
        for name in book.namelist():
            changed.writestr(name, book.read(name).replace(b"A1:B3", b"A1:A2"))
    assert read(file.getvalue()) == COLUMNS


def test_parquet_keeps_its_types():
    columns = {
        "at": pa.array([1_500_000_001, None], pa.timestamp("ns", "Asia/Kolkata")),
        "cost": [Decimal("1.25"), None],
        "zip": pa.array(["017", "NA"]).dictionary_encode(),
        "load": [float("nan"), 2.5],
        "place": [[1.0, 2.0], None],
    }
    assert read(parquet(columns, row_group_size=1)) == {
        "@": [1.5, None],
        "cost": [1.25, None],
        "zip": ["017", "NA"],
        "load": [None, 2.5],
        "place": [[1, 2], None],
    }
    assert refusal(parquet(columns), ignore=("rain",)).startswith("there is no column 'rain'")


def test_parquet_as_pandas_and_polars_write_it():
    times = [datetime(1970, 1, 2, tzinfo=UTC), datetime(1970, 1, 3, tzinfo=UTC)]
    timed = {"@": [86_400, 172_800], **COLUMNS}
    assert read(pd.DataFrame(COLUMNS, index=times).to_parquet()) == timed
    assert read(pd.DataFrame(COLUMNS, index=[7, 3]).to_parquet(index=True)) == COLUMNS
    pl.DataFrame({"day": [at.date() for at in times], **COLUMNS}).write_parquet(
        file := io.BytesIO()
    )
    assert read(file.getvalue()) == timed


def test_without_pyarrow_the_error_says_what_to_install(monkeypatch):
    data = parquet(COLUMNS)
    monkeypatch.delitem(sys.modules, "bitspike.files.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "install bitspike[parquet]" in refusal(data)


@pytest.mark.parametrize(
    "data",
    [workbook(ROWS), parquet(COLUMNS), gzip.compress(b"a,b\n1,x\n2,y\n")],
    ids=["xlsx", "parquet", "gzip"],
)
class TestEachFormat:
    def test_comes_through_a_pipe(self, data):
        outlet, inlet = os.pipe()
        os.write(inlet, data)
        os.close(inlet)
        with os.fdopen(outlet, "rb") as source:
            assert read_table(Reader(source)).batch.columns["b"] == COLUMNS["b"]

    def test_is_read_or_refused_when_damaged(self, data):
        rng, refused = random.Random(0), 0
        for _ in range(60):
            at = rng.randrange(len(data))
            try:
                table_of(data[:at] + rng.randbytes(rng.randrange(3)) + data[at + 1 :])
            except InvalidInput:
                refused += 1
        assert refused > 10


@pytest.mark.parametrize(
    "data",
    [
        workbook([["a"], *[[1]] * 5000]),
        workbook([["a"], *[["x" * 1000]] * 200]),
        parquet({"a": [0] * 20_000}),
        parquet({"a": ["x" * 1000] * 200}),
    ],
    ids=["xlsx rows", "xlsx text", "parquet rows", "parquet text"],
)
def test_the_unpacked_size_is_limited(data):
    assert len(data) < 100_000
    with pytest.raises(TooLarge):
        uploaded(data, max_size=100_000)
