"""What real, integer and counter fields share, under either model."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from bitspike.errors import InvalidInput
from bitspike.model.batch import Column
from bitspike.model.config import FieldConfig, StreamConfig
from bitspike.model.fields.base import Field
from bitspike.model.fields.wording import explain_number
from bitspike.model.zones import zone_of
from bitspike_core.adaptive.series import AdaptiveSeries
from bitspike_core.alerts.severity import thresholds
from bitspike_core.alerts.state import VIEW_NAMES, WARM_UP_ROWS
from bitspike_core.arrays import Floats, Record, State
from bitspike_core.draws import seed_of
from bitspike_core.ranges import first_illegal
from bitspike_core.rates import counter_rates
from bitspike_core.trace import CELL, CELL_BITS, LONE_LINES
from bitspike_core.universal.cell_tree import CellTree
from bitspike_core.universal.domain import Domain
from bitspike_core.universal.pair_cells import PairCells

_QUANTILE_SHARES = (0.001, 0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99, 0.999)
_DIRECTIONS = {"both": 0.0, "up": 1.0, "down": -1.0}


class NumberField(Field):
    views = VIEW_NAMES

    def __init__(self, name: str, config: FieldConfig, stream: StreamConfig) -> None:
        super().__init__(name, config, stream)
        self._ordered, self._pair_levels = stream.ordered, stream.pair_levels
        self._range = (config.least, config.greatest, config.type == "integer")
        self._counter = np.array([np.nan, np.nan, 1.0]) if config.type == "counter" else None
        self._pair_cells: PairCells | None = None

    @property
    @abstractmethod
    def _detector(self) -> Record: ...

    @abstractmethod
    def _code(self, values: Floats, times: Floats, first_row: int, trace: Floats) -> None:
        """Fill the trace's lines, up to RANK if it has that many."""

    @abstractmethod
    def _score(self, values: Floats, times: Floats, trace: Floats) -> None: ...

    @abstractmethod
    def _cdf(self, values: Floats) -> Floats: ...

    @abstractmethod
    def _quantiles(self, shares: Floats) -> Floats: ...

    def _domain(self) -> Domain:
        config = self.config
        return Domain(
            integer=config.type == "integer",
            dyadic=config.partition == "dyadic",
            center=config.center,
            scale=config.scale,
            minimum=config.min,
            maximum=config.max,
            atoms=tuple(config.atoms),
        )

    def _new_series(self) -> AdaptiveSeries:
        resolution = 1.0 if self.config.type == "integer" else self.config.resolution
        return AdaptiveSeries(seed_of(self.name), ordered=self._ordered, resolution=resolution)

    def configure(self, config: FieldConfig, stream: StreamConfig) -> None:
        super().configure(config, stream)
        deviation = stream.min_deviation if config.min_deviation is None else config.min_deviation
        duration = stream.min_duration if config.min_duration is None else config.min_duration
        settings = self._detector["settings"]
        settings["least"], settings["greatest"] = config.least, config.greatest
        settings["direction"] = _DIRECTIONS[config.direction or stream.direction]
        settings["min_deviation"], settings["min_share"] = (
            (0, float(deviation[:-1]) / 100) if isinstance(deviation, str) else (deviation, 0)
        )
        settings["min_duration"], settings["new_normal_after"] = (
            duration,
            stream.new_normal_after or 0,
        )
        settings["warning_at"], _ = thresholds(stream.sensitivity)
        self.zone = zone_of(stream.timezone, tuple(stream.holidays))
        if not stream.pairs:
            self._pair_cells = None

    @property
    def warm_up(self) -> float:
        return min(float(self._detector["count"]) / WARM_UP_ROWS, 1.0)

    @property
    def was_negative(self) -> bool:
        return bool(self._detector["was_negative"])

    def summary(self) -> dict[str, Any]:
        return {"n": int(self._detector["count"] + self._detector["opening"]["left_out"])}

    def _cells(self) -> PairCells:
        """Made on first use, since a field that stands alone has no pairs."""
        if self._pair_cells is None:
            self._pair_cells = PairCells(self._domain(), self._pair_levels)
        return self._pair_cells

    @property
    def cell_capacity(self) -> int:
        return int(self._cells().capacity)

    def cell_tree(self) -> CellTree | None:
        return self._cells().tree()

    def _number(self, value: Any, row: int) -> float:
        if value is None:
            return math.nan
        if type(value) not in (int, float):
            raise self.refuse(row, f"{value!r:.60} is not a number; send null for a missing value")
        try:
            return float(value)
        except OverflowError:
            raise self.refuse(row, "the number is too large") from None

    def check(self, column: Column) -> Column:
        if isinstance(column, list):
            column = np.array([self._number(value, row) for row, value in enumerate(column)])
        elif not column.flags.carray:
            column = column.copy()
        least, greatest, whole = self._range
        if len(column) == 1 and not whole and least < column.item() < greatest:
            return column  # Calling a kernel would cost a lone row a tenth of its time.
        row = first_illegal(column, least, greatest, whole)
        if row < 0:
            return column
        value = float(column[row])
        if math.isinf(value):
            raise self.refuse(row, f"{value} is not finite; send null for a missing value")
        if value < least:
            raise self.refuse(row, f"{value} is below the field's min of {least}")
        if value > greatest:
            raise self.refuse(row, f"{value} is above the field's max of {greatest}")
        raise self.refuse(row, f"{value} is not a whole number")

    def _modelled(self, values: Floats, times: Floats) -> Floats:
        if self._counter is None:
            return values
        rates = np.empty(len(values))
        counter_rates(self._counter, values, times, rates)
        return rates

    def score(self, column: Any, times: Floats, trace: Floats) -> None:
        # The counter itself moves on, or the first row after a mute would hold all its increase.
        self._score(self._modelled(column, times), times, trace)

    def observe(self, column: Any, times: Floats, first_row: int, trace: Floats) -> None:
        column = self._modelled(column, times)
        self._code(column, times, first_row, trace)
        if len(trace) > LONE_LINES:
            self._cells().observe(column, trace[CELL], trace[CELL_BITS])

    def explain(self, value: Any, row_trace: Floats) -> str:
        subject = self.name if self._counter is None else f"the rate of {self.name}"
        return explain_number(subject, row_trace)

    def density(self, points: int) -> dict[str, Any]:
        """The mean density over each of `points` equal steps, so that no narrow peak is missed."""
        if not self.warm_up:
            raise InvalidInput("has no values yet", field=self.name)
        quantiles = self._quantiles(np.array(_QUANTILE_SHARES))
        low, high = np.clip(quantiles[[1, -2]], -1e307, 1e307)
        margin = max(0.15 * (high - low), abs(low) * 1e-9, 1e-300)
        edges = np.linspace(low - margin, high + margin, points + 1)
        if self.config.type == "integer":
            step = np.ceil((edges[1] - edges[0]).clip(1))
            whole = np.floor(edges[0]) - 0.5 + step * np.arange(points + 1)
            edges = whole[: max(int(np.searchsorted(whole, edges[-1])), 1) + 1]
        x = edges[:-1] / 2 + edges[1:] / 2
        return {
            "x": x.tolist(),
            "density": (np.diff(self._cdf(edges)).clip(0) / np.diff(edges)).tolist(),
            "cdf": self._cdf(x).tolist(),
            "quantiles": dict(zip(map(str, _QUANTILE_SHARES), quantiles.tolist(), strict=True)),
        }

    def state(self) -> State:
        cells = None if self._pair_cells is None else self._pair_cells.state()
        return {"counter": self._counter, "pair_cells": cells}

    def restore(self, state: State) -> None:
        self._counter = state["counter"]
        if state["pair_cells"] is not None:
            self._cells().restore(state["pair_cells"])
