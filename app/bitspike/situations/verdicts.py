"""What people have said of situations, and which departures a false alarm excuses."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from bitspike.shards.records import Unsealer
from bitspike.shards.situations import Trait, Verdict
from bitspike.situations.evidence import Departure
from bitspike.situations.identity import key_of

ACKNOWLEDGEMENTS, FEEDBACK = "acknowledgement", "feedback"
"""Kinds of document. Each is stored under its situation's id."""
MOST_FEEDBACK = 1000

_CLEARLY_WORSE = 2.0
_MOST_TRAITS = 200


class Feedback(Struct, frozen=True):
    situation: str
    verdict: Verdict
    summary: str
    given_at: float
    pattern: list[Trait]


unseal_feedback = Unsealer(Feedback, "a situation's feedback")
unseal_time = Unsealer(float, "an acknowledgement")


def trait_of(departure: Departure, count: int = 1) -> Trait:
    """One instance that was meant to stop excuses no other."""
    distance = abs(departure.level - departure.usual)
    return Trait(
        key=key_of(departure.kin, departure.place.instance) if departure.is_sure else departure.kin,
        stream=departure.stream,
        field=departure.field,
        direction="up" if departure.level > departure.usual else "down",
        observed=departure.level if departure.level == departure.level else None,
        distance=distance if distance == distance else 0.0,
        count=count,
    )


def _traits(departures: Iterable[Departure]) -> dict[Departure, Trait]:
    own = {each: trait_of(each) for each in departures}
    places = {(trait.key, trait.direction, each.place) for each, trait in own.items()}
    counts = Counter(place[:2] for place in places)
    return {each: trait_of(each, counts[trait.key, trait.direction]) for each, trait in own.items()}


def pattern_of(departures: list[Departure]) -> list[Trait]:
    """The furthest of each kin, the weightiest first."""
    traits = _traits(sorted(departures, key=lambda each: -each.top_weight)).values()
    pattern: dict[tuple[int, str], Trait] = {}
    for trait in traits:
        if (
            trait.distance
            >= pattern.setdefault(key := (trait.key, trait.direction), trait).distance
        ):
            pattern[key] = trait
    return [*pattern.values()][:_MOST_TRAITS]


class FalseAlarms:
    def __init__(self, feedback: Iterable[Feedback]) -> None:
        self._known: dict[tuple[int, str], list[tuple[Trait, str]]] = {}
        for each in feedback:
            for trait in each.pattern if each.verdict == "false_alarm" else ():
                key = trait.key, trait.direction
                self._known.setdefault(key, []).append((trait, each.situation))

    def like(self, trait: Trait) -> str | None:
        """The false alarm that had this trait, unless this is clearly worse."""
        for known, situation in self._known.get((trait.key, trait.direction), ()):
            is_near = trait.distance <= _CLEARLY_WORSE * known.distance
            is_same = known.observed == trait.observed or not isinstance(known.observed, str)
            if is_near and is_same and trait.count <= _CLEARLY_WORSE * known.count:
                return situation
        return None

    def excused(self, departures: list[Departure]) -> tuple[set[Departure], str | None]:
        """And the false alarm that excuses the most of them."""
        traits = _traits(departures) if self._known else {}
        likes = {each: like for each, trait in traits.items() if (like := self.like(trait))}
        return set(likes), next((like for like, _ in Counter(likes.values()).most_common()), None)
