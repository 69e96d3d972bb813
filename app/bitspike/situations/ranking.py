"""Suspects: departures ranked by how likely each is to be the cause, with siblings as one."""

import math
from collections.abc import Iterable

from bitspike.shards.situations import Suspect
from bitspike.situations.evidence import Departure, harm_done, share_of
from bitspike.situations.wording import explain

_NAMED_SIBLINGS = 20
_LEAST, _LARGE_SHARE = 0.5, 2 / 3


def bits_of(scores: float, peak: float, usual: float, level: float, harm: int) -> float:
    """From the sum and the highest of a line's scores.

    A slight change counts for less, and so does one for the better, such as a fall in latency.
    """
    share = share_of(usual, level, harm) if math.isfinite(usual + level) else 1.0
    is_for_the_better = harm and not harm_done(harm, level - usual)
    by_size = _LEAST + (1 - _LEAST) * min(share / _LARGE_SHARE, 1)
    return math.sqrt(scores * peak) * by_size / (2 if is_for_the_better else 1)


def rank(departures: Iterable[Departure], limit: int) -> list[tuple[Departure, Suspect]]:
    """Each suspect, with the departure that stands for it."""
    kins: dict[object, dict[int, Departure]] = {}
    for each in sorted(departures, key=lambda each: (-each.bits, each.stream, each.index)):
        kins.setdefault((each.kin, each.level > each.usual), {}).setdefault(each.id, each)
    ranked, streams = [], set[int]()
    for alike in ([*kin.values()] for kin in kins.values()):
        # A sibling that barely stirred does not say the same.
        alike = [each for each in alike if each.bits >= alike[0].bits / 3]
        if not streams.issuperset(own := {each.id for each in alike}):
            streams |= own
            # What shows on every instance at once has its cause elsewhere.
            ranked.append((alike[0].bits / (1 + math.log2(len(alike)) / 8), alike))
    ranked.sort(key=lambda pair: -pair[0])
    return [(alike[0], _suspect(bits, alike)) for bits, alike in ranked[:limit]]


def _suspect(bits: float, alike: list[Departure]) -> Suspect:
    first = alike[0]
    return Suspect(
        stream=first.stream,
        labels=first.labels,
        field=first.field,
        bits=round(bits, 1),
        explanation=explain(first, len(alike)),
        count=len(alike),
        streams=[each.stream for each in alike[:_NAMED_SIBLINGS]],
        since=min(each.began for each in alike),
        observed=first.level if math.isfinite(first.level) else None,
        expected=first.usual if math.isfinite(first.usual) else None,
    )
