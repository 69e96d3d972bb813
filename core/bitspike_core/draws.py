"""Randomness as a function of a name and a row, so that any replay draws the same."""

import hashlib

import numpy as np

from bitspike_core.compiled import inlined


def seed_of(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())


@inlined
def uniform_draw(seed: int, row: int) -> float:
    """A draw strictly between 0 and 1, from SplitMix64's output function."""
    mixed = np.uint64(seed) + np.uint64(row) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return (float(np.int64(mixed >> np.uint64(12))) + 0.5) / 2.0**52
