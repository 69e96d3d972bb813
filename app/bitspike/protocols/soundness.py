"""Whether a carry from outside is one that assembling can go on from. Decoding checks its types."""

from bitspike.protocols.carry import Carry
from bitspike.protocols.histograms import Histogram, are_increasing
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.samples import YEAR


def is_sound(carry: Carry, latest: float) -> bool:
    """As samples with times up to `latest` from a Prometheus could have left it."""
    windows = list(carry.windows.open.values()) if carry.windows else []
    amounts: list[Amount | None] = [window.integral for window in windows]
    for member in carry.members.values():
        amounts += (member.reading, member.level)
    suspects = carry.trial.suspects.values() if carry.trial else ()
    return (
        carry.idle is None
        and all(0 <= time <= latest for time in carry.times())
        and len({type(amount) for amount in amounts if amount is not None}) <= 1
        and all(map(_is_sound_amount, amounts))
        and all(map(_is_sound_member, carry.members.values()))
        and all(each.seconds > 0 and each.start < each.end for each in windows)
        and all(len(each.parts) == len(each.values) for each in carry.aside)
        and all(each.scrapes and each.requests for each in suspects)
        and (carry.trial is None or bool(suspects))
        and (carry.rounds is None or carry.rounds.reported <= carry.members.keys())
    )


def _is_sound_amount(amount: Amount | None) -> bool:
    if not isinstance(amount, Histogram):
        return True
    return len(amount.bounds) == len(amount.below) and are_increasing(amount.bounds)


def _is_sound_member(member: Member) -> bool:
    is_histogram = isinstance(member.reading, Histogram)
    is_of_its_kind = member.reading is None or is_histogram == member.kind.endswith("histogram")
    return is_of_its_kind and 0 <= member.interval < 100 * YEAR
