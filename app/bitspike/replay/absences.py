"""What a server does when a series stops, here by the samples' times in place of its clock."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bitspike.service.commands import Command, EndSeries
from bitspike.service.draft import Draft
from bitspike.shards.catalogue import Catalogue, View
from bitspike_core.table.figures import ROWS, TIMESTAMP


@dataclass(slots=True)
class _OpenSilence(Command):
    seconds: float

    def needs_model(self, view: View) -> bool:
        return False

    def apply(self, draft: Draft) -> None:
        n, at = int(draft.figures[ROWS]), draft.figures.item(TIMESTAMP) + self.seconds
        draft.record_events(draft.watch.open_silence(n, at, self.seconds))


def overdue(catalogue: Catalogue, clock: float, idle_after: float) -> Iterator[Command]:
    """A query shows no stale markers, so a series is known to have ended only once it is idle."""
    facts, idle = catalogue.facts, clock - catalogue.figures[:, TIMESTAMP]
    has_limit = facts["silence_after"] > 0
    is_idle = ~has_limit & facts["is_series"] & (facts["severity"] > 0) & (idle > idle_after)
    for slot in np.flatnonzero(is_idle).tolist():
        yield EndSeries(catalogue.heads[slot].name)
    is_silent = has_limit & ~facts["silent"] & (idle > facts["silence_after"])
    for slot in np.flatnonzero(is_silent).tolist():
        yield _OpenSilence(catalogue.heads[slot].name, float(facts["silence_after"][slot]))
