"""A departure as evidence of a fault, and what it weighs.

A series weighs 1 if it has doubled or halved, with a critical score, to a level that its kin does
not usually have, and has stayed there.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from bitspike.situations.identity import Place, is_room, subsystem_of
from bitspike_core.situations.departures import AVAILABILITY, ERRORS, FIRST_ROWS, NO_HARM, OUTAGE

_LEAST_SHARE, _FULL_SHARE = 0.1, 0.5
_LASTING_SECONDS, _BRIEF_SECONDS = 300.0, 30.0
_MARKED = 0.4
_MATURE_SECONDS = 86_400.0
_FAMILIAR, _FAMILIAR_HARM = 0.5, 0.75
"""What a departure keeps of its weight within its kin's range. The first takes a day to earn."""
_PER_DOUBLING, _VASTEST = 0.25, 1 / 32
_RAREST, _TELLING_ROWS = 1.5, 5
_BENIGN, _COARSE = 0.4, 0.6
_MANY_ERRORS = 20


class Departure(Struct, kw_only=True, eq=False):
    """One line's, or an instance's silence, or what an incident said."""

    id: int
    """Its stream's."""
    index: int
    """Its field's; negative if it is of no line."""
    stream: str
    labels: dict[str, str]
    field: str | None
    place: Place
    kin: int
    began: float
    harm: int = NO_HARM
    """NO_HARM also if it moved the harmless way."""
    is_rate: bool = False
    is_born: bool = False
    is_sure: bool = False
    """At full weight it pages by itself, however noisy its job is."""
    sentence: str = ""
    """If it is not simply a rise or a fall."""
    interval: float = 60.0
    at: float = -math.inf
    """Of its latest report, as the next five are."""
    usual: float = math.nan
    level: float = math.nan
    bits: float = 0.0
    size: float = 0.0
    """What it will weigh if it lasts."""
    weights: list[tuple[float, float]] = []
    """Each from its time on."""
    ended: float | None = None
    resolution: str = "recovered"
    case: str | None = None
    judged_at: float = -math.inf
    """When it was last judged in a large group."""
    noise: tuple[float, float] = (0.0, 0.0)
    """The most that its group has weighed: all of it, and its harm alone."""

    def weight_at(self, time: float) -> float:
        if self.ended is not None and time >= self.ended:
            return 0.0
        return next((weight for at, weight in reversed(self.weights) if at <= time), 0.0)

    def reweigh(self, time: float, weight: float) -> None:
        """A long departure keeps its first weights and its latest."""
        self.at = time
        self.weights[2 * FIRST_ROWS :] = [(time, weight)]

    @property
    def is_marked(self) -> bool:
        """Slighter ones are everywhere. They add weight, but tie nothing together."""
        return self.size >= _MARKED or self.top_weight >= _MARKED

    @property
    def top_weight(self) -> float:
        return max((weight for _, weight in self.weights), default=0.0)


def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def share_of(usual: float, level: float, harm: int) -> float:
    """A change as a share of the larger value. Availability is measured by what it lacks."""
    if harm == AVAILABILITY and level < usual:
        whole = 1.0 if usual <= 1.01 else 100.0
        if 0.9 * whole < usual <= 1.01 * whole:
            usual, level = max(whole - usual, 0.01 * whole), whole - level
            return max(level - usual, 0.0) / max(level, usual)
    return min(abs(level - usual) / (max(abs(usual), abs(level)) or 1.0), 1.0)


def harm_done(harm: int, side: float) -> int:
    return harm if (side < 0) == (harm >= AVAILABILITY) else NO_HARM


def lasting(rows: int, seconds: float) -> float:
    by_rows = ramp(rows, FIRST_ROWS / 2, FIRST_ROWS) * min(seconds / _BRIEF_SECONDS, 1.0)
    return max(by_rows, ramp(seconds, _LASTING_SECONDS / 2, 0.95 * _LASTING_SECONDS))


def size_of(line: np.void, level: float, harm: int, stream: str) -> float:
    """From how large it is and how rare. Harm counts for more than other change."""
    usual, critical = float(line["usual"]), float(line["critical_at"])
    novelty, counts_errors = _novelty(line, level), harm == ERRORS and line["is_rate"]
    if counts_errors:
        usual = max(usual, float(line["kin_trickle"]))
        level = max(min(level, float(line["sum"] / line["span"])), usual)
    share = share_of(usual, level, harm)
    doublings = -math.log2(max(1 - share, _VASTEST))
    size = ramp(share, _LEAST_SHARE, _FULL_SHARE) + _PER_DOUBLING * max(doublings - 1, 0)
    if not line["needs_novelty"]:
        maturity = ramp(float(line["age"]), 0.0, _MATURE_SECONDS)
        novelty = max(novelty, _FAMILIAR_HARM if harm else _FAMILIAR * maturity)
    if not harm:
        # Any first step of a flat series scores very high, so that earns no more here.
        size *= min(float(line["peak"]) / critical, 1.0) * novelty
        # More free space is good news, and less is judged by its limit.
        return size * _BENIGN if is_room(stream) or _is_benign(line, level) else size
    size *= novelty * (_COARSE if line["is_coarse"] else 1.0)
    size *= min(max(float(line["peak"]), float(line["bits"]) / _TELLING_ROWS) / critical, _RAREST)
    if counts_errors and line["interval"] > 0:
        errors = (level - usual) * float(line["interval"]) * max(int(line["span"]), FIRST_ROWS)
        size *= min(errors / _MANY_ERRORS, 1.0)
    return min(size, 1.0) if harm == OUTAGE else size


def _novelty(line: np.void, level: float) -> float:
    low, high = float(line["kin_low"]), float(line["kin_high"])
    beyond, width = max(level - high, low - level), high - low + float(line["reach"])
    return ramp(beyond, 0.0, 0.5 * width) if width > 0 else float(beyond > 0)


def _is_benign(line: np.void, level: float) -> bool:
    """Caches empty, settings change, and a new instance may simply be a larger one."""
    is_setting = line["kin_low"] == line["kin_high"]
    return bool(line["is_born"] or (not line["is_rate"] and (level < line["usual"] or is_setting)))


def total_weight(weighted: Iterable[tuple[Departure, float]]) -> float:
    """Series of one subsystem tend to move together, and siblings even more, so each adds less."""
    kins: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for departure, weight in weighted:
        if weight:
            kins[departure.place.job, subsystem_of(departure.stream)][departure.kin].append(weight)
    total = 0.0
    for metric in kins.values():
        each = (max(own) * (1 + math.log2(sum(own) / max(own)) / 4) for own in metric.values())
        total += sum(weight / rank for rank, weight in enumerate(sorted(each, reverse=True), 1))
    return total
