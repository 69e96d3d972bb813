"""A derived stream's unfinished rows, as the store keeps them."""

import math
from collections.abc import Iterator

import msgspec

from bitspike.errors import DamagedState
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.idle import Idle
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.parts import COUNT, INFINITY, SUM, Parts
from bitspike.protocols.rounds import Rounds
from bitspike.protocols.trials import Trial
from bitspike.protocols.windows import Windows

_VERSION = 2
_TRUE = msgspec.msgpack.encode(True)


class Aside(msgspec.Struct, array_like=True, gc=False):
    """A point, or the parts of a scrape, whose time is in doubt."""

    member: int
    time: float
    amount: Amount = 0.0
    start: float | None = None
    parts: list[float] = []
    values: list[float] = []


class Unfinished(msgspec.Struct, array_like=True, tag=_VERSION, gc=False):
    """Members and their parts are keyed by `Route.member`."""

    members: dict[int, Member] = {}
    parts: dict[int, Parts] = {}
    windows: Windows | None = None
    rounds: Rounds | None = None
    aside: list[Aside] = []
    trial: Trial | None = None
    idle: Idle | None = None
    is_waiting: bool = False
    """Whether time alone may change it. This comes last, to be read without decoding."""

    def newest(self) -> float:
        """The stream's clock."""
        newest = -math.inf
        for member in self.members.values():
            if member.time > newest:
                newest = member.time
        for parts in self.parts.values():
            if (time := parts.newest()) > newest and time >= 0:
                newest = time
        return newest

    def times(self) -> Iterator[float]:
        """Of all that it holds. The rows that it will make are later than the least."""
        yield from (member.time for member in self.members.values())
        yield from (each.time for each in self.aside)
        for parts in self.parts.values():
            yield from parts.pending
        for window in self.windows.open.values() if self.windows else ():
            yield window.start
        for suspect in self.trial.suspects.values() if self.trial else ():
            yield from suspect.scrapes

    def forget_members(self) -> None:
        self.members, self.parts = {}, {}
        self.windows = self.rounds = self.idle = None


class _NamedParts(msgspec.Struct, array_like=True):
    latest: dict[str, float]
    pending: dict[float, dict[str, float]]
    joined_through: float

    def migrated(self) -> Parts:
        def part(name: str) -> float:
            return COUNT if name == "count" else SUM if name == "sum" else float(name)

        pending = {
            time: {part(name): value for name, value in scrape.items()}
            for time, scrape in self.pending.items()
        }
        return Parts(sorted(map(part, self.latest)), pending, self.joined_through)


class _FirstUnfinished(msgspec.Struct, array_like=True, tag=1):
    members: dict[int, Member]
    parts: dict[int, _NamedParts]
    windows: Windows | None


_decode = msgspec.msgpack.Decoder(Unfinished | _FirstUnfinished).decode
_encode = msgspec.msgpack.Encoder().encode


def read_unfinished(stored: bytes | None) -> Unfinished:
    try:
        unfinished: Unfinished | _FirstUnfinished = _decode(stored) if stored else Unfinished()
    except msgspec.DecodeError as error:
        raise DamagedState(f"the stream's unfinished rows cannot be read: {error}") from error
    if isinstance(unfinished, _FirstUnfinished):
        parts = {key: each.migrated() for key, each in unfinished.parts.items()}
        return Unfinished(unfinished.members, parts, unfinished.windows)
    for key, each in unfinished.parts.items():
        each.expected = each.expected or _usual_parts(unfinished.members.get(key))
    return unfinished


def write_unfinished(unfinished: Unfinished) -> bytes:
    """Uses it up. Parts that the last reading implies are left out, which saves a third."""
    for key, each in unfinished.parts.items():
        if each.expected == _usual_parts(unfinished.members.get(key)):
            each.expected = []
    if not (unfinished.aside or unfinished.trial or unfinished.idle):
        return _encode(
            (_VERSION, unfinished.members, unfinished.parts, unfinished.windows, unfinished.rounds)
        )
    unfinished.is_waiting = unfinished.trial is not None or bool(
        unfinished.idle and unfinished.idle.heard_at
    )
    return _encode(unfinished)


def is_waiting(stored: bytes) -> bool:
    """Now and then it is true of an `Unfinished` that is not."""
    return stored.endswith(_TRUE)


def _usual_parts(member: Member | None) -> list[float]:
    if member is not None and isinstance(member.reading, Histogram) and member.reading.bounds:
        return [COUNT, SUM, *member.reading.bounds, INFINITY]
    return [COUNT, SUM]
