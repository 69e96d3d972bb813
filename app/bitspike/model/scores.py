"""What a stream answers for a batch of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypedDict

import msgspec
import numpy as np
from msgspec import Meta

from bitspike.display.results import Displayed
from bitspike.model.incidents import SEVERITIES, Event, Incident, Severity
from bitspike.model.relations import Pair
from bitspike_core.arrays import Bytes, Floats
from bitspike_core.trace import BITS, EXPECTED, HIGH, LONE_LINES, LOW, OBSERVED, SCORE

if TYPE_CHECKING:
    from bitspike.display.figures import Picture


def _words(codes: Bytes) -> list[Severity | None]:
    words: list[Severity | None] = [None] * len(codes)
    for row in codes.nonzero()[0].tolist():
        words[row] = SEVERITIES[codes[row]]
    return words


class ScoresReply(TypedDict):
    model: str
    n: Annotated[int, Meta(description="How many rows the stream has had.")]
    total_bits: Annotated[float, Meta(description="The running -log2 g^n.")]
    ready: Annotated[bool, Meta(description="Whether the stream can alert.")]
    warm_up: Annotated[float, Meta(description="From 0 to 1: how near it is to being ready.")]
    bits: Annotated[Floats, Meta(description="Each row's code length.")]
    score: Annotated[Floats, Meta(description="Each row was rarer than about 1 in 2^score.")]
    severity: Annotated[list[Severity | None], Meta(description="Whatever incident is open.")]
    alert: Annotated[
        list[Severity | None],
        Meta(description="Set only on a row that opens or escalates an incident: page on this."),
    ]
    incidents: Annotated[list[Incident], Meta(description="Those that these rows changed.")]
    independence: Annotated[list[Pair], Meta(description="The ten most dependent pairs of fields.")]
    field_bits: NotRequired[dict[str, Floats]]


@dataclass(slots=True, repr=False, eq=False)
class Scores(Displayed):
    """`n`, `total_bits`, `ready` and `warm_up` describe the stream after these rows.

    >>> scores = Stream().observe([10, 11, 12] * 100 + [500])
    >>> len(scores.bits), scores.alert[-1]
    (301, 'critical')
    """

    model: str
    n: int
    total_bits: float
    warm_up: float
    """From 0 to 1: how near the stream is to being able to alert."""
    bits_before: float
    totals: Floats
    """The BITS and SCORE lines of whole rows."""
    marks: Bytes
    """Each row's severity, then its change to an incident, as codes."""
    traces: dict[str, Floats]
    events: list[Event]
    independence: list[Pair]

    @property
    def ready(self) -> bool:
        return self.warm_up >= 1

    @property
    def bits(self) -> Floats:
        """Each row's code length."""
        return self.totals[BITS]  # type: ignore[no-any-return]

    @property
    def running_bits(self) -> Floats:
        """The stream's `total_bits` after each row."""
        return np.concatenate(([self.bits_before], self.bits)).cumsum()[1:]

    @property
    def score(self) -> Floats:
        """Each row was rarer than about 1 in 2^score."""
        return self.totals[SCORE]  # type: ignore[no-any-return]

    @property
    def severity_codes(self) -> Bytes:
        """`severity`, as indices into SEVERITIES."""
        return self.marks[0]  # type: ignore[no-any-return]

    @property
    def alert_codes(self) -> Bytes:
        """`alert`, as indices into SEVERITIES. A row that resolves an incident has no severity."""
        return self.marks[0] * (self.marks[1] > 0)  # type: ignore[no-any-return]

    @property
    def severity(self) -> list[Severity | None]:
        """Each row's own severity, whatever incident is open: act on this."""
        return _words(self.severity_codes)

    @property
    def alert(self) -> list[Severity | None]:
        """The severity of each row that opened or escalated an incident: page on this."""
        return _words(self.alert_codes) if self.events else [None] * self.marks.shape[1]

    @property
    def incidents(self) -> list[Incident]:
        """Each incident that these rows changed, as it now stands."""
        return list({event.incident.id: event.incident for event in self.events}.values())

    @property
    def field_bits(self) -> dict[str, Floats]:
        return {name: trace[BITS] for name, trace in self.traces.items()}

    def band(self, field: str | None = None) -> tuple[Floats, Floats, Floats]:
        """Low, expected and high, as they stood before each row; by default for the first field."""
        trace = self.traces[next(iter(self.traces)) if field is None else field]
        return trace[LOW], trace[EXPECTED], trace[HIGH]

    def to_dict(self) -> ScoresReply:
        """The reply over HTTP, with its numbers left in numpy arrays."""
        reply: ScoresReply = {
            "model": self.model,
            "n": self.n,
            "total_bits": self.total_bits,
            "ready": self.ready,
            "warm_up": self.warm_up,
            "bits": self.bits,
            "score": self.score,
            "severity": self.severity,
            "alert": self.alert,
            "incidents": msgspec.to_builtins(self.incidents),
            "independence": msgspec.to_builtins(self.independence),
        }
        if len(self.traces) > 1:
            reply["field_bits"] = self.field_bits
        return reply

    def _columns(self) -> dict[str, Any]:
        names = ("bits", "score", "severity", "alert")
        of_fields = {f"bits.{name}": own for name, own in self.field_bits.items()}
        whole = {"row": self._rows} | {name: getattr(self, name) for name in names}
        return whole | of_fields if len(of_fields) > 1 else whole

    @property
    def _rows(self) -> Any:
        return np.arange(self.n - len(self), self.n)

    def plot(self) -> "Picture":
        """The first numeric fields in their bands, above the score."""
        from bitspike.display.charts import run_figure

        lines = {name: trace[[OBSERVED, LOW, HIGH]] for name, trace in self.traces.items()}
        numeric = {name: own for name, own in lines.items() if not np.isnan(own[0]).all()}
        return run_figure(self._rows, numeric, self.score, self.severity_codes.astype(float))

    def __len__(self) -> int:
        return int(self.marks.shape[1])

    def __repr__(self) -> str:
        return (
            f"Scores(model={self.model!r}, n={self.n}, total_bits={self.total_bits:.6g}, "
            f"bits={np.array2string(self.bits, precision=2, threshold=8)}, "
            f"incidents={len(self.incidents)})"
        )


def join_scores(parts: Sequence[Scores]) -> Scores:
    """The scores of consecutive batches, as if they had been one."""
    if len(parts) == 1:
        return parts[0]

    def trace_of(part: Scores, name: str) -> Floats:
        if name in part.traces:
            return part.traces[name][:LONE_LINES]
        absent = np.full((LONE_LINES, len(part)), np.nan)
        absent[: SCORE + 1] = 0
        return absent

    last = parts[-1]
    return Scores(
        last.model,
        last.n,
        last.total_bits,
        last.warm_up,
        parts[0].bits_before,
        np.hstack([part.totals[: SCORE + 1] for part in parts]),
        np.hstack([part.marks for part in parts]),
        {name: np.hstack([trace_of(part, name) for part in parts]) for name in last.traces},
        [event for part in parts for event in part.events],
        last.independence,
    )
