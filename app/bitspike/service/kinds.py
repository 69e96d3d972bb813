"""Settling whether a plain series is a counter or a gauge."""

from functools import lru_cache

import msgspec

from bitspike.model.config import parse_config
from bitspike.model.inputs import LONE_FIELD
from bitspike.service.arrivals import Basis, Source
from bitspike.shards.head import Head, config_of, config_text

BY_HAND = Basis.RULE + 1
"""As a head's basis: its fields were set over HTTP, and last until a rule changes."""


def declares_counter(config: str) -> bool:
    field = config_of(config).fields.get(LONE_FIELD)
    return field is not None and field.type == "counter"


@lru_cache(4096)
def with_kind(config: str, is_counter: bool) -> str:
    if declares_counter(config) == is_counter:
        return config
    options = msgspec.json.decode(config)
    fields = options.setdefault("fields", {})
    fields.pop(LONE_FIELD, None)
    if is_counter:
        fields[LONE_FIELD] = {"type": "counter"}
    return config_text(parse_config(options))


def asked_config(head: Head, source: Source) -> str:
    """The source's, but with the kind asked for earlier unless this source is surer of it."""
    if head.source is None or source.basis == Basis.RULE or source.basis > head.basis:
        return source.config
    return with_kind(source.config, declares_counter(head.source))


def basis_for(head: Head, source: Source) -> int:
    return Basis.RULE if head.basis == BY_HAND else source.basis
