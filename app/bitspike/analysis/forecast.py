"""Forecasts of a stream's numeric field."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bitspike.analysis.series import numbers_of, times_of
from bitspike.errors import InvalidInput
from bitspike.model.batch import Batch
from bitspike.model.config import FieldConfig
from bitspike.model.fields.adaptive import AdaptiveField
from bitspike.model.fields.number import NumberField
from bitspike.model.forecast import Forecast
from bitspike.model.stream import Stream
from bitspike_core.adaptive.series import SERIES
from bitspike_core.arrays import Floats, Record
from bitspike_core.forecasts.series import FEWEST_VALUES, forecast_series

MAX_STEPS = 100_000
MAX_LEVELS = 99
MAX_QUANTILES = 1_000_000


def checked_levels(steps: Any, quantiles: Any) -> Floats:
    if (
        not isinstance(steps, Integral)
        or isinstance(steps, bool)
        or not 1 <= int(steps) <= MAX_STEPS
    ):
        raise InvalidInput(
            f"steps must be a whole number from 1 to {MAX_STEPS:,}, not {steps!r:.40}"
        )
    try:
        levels = np.array(quantiles, float, ndmin=1)
    except (TypeError, ValueError):
        raise InvalidInput(f"quantiles must be numbers, unlike {quantiles!r:.60}") from None
    if levels.ndim > 1 or not 1 <= len(levels) <= MAX_LEVELS:
        raise InvalidInput(f"quantiles must be a list of 1 to {MAX_LEVELS} numbers")
    if len(outside := levels[~((levels > 0) & (levels < 1))]):
        raise InvalidInput(f"a quantile must be above 0 and below 1, unlike {outside[0]:g}")
    if int(steps) * len(levels) > MAX_QUANTILES:
        raise InvalidInput(f"steps times quantiles must be at most {MAX_QUANTILES:,}")
    return levels


class Forecaster(NamedTuple):
    """What a forecast needs of a stream's model. It shares no changing memory with that."""

    name: str
    config: FieldConfig
    ordered: bool
    zone: Floats
    record: Record | None
    """The adaptive model's, which has the calendar."""
    is_signed: bool

    @classmethod
    def of(cls, stream: Stream, name: str | None) -> Self:
        field = stream.field(name)
        if not isinstance(field, NumberField):
            raise InvalidInput(f"a {field.config.type} field has no forecast", field=field.name)
        record = (
            field.series.memory.copy().view(SERIES)[0]["forecast"]
            if isinstance(field, AdaptiveField)
            else None
        )
        is_signed = field.was_negative or field.config.min is not None or field.config.greatest <= 0
        return cls(field.name, field.config, stream.config.ordered, field.zone, record, is_signed)

    def forecast(
        self,
        rows: Batch,
        n: int,
        steps: int,
        levels: Floats,
        muted: NDArray[np.bool_] | None = None,
    ) -> Forecast:
        """`rows` are the last of the stream's `n`."""
        config = self.config
        values = numbers_of(rows, self.name, config.type, muted)
        if (known := np.count_nonzero(values == values)) < FEWEST_VALUES:
            detail = f"a forecast needs {FEWEST_VALUES} values, and the retained rows have {known}"
            raise InvalidInput(detail, field=self.name)
        times, quantiles = forecast_series(
            values, times_of(rows), self.zone, self.record, int(steps), levels, self.ordered
        )
        if config.type == "integer":
            quantiles = quantiles.round() + 0.0
        least = config.least if self.is_signed else 0.0
        return Forecast(self.name, n, times, levels, quantiles.clip(least, config.greatest))
