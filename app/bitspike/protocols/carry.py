"""A derived stream's unfinished rows, as the store keeps them."""

import msgspec

from bitspike.errors import DamagedState
from bitspike.protocols.histograms import Histogram
from bitspike.protocols.members import Member
from bitspike.protocols.parts import COUNT, INFINITY, SUM, Parts
from bitspike.protocols.rounds import Rounds
from bitspike.protocols.windows import Windows


class Carry(msgspec.Struct, array_like=True, tag=2, gc=False):
    """The tag is the format's version. Members and their parts are keyed by `Route.member`."""

    members: dict[int, Member] = {}
    parts: dict[int, Parts] = {}
    windows: Windows | None = None
    rounds: Rounds | None = None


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


class _FirstCarry(msgspec.Struct, array_like=True, tag=1):
    members: dict[int, Member]
    parts: dict[int, _NamedParts]
    windows: Windows | None


_decode = msgspec.msgpack.Decoder(Carry | _FirstCarry).decode
_encode = msgspec.msgpack.Encoder().encode


def read_carry(stored: bytes | None) -> Carry:
    try:
        carry: Carry | _FirstCarry = _decode(stored) if stored else Carry()
    except msgspec.DecodeError as error:
        raise DamagedState(f"the stream's unfinished rows cannot be read: {error}") from error
    if isinstance(carry, _FirstCarry):
        parts = {key: each.migrated() for key, each in carry.parts.items()}
        return Carry(carry.members, parts, carry.windows)
    for key, each in carry.parts.items():
        each.expected = each.expected or _usual_parts(carry.members.get(key))
    return carry


def write_carry(carry: Carry) -> bytes:
    """Uses up `carry`. Parts that the last reading implies are left out, which saves a third."""
    for key, each in carry.parts.items():
        if each.expected == _usual_parts(carry.members.get(key)):
            each.expected = []
    return _encode(carry)


def _usual_parts(member: Member | None) -> list[float]:
    if member is not None and isinstance(member.reading, Histogram) and member.reading.bounds:
        return [COUNT, SUM, *member.reading.bounds, INFINITY]
    return [COUNT, SUM]
