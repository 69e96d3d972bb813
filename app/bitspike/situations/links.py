"""Which departures belong together, by their times, their labels and learned dependence.

A departure is *wide* if its siblings do the same, so that its cause is not on its own instance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from bitspike.situations.evidence import Departure
from bitspike.situations.identity import key_of, metric_of
from bitspike.situations.jobs import Job
from bitspike.situations.roster import Roster
from bitspike_core.situations.departures import FIRST_ROWS, OUTAGE
from bitspike_core.situations.ripples import are_related

_LEAST_SPREAD, _MOST_SPREAD = 60.0, 600.0
_FEW_INSTANCES = 3
"""A job of no more, such as a database, can harm others through any one of them."""
_TESTED_METRICS = 5


def spread(departure: Departure) -> float:
    """How long a fault may take to show in all that it touches."""
    interval = departure.interval
    return max(min(FIRST_ROWS * interval, _MOST_SPREAD), _LEAST_SPREAD, 2 * interval)


def harms(departures: Iterable[Departure]) -> set[int]:
    return {each.harm for each in departures if each.harm and each.is_marked}


def _keys(departure: Departure) -> tuple[object, object, object, object]:
    place = departure.place
    return place.job, (place.job, place.instance), (place.host,), departure.kin


class Links:
    """Holds the departures that last, and those that ended lately."""

    def __init__(self, roster: Roster, jobs: dict[str, Job]) -> None:
        self.roster, self.jobs = roster, jobs
        # Dicts keep their order, so that every worker goes through them alike.
        self._buckets: dict[object, dict[Departure, None]] = defaultdict(dict)

    def add(self, departure: Departure) -> None:
        for key in _keys(departure):
            self._buckets[key][departure] = None

    def remove(self, departure: Departure) -> None:
        for key in _keys(departure):
            del self._buckets[key][departure]
            if not self._buckets[key]:
                del self._buckets[key]

    def lasting(self, key: object, time: float) -> list[Departure]:
        return [each for each in self._buckets.get(key, ()) if each.is_active_at(time)]

    def is_wide(self, departure: Departure, time: float) -> bool:
        instances, kin = self.jobs[departure.place.job].instances, self.lasting(departure.kin, time)
        alike = {each.place.instance for each in kin if each.harm == departure.harm}
        return len(alike) >= max(instances / 3, min(instances, 2))

    def group_of(self, seed: Departure, time: float) -> list[Departure]:
        """Those that last at this time, began with the seed, and are linked to it."""
        return _Search(self, seed, time).run()


class _Search:
    def __init__(self, links: Links, seed: Departure, time: float) -> None:
        self._links, self._seed, self._time = links, seed, time
        self._found: dict[Departure, None] = {}
        self._widths: dict[tuple[int, int], bool] = {}
        self._opened: set[object] = set()

    def run(self) -> list[Departure]:
        self._spread_from([self._seed])
        if not any(map(self._is_wide, self._found)):
            # Trouble on one instance goes with a change in all, unless each does harm of its own.
            timely = self._timely(self._seed.place.job)
            wide = [each for each in timely if each.is_marked and self._is_wide(each)]
            if not (harms(wide) and harms(self._found)):
                self._spread_from(wide)
        return [*self._found]

    def _spread_from(self, waiting: list[Departure]) -> None:
        while waiting:
            if (departure := waiting.pop()) not in self._found:
                self._found[departure] = None
                if departure.is_marked or departure is self._seed:
                    waiting += self._linked(departure)

    def _instances(self, departure: Departure) -> int:
        return self._links.jobs[departure.place.job].instances

    def _is_wide(self, departure: Departure) -> bool:
        if (key := (departure.kin, departure.harm)) not in self._widths:
            self._widths[key] = self._links.is_wide(departure, self._time)
        return self._widths[key]

    def _is_outward(self, departure: Departure) -> bool:
        return self._instances(departure) <= _FEW_INSTANCES or self._is_wide(departure)

    def _timely(self, key: object) -> list[Departure]:
        began, reach = self._seed.began, spread(self._seed)
        return [
            each
            for each in self._links.lasting(key, self._time)
            if abs(each.began - began) <= max(reach, 2 * each.interval)
        ]

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._opened
        self._opened.add(key)
        return is_new

    def _linked(self, departure: Departure) -> Iterator[Departure]:
        job, own, host, kin = _keys(departure)
        is_wide = self._is_wide(departure)
        # In a large fleet some instance always has a harmless change, so that alone links nothing.
        if departure.harm and self._is_new("kin", kin):
            yield from self._timely(kin)
        if self._is_new("place", key := job if is_wide else own):
            yield from (each for each in self._timely(key) if self._is_wide(each) == is_wide)
        is_on_host = departure.place.host and (not is_wide or self._instances(departure) <= 1)
        if is_on_host and self._is_new("host", host, job):
            for each in self._timely(host):
                is_local = not self._is_wide(each) or self._instances(each) <= 1
                if is_local and each.place.job != job:
                    yield each
        if self._is_outward(departure) and self._is_new("outward", job):
            ours = self._outward(job)
            for other in self._links.jobs:
                if ("outward", other) not in self._opened:
                    theirs = self._outward(other)
                    if theirs and self._are_related(ours, theirs):
                        yield from theirs

    def _are_related(self, ours: list[Departure], theirs: list[Departure]) -> bool:
        return (
            self._is_dependency(ours, theirs)
            or self._is_dependency(theirs, ours)
            or self._move_together(ours, theirs)
        )

    def _move_together(self, ours: list[Departure], theirs: list[Departure]) -> bool:
        before, ripples = min(each.began for each in ours + theirs), self._links.roster.ripples
        return any(
            are_related(ripples[first], ripples[second], before)
            for first in self._metrics(ours)
            for second in self._metrics(theirs)
        )

    def _is_dependency(self, served: list[Departure], serving: list[Departure]) -> bool:
        """If the labels say so, or a small job is harmed just as all of a larger one is."""
        name, instances = serving[0].place.job, self._instances(serving[0])
        if name and any(name in each.labels.values() for each in served):
            return True
        wide, own = harms(filter(self._is_wide, served)), harms(serving)
        if instances > _FEW_INSTANCES or not (wide and own):
            return False
        if self._instances(served[0]) <= instances and not own & {OUTAGE, *wide}:
            return False
        # Where it can be seen whom the small job serves, there is no need to guess.
        others = (self._outward(job) for job in self._links.jobs if job != name)
        return not any(other and self._move_together(serving, other) for other in others)

    def _outward(self, job: object) -> list[Departure]:
        return [*filter(self._is_outward, self._timely(job))]

    def _metrics(self, departures: list[Departure]) -> list[int]:
        ranked = sorted((each for each in departures if each.size), key=lambda each: -each.bits)
        names = {(each.place.job, metric_of(each.stream), each.field): None for each in ranked}
        keys = [key_of(*name) for name in [*names][:_TESTED_METRICS]]
        return [key for key in keys if key in self._links.roster.ripples.numbers]
