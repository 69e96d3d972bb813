"""Code lengths, alerts and independence scores for live data streams."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bitspike.client import Client
    from bitspike.errors import BitspikeError, InvalidInput
    from bitspike.model.config import StreamConfig
    from bitspike.model.scores import Scores
    from bitspike.model.stream import Stream

__all__ = ["BitspikeError", "Client", "InvalidInput", "Scores", "Stream", "StreamConfig"]

# Loaded on first use: importing numba takes longer than `bitspike --help` may.
_HOMES = {
    "BitspikeError": "errors",
    "Client": "client",
    "InvalidInput": "errors",
    "Scores": "model.scores",
    "Stream": "model.stream",
    "StreamConfig": "model.config",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
