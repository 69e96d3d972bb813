"""Routing and assembly with no server: the rows that each stream would be given."""

from collections import Counter, defaultdict

from bitspike.protocols import remote_write
from bitspike.protocols.plan import Plan
from bitspike.protocols.routing import Router
from bitspike.protocols.rules import IngestSettings
from tests.protocols.wire import write_request

NOW = 1_800_000_000


class Pipeline:
    def __init__(self, **settings):
        self.settings = IngestSettings(**settings)
        self.router = Router(self.settings, "adaptive")
        self.carries = {}
        self.sources = {}
        self.rows = defaultdict(list)
        self.skipped = Counter()

    def take(self, samples):
        plan = Plan(samples, self.router, self.settings.wait)
        for write in plan.writes:
            name, batch = write.source.name, write.batch
            self.sources[name] = write.source
            if write.assemble:
                batch, self.carries[name] = write.assemble(self.carries.get(name))
                self.skipped += write.assemble.skipped
            for row in range(batch.size if batch else 0):
                fields = {field: column[row] for field, column in batch.columns.items()}
                self.rows[name].append({"time": batch.timestamps[row], **fields})
        self.skipped += samples.skipped
        return plan

    def write(self, *series):
        return self.take(remote_write.decode(write_request(series), NOW))

    def column(self, name, field="value"):
        return [row[field] for row in self.rows[name]]
