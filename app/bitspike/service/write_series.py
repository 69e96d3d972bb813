"""One series' samples, where the table cannot take them as they are."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bitspike.errors import BitspikeError, Conflict
from bitspike.model.batch import Batch, Column
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Derived, Ingested, Source, late_problem
from bitspike.service.commands import BASE_WEIGHT, Command, EndSeries, first_retained_row
from bitspike.service.draft import Draft
from bitspike.service.following import config_after, follow
from bitspike.service.history import History, RetainedRows
from bitspike.service.kinds import asked_config, with_kind
from bitspike.service.timeline import place
from bitspike.shards.catalogue import View
from bitspike.shards.head import config_of, first_skips, with_skipped
from bitspike_core.arrays import Floats
from bitspike_core.table.figures import INTERVAL, LAST_VALUE, ROWS, TIMESTAMP
from bitspike_core.table.moves import note_moves
from bitspike_core.table.samples import are_in_turn


@dataclass(slots=True)
class WriteSeries(Command):
    source: Source
    times: Floats
    """In order."""
    values: Floats
    derived: Derived | None = None
    """In place of times and values."""

    may_erase = True

    @property
    def weight(self) -> int:
        return BASE_WEIGHT + len(self.times)

    def first_row_needed(self, view: View) -> int | None:
        """Unless the samples simply go on, with the model that the stream has."""
        head, figures = view.head, view.figures
        if head.source not in (None, asked_config(head, self.source)) or head.aside:
            return first_retained_row(view)
        is_finite = np.isfinite(self.values)
        times, values = self.times[is_finite], self.values[is_finite]
        # At no moment is a leap more doubtful than at 0.
        is_usual = are_in_turn(figures, times, values, 0.0)
        is_usual = is_usual and self._config_for(view, values) == head.config
        return None if is_usual else first_retained_row(view)

    def apply(self, draft: Draft) -> Ingested:
        source = self.source
        if is_new := draft.head is None:
            draft.create(config_of(source.config), source.labels, source.config, source.basis)
        try:
            self._follow_source(draft)
            if self.derived is None:
                ingested, ended = self._write_plain(draft), np.isnan(self.values[-1])
            else:
                ingested, ended = self._write_derived(draft, self.derived), self.derived.ended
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
        head = draft.open_head()
        earlier, config = (head.source, head.labels), follow(head, self.source)
        if earlier != (head.source, head.labels):
            draft.touch()
        if config is not None:
            _change_config(draft, self._config_for(draft.view(), self.values[:0], config))

    def _config_for(self, view: View, values: Floats, config: str | None = None) -> str:
        return config_after(view.head, view.figures, self.source, values, config)

    def _write_plain(self, draft: Draft) -> Ingested:
        head, figures, is_finite = draft.open_head(), draft.figures, np.isfinite(self.values)
        times, values, ingested = self.times[is_finite], self.values[is_finite], Ingested()
        latest, aside, confirmed = figures.item(TIMESTAMP), list(head.aside), 0
        if aside or not are_in_turn(figures, times, values, draft.now):
            interval = figures.item(INTERVAL)
            placed = place(times, values, aside, _history(draft), latest, interval, draft.now)
            times, values, latest, aside = placed.times, placed.values, placed.latest, placed.aside
            ingested.resent, ingested.skipped = placed.resent, placed.skipped
            confirmed = placed.confirmed
        if len(times):
            batch = Batch(len(times), {LONE_FIELD: values}, times)
            _change_config(draft, self._config_for(draft.view(), values))
            draft.figures[TIMESTAMP] = latest
            draft.learn(batch, pairs=False)
            note_moves(draft.figures, values)
        if aside != list((head := draft.open_head()).aside):
            head.aside = tuple(aside)
            draft.touch()
        ingested.accepted = len(times)
        ingested.skipped += Counter(not_finite=int(np.isinf(self.values).sum()))
        if late := ingested.skipped["late"]:
            ingested.rejected = late
            ingested.problem = late_problem(self.name, late, latest)
        shown = ingested.skipped.copy()
        shown["set_aside"] -= confirmed
        _show_skipped(draft, ingested, shown)
        return ingested

    def _write_derived(self, draft: Draft, derived: Derived) -> Ingested:
        head = draft.open_head()
        rows = derived.assemble(head.unfinished)
        columns: dict[str, Column] = {
            name: np.array(column, float) for name, column in rows.columns.items()
        }
        if rows.times:
            # The `Unfinished` has told resends apart, and knows if the times have been set back.
            latest, draft.figures[TIMESTAMP] = draft.figures[TIMESTAMP], np.nan
            try:
                draft.learn(Batch(len(rows.times), columns, np.array(rows.times, float)), False)
            except BitspikeError:
                draft.figures[TIMESTAMP] = latest
                raise
        if rows.unfinished != head.unfinished:
            head.unfinished = rows.unfinished
            draft.touch()
        _show_skipped(draft, ingested := Ingested(len(rows.times)), Counter(rows.skipped))
        return ingested


def _history(draft: Draft) -> History:
    first, n = first_retained_row(draft.view()), int(draft.figures[ROWS])
    return RetainedRows(draft.kept.entries, draft.recent, first, n).history()


def _change_config(draft: Draft, text: str) -> None:
    """A new model learns the history. If no one was told of the old one's results, they go too."""
    head, config = draft.open_head(), config_of(text)
    try:
        draft.reconfigure(config)
    except Conflict:
        history, moves = _history(draft), draft.figures[LAST_VALUE:TIMESTAMP].copy()
        is_kind_alone = with_kind(head.config, False) == with_kind(text, False)
        is_untold = not head.opened and not any(span.has_replies for span in head.spans)
        if is_kind_alone and is_untold and history.batch.size == history.n:
            draft.rescore(config, history)
            draft.figures[LAST_VALUE:TIMESTAMP] = moves
        else:
            draft.remodel(config, history)


def _show_skipped(draft: Draft, ingested: Ingested, counts: Counter[str]) -> None:
    if any(counts.values()):
        head = draft.open_head()
        ingested.first_skips += first_skips(head, counts)
        head.skipped, head.skipped_at = with_skipped(head, counts), draft.now
        draft.touch()
