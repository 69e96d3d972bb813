"""Routing and assembly with no server: the rows that each stream would be given."""

from collections import Counter, defaultdict

import numpy as np

from bitspike.protocols import remote_write
from bitspike.protocols.plan import Plan
from bitspike.protocols.router import Router
from bitspike.protocols.routing import Decider
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import DELTAS, Delta
from tests.protocols.wire import request_v2, write_request

NOW = 1_800_000_000


def by_series(samples):
    """The samples that are kept, as times and values under what describes their series."""
    samples.read_rest()
    found = defaultdict(list)
    for row in np.flatnonzero(samples.kept).tolist():
        series, point = samples.describe(row), samples.points[row]
        value = samples.histograms.get(row, point["value"].item())
        if series.kind in DELTAS and 0 < point["start"] < point["time"] and value == value:
            value = Delta(point["start"], value)
        found[series].append((point["time"].item(), value))
    return dict(found)


class Pipeline:
    def __init__(self, **settings):
        self.settings = IngestSettings(**settings)
        self.router = Router(Decider(self.settings, "adaptive"))
        self.carries = {}
        self.sources = {}
        self.rows = defaultdict(list)
        self.ended = set()
        self.skipped = Counter()

    def plan(self, samples):
        if samples.has_rest:
            samples.read_rest()
            self.router.learn_types({}, samples.types)
        return Plan(samples, self.router.number(samples), self.router, self.settings.wait)

    def take(self, samples):
        plan = self.plan(samples)
        arrivals = plan.arrivals
        for at in np.argsort(arrivals.times, kind="stable"):
            source = arrivals.sources[at]
            assert (arrivals.ids[at], arrivals.stamps[at]) == (source.id, source.stamp)
            self.sources[source.name] = source
            if np.isnan(arrivals.values[at]):
                self.ended.add(source.name)
            else:
                row = {"time": arrivals.times[at], "value": arrivals.values[at]}
                self.rows[source.name].append(row)
        for derived in arrivals.derived:
            name = derived.source.name
            self.sources[name] = derived.source
            times, columns, self.carries[name] = derived.assemble(self.carries.get(name))
            self.skipped.update(derived.skipped)
            for time, *values in zip(times, *columns.values(), strict=True):
                self.rows[name].append({"time": time, **dict(zip(columns, values, strict=True))})
            if derived.ended:
                self.ended.add(name)
        self.skipped += samples.skipped
        return plan

    def write(self, *series):
        return self.take(remote_write.decode(write_request(series), NOW))

    def write_v2(self, *series, **options):
        return self.take(remote_write.decode(request_v2(series, **options), NOW, 2))

    def column(self, name, field="value"):
        return [row[field] for row in self.rows[name]]
