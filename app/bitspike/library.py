"""The stream as the library offers it: the model, with the questions that can be asked of it."""

from typing import TYPE_CHECKING, Any

from bitspike.model import stream as model

if TYPE_CHECKING:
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
