"""Everything that relates a table's columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from bitspike.analysis.network import Network, learn_network, network_of
from bitspike.analysis.order import sample_of
from bitspike.analysis.sample import Config
from bitspike.analysis.table_pairs import TablePair, TablePairs, papers_pairs, tested_pairs
from bitspike.analysis.views import Views
from bitspike.display.results import Displayed
from bitspike.errors import InvalidInput
from bitspike.model.relations import Forest, forest_of
from bitspike.model.stream import Stream

if TYPE_CHECKING:
    from bitspike.display.figures import Picture

_ROWS_AT_ONCE = 8192


class Relationships(msgspec.Struct, Displayed, frozen=True):
    n: int
    fields: list[str]
    order: str
    """How the rows were put in order, and why."""
    alpha: float
    pairs: list[TablePair]
    forest: Forest
    network: Network

    def _records(self) -> list[TablePair]:
        return self.pairs

    def _shown(self) -> dict[str, list[Any]]:
        return TablePairs(self.pairs)._shown()

    def _caption(self) -> str:
        dependent = sum(pair.dependent for pair in self.pairs)
        return (
            f"{dependent:,} of {len(self.pairs):,} pairs dependent. {self.n:,} rows, {self.order}."
        )

    def plot(self, title: str = "Table") -> "Picture":
        """The pairs as a grid, beside the network."""
        from bitspike.display.graphs import relationships_figure

        return relationships_figure(self, title)


def relate(
    data: Any,
    timestamps: Any = None,
    *,
    fields: Sequence[str] | None = None,
    config: Config = None,
    shuffle: bool | None = None,
) -> Relationships:
    """Every pair of a table's columns, their forest and their network.

    `data` is a table as `Stream.observe` takes it, a 2-D array, or a Stream, whose retained rows
    are used. Rows with times are a series. Without times the columns say whether they are one, and
    `shuffle` overrules them.

    It raises `NotFound` for an unknown field, and `InvalidInput` for a bad value, for fewer than
    two or more than 64 fields, or for a restored Stream, which retains no rows.

    >>> import numpy as np
    >>> x, noise, other = np.random.default_rng(0).normal(size=(3, 100))
    >>> relate({"x": x, "y": x**2 + noise, "other": other}).forest.edges
    [('x', 'y')]
    """
    sample = sample_of(data, timestamps, config, fields, shuffle)
    batch, names, settings = sample.batch, sample.names, sample.config
    if len(names) < 2:
        raise InvalidInput(f"relating takes two columns of numbers or labels, not {len(names)}")
    stream = Stream(settings.model_copy(update={"pairs": True}), retain=False)
    for start in range(0, batch.size, _ROWS_AT_ONCE):
        stream.observe_batch(batch.rows(start, min(start + _ROWS_AT_ONCE, batch.size)), pairs=False)
    assert stream.relations is not None
    pairs: Any
    if settings.model == "universal":
        pairs, network = papers_pairs(stream.relations.pairs()), learn_network(sample)
    else:
        views = Views(sample)
        pairs, network = tested_pairs(stream.relations.pairs(), views), network_of(views)
    forest = forest_of(pairs, names, stream.relations.independent_bits(), settings.model)
    return Relationships(batch.size, names, sample.order, settings.alpha, pairs, forest, network)
