"""The paper's measure on several fields at once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from bitspike.analysis.order import sample_of
from bitspike.analysis.sample import Config, Sample
from bitspike.errors import InvalidInput
from bitspike_core.arrays import Ints
from bitspike_core.dependence import joint
from bitspike_core.trace import CELL, CELL_BITS
from bitspike_core.universal.cell_tree import single_level

TOO_MANY_LEVELS = (
    f"the fields' levels combine in over {joint.MOST_LEVEL_CHOICES:,} ways;"
    " name fewer fields or lower pair_levels"
)


def joint_bits(data: Any, fields: Sequence[str] | None = None, *, config: Config = None) -> float:
    """-log2 g of the rows that hold all these fields, under the paper's measure on m variables.

    It raises `InvalidInput` where the fields' levels combine in too many ways, as six numbers' do.

    >>> table = {"door": ["open", "shut"] * 50, "light": ["on", "off"] * 50}
    >>> round(joint_bits(table)), round(joint_bits(table, ["door"]) + joint_bits(table, ["light"]))
    (232, 329)
    """
    sample = sample_of(data, None, config, fields, shuffle=False)
    families = papers_families(sample, np.arange(sample.batch.size))
    if not joint.is_measurable(families.variables):
        raise InvalidInput(TOO_MANY_LEVELS)
    return joint.joint_bits(families.variables, families.rows)


def papers_families(sample: Sample, rows: Ints) -> joint.PapersFamilies:
    """On those of the rows that are complete. Each edge has the prior odds of dependence."""
    coded = [sample.coded(name) for name in sample.names]
    for field, trace in coded:
        if field.cell_tree() is None:  # A constant never fixes its cells, and so has one.
            trace[CELL] = trace[CELL_BITS] = 0
        rows = rows[~np.isnan(trace[CELL, rows])]
    variables = [
        joint.levels_of(
            trace[CELL, rows], trace[CELL_BITS, rows], field.cell_tree() or single_level(1)
        )
        for field, trace in coded
    ]
    prior = sample.config.prior_independent
    return joint.PapersFamilies(variables, len(rows), math.log2(prior / (1 - prior)))
