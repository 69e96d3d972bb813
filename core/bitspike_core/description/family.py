"""What the message-length methods need of a model, and what they answer, in nats."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bitspike_core.arrays import Floats


@dataclass(frozen=True)
class Family:
    """A model on one data set.

    The functions take parameters along the first axis. With one or two of them, `data_length` and
    `log_prior` keep any further axes. With more, `start` is the best fit itself.
    """

    data_length: Callable[[Floats], Floats]
    """-ln f(data | parameters)."""
    log_prior: Callable[[Floats], Floats]
    fisher: Callable[[Floats], Floats]
    """The diagonal of the whole sample's Fisher information; the parameters are orthogonal."""
    start: Floats
    """Near the best fit."""
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class Candidate:
    name: str
    parameters: tuple[str, ...]
    family: Family
    to_units: Callable[[Floats], Floats]
    """From the family's own parameters to the ones that are named; monotone in each."""


def log_logistic(values: Floats, median: float, power: float) -> Floats:
    """ln of the density of a prior on a positive shape. A greater power holds it nearer."""
    odds = (values / median) ** power
    return np.asarray(np.log(power * odds / values) - 2 * np.log1p(odds))


@dataclass(frozen=True)
class Message:
    """A two-part message: a coding region from `low` to `high`, then the data."""

    model_length: float
    data_length: float
    estimate: Floats
    low: Floats
    high: Floats

    @property
    def length(self) -> float:
        return self.model_length + self.data_length
