"""The rows of a stream of deltas whose senders have gone quiet."""

from bitspike.protocols.carry import Carry, read_carry, write_carry
from bitspike.protocols.columns import columns_of
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Amount
from bitspike.protocols.routing import aggregate_of
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import Point
from bitspike.service.arrivals import Assembled, Source
from bitspike.service.names import no_such_stream


class Zeros:
    """The service's `Derived`. It goes by the carry alone, so a point that comes first wins."""

    ended = False

    def __init__(
        self, source: Source, settings: IngestSettings, now: float, up_since: float
    ) -> None:
        self.source, self.id, self.stamp = source, source.id, source.stamp
        self._settings, self._now, self._up_since = settings, now, up_since

    def times(self, carry: Carry) -> list[float]:
        if carry.idle is None:
            return []
        # A window that is closed takes no more points, so it waits as it does for any member.
        grace = self._settings.wait if carry.windows else 0.0
        return carry.idle.missed(self._now, self._up_since, self._settings.zeros_for, grace)

    def assemble(self, stored: bytes | None) -> Assembled:
        if stored is None:  # It was deleted meanwhile, and must not be made again.
            raise no_such_stream(self.source.name)
        carry = read_carry(stored)
        if not (times := self.times(carry)):
            return Assembled([], {}, stored)
        assert carry.idle is not None
        members = carry.members
        is_histogram = any(each.kind == "delta_histogram" for each in members.values())
        zero: Amount = Histogram(0.0, 0.0, [], []) if is_histogram else 0.0
        aggregate = aggregate_of(self.source)
        rows: list[Point] = []
        if carry.windows:
            start = max(times[0] - carry.idle.interval, carry.idle.time)
            rows = carry.windows.close_idle(zero, start, times[-1], aggregate)
        else:
            if carry.rounds and carry.rounds.reported:
                rows = [carry.rounds.close(members, aggregate, carry.idle.time)]
            rows = carry.idle.after_zeros(rows) + [(time, zero) for time in times]
        carry.idle.rows_through = times[-1]
        return Assembled([time for time, _ in rows], columns_of(rows, carry), write_carry(carry))
