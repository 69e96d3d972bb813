"""Which departures belong together, by their times, their labels and learned dependence.

A departure is *wide* if its siblings do the same, so that its cause is not on its own instance.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import filterfalse, islice, product

from bitspike.service.names import metric_of
from bitspike.situations.departure_index import DepartureIndex
from bitspike.situations.evidence import Departure
from bitspike.situations.identity import key_of
from bitspike.situations.jobs import JobProfile
from bitspike.situations.registry import LineRegistry
from bitspike_core.situations.departures import FIRST_ROWS, OUTAGE
from bitspike_core.situations.ripples import are_related

CROWD = 32
"""More siblings than this that do the same add little weight, and much work."""

_NONE = DepartureIndex()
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


Shelf = defaultdict[object, DepartureIndex]


class Links:
    """Holds the departures that last, and those that ended lately."""

    def __init__(self, registry: LineRegistry, jobs: dict[str, JobProfile]) -> None:
        self.registry, self.jobs = registry, jobs
        self.kins: defaultdict[str, Shelf] = defaultdict(lambda: defaultdict(DepartureIndex))
        """Each job's, by kin and harm."""
        self.places: Shelf = defaultdict(DepartureIndex)
        """By job and instance, and by host."""
        self.relations: dict[tuple[int, int, float], bool] = {}
        """What has been found of pairs of metrics, since they last had rows."""

    def _homes(self, departure: Departure) -> list[tuple[Shelf, object]]:
        place = departure.place
        return [
            (self.kins[place.job], (departure.kin, departure.harm)),
            (self.places, (place.job, place.instance)),
            (self.places, place.host),
        ]

    def add(self, departure: Departure) -> None:
        for shelf, key in self._homes(departure):
            shelf[key].add(departure)

    def remove(self, departure: Departure) -> None:
        for shelf, key in self._homes(departure):
            shelf[key].remove(departure)
            if not shelf[key]:
                del shelf[key]

    @contextmanager
    def changing(self, departure: Departure) -> Iterator[None]:
        """Around a change to its harm or its end, by which it is filed."""
        self.remove(departure)
        yield
        self.add(departure)

    def kin_of(self, job: str, kin: int, harm: int) -> DepartureIndex:
        return self.kins[job].get((kin, harm), _NONE)

    def fewest_wide(self, job: str) -> float:
        instances = self.jobs[job].instances
        return max(instances / 3, min(instances, 2))

    def count_alike(self, departure: Departure, time: float) -> int:
        return self.kin_of(departure.place.job, departure.kin, departure.harm).count_at(time)

    def is_wide(self, departure: Departure, time: float) -> bool:
        return self.count_alike(departure, time) >= self.fewest_wide(departure.place.job)

    def group_of(self, seed: Departure, time: float) -> list[Departure]:
        """Those that last at this time, began with the seed, and are linked to it.

        Unless the seed is itself one of a crowd, a few of each crowd stand for the rest.
        """
        is_in_crowd = self.count_alike(seed, time) > CROWD and (
            seed.harm or self.is_wide(seed, time)
        )
        return _Search(self, seed, time, None if is_in_crowd else CROWD).run()


class _Search:
    def __init__(self, links: Links, seed: Departure, time: float, most_alike: int | None) -> None:
        self._links, self._seed, self._time, self._most_alike = links, seed, time, most_alike
        self._found: dict[Departure, None] = {}
        self._widths: dict[tuple[int, int], bool] = {}
        self._outwards: dict[str, list[Departure]] = {}
        self._opened: set[object] = set()

    def run(self) -> list[Departure]:
        self._spread_from([self._seed])
        if not any(map(self._is_wide, self._found)):
            # Trouble on one instance goes with a change in all, unless each does harm of its own.
            wide = [each for each in self._wide(self._seed.place.job) if each.is_marked]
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

    def _is_local(self, departure: Departure) -> bool:
        return self._instances(departure) <= 1 or not self._is_wide(departure)

    def _is_outward(self, departure: Departure) -> bool:
        return self._instances(departure) <= _FEW_INSTANCES or self._is_wide(departure)

    def _timely(self, filed: DepartureIndex) -> Iterator[Departure]:
        began, reach = self._seed.began, spread(self._seed)
        lasting = filed.lasting_at(self._time)
        return (
            each for each in lasting if abs(each.began - began) <= max(reach, 2 * each.interval)
        )

    def _alike(self, kin: DepartureIndex) -> Iterator[Departure]:
        return islice(self._timely(kin), self._most_alike)

    def _of_kins(self, job: str, fewest: float) -> list[Departure]:
        time, kins = self._time, self._links.kins[job].values()
        enough = (kin for kin in kins if kin.until > time and kin.count_at(time) >= fewest)
        return [each for kin in enough for each in self._alike(kin)]

    def _wide(self, job: str) -> list[Departure]:
        return [*filter(self._is_wide, self._outward(job))]

    def _outward(self, job: str) -> list[Departure]:
        """Those of the job that may harm another."""
        if job not in self._outwards:
            is_small = self._links.jobs[job].instances <= _FEW_INSTANCES
            fewest = 1 if is_small else self._links.fewest_wide(job)
            self._outwards[job] = self._of_kins(job, fewest)
        return self._outwards[job]

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._opened
        self._opened.add(key)
        return is_new

    def _linked(self, departure: Departure) -> Iterator[Departure]:
        links, place, is_wide = self._links, departure.place, self._is_wide(departure)
        job, own = place.job, (place.job, place.instance)
        # In a large fleet some instance always has a harmless change, so that alone links nothing.
        if departure.harm and self._is_new("kin", departure.kin):
            yield from self._alike(links.kin_of(job, departure.kin, departure.harm))
        if is_wide and self._is_new("wide", job):
            yield from self._wide(job)
        if not is_wide and self._is_new("instance", own):
            yield from filterfalse(self._is_wide, self._timely(links.places[own]))
        if place.host and self._is_local(departure) and self._is_new("host", place.host, job):
            neighbours = self._timely(links.places[place.host])
            yield from (
                each for each in neighbours if each.place.job != job and self._is_local(each)
            )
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
        before, links = min(each.began for each in ours + theirs), self._links
        for pair in product(self._metrics(ours), self._metrics(theirs)):
            if (key := (*pair, before)) not in links.relations:
                first, second = (links.registry.ripples[each] for each in pair)
                links.relations[key] = are_related(first, second, before)
            if links.relations[key]:
                return True
        return False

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

    def _metrics(self, departures: list[Departure]) -> list[int]:
        ranked = sorted((each for each in departures if each.size), key=lambda each: -each.bits)
        names = {(each.place.job, metric_of(each.stream), each.field): None for each in ranked}
        keys = [key_of(*name) for name in [*names][:_TESTED_METRICS]]
        return [key for key in keys if key in self._links.registry.ripples.numbers]
