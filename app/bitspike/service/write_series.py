"""One series' samples, where the table cannot take them as they are."""

from dataclasses import dataclass

import numpy as np

from bitspike.errors import BitspikeError, Conflict
from bitspike.model.batch import Batch, Column
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Derived, Ingested, Source
from bitspike.service.commands import Command, EndSeries
from bitspike.service.draft import Draft
from bitspike.shards.head import config_of
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import TIMESTAMP


@dataclass(slots=True)
class WriteSeries(Command):
    source: Source
    times: Floats
    """In order."""
    values: Floats
    derived: Derived | None = None
    """In place of times and values."""

    @property
    def weight(self) -> int:
        return Command.weight.fget(self) + len(self.times)  # type: ignore[attr-defined,no-any-return]

    def apply(self, draft: Draft) -> Ingested:
        source = self.source
        if is_new := draft.head is None:
            draft.create(config_of(source.config), source.labels, source.config)
        try:
            self._follow_source(draft)
            ingested, ended = self._write(draft)
        except BitspikeError:
            if is_new:
                draft.cancel_creation()
            raise
        if ended and is_new and not ingested.accepted:
            draft.cancel_creation()
        elif ended:
            EndSeries(self.name).apply(draft)
        return ingested

    def _follow_source(self, draft: Draft) -> None:
        """Take a source's config only when it changes, so that one set by hand lasts until then."""
        head, source = draft.open_head(), self.source
        if head.source not in (None, source.config):
            try:
                draft.reconfigure(config_of(source.config))
            except Conflict:
                draft.remodel(config_of(source.config))
        if (head.source, head.labels) != (source.config, source.labels):
            head.source, head.labels = source.config, source.labels
            draft.touch()

    def _write(self, draft: Draft) -> tuple[Ingested, bool]:
        head = draft.open_head()
        if self.derived is None:
            present = self.values == self.values
            times, columns = self.times[present], {LONE_FIELD: self.values[present]}
            carry, ended = head.carry, not present[-1]
        else:
            listed, values, carry = self.derived.assemble(head.carry)
            times, ended = np.array(listed, float), self.derived.ended
            columns = {name: np.array(column, float) for name, column in values.items()}
        before = np.fmax.accumulate(np.concatenate((draft.figures[TIMESTAMP, None], times)))[:-1]
        new = ~(times <= before)
        if new.any():
            kept: dict[str, Column] = {name: column[new] for name, column in columns.items()}
            draft.learn(Batch(int(new.sum()), kept, times[new]), pairs=False)
        if carry != head.carry:
            head.carry = carry
            draft.touch()
        return Ingested(int(new.sum()), int((~new).sum())), ended
