"""Moving a trial's samples to streams of their own: they are written there, and then forgotten."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from bitspike.protocols.carry import read_carry, write_carry
from bitspike.protocols.samples import Point, Samples, Series
from bitspike.protocols.trials import Trial
from bitspike.service.commands import Command
from bitspike.service.draft import Draft
from bitspike.shards.catalogue import View
from bitspike_core.table.figures import ROWS
from bitspike_core.wire.points import ENDED, POINT, READ


class Released(Samples):
    def __init__(self, series: Sequence[tuple[Series, list[Point]]], now: float) -> None:
        self._series = [each for each, _ in series]
        counts = [len(points) for _, points in series]
        digests = (hashlib.blake2b(orjson.dumps(each[:3]), digest_size=16) for each in self._series)
        keys = np.frombuffer(b"".join(each.digest() for each in digests), np.uint64)
        points = np.zeros(sum(counts), POINT)
        points["key"] = keys.reshape(-1, 2).repeat(counts, axis=0)
        points["place"][:, 0] = np.arange(len(series)).repeat(counts)
        points["time"], points["value"] = np.array([x for _, own in series for x in own]).T
        points["state"] = np.where(np.isnan(points["value"]), ENDED, READ)
        super().__init__(points, now)

    def describe(self, row: int) -> Series:
        return self._series[self.place(row)[0]]

    def _explain(self, row: int) -> str:
        raise AssertionError("these samples were read before")

    def release(self) -> None:
        """Nothing was parsed."""


@dataclass(slots=True)
class ForgetReleased(Command):
    """A stream that was made only to hold the samples goes with them."""

    released: Trial

    may_erase = True

    def needs_model(self, view: View) -> bool:
        return False

    def apply(self, draft: Draft) -> None:
        if draft.head is None or (carry := read_carry(draft.head.carry)).trial is None:
            return
        carry.trial.remove(self.released)
        if not carry.trial.suspects:
            if not draft.figures[ROWS]:
                draft.delete("deleted")
                return
            carry.trial = None
            carry.forget_members()
        draft.head.carry = write_carry(carry)
        draft.touch()
