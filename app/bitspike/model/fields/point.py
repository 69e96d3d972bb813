"""A field of vectors, places or texts: anything with a distance but no code length."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bitspike.errors import InvalidConfig, InvalidInput
from bitspike.model.batch import Column, as_list
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.base import Field
from bitspike.model.fields.point_forms import read_points, stacked
from bitspike.model.fields.text import quoted
from bitspike_core.arrays import Floats, State
from bitspike_core.draws import seed_of
from bitspike_core.proximity.metrics import METRICS, Points, metric_of
from bitspike_core.proximity.reservoir import Reservoir
from bitspike_core.trace import OBSERVED, SCORE, VIEW

MAX_SAMPLE_NUMBERS = 2**22
COMPARED_CHARACTERS = 256
"""Edit distance takes time as the square of the length, so a text counts by its start."""

_USUAL_METRICS = {"vector": "euclidean", "geo": "great_circle", "text": "edit"}
_WARM_UP_POINTS = 64
_NUMBERS_QUOTED = 4


def _fill(
    trace: Floats, column: list[Any], judge: Callable[[Points], tuple[Floats, Floats]], unready: int
) -> None:
    """The first `unready` points score nothing."""
    trace[: SCORE + 1], trace[SCORE + 1 :] = 0, np.nan
    rows = [row for row, point in enumerate(column) if point is not None]
    ratios, scores = judge(stacked([column[row] for row in rows]))
    scores[:unready] = 0
    trace[OBSERVED, rows], trace[SCORE, rows], trace[VIEW, rows] = ratios, scores, 0


class PointField(Field):
    """Its trace has -log2 R in OBSERVED. That is a ratio, so BITS stays 0."""

    views = ("relative density",)

    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        super().__init__(name, config, stream)
        named = config.metric if isinstance(config.metric, str) else None
        if named and config.type == "text":
            raise InvalidConfig(f"texts are compared by edit distance, not {named}", field=name)
        self.metric_name = named or _USUAL_METRICS[config.type]
        metric = metric_of(config.metric) if callable(config.metric) else METRICS[self.metric_name]
        forgets = stream.model == "adaptive" and stream.ordered
        self.reservoir = Reservoir(
            metric, config.sample_size, config.bandwidth, seed_of(name), forgets
        )

    def check(self, column: Column) -> list[Any]:
        sample = self.reservoir.sample
        dimensions = sample.shape[1] if sample.ndim == 2 else None
        try:
            points = read_points(as_list(column), self.metric_name, dimensions)
        except InvalidInput as error:
            error.field = self.name
            raise
        first = next((point for point in points if point is not None), None)
        if isinstance(first, list) and len(first) * self.config.sample_size > MAX_SAMPLE_NUMBERS:
            most = MAX_SAMPLE_NUMBERS // len(first)
            detail = f"vectors of {len(first):,} numbers need a sample_size of {most:,} or less"
            raise self.refuse(points.index(first), detail)
        if first is not None and callable(self.config.metric):
            # A function that cannot take these points should fail before anything has changed.
            self.reservoir.metric(stacked([first]), stacked([first]))
        elif isinstance(first, str):
            return [text and text[:COMPARED_CHARACTERS] for text in points]
        return points

    def observe(self, column: Any, times: Floats, first_row: int, trace: Floats) -> None:
        unready = max(_WARM_UP_POINTS - self.reservoir.count, 0)
        _fill(trace, column, self.reservoir.observe, unready)

    def score(self, column: Any, times: Floats, trace: Floats) -> None:
        _fill(trace, column, self.reservoir.score, 0 if self.warm_up >= 1 else len(column))

    @property
    def warm_up(self) -> float:
        return min(self.reservoir.count / _WARM_UP_POINTS, 1.0)

    def explain(self, value: Any, row_trace: Floats) -> str:
        if isinstance(value, str):
            return f"{self.name} was {quoted(value)}, unlike the texts before it"
        numbers = [f"{number:.6g}" for number in value[:_NUMBERS_QUOTED]]
        written = ", ".join(numbers + ["…"] * (len(value) > _NUMBERS_QUOTED))
        others = "places" if self.config.type == "geo" else "vectors"
        verb = "pointed along" if self.metric_name == "angular" else "was"
        return f"{self.name} {verb} [{written}], far from the {others} before it"

    def summary(self) -> dict[str, Any]:
        return {
            "n": self.reservoir.count,
            "kept": len(self.reservoir.sample),
            "metric": "function" if callable(self.config.metric) else self.metric_name,
            "kernel": self.config.kernel,
            "bandwidth": self.reservoir.bandwidth(self.config.kernel),
        }

    def state(self) -> State:
        return self.reservoir.state()

    def restore(self, state: State) -> None:
        self.reservoir.restore(state)
