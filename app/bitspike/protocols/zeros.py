"""The rows of a stream of deltas whose senders have gone quiet."""

from bitspike.protocols.columns import columns_of
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Amount
from bitspike.protocols.routing import aggregate_of
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import Point
from bitspike.protocols.unfinished import Unfinished, read_unfinished, write_unfinished
from bitspike.service.arrivals import Assembled, Source
from bitspike.service.names import no_such_stream


class Zeros:
    """The service's `Derived`. It goes by what is stored, so a point that comes first wins."""

    ended = False

    def __init__(
        self, source: Source, settings: IngestSettings, now: float, up_since: float
    ) -> None:
        self.source, self.id, self.stamp = source, source.id, source.stamp
        self._settings, self._now, self._up_since = settings, now, up_since

    def times(self, unfinished: Unfinished) -> list[float]:
        if unfinished.idle is None:
            return []
        # A window that is closed takes no more points, so it waits as it does for any member.
        grace = self._settings.wait if unfinished.windows else 0.0
        return unfinished.idle.missed(self._now, self._up_since, self._settings.zeros_for, grace)

    def assemble(self, stored: bytes | None) -> Assembled:
        if stored is None:  # It was deleted meanwhile, and must not be made again.
            raise no_such_stream(self.source.name)
        unfinished = read_unfinished(stored)
        if not (times := self.times(unfinished)):
            return Assembled([], {}, stored)
        assert unfinished.idle is not None
        members = unfinished.members
        is_histogram = any(each.kind == "delta_histogram" for each in members.values())
        zero: Amount = Histogram(0.0, 0.0, [], []) if is_histogram else 0.0
        aggregate = aggregate_of(self.source)
        rows: list[Point] = []
        if unfinished.windows:
            start = max(times[0] - unfinished.idle.interval, unfinished.idle.time)
            rows = unfinished.windows.close_idle(zero, start, times[-1], aggregate)
        else:
            if unfinished.rounds and unfinished.rounds.reported:
                rows = [unfinished.rounds.close(members, aggregate, unfinished.idle.time)]
            rows = unfinished.idle.after_zeros(rows) + [(time, zero) for time in times]
        unfinished.idle.rows_through = times[-1]
        return Assembled(
            [time for time, _ in rows], columns_of(rows, unfinished), write_unfinished(unfinished)
        )
