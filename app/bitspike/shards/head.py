"""A stream's head: all that is known of it without its model or its rows."""

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

import msgspec
from msgspec import Struct

from bitspike.model.config import StreamConfig, parse_config
from bitspike.shards.incidents import IncidentRecord
from bitspike.shards.records import Unsealer

Fields: TypeAlias = tuple[tuple[str, str], ...]
"""Each field's name and type, in the stream's order."""


class Span(Struct, array_like=True, frozen=True, gc=False):
    """The entries that requests added between two snapshots."""

    first_row: int
    entries: int = 0
    size: int = 0
    has_replies: bool = False


class Head(Struct, array_like=True, gc=False):
    """A head that is in a catalogue is never changed, only replaced."""

    id: int
    name: str
    """Empty if the head itself is damaged."""
    labels: dict[str, str] = {}
    created_at: float = 0.0
    epoch: int = 0
    """Random. A model that was loaded in another epoch cannot catch up by replaying rows."""
    config: str = "{}"
    """As JSON, without the defaults."""
    source: str | None = None
    """The config that a metric protocol last asked for."""
    fields: Fields = ()
    figures: bytes = b""
    """The doubles of `table.figures`. A catalogue keeps them apart, in one matrix."""
    last_row: bytes = b""
    """The doubles of `table.rows`, with every field. A catalogue may have a later one."""
    incident: IncidentRecord | None = None
    opened: int = 0
    """How many incidents it has had."""
    silent: bool = False
    unfinished: bytes | None = None
    """What a metric protocol keeps of unfinished rows."""
    spans: tuple[Span, ...] = ()
    damage: str | None = None
    """Why the stream cannot be opened."""
    basis: int = 0
    """How sure `source` is of the series' kind."""
    aside: tuple[tuple[float, float], ...] = ()
    """The times and values of samples that leapt ahead, until later ones bear them out."""
    skipped: tuple[tuple[str, int], ...] = ()
    """How many samples are in no row, for each reason."""
    skipped_at: float | None = None


unseal_head = Unsealer(Head, "its head")


@lru_cache(4096)
def config_of(text: str) -> StreamConfig:
    return parse_config(msgspec.json.decode(text))


def config_text(config: StreamConfig) -> str:
    return config.model_dump_json(exclude_defaults=True)


def with_skipped(head: Head, counts: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    totals = dict(head.skipped)
    for reason, count in counts.items():
        if count:
            totals[reason] = totals.get(reason, 0) + count
    return tuple(totals.items())


def first_skips(head: Head, counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """The stream's name with each reason for which it has never skipped a sample before."""
    known = dict(head.skipped)
    return [(head.name, why) for why, count in counts.items() if count > 0 and why not in known]
