"""Whether two fields depend on each other once some others are known."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from bitspike.analysis.order import sample_of
from bitspike.analysis.other_order import OtherOrder
from bitspike.analysis.papers_measure import TOO_MANY_LEVELS, papers_families
from bitspike.analysis.sample import Config, Sample
from bitspike.analysis.views import Views, drawn_rows
from bitspike.display.results import Displayed
from bitspike.errors import InvalidInput
from bitspike.model.relations import independence_chance, papers_verdict
from bitspike_core.dependence.conditional_test import conditional_evidence
from bitspike_core.dependence.joint import is_measurable
from bitspike_core.dependence.p_values import log2_bayes_factor_of

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

MOST_GIVEN = 6


class Conditional(msgspec.Struct, Displayed, frozen=True):
    """Against the hypothesis that x and y are independent given the others. Act on `dependent`."""

    x: str
    y: str
    given: list[str]
    n: int
    dependent: bool
    saving_bits: float
    """What knowing one saves in coding the other, beyond what the given fields save."""
    log2_bayes_factor: float
    """From the p-value. Under the universal model, the paper's g(xyz) g(z) / g(xz) g(yz)."""
    p_independent: float
    p_value: float | None
    """None under the universal model."""
    order: str
    """How the rows were put in order, and why."""
    other_order: OtherOrder | None = None
    """Only where the order is ambiguous, and changes the verdict."""

    def plot(self) -> "Picture":
        """The chance of each hypothesis."""
        from bitspike.display.charts import dots_figure

        chances = self.p_independent, 1 - self.p_independent
        return dots_figure(("independent", "dependent"), chances, "posterior probability")


def conditional_independence(
    data: Any,
    x: str,
    y: str,
    given: Sequence[str] | str = (),
    timestamps: Any = None,
    *,
    config: Config = None,
    shuffle: bool | None = None,
) -> Conditional:
    """Whether x and y still depend on each other once the given fields are known.

    `data` and `shuffle` are as for `relate`. This is a test for one look at the rows. It fails as
    `relate` does, and if more than six fields are given.

    >>> import numpy as np
    >>> z, a, b = np.random.default_rng(0).normal(size=(3, 500))
    >>> table = {"x": z**2 + a / 10, "y": z**2 + b / 10, "z": z}
    >>> [conditional_independence(table, "x", "y", given).dependent for given in ([], ["z"])]
    [True, False]
    """
    given = [given] if isinstance(given, str) else list(given)
    if len(given) > MOST_GIVEN:
        raise InvalidInput(f"at most {MOST_GIVEN} fields can be given, not {len(given)}")
    sample = sample_of(data, timestamps, config, [x, y, *given], shuffle)
    if sample.config.model == "universal":
        return _by_the_paper(sample)
    views, needed = Views(sample), -math.log2(sample.config.alpha)
    evidence, other = _evidence(views), None
    if sample.other and ((theirs := _evidence(Views(sample.other))) >= needed) != (
        evidence >= needed
    ):
        other = OtherOrder.of(sample.other, theirs >= needed, theirs)
    saving = min(
        view.conditional_saving(0, 1, range(2, view.count))
        for view in (views.surprises, views.levels or views.surprises)
    )
    factor = log2_bayes_factor_of(evidence)
    chance = independence_chance(factor, sample.config.prior_independent)
    verdict = evidence >= needed, saving, factor, chance, 2**-evidence
    return Conditional(x, y, given, len(views.rows), *verdict, sample.order, other)


def _evidence(views: Views) -> float:
    """A dependence must hold in the surprises and in the values."""
    if views.surprises.count == 2:
        return views.pair_evidence(0, 1)
    columns = (view.variables for view in (views.surprises, views.levels) if view)
    return min(conditional_evidence(x, y, given) or 0.0 for x, y, *given in columns)


def _by_the_paper(sample: Sample) -> Conditional:
    families = papers_families(sample, drawn_rows(sample))
    if not is_measurable(families.variables):
        raise InvalidInput(TOO_MANY_LEVELS)
    (x, y, *given), numbers = sample.names, range(2, families.count)
    factor = families.saving(0, [1, *numbers]) - families.saving(0, numbers)
    chance = independence_chance(factor, sample.config.prior_independent)
    verdict = papers_verdict(chance), factor, factor, chance, None
    return Conditional(x, y, given, families.rows, *verdict, sample.order)
