import csv
import gzip
import io
import os
import pty
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bitspike import Stream

BITSPIKE = str(Path(sys.executable).with_name("bitspike"))
SPIKE_ROW = 700


def run(*arguments, input=b"", **options):
    command = [BITSPIKE, *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, **options)


def rows_of(output):
    return list(csv.reader(io.StringIO(output.decode(), newline="")))


def noise_with_a_spike(size):
    values = np.random.default_rng(1).normal(50, 1, size).round(3)
    values[SPIKE_ROW] = 90
    times = 1_700_000_000 + 60 * np.arange(size)
    lines = zip(times.astype("datetime64[s]").astype(str), values, strict=True)
    return values, times, "timestamp,value\n" + "".join(f"{at},{x}\n" for at, x in lines)


def test_a_file_of_several_blocks_scores_as_the_library_does(tmp_path):
    values, times, text = noise_with_a_spike(130_000)
    (tmp_path / "in.csv").write_text(text)
    result = run("score", tmp_path / "in.csv", "--plot", tmp_path / "out.png")
    header, *rows = rows_of(result.stdout)
    expected = Stream().observe(values, times)
    assert header == ["timestamp", "value", "bits", "total_bits", "score", "alert"]
    assert [",".join(row[:2]) for row in rows] == text.split()[1:]
    figures = np.array([row[2:5] for row in rows], float).T
    assert np.array_equal(figures, [expected.bits, expected.running_bits, expected.score])
    assert [row[5] or None for row in rows] == expected.alert
    assert rows[SPIKE_ROW][5] == "critical"
    assert result.stderr.startswith(b"time: timestamp\nreal: value\n")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_gzip_on_standard_input_with_a_config(tmp_path):
    values, times, text = noise_with_a_spike(800)
    (tmp_path / "config.json").write_text('{\n\t"fields": {"value": {"max": 1e3}}\n}')
    options = ("--config", tmp_path / "config.json", "--model", "universal")
    result = run("score", "-", *options, input=gzip.compress(text.encode()))
    expected = Stream({"model": "universal", "fields": {"value": {"max": 1000}}})
    assert float(rows_of(result.stdout)[-1][3]) == expected.observe(values, times).total_bits
    assert f"critical on line {SPIKE_ROW + 2}: value was 90".encode() in result.stderr


def test_text_stays_text_in_any_locale():
    text = '=name,score\n=1+1,-5\n@cmd,+2\n-2+3,3\n"a;=b\nc",4\nZürich,5\n'
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = run("score", "-", input=text.encode(), env=ascii_only)
    assert [row[:2] for row in rows_of(result.stdout)] == [
        ["'=name", "input_score"],
        ["'=1+1", "-5"],
        ["'@cmd", "+2"],
        ["'-2+3", "3"],
        ["a;=b\nc", "4"],
        ["Zürich", "5"],
    ]


def test_json_rows_come_out_as_csv():
    result = run("score", "-", "-q", input=b'{"a": 1.5, "b": true}\n{"a": null, "c": "x,y"}\n')
    expected = [["a", "b", "c"], ["1.5", "true", ""], ["", "", "x,y"]]
    assert ([row[:3] for row in rows_of(result.stdout)], result.stderr) == (expected, b"")


def test_a_bad_row_leaves_the_output_file_as_it_was(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    result = run("score", "-", "-o", tmp_path / "out.csv", input=b"a\n1\n2\n3O\n")
    assert result.returncode == 1
    assert result.stderr.startswith(b"error: line 4, column 'a': '3O' is not a number")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "error: absent.csv: No such file or directory"),
        (["-", "--dates", "ydm"], "error: dates must be dmy, mdy or ymd"),
        (["-", "--config", "bad.yaml"], "error: bad.yaml: modle: Extra inputs"),
        (["-", "--plot", "out.doc"], "must end in one of .png"),
        (["-", "-o", "absent/out.csv"], "there is no folder 'absent'"),
    ],
)
def test_mistakes_get_one_plain_message(tmp_path, arguments, message):
    (tmp_path / "bad.yaml").write_text("modle: universal")
    result = run("score", *arguments, cwd=tmp_path)
    assert result.returncode != 0
    assert message in result.stderr.decode()
    assert b"Traceback" not in result.stderr


def test_a_closed_pipe_is_no_error():
    command = f"{BITSPIKE} score - | head -1"
    result = subprocess.run(command, shell=True, input=b"1\n2\n" * 20_000, capture_output=True)
    assert (result.stdout, result.stderr) == (b"value,bits,total_bits,score,alert\n", b"")


def test_a_terminal_gets_a_progress_bar_and_no_control_characters(tmp_path):
    (tmp_path / "in.csv").write_text("a\x07\nx\x07\n")
    hurried = "from bitspike.cli import input, main; input._PATIENCE_SECONDS = -1; main.main()"
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", hurried, "score", tmp_path / "in.csv"],
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
        check=True,
    )
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert b"100%" in shown
    assert b"x\\x07" in shown
    assert b"\x07" not in shown


def test_help_imports_nothing_heavy():
    result = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "pydantic", "fastapi", "rich.console", "httpx"}
    assert b"score" in result.stdout
