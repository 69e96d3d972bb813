"""What the message-length methods need of a model, and what they answer, in nats."""

from collections.abc import Callable
from dataclasses import dataclass

from bitspike_core.arrays import Floats


@dataclass(frozen=True)
class Family:
    """A model with one or two parameters, on one data set.

    The functions take parameters along the first axis, and any further axes are kept.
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
