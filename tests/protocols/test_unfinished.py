"""Unfinished rows that version 0.1.0 stored.

first_unfinished.json holds that version's unfinished after `BEFORE`, and its rows from `AFTER`.
"""

import json
from pathlib import Path

import pytest

from bitspike.errors import DamagedState
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline

RULES = [{"match": '*{pod="?*"}', "drop_labels": ["pod"], "every": 30}]
STORED = Path(__file__).with_name("first_unfinished.json")


def scrape(step):
    seconds, seen = NOW + 15 * step, [n * n % 47 / 10 for n in range(9 * step + step**2)]
    series = wire.classic_histogram("wait", {}, seconds, seen)
    series += wire.classic_histogram("size", {}, seconds, seen)[:2]
    for offset, pod in enumerate("ab"):
        series += wire.classic_histogram("wait", {"pod": pod}, seconds + offset, seen[offset:])
        series.append(("jobs_total", {"pod": pod}, [(seconds + offset, step**2)]))
    return series


# The upgrade comes while half of a scrape has arrived, and that half is then sent again.
BEFORE = [*map(scrape, range(6)), scrape(6)[::2]]
AFTER = [scrape(6)[::2], scrape(6)[1::2], *map(scrape, range(7, 12))]


def test_rows_go_on_as_that_version_made_them():
    stored, pipeline = json.loads(STORED.read_text()), Pipeline(rules=RULES)
    pipeline.unfinished = {
        name: bytes.fromhex(unfinished) for name, unfinished in stored["carries"].items()
    }
    for series in AFTER:
        pipeline.write(*series)
    assert pipeline.rows == stored["rows"]
    assert pipeline.skipped == stored["skipped"]


def test_a_histograms_unfinished_is_small():
    pipeline = Pipeline()
    for step in range(3):
        pipeline.write(*wire.classic_histogram("wait", {}, step, [1] * step, range(11)))
    assert len(pipeline.unfinished["wait:histogram"]) < 300


def test_a_damaged_unfinished_is_reported():
    pipeline = Pipeline()
    pipeline.unfinished["wait:histogram"] = b"\x92\x09\x80"
    with pytest.raises(DamagedState):
        pipeline.write(*scrape(1))
