"""Each kind of series has its right outcome, at the default settings, in 9 seeds of 10."""

import numpy as np
import pytest

from tests.alerts.cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_the_outcome_is_right(name):
    is_right, variant = CASES[name]
    wrong = [seed for seed in range(10) if not is_right(np.random.default_rng(seed), **variant)]
    assert len(wrong) <= 1
