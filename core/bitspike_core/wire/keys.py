"""A series' key: a 128-bit hash of the bytes that identify it. Keys never leave the process."""

import secrets
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bitspike_core.arrays import Bytes
from bitspike_core.compiled import inlined, kernel
from bitspike_core.wire.words import ONE, ZERO, Word, wide_product

Key: TypeAlias = tuple[Word, Word]
Keys: TypeAlias = NDArray[np.uint64]
"""A key begins each row."""

_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


def random_seed() -> Keys:
    """The key of no bytes. Senders cannot know it, so they cannot choose series that collide."""
    return np.frombuffer(secrets.token_bytes(16), np.uint64).copy()


@inlined
def word_at(body: Bytes, at: int) -> Word:
    """Eight bytes, least first. With unsigned indices, the compiler makes this one load."""
    word = ZERO
    for index in range(8):
        word |= np.uint64(body[np.uint64(at + index)]) << np.uint64(8 * index)
    return word


@inlined
def with_word(key: Key, word: Word) -> Key:
    high, low = wide_product(key[0] ^ word, _MULTIPLIERS[0])
    other_high, other_low = wide_product(key[1] ^ word, _MULTIPLIERS[1])
    return high ^ other_low, low ^ other_high


@kernel
def with_bytes(key: Key, body: Bytes, start: int, stop: int) -> Key:
    key = with_word(key, np.uint64(stop - start))
    while stop - start > 8:
        key = with_word(key, word_at(body, start))
        start += 8
    last = ZERO
    if stop >= 8 and stop > start:
        last = word_at(body, stop - 8) >> np.uint64(8 * (8 - stop + start))
    else:
        for at in range(start, stop):
            last |= np.uint64(body[at]) << np.uint64(8 * (at - start))
    return with_word(key, last)


def empty_table(keys: int) -> Keys:
    """Room for this many keys. Each row is a key and a number, which is 0 while the row is free."""
    return np.zeros((1 << (keys + keys // 2).bit_length(), 3), np.uint64)


@inlined
def row_of(table: Keys, key: Key) -> Word:
    """The row that holds the key, or that does from now on. The caller makes its number nonzero."""
    mask = np.uint64(len(table) - 1)
    row = key[0] & mask
    while table[row, 2] and (table[row, 0] != key[0] or table[row, 1] != key[1]):
        row = (row + ONE) & mask
    table[row, 0], table[row, 1] = key
    return row
