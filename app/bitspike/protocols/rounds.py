"""Combines an application's instances into one row each time that all of them have reported.

A lone instance gets a row for each reading, with no delay, and so does its successor. A level is
never used twice, so an instance that has gone is not counted beside the one that replaced it.
"""

from collections.abc import Mapping
from functools import reduce
from operator import add

import msgspec

from bitspike.protocols.members import Member
from bitspike.protocols.rules import Aggregate
from bitspike.protocols.samples import Point

_OVERDUE = 1.5
"""An instance that is silent for this many intervals has gone."""
_LONGEST_ROUND = 2
"""Intervals. Instances that keep starting cannot hold a row back for longer."""


class Rounds(msgspec.Struct, array_like=True):
    awaited: list[int] = []
    reported: set[int] = set()
    """The members that have a level which no row has used."""
    opened: float = 0.0
    """When the first of those reported."""
    last_row: float = -1.0

    def report(self, key: int, members: Mapping[int, Member], aggregate: Aggregate) -> Point | None:
        """Take in a member's latest reading, and return the row that it completes."""
        reporter = members[key]
        time = reporter.time
        if reporter.level is None or time <= self.last_row:
            self.reported.discard(key)
            return None
        if not self.reported:
            self.opened = time
        self.reported.add(key)

        def is_live(other: int) -> bool:
            member = members.get(other)
            if member is None or member.reading is None:
                return False
            return time - member.time < _OVERDUE * max(member.interval, reporter.interval)

        while self.awaited and (self.awaited[-1] in self.reported or not is_live(self.awaited[-1])):
            self.awaited.pop()
        if self.awaited and time - self.opened < _LONGEST_ROUND * reporter.interval:
            return None
        self.reported = set(filter(is_live, self.reported))
        return self.close(members, aggregate, time)

    def close(self, members: Mapping[int, Member], aggregate: Aggregate, time: float) -> Point:
        """The row of those that have reported."""
        present = sorted(self.reported)
        levels = [level for other in present if (level := members[other].level) is not None]
        self.awaited, self.reported, self.last_row = present, set(), time
        total = reduce(add, levels)
        return time, total * (1 / len(levels)) if aggregate == "mean" else total
