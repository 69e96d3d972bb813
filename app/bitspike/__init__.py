"""Code lengths, alerts and independence scores for live data streams."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bitspike.analysis.between import compare_streams as compare_streams
    from bitspike.analysis.changes import change_points as change_points
    from bitspike.analysis.conditional import conditional_independence as conditional_independence
    from bitspike.analysis.describe import describe_values as describe_values
    from bitspike.analysis.entropy import estimate_entropy as estimate_entropy
    from bitspike.analysis.information import mutual_information as mutual_information
    from bitspike.analysis.network import compare_networks as compare_networks
    from bitspike.analysis.network import learn_network as learn_network
    from bitspike.analysis.papers_measure import joint_bits as joint_bits
    from bitspike.analysis.proximity import RelativeDensity as RelativeDensity
    from bitspike.analysis.table import relate as relate
    from bitspike.client import Client as Client
    from bitspike.errors import BitspikeError as BitspikeError
    from bitspike.errors import InvalidInput as InvalidInput
    from bitspike.library import Stream as Stream
    from bitspike.model.config import StreamConfig as StreamConfig
    from bitspike.model.incidents import Incident as Incident
    from bitspike.model.relations import Forest as Forest
    from bitspike.model.relations import Pair as Pair
    from bitspike.model.scores import Scores as Scores

# Loaded on first use: importing numba takes longer than `bitspike --help` may.
_HOMES = {
    "BitspikeError": "errors",
    "Client": "client",
    "Forest": "model.relations",
    "Incident": "model.incidents",
    "InvalidInput": "errors",
    "Pair": "model.relations",
    "RelativeDensity": "analysis.proximity",
    "Scores": "model.scores",
    "Stream": "library",
    "StreamConfig": "model.config",
    "change_points": "analysis.changes",
    "compare_networks": "analysis.network",
    "compare_streams": "analysis.between",
    "conditional_independence": "analysis.conditional",
    "describe_values": "analysis.describe",
    "estimate_entropy": "analysis.entropy",
    "joint_bits": "analysis.papers_measure",
    "learn_network": "analysis.network",
    "mutual_information": "analysis.information",
    "relate": "analysis.table",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
