"""Routing and assembly with no server: the rows that each stream would be given."""

from collections import Counter, defaultdict

import numpy as np

from bitspike.protocols import remote_write
from bitspike.protocols.assembly import Assembly, Terms
from bitspike.protocols.plan import Plan
from bitspike.protocols.router import Router
from bitspike.protocols.routing import Decider
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.samples import DELTAS, Delta
from bitspike.protocols.trials import Verdict
from tests.protocols.wire import request_v2, write_request

NOW = 1_800_000_000
DAY = 86_400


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
        self.router = Router(Decider(self.settings, {}))
        self.now = NOW + 100 * DAY
        """Long after the samples, which are then a history."""
        self.up_since = self.now
        self.trials = {}
        self.rejected = 0
        self.unfinished = {}
        self.sources = {}
        self.rows = defaultdict(list)
        self.ended = set()
        self.skipped = Counter()

    def plan(self, samples):
        if samples.has_rest:
            samples.read_rest()
            self.router.learn_types({}, samples.types)
        terms = Terms(self.settings.wait, self.now, self.up_since)
        return Plan(samples, self.router.number(samples), self.router, terms)

    def take(self, samples):
        plan = self.plan(samples)
        arrivals = plan.arrivals
        for at in np.argsort(arrivals.times, kind="stable"):
            source = arrivals.sources[at]
            assert (arrivals.ids[at], arrivals.stamps[at]) == (source.id, source.stamp)
            self.sources[source.name] = source
            if np.isnan(arrivals.values[at]):
                self.ended.add(source.name)
            elif np.isinf(arrivals.values[at]):
                self.skipped["not_finite"] += 1
            else:
                row = {"time": arrivals.times[at], "value": arrivals.values[at]}
                self.rows[source.name].append(row)
        for batch in plan.batches:
            for assembly in batch:
                self._assemble(assembly)
        self.skipped += samples.skipped
        return plan

    def _assemble(self, assembly):
        self.derive(assembly)
        self.skipped.update(assembly.skipped)
        self.rejected += assembly.rejected
        self.trials[assembly.source.name] = assembly
        self._acquit(assembly, 0)

    def _acquit(self, assembly, quiet):
        if assembly.trial and assembly.trial.verdict(self.settings.wait, quiet) is Verdict.AS_NAMED:
            self._assemble(Assembly(assembly.route, assembly.terms, acquits=True))

    def rest(self, seconds):
        """Nothing arrives for this long."""
        for assembly in list(self.trials.values()):
            self._acquit(assembly, seconds)

    def derive(self, derived):
        name = derived.source.name
        self.sources[name] = derived.source
        times, columns, self.unfinished[name], _ = derived.assemble(self.unfinished.get(name))
        for time, *values in zip(times, *columns.values(), strict=True):
            self.rows[name].append({"time": time, **dict(zip(columns, values, strict=True))})
        if derived.ended:
            self.ended.add(name)

    def write(self, *series):
        return self.take(remote_write.decode(write_request(series), NOW))

    def write_v2(self, *series, **options):
        return self.take(remote_write.decode(request_v2(series, **options), NOW, 2))

    def column(self, name, field="value"):
        return [row[field] for row in self.rows[name]]
