"""Code lengths and Bayes factors that were computed from the closed forms at 40 digits."""

import json
from pathlib import Path

import pytest

from bitspike import Stream

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text())
PAIR_FIGURES = ("bits_x", "bits_y", "bits_xy", "log2_bayes_factor", "p_independent")


def close_to(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("case", REFERENCE["singles"], ids=lambda case: case["name"])
def test_single(case):
    scores = Stream(case["config"]).observe(case["values"])
    assert list(scores.bits) == close_to(case["bits"])
    assert scores.total_bits == close_to(case["total_bits"])


@pytest.mark.parametrize("case", REFERENCE["pairs"], ids=lambda case: case["name"])
def test_pair(case):
    (pair,) = Stream(case["config"]).observe(case["columns"]).independence
    for figure in PAIR_FIGURES:
        assert getattr(pair, figure) == close_to(case[figure])
