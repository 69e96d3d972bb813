"""What a metric protocol hands to the service: samples of many streams, as columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from bitspike.errors import BitspikeError
from bitspike.service.names import id_of
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table import moves


class Basis(IntEnum):
    """What says whether a series is a counter or a gauge, from the least sure to the surest."""

    HINT = moves.HINT
    """Its name, where the protocol has no convention for names."""
    NAME = moves.NAME
    """Its name, or metadata that other metadata contradicts."""
    METADATA = moves.METADATA
    RULE = moves.RULE
    """The operator, or the nature of a derived stream. Its behaviour cannot overrule this."""


class Source(NamedTuple):
    """The stream that a series asks for."""

    name: str
    labels: dict[str, str]
    config: str
    """As JSON, without the defaults. It declares a counter if the series seems to be one."""
    basis: Basis = Basis.RULE

    @property
    def id(self) -> int:
        return id_of(self.name)

    @property
    def stamp(self) -> int:
        """Within one process, equal for equal sources, so that arrays can compare them."""
        return hash((self.name, self.config, self.basis, *self.labels.items()))


class Assembled(NamedTuple):
    times: list[float]
    columns: dict[str, list[float]]
    """Each as long as `times`, with NaN for missing."""
    unfinished: bytes
    skipped: Sequence[str] = ()
    """The reason for each sample that is no resend, and yet will be in no row."""


class Derived(Protocol):
    """A stream whose rows are computed from samples, such as a histogram."""

    id: int
    stamp: int
    source: Source
    ended: bool
    """Whether the series is over, so that its incident closes after these rows."""

    def assemble(self, unfinished: bytes | None) -> Assembled:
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
    """NaN where the series ends, and infinite where the sample was no finite number."""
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
    """Streams that took none of their samples."""
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason, the plain samples of other streams that are neither rows nor resends."""
    rejected: int = 0
    """How many of those the sender must be told of."""
    problem: str | None = None
    """Why the first of them was not taken."""
    first_skips: list[tuple[str, str]] = field(default_factory=list, compare=False)
    """Each stream that skipped a sample for a reason that is new to it, and the reason."""

    def add(self, other: "Ingested") -> None:
        self.accepted += other.accepted
        self.resent += other.resent
        self.skipped.update(other.skipped)
        self.first_skips += other.first_skips
        self.rejected += other.rejected
        self.problem = self.problem or other.problem


def late_problem(name: str, count: int, latest: float | None = None) -> str:
    """What the sender of late samples is told."""
    at = ""
    if latest is not None:
        at = f", at {datetime.fromtimestamp(latest, UTC).isoformat(timespec='seconds')},"
    return (
        f"{name}: {count:,} of its samples are earlier than its latest{at} and were not learned. "
        "`bitspike backfill` learns earlier history from a Prometheus; "
        "or else DELETE its stream and send its samples oldest first"
    )
