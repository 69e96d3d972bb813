"""Questions about a span of time, answered from its signs: what changed, and how much and where."""

import math
from collections.abc import Callable, Iterator
from typing import TypedDict

import numpy as np

from bitspike.service.incident_search import Filters
from bitspike.service.patterns import METRIC_LABEL
from bitspike.shards.head import Head
from bitspike.shards.situations import Suspect
from bitspike.situations.evidence import Departure
from bitspike.situations.identity import harm_of, key_of, kin_name, place_of
from bitspike.situations.ranking import bits_of, rank
from bitspike.situations.wording import SILENCE
from bitspike_core.arrays import Floats
from bitspike_core.records import Records
from bitspike_core.situations.departures import FIRST_ROWS, NO_HARM
from bitspike_core.situations.signs import NO_FIELD

HeadOf = Callable[[int], Head | None]

_MOST_CANDIDATES = 5000
_MOST_GROUPS = 10


class Group(TypedDict):
    name: str
    bits: Floats


class Surprise(TypedDict):
    times: Floats
    step: float
    total: Floats
    groups: list[Group]


def _within(signs: Records, since: float, until: float) -> Records:
    within: Records = signs[(signs["time"] >= since) & (signs["time"] <= until)]
    return within


def suspects_in(signs: Records, wanted: Filters, head_of: HeadOf) -> list[Suspect]:
    candidates = _candidates(_within(signs, wanted.since, wanted.until), wanted, head_of)
    return [suspect for _, suspect in rank(candidates, wanted.limit)]


def _candidates(signs: Records, wanted: Filters, head_of: HeadOf) -> Iterator[Departure]:
    """A line is known by its few highest scores, so that a long span does not favour noisy ones."""
    if not len(signs):
        return
    signs = signs[np.lexsort((-signs["score"], signs["field"], signs["stream"]))]
    is_first = np.append(True, (np.diff(signs["stream"]) != 0) | (np.diff(signs["field"]) != 0))
    starts, line = np.flatnonzero(is_first), is_first.cumsum() - 1
    peaks = signs["score"][starts]
    counts = (np.arange(len(signs)) - starts[line] < FIRST_ROWS) & (
        signs["score"] >= peaks[line] / 4
    )
    sums = np.bincount(line, signs["score"] * counts)
    onsets = np.minimum.reduceat(np.where(counts, signs["time"], np.inf), starts)
    found = 0
    for number in np.argsort(-sums * peaks, kind="stable").tolist():
        sign = signs[starts[number]]
        head = head_of(int(sign["stream"]))
        if head and sign["field"] < len(head.fields) and wanted.matches(head.name, head.labels):
            yield _departure(head, sign, sums.item(number), onsets.item(number))
            if (found := found + 1) == _MOST_CANDIDATES:
                return


def _departure(head: Head, sign: np.void, scores: float, onset: float) -> Departure:
    index, place = int(sign["field"]), place_of(head.labels)
    field, kind = (None, "") if index == NO_FIELD else head.fields[index]
    usual, level = float(sign["usual"]), float(sign["observed"])
    harm = harm_of(head.name, head.labels, field) if field else NO_HARM
    kin = kin_name(head.name, head.labels) if METRIC_LABEL in head.labels else head.name
    return Departure(
        id=head.id,
        index=index,
        stream=head.name,
        labels=head.labels,
        field=field,
        place=place,
        kin=key_of(kin, field) if field else key_of(place.job, SILENCE),
        began=onset,
        is_rate=kind == "counter",
        sentence="" if field else SILENCE,
        usual=usual,
        level=level,
        bits=bits_of(scores, float(sign["score"]), usual, level, harm),
    )


def surprise_in(signs: Records, wanted: Filters, by: str, points: int, head_of: HeadOf) -> Surprise:
    """The summed scores of unusual rows, in each step and for the label's ten highest values."""
    step = max((wanted.until - wanted.since) / points, math.ulp(1.0))
    signs = _within(signs, wanted.since, wanted.until)
    streams, of_sign = np.unique(signs["stream"], return_inverse=True)
    numbers: dict[str, int] = {}
    groups = np.full(len(streams), -1)
    for index, head in enumerate(map(head_of, streams.tolist())):
        if head is not None and wanted.matches(head.name, head.labels):
            groups[index] = numbers.setdefault(_value_of(head, by), len(numbers))
    is_kept = groups[of_sign] >= 0
    group, scores = groups[of_sign][is_kept], signs["score"][is_kept]
    steps = np.minimum((signs["time"][is_kept] - wanted.since) // step, points - 1).astype(np.int64)
    names, totals = [*numbers], np.bincount(group, scores)

    def over_time(weights: Floats) -> Floats:
        return np.bincount(steps, weights, points).astype(float).round(1)

    return Surprise(
        times=wanted.since + step * np.arange(points),
        step=step,
        total=over_time(scores),
        groups=[
            Group(name=names[number], bits=over_time(scores * (group == number)))
            for number in np.argsort(-totals, kind="stable")[:_MOST_GROUPS].tolist()
        ],
    )


def _value_of(head: Head, label: str) -> str:
    if not head.labels:
        return head.name
    if label in head.labels or label not in ("job", "instance"):
        return head.labels.get(label, "")
    return str(getattr(place_of(head.labels), label))
