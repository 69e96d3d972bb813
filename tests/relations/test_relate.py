import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import shapes, tables
from bitspike import relate


def birds():
    """Sorted by species, which sets the mass. The wing follows the mass."""
    rng = np.random.default_rng(0)
    kinds = np.sort(rng.integers(3, size=400))
    mass = np.array([4, 9, 6])[kinds] + rng.normal(size=400)
    table = {"species": shapes.labels(kinds), "mass": mass, "noise": rng.normal(size=400)}
    return pd.DataFrame(table | {"wing": mass + 0.5 * rng.normal(size=400)})


def run(path, *options):
    command = [Path(sys.executable).with_name("bitspike"), "relate", path, *options]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


@pytest.fixture
def file(tmp_path):
    birds().to_csv(tmp_path / "birds.csv", index=False)
    return tmp_path / "birds.csv"


@pytest.mark.parametrize("column", ["species", "mass", "noise"])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorting_a_table_does_not_change_the_answer(column, ascending):
    found = relate(birds().sort_values(column, ascending=ascending, kind="stable"))
    assert f"sorted by {column!r}" in found.order
    for graph in (found.forest, found.network):
        assert shapes.edge_f1(graph.edges, [("species", "mass"), ("mass", "wing")]) == 1


def test_series_are_not_shuffled_and_are_put_in_order_of_time():
    x, y = shapes.correlated(0, 1)(np.random.default_rng(1), 1000)
    table = pd.DataFrame({"x": x, "y": y, "day": pd.date_range("2020-01-01", periods=1000)})
    for rows in (table, table.sort_values("x"), table[["x", "y"]]):
        assert not relate(rows).pairs[0].dependent
    assert relate(table, shuffle=True).pairs[0].dependent


def test_the_table_and_the_picture(file):
    done = run(file, "--plot", file.with_suffix(".png"))
    rows = [line.split()[:3] for line in done.stdout.splitlines()]
    assert "3 of 6 dependent" in done.stdout
    assert ["species", "mass", "yes"] in rows
    assert ["mass", "noise", "no"] in rows
    assert "sorted by 'species'" in done.stderr
    assert file.with_suffix(".png").read_bytes().startswith(b"\x89PNG")


def test_an_ambiguous_order_names_the_option_that_settles_it(file):
    x, y = tables.blocks(3)(np.random.default_rng(0), 300)
    pd.DataFrame({"x": x, "y": y}).to_csv(file, index=False)
    done = run(file)
    assert "yes *" in done.stdout
    assert "Pass --no-shuffle (or --time) if so, and --shuffle if not." in done.stdout
    assert "rows: 300, shuffled, since 'x' comes in blocks" in done.stderr


def test_json_and_a_conditional_test(file):
    found = json.loads(run(file, "--format", "json", "--ignore", "noise", "--alpha", "0.01").stdout)
    assert (found["n"], found["alpha"], len(found["pairs"])) == (400, 0.01, 3)
    done = run(file, "--field", "species", "--field", "wing", "--given", "mass")
    assert "species and wing, given mass: not shown to be dependent" in done.stdout


def test_names_stay_text(file):
    birds().rename(columns={"mass": 'a"];\x1b$x^$\\'}).to_csv(file, index=False)
    done = run(file, "--format", "dot", "--plot", file.with_suffix(".svg"))
    assert r'"a\"];\\x1b$x^$\\"' in done.stdout
    assert done.stdout.count("dir=none") == 2
    assert "\x1b" not in done.stdout + done.stderr + file.with_suffix(".svg").read_text()


def test_an_unknown_column_is_named(file):
    done = run(file, "--field", "mass", "--field", "beak")
    assert (done.returncode, done.stdout) == (1, "")
    assert "'beak': no such field" in done.stderr
