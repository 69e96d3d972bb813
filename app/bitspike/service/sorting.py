"""Sorting a round's samples into those that the table scores, and commands for the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from bitspike.service.arrivals import Ingested, Source
from bitspike.service.kinds import asked_config, basis_for, declares_counter
from bitspike.service.names import check_name
from bitspike.service.resources import Resources
from bitspike.service.shapes import Shape
from bitspike.service.write_series import WriteSeries
from bitspike.shards.catalogue import Catalogue
from bitspike.shards.changes import Skips
from bitspike.shards.head import Head, first_skips, with_skipped
from bitspike.shards.journal import new_token
from bitspike_core.arrays import Floats, Ints
from bitspike_core.table.figures import ROWS


@dataclass(slots=True)
class Group:
    """Streams of one width, each with rows. `slots` has -1 for one whose head is new."""

    ids: Ints
    slots: Ints
    shapes: Ints
    figures: Floats
    """A copy, from before these rows."""
    counts: Ints
    rows: Floats


@dataclass(slots=True)
class Outcome:
    """For one request."""

    ingested: Ingested = field(default_factory=Ingested)
    others: list[WriteSeries] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)


class Sorting:
    """What `sort_plain` and `sort_derived` have made of the requests."""

    def __init__(
        self, resources: Resources, catalogue: Catalogue, requests: int, now: float
    ) -> None:
        self.shapes, self.catalogue, self.now = resources.shapes, catalogue, now
        self.outcomes = [Outcome() for _ in range(requests)]
        self.groups: list[Group] = []
        self.heads: dict[int, Head] = {}
        """Those that are new, or that have new fields."""
        self.created = 0
        self.unfinished: dict[int, bytes] = {}
        self.skips: list[Skips] = []
        self._resources, self._unreadable = resources, resources.table.unreadable

    def shape_of(self, slot: int, source: Source, joining: tuple[str, ...]) -> Shape | None:
        """None unless the stream is, or can be made, as the source asks and as the table needs."""
        if slot < 0:
            return self.shapes.find(source.config, (), joining)
        head, facts = self.catalogue.heads[slot], self.catalogue.facts[slot]
        asked = asked_config(head, source)
        if (head.name, head.labels, head.source) != (source.name, source.labels, asked):
            return None
        if head.silent or head.aside or head.damage or head.epoch in self._unreadable:
            return None
        facts["basis"], facts["is_asked_counter"] = basis_for(head, source), declares_counter(asked)
        if not self.catalogue.figures[slot, ROWS]:
            return self.shapes.find(head.config, head.fields, joining)
        if (shape := self.shapes.find(head.config, head.fields)) is not None:
            facts["stamp"], facts["shape"] = source.stamp, shape.number
        return shape

    def renew_head(self, stream: int, slot: int, source: Source, shape: Shape) -> None:
        """For a stream that has no rows yet. A bad name, or one too many, is refused."""
        if slot < 0:
            self._resources.check_room()
            name, labels, config, basis = source
            head = Head(stream, check_name(name), labels, self.now, new_token(), config, config)
            head.basis, figures = int(basis), shape.first_figures
            self.created += 1
            self._resources.promised += 1
        else:
            head, figures = self.catalogue.heads[slot], self.catalogue.figures[slot].tobytes()
        self.heads[stream] = replace(head, fields=shape.fields, figures=figures)

    def skip(self, stream: int, slot: int, counts: Mapping[str, int], outcome: Outcome) -> None:
        """At most once for each stream."""
        head = self.heads.get(stream) or self.catalogue.heads[slot]
        outcome.ingested.first_skips += first_skips(head, counts)
        self.skips.append(Skips(stream, with_skipped(head, counts), self.now))
