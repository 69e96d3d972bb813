"""Whether assembling can go on from unfinished rows that came from outside."""

from bitspike.protocols.histograms import Histogram, are_increasing
from bitspike.protocols.members import Amount, Member
from bitspike.protocols.samples import YEAR
from bitspike.protocols.unfinished import Unfinished


def is_sound(unfinished: Unfinished, latest: float) -> bool:
    """As samples with times up to `latest` from a Prometheus could have left it."""
    windows = list(unfinished.windows.open.values()) if unfinished.windows else []
    amounts: list[Amount | None] = [window.integral for window in windows]
    for member in unfinished.members.values():
        amounts += (member.reading, member.level)
    suspects = unfinished.trial.suspects.values() if unfinished.trial else ()
    return (
        unfinished.idle is None
        and all(0 <= time <= latest for time in unfinished.times())
        and len({type(amount) for amount in amounts if amount is not None}) <= 1
        and all(map(_is_sound_amount, amounts))
        and all(map(_is_sound_member, unfinished.members.values()))
        and all(each.seconds > 0 and each.start < each.end for each in windows)
        and all(len(each.parts) == len(each.values) for each in unfinished.aside)
        and all(each.scrapes and each.requests for each in suspects)
        and (unfinished.trial is None or bool(suspects))
        and (unfinished.rounds is None or unfinished.rounds.reported <= unfinished.members.keys())
    )


def _is_sound_amount(amount: Amount | None) -> bool:
    if not isinstance(amount, Histogram):
        return True
    return len(amount.bounds) == len(amount.below) and are_increasing(amount.bounds)


def _is_sound_member(member: Member) -> bool:
    is_histogram = isinstance(member.reading, Histogram)
    is_of_its_kind = member.reading is None or is_histogram == member.kind.endswith("histogram")
    return is_of_its_kind and 0 <= member.interval < 100 * YEAR
