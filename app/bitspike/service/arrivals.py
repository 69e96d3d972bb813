"""What a metric protocol hands to the service: samples of many streams, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bitspike.errors import BitspikeError
from bitspike.service.names import id_of
from bitspike_core.arrays import Floats, Ints


class Source(NamedTuple):
    """The stream that a series asks for."""

    name: str
    labels: dict[str, str]
    config: str
    """As JSON, without the defaults."""

    @property
    def id(self) -> int:
        return id_of(self.name)

    @property
    def stamp(self) -> int:
        """Within one process, equal for equal sources, so that arrays can compare them."""
        return hash((self.name, self.config, *self.labels.items()))


class Assembled(NamedTuple):
    times: list[float]
    columns: dict[str, list[float]]
    """Each as long as `times`, with NaN for missing."""
    carry: bytes


class Derived(Protocol):
    """A stream whose rows are computed from samples, such as a histogram."""

    id: int
    stamp: int
    source: Source
    ended: bool
    """Whether the series is over, so that its incident closes after these rows."""

    def assemble(self, carry: bytes | None) -> Assembled:
        """The rows that the samples complete, given what is stored of the unfinished ones.

        After a conflict with another worker it is called again.
        """


@dataclass(slots=True)
class Arrivals:
    """Each array has one element for each sample that is a row as it stands, in any order."""

    sources: NDArray[np.object_]
    ids: Ints
    stamps: Ints
    times: Floats
    values: Floats
    """Finite, or NaN where the series ends."""
    derived: Sequence[Derived] = ()
    """At most one for each stream."""

    def part(self, samples: Ints) -> "Arrivals":
        columns = (self.sources, self.ids, self.stamps, self.times, self.values)
        return Arrivals(*(column[samples] for column in columns))  # type: ignore[arg-type]


@dataclass(slots=True)
class Ingested:
    accepted: int = 0
    resent: int = 0
    refused: list[tuple[str, BitspikeError]] = field(default_factory=list)

    def add(self, other: "Ingested") -> None:
        self.accepted += other.accepted
        self.resent += other.resent
