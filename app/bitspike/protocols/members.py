"""One series inside a derived stream, and how its readings become levels: values or rates."""

from typing import Any

import msgspec

from bitspike.protocols.histograms import Histogram
from bitspike.protocols.samples import DELTAS, Kind
from bitspike.protocols.seen import Seen

Amount = float | Histogram

_GAUGES = ("gauge", "gauge_histogram")


class Member(msgspec.Struct, array_like=True, gc=False):
    kind: Kind
    time: float
    reading: Amount | None
    """None once the series has ended."""
    level: Amount | None = None
    """Between its last two readings."""
    interval: float = 0.0
    """The seconds between them."""
    seen: Seen | None = None
    """None in an `Unfinished` from before these were kept."""

    def note(self, time: float) -> None:
        """A sample has come that is later than its last."""
        if self.seen is None:
            self.seen = Seen.everything(self.time)
        self.seen.add(time)

    def has_seen(self, time: float) -> bool:
        return time <= self.time if self.seen is None else time in self.seen

    def has_several(self) -> bool:
        return self.seen is None or self.seen.has_several()

    @property
    def overhang(self) -> float:
        """How long it probably lived before its first reading, and after its last."""
        return 0.0 if self.kind in DELTAS else self.interval / 2

    def restart(self) -> None:
        """Its sender began to count anew, so a total cannot be compared with the last one."""
        if self.kind in ("counter", "histogram"):
            self.reading = None

    def advance(self, time: float, reading: Amount) -> Amount | None:
        """The level since the last reading; None after a reset or an end, where it is unknown."""
        previous: Any = self.reading
        self.interval, self.time, self.reading = time - self.time, time, reading
        if previous is None:
            return None
        if self.kind in _GAUGES:
            return reading
        if self.kind in DELTAS:
            return reading * (1 / self.interval)
        increase: Amount = reading - previous
        return None if count_of(increase) < 0 else increase * (1 / self.interval)


def count_of(amount: Amount) -> float:
    return amount.count if isinstance(amount, Histogram) else amount
