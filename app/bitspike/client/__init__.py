"""A server's streams, from Python. Nothing here may import numba."""

from bitspike.client.session import Client

__all__ = ["Client"]
