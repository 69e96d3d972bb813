"""Moving a trial's samples to streams of their own: they are written there, and then forgotten."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bitspike.protocols.listed import Listed, keys_of
from bitspike.protocols.samples import Point, SeriesName
from bitspike.protocols.trials import Trial
from bitspike.protocols.unfinished import read_unfinished, write_unfinished
from bitspike.service.commands import Command
from bitspike.service.draft import Draft
from bitspike.shards.catalogue import View
from bitspike_core.table.figures import ROWS


class Released(Listed):
    def __init__(self, series: Sequence[tuple[SeriesName, list[Point]]], now: float) -> None:
        names = [each for each, _ in series]
        numbers = np.arange(len(series)).repeat([len(points) for _, points in series])
        times, values = np.array([point for _, points in series for point in points]).T
        super().__init__(names, keys_of(names), (numbers, times, values), now)


@dataclass(slots=True)
class ForgetReleased(Command):
    """A stream that was made only to hold the samples goes with them."""

    released: Trial

    may_erase = True

    def needs_model(self, view: View) -> bool:
        return False

    def apply(self, draft: Draft) -> None:
        if (
            draft.head is None
            or (unfinished := read_unfinished(draft.head.unfinished)).trial is None
        ):
            return
        unfinished.trial.remove(self.released)
        if not unfinished.trial.suspects:
            if not draft.figures[ROWS]:
                draft.delete("deleted")
                return
            unfinished.trial = None
            unfinished.forget_members()
        draft.head.unfinished = write_unfinished(unfinished)
        draft.touch()
