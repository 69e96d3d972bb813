"""A numeric field under the paper's measure."""

from typing import Any

import numpy as np

from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.number import NumberField
from bitspike_core.adaptive.series import SERIES, AdaptiveSeries
from bitspike_core.alerts.order_free import ORDER_FREE, OrderFreeDetector
from bitspike_core.arrays import Floats, Record, State
from bitspike_core.trace import BITS, LONE_LINES, RANK
from bitspike_core.universal.measure import UniversalMeasure


class UniversalField(NumberField):
    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        super().__init__(name, config, stream)
        self.measure = UniversalMeasure(self._domain(), config.levels, config.weights)
        self._alerts = OrderFreeDetector()
        self._ranker: AdaptiveSeries | None = None
        self.configure(config, stream)

    def configure(self, config: FieldConfig, stream: StreamConfig) -> None:
        super().configure(config, stream)
        if not stream.pairs:
            self._ranker = None

    @property
    def _detector(self) -> Record:
        return self._alerts.detector

    def _code(self, values: Floats, times: Floats, first_row: int, trace: Floats) -> None:
        self.measure.observe(values, trace[BITS])
        self._alerts.observe(values, times, trace)
        if len(trace) > LONE_LINES:
            # Ranks under a law that assumes no trend would make any two trends look dependent.
            self._ranker = self._ranker or self._new_series()
            self._ranker.zone = self.zone
            adaptive = np.empty_like(trace)
            self._ranker.observe(values, times, first_row, adaptive)
            trace[RANK] = adaptive[RANK]

    def _score(self, values: Floats, times: Floats, trace: Floats) -> None:
        self.measure.score(values, trace[BITS])
        self._alerts.score(values, times, trace)

    def _cdf(self, values: Floats) -> Floats:
        return self.measure.cdf(values)

    def _quantiles(self, shares: Floats) -> Floats:
        return self.measure.quantiles(shares)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "center": self.measure.center,
            "scale": self.measure.scale,
            "weights": np.asarray(self.measure.level_weights()).tolist(),
        }

    def state(self) -> State:
        return super().state() | {
            "measure": self.measure.state(),
            "detector": self._alerts.memory.view(ORDER_FREE),
            "ranker": self._ranker and self._ranker.memory.view(SERIES),
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self.measure.restore(state["measure"])
        self._alerts.memory = state["detector"].view(np.uint8)
        if state["ranker"] is not None:
            self._ranker = self._new_series()
            self._ranker.memory = state["ranker"].view(np.uint8)
