"""A numeric field under the adaptive measure."""

from typing import Any

import numpy as np

from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.number import NumberField
from bitspike_core.adaptive.series import SERIES
from bitspike_core.arrays import Floats, Record, State


class AdaptiveField(NumberField):
    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        super().__init__(name, config, stream)
        self.series = self._new_series()
        self.configure(config, stream)

    def configure(self, config: FieldConfig, stream: StreamConfig) -> None:
        super().configure(config, stream)
        self.series.zone = self.zone
        horizon = stream.limit_horizon if config.limit_horizon is None else config.limit_horizon
        # A counter's rate may well fall to zero, and rows in no order are heading nowhere.
        is_watched = config.type != "counter" and stream.ordered
        self.series.record["prospect"]["horizon"] = horizon * is_watched

    @property
    def _detector(self) -> Record:
        return self.series.detector

    def _code(self, values: Floats, times: Floats, first_row: int, trace: Floats) -> None:
        self.series.observe(values, times, first_row, trace)

    def _score(self, values: Floats, times: Floats, trace: Floats) -> None:
        self.series.score(values, times, trace)

    def _cdf(self, values: Floats) -> Floats:
        return self.series.cdf(values)

    def _quantiles(self, shares: Floats) -> Floats:
        return self.series.quantiles(shares)

    def summary(self) -> dict[str, Any]:
        series = self.series
        return super().summary() | {
            "resolution": series.resolution,
            "period": series.period,
            "weights": series.expert_weights(),
            "constant_expert_bits": series.constant_bits,
        }

    def state(self) -> State:
        return super().state() | {"series": self.series.memory.view(SERIES)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.series.memory = state["series"].view(np.uint8)
