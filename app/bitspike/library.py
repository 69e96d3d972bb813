"""The stream as the library offers it: the model, with the questions that can be asked of it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bitspike.model import stream as model
from bitspike.model.forecast import DEFAULT_QUANTILES, DEFAULT_STEPS, Forecast

if TYPE_CHECKING:
    from bitspike.analysis.changes import ChangePoints
    from bitspike.analysis.describe import Descriptions
    from bitspike.analysis.entropy import Entropy
    from bitspike.analysis.proximity import LabelChances, Ratios

# Each analysis is imported when first asked for, since scipy alone takes 0.2 s to load.


class Stream(model.Stream):
    """A model of one stream of rows. It needs no server, and is not safe to share between threads.

    >>> scores = Stream().observe({"latency": [12.1, 11.8], "region": ["eu", "us"]})
    >>> scores.n
    2
    """

    def forecast(
        self,
        steps: int = DEFAULT_STEPS,
        field: str | None = None,
        quantiles: Sequence[float] = DEFAULT_QUANTILES,
    ) -> Forecast:
        """Quantiles of a numeric field's next values, at its usual interval. It changes nothing.

        It needs eight values among the retained rows, which a restored stream does not have.

        >>> stream = Stream()
        >>> _ = stream.observe([1, 5, 3] * 40)
        >>> stream.forecast(3, quantiles=[0.5]).quantiles.round().tolist()
        [[1.0], [5.0], [3.0]]
        """
        from bitspike.analysis.forecast import Forecaster, checked_levels

        levels = checked_levels(steps, quantiles)
        return Forecaster.of(self, field).forecast(self.retained(), self.n, steps, levels)

    def changes(self, field: str | None = None) -> "ChangePoints":
        """The rows, among those retained, at which a field changed; as `change_points` has them.

        >>> stream = Stream()
        >>> _ = stream.observe(["ok"] * 60 + ["ok", "error"] * 30)
        >>> stream.changes()
        [61]
        """
        from bitspike.analysis.changes import changes_in

        chosen, rows = self.field(field), self.retained()
        return changes_in(rows, chosen.name, chosen.config.type, self.n - rows.size)

    def entropy(self, field: str | None = None, **options: Any) -> "Entropy":
        """How diverse a field is, counting the labels not seen yet."""
        from bitspike.analysis.entropy import stream_entropy

        return stream_entropy(self, self.retained, field, **options)

    def describe(self, field: str | None = None, **options: Any) -> "Descriptions":
        """Two-part descriptions of a field, the shortest first."""
        from bitspike.analysis.describe import stream_description

        return stream_description(self, self.retained, field, **options)

    def relative_density(
        self, x: Any, y: Any, field: str | None = None, **options: Any
    ) -> "Ratios":
        """How much likelier the point x is than the point y."""
        from bitspike.analysis.proximity import relative_density

        return relative_density(self.field(field), x, y, **options)

    def conditional(self, x: Any, category: str, field: str | None = None) -> "LabelChances":
        """The chance of each of a category's labels at the point x."""
        from bitspike.analysis.proximity import conditional

        return conditional(self.field(field), self.field(category), self.retained(), x)
