"""Three or more fields at once: their joint code length, and conditional independence."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from bitspike.analysis.network import views_of
from bitspike.analysis.sample import Config, Sample, sample_of
from bitspike.errors import InvalidInput
from bitspike.model.relations import independence_chance
from bitspike_core.arrays import Ints
from bitspike_core.dependence import joint
from bitspike_core.dependence.families import Families
from bitspike_core.dependence.look_alikes import with_shuffled
from bitspike_core.trace import CELL, CELL_BITS
from bitspike_core.universal.cell_tree import single_level

MOST_GIVEN = 6
MOST_LEVEL_CHOICES = 8000
"""The paper's measure mixes every choice of levels: 6^5 of them for five numeric fields."""
_MOST_SHUFFLES = 199


class Conditional(msgspec.Struct, frozen=True):
    """Against the hypothesis that x and y are independent given the others. Act on `dependent`."""

    x: str
    y: str
    given: list[str]
    n: int
    dependent: bool
    saving_bits: float
    """What knowing one saves in coding the other, beyond what the given fields save."""
    log2_bayes_factor: float | None
    """The paper's, g(xyz) g(z) / g(xz) g(yz). None if there are too many fields for it."""
    p_independent: float | None


def joint_bits(data: Any, fields: Sequence[str] | None = None, *, config: Config = None) -> float:
    """-log2 g of the rows that hold all these fields, under the paper's measure on m variables."""
    sample = sample_of(data, None, config, fields, shuffle=False)
    variables, rows = _levels(sample, np.arange(sample.batch.size))
    if math.prod(map(len, variables)) > MOST_LEVEL_CHOICES:
        detail = f"the fields' levels combine in over {MOST_LEVEL_CHOICES:,} ways"
        raise InvalidInput(f"{detail}; name fewer fields or lower pair_levels")
    return joint.joint_bits(variables, rows)


def conditional_independence(
    data: Any,
    x: str,
    y: str,
    given: Sequence[str] | str = (),
    timestamps: Any = None,
    *,
    config: Config = None,
) -> Conditional:
    """Whether x and y still depend on each other once the given fields are known.

    `data` is a Stream, whose retained rows are used, or a table as `Stream.observe` takes it.
    Unlike a pair's `evidence_bits`, this is a test for one look at the rows.
    """
    given = [given] if isinstance(given, str) else list(given)
    if len(given) > MOST_GIVEN:
        raise InvalidInput(f"at most {MOST_GIVEN} fields can be given, not {len(given)}")
    sample = sample_of(data, timestamps, config, [x, y, *given])
    surprises, levels, rows = views_of(sample)
    views, alpha = [surprises] if levels is None else [surprises, levels], sample.config.alpha
    saving = min(map(_saving, views))
    dependent = saving >= -math.log2(alpha) and all(_beats_shuffles(view, alpha) for view in views)
    factor = _papers_factor(sample, rows)
    chance = (
        None if factor is None else independence_chance(factor, sample.config.prior_independent)
    )
    return Conditional(x, y, given, len(rows), dependent, saving, factor, chance)


def _saving(families: Families) -> float:
    return families.conditional_saving(0, 1, range(2, len(families.variables)))


def _beats_shuffles(families: Families, alpha: float) -> bool:
    """A permutation test at half of alpha, which leaves room for rows being only nearly alike."""
    shuffled = with_shuffled(families, 0, 1, range(2, len(families.variables)))
    shuffles = min(math.ceil(2 / alpha) - 1, _MOST_SHUFFLES)
    return all(_saving(other) < _saving(families) for other in islice(shuffled, shuffles))


def _levels(sample: Sample, rows: Ints) -> tuple[list[list[joint.Level]], int]:
    """Each field's cells in those of the rows that are complete, and the number of them."""
    coded = [sample.coded(name) for name in sample.names]
    for _, trace in coded:
        rows = rows[~np.isnan(trace[CELL, rows])]
    return [
        joint.levels_of(
            trace[CELL, rows], trace[CELL_BITS, rows], field.cell_tree() or single_level(1)
        )
        for field, trace in coded
    ], len(rows)


def _papers_factor(sample: Sample, rows: Ints) -> float | None:
    (x, y, *given), count = _levels(sample, rows)
    if math.prod(map(len, (x, y, *given))) > MOST_LEVEL_CHOICES:
        return None
    bits_xz, bits_yz, bits_z, bits_xyz = (
        joint.joint_bits([*own, *given], count) for own in ([x], [y], [], [x, y])
    )
    return bits_xz + bits_yz - bits_z - bits_xyz
