"""Everything that relates a table's columns."""

from collections.abc import Sequence
from typing import Any

import msgspec

from bitspike.analysis.network import Network, learn_network
from bitspike.analysis.sample import Config, sample_of
from bitspike.errors import InvalidInput
from bitspike.model.relations import Forest, Pair
from bitspike.model.stream import Stream

_ROWS_AT_ONCE = 8192


class Relationships(msgspec.Struct, frozen=True):
    n: int
    fields: list[str]
    order: str
    """How the rows were put in order, and why."""
    alpha: float
    pairs: list[Pair]
    forest: Forest
    network: Network


def relate(
    data: Any,
    timestamps: Any = None,
    *,
    fields: Sequence[str] | None = None,
    config: Config = None,
    shuffle: bool | None = None,
) -> Relationships:
    """Every pair of a table's columns, their forest and their network.

    Rows with times are a series. Without times they are shuffled, with a fixed seed, if they are
    sorted by some column; `shuffle` decides that instead.
    """
    sample = sample_of(data, timestamps, config, fields, shuffle)
    batch, names = sample.batch, sample.names
    if len(names) < 2:
        raise InvalidInput(f"relating takes two columns of numbers or labels, not {len(names)}")
    stream = Stream(sample.config, retain=False)
    for start in range(0, batch.size, _ROWS_AT_ONCE):
        stream.observe_batch(batch.rows(start, min(start + _ROWS_AT_ONCE, batch.size)), pairs=False)
    pairs, forest, network = stream.independence(), stream.forest(), learn_network(sample)
    return Relationships(
        batch.size, names, sample.order, sample.config.alpha, pairs, forest, network
    )
