"""Compiling, or loading, every kernel that the metric protocols need."""

from functools import cache

from bitspike.protocols import influx, otlp, remote_write
from bitspike_core.wire.numbering import Numbering


@cache
def warm_up_decoders() -> None:
    for decode in (remote_write.decode, otlp.decode, influx.decode):
        Numbering().numbers(decode(b"", 0.0).points["key"])
