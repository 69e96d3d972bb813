"""What is to be done about trials, given the streams that exist."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from bitspike.protocols.assembly import Assembly, Terms
from bitspike.protocols.parts import COUNT
from bitspike.protocols.routing import Decider, Route
from bitspike.protocols.samples import Point, SeriesName
from bitspike.protocols.trials import Trial, Verdict
from bitspike.service.kinds import declares_counter
from bitspike.service.pieces import shard_of
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.head import Head

_Kind = Literal["counter", "gauge"]


class Held(NamedTuple):
    name: str
    """Of the stream whose `Unfinished` holds the trial."""
    trial: Trial
    quiet: float = 0.0


class Rulings:
    """A plain stream's existence is the lasting record of a verdict, which every worker follows."""

    def __init__(
        self, trials: Sequence[Held], catalogues: list[Catalogue], decider: Decider, terms: Terms
    ) -> None:
        self.acquitted: list[Assembly] = []
        self.ended: list[Held] = []
        """Those whose samples are `released`. The decider now takes their series as plain."""
        self.released: list[tuple[SeriesName, list[Point]]] = []
        self._catalogues, self._decider = catalogues, decider
        for held in trials:
            trial = held.trial
            verdict = trial.verdict(terms.wait, held.quiet)
            known = {} if trial.has_buckets() else self._known_kinds(trial)
            if known or verdict is Verdict.PLAIN:
                self._release(held, known)
            elif verdict and (route := self._route(trial)) and route.source.name == held.name:
                self.acquitted.append(Assembly(route, terms, acquits=True))
            elif verdict and not trial.has_buckets():  # The rules have changed since.
                self._release(held, known)

    def _route(self, trial: Trial) -> Route | None:
        suspect = next(iter(trial.suspects.values()))
        named = trial.series(suspect)[COUNT]
        named = (
            named._replace(part_of="histogram")
            if trial.in_parts
            else named._replace(kind="counter")
        )
        decision = self._decider.decide(named)
        return decision.route if decision else None

    def _known_kinds(self, trial: Trial) -> dict[float, _Kind]:
        """By part, what the streams that exist say of the trial's series."""
        known: dict[float, _Kind] = {}
        kinds: list[_Kind] = ["gauge", "counter"] if trial.in_parts else ["gauge"]
        for part, series in trial.series(next(iter(trial.suspects.values()))).items():
            for kind in kinds:
                decision = self._decider.decide(series._replace(kind=kind))
                if decision and part not in known and (head := self._head(decision.source.id)):
                    is_counter = decision.route is None and declares_counter(head.source or "{}")
                    known[part] = "counter" if is_counter else kind
        return known

    def _head(self, stream: int) -> Head | None:
        catalogue = self._catalogues[shard_of(stream, len(self._catalogues))]
        slot = catalogue.slot_of.get(stream)
        return None if slot is None else catalogue.heads[slot]

    def _release(self, held: Held, known: dict[float, _Kind]) -> None:
        trial = held.trial
        self.ended.append(held)
        for suspect in trial.suspects.values():
            for part, series in trial.series(suspect).items():
                if points := suspect.points(part):
                    if part not in known:
                        declared = trial.in_parts and self._decider.types.kind_of(series.metric)
                        known[part] = declared[0] if declared else trial.kind(part)
                    self._decider.plain[series[:2]] = known[part]
                    self.released.append((series._replace(kind=known[part], is_hint=True), points))
