"""The scale on which a series is forecast: its own, or a logarithmic one that codes it shorter."""

import numpy as np

from bitspike_core.arrays import Floats

_LEAST_SAVING = 0.01
"""In bits for each value."""


class Scale:
    """Either way, values come to lie near 0, with a spread of 1 or less."""

    def __init__(self, values: Floats, may_be_logarithmic: bool = True) -> None:
        self._mean, self._top = float(values.mean()), float(values.max())
        self._unit = float(np.abs(values - self._mean).mean()) or 1.0
        self._is_logarithmic = False
        if may_be_logarithmic and values.min() >= 0.0 and self._mean > 0.0:
            logs = np.log1p(values / self._mean)
            plain, logged = (np.abs(np.diff(one)).sum() for one in (values / self._mean, logs))
            # Under a Laplace code for the steps, with what the logarithm does to each cell's width.
            self._is_logarithmic = logged * np.exp(logs.mean()) < plain * 2.0**-_LEAST_SAVING

    def forward(self, values: Floats) -> Floats:
        if self._is_logarithmic:
            return np.log1p(values / self._mean)
        return (values - self._mean) / self._unit

    def back(self, scaled: Floats) -> Floats:
        if not self._is_logarithmic:
            return self._mean + scaled * self._unit
        # Past the greatest value so far it goes on straight, or a slope would compound without end.
        within = np.minimum(scaled, np.log1p(self._top / self._mean))
        beyond = (self._mean + self._top) * (scaled - within)
        values: Floats = self._mean * np.expm1(within) + beyond
        return values
