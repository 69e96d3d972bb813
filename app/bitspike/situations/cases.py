"""A case is a situation of series while it is being worked on, with all its departures."""

from typing import Literal

from msgspec import Struct

from bitspike.model.incidents import Severity
from bitspike.shards.situations import Moment
from bitspike.situations.evidence import Departure

_HOLD_SECONDS, _FEWEST_HELD_ROWS, _MOST_HELD_ROWS = 300.0, 4, 60


class Case(Struct, kw_only=True, eq=False):
    id: str
    job: str
    """Whose clock it goes by."""
    interval: float
    opened_at: float
    detected_at: float
    members: list[Departure] = []
    severity: Severity = "warning"
    escalated_at: float | None = None
    quieted_by: str | None = None
    peak: float = 0.0
    """The most that its members have weighed together."""
    peak_harm: float = 0.0
    """The same for its harm, as a share of what pages."""
    is_harmful: bool = False
    """Whether its harm alone would open it. Then it lasts only as long as that does."""
    is_wide: bool = False
    weighed_at: float = 0.0
    is_changed: bool = True
    """Since it was last weighed."""
    calm_since: float | None = None
    resolved_at: float | None = None
    resolution: str | None = None
    timeline: list[Moment] = []
    shown: tuple[int, float] = (0, 0.0)
    """How many members it had when it was last written out, and the time then."""
    told: Severity | None = None
    told_at: float = 0.0
    notices: int = 0
    is_acknowledged: bool = False

    @property
    def hold(self) -> float:
        """How long it must be calm before it resolves."""
        rows = min(max(_HOLD_SECONDS / self.interval, _FEWEST_HELD_ROWS), _MOST_HELD_ROWS)
        return rows * self.interval

    def covers(self, time: float) -> bool:
        return self.resolved_at is None or time < self.resolved_at

    def admit(self, departures: list[Departure]) -> None:
        for departure in departures:
            departure.case = self.id
        self.members += departures
        self.is_changed = True

    def tidy(self) -> None:
        """Of a line that departs again and again, the first and the latest are kept."""
        standing = [each for each in self.members if each.resolution != "withdrawn"]
        self.members = standing or self.members
        latest = {(each.id, each.index): each for each in self.members}
        if len(latest) < len(self.members):
            first = {(each.id, each.index): each for each in reversed(self.members)}
            kept = {*first.values(), *latest.values()}
            self.members = [each for each in self.members if each.ended is None or each in kept]

    def note(
        self, at: float, kind: Literal["opened", "escalated", "grew", "resolved"], text: str
    ) -> None:
        self.timeline = [*self.timeline, Moment(at, kind, text)]
