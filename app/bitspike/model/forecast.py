"""What a stream answers when asked for a forecast."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from msgspec import Meta

from bitspike.display.results import Displayed
from bitspike_core.arrays import Floats

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

DEFAULT_STEPS = 48
DEFAULT_QUANTILES = (0.1, 0.5, 0.9)


class ForecastReply(TypedDict):
    field: str
    first_row: Annotated[int, Meta(description="The number that the next row will have.")]
    timestamps: Annotated[Floats | None, Meta(description="Null if the rows have none.")]
    levels: Floats
    quantiles: Annotated[list[Floats], Meta(description="For each step, one at each level.")]


@dataclass(slots=True, eq=False)
class Forecast(Displayed):
    """`quantiles` has a row for each step, and a column for each of `levels`.

    >>> from bitspike import Stream
    >>> stream = Stream()
    >>> _ = stream.observe(range(100), timestamps=range(0, 6000, 60))
    >>> forecast = stream.forecast(2, quantiles=[0.5])
    >>> forecast.timestamps.tolist(), forecast.quantiles.round().tolist()
    ([6000.0, 6060.0], [[100.0], [101.0]])
    """

    field: str
    first_row: int
    """The number that the stream's next row will have."""
    timestamps: Floats | None
    """Of the steps, in Unix seconds; None if the rows have none."""
    levels: Floats
    quantiles: Floats

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {
            "row": range(self.first_row, self.first_row + len(self.quantiles))
        }
        if self.timestamps is not None:
            columns["timestamp"] = self.timestamps
        return columns | dict(zip(map(str, self.levels), self.quantiles.T, strict=True))

    def plot(self) -> "Picture":
        from bitspike.display.charts import lines_figure

        lines = dict(zip(map(str, self.levels), self.quantiles.T, strict=True))
        return lines_figure(self._columns()["row"], lines, self.field)

    def to_dict(self) -> ForecastReply:
        """The reply over HTTP, with its numbers left in numpy arrays."""
        return {
            "field": self.field,
            "first_row": self.first_row,
            "timestamps": self.timestamps,
            "levels": self.levels,
            "quantiles": self.quantiles,  # type: ignore[typeddict-item]
        }
