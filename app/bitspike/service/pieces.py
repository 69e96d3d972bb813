"""Dividing a request's samples by shard, and into pieces that keep no one waiting for long."""

from collections import defaultdict
from itertools import pairwise
from typing import TypeVar

import numpy as np

from bitspike.service.arrivals import Arrivals, Derived
from bitspike.service.table import ROUND_STREAMS
from bitspike_core.arrays import Ints

Ids = TypeVar("Ids", int, Ints)

PIECE_STREAMS = ROUND_STREAMS // 2
_SAMPLES = 32_768


def shard_of(ids: Ids, shards: int) -> Ids:
    return (ids >> 1) % shards


def pieces_by_shard(arrivals: Arrivals, shards: int) -> dict[int, list[Arrivals]]:
    """A stream's samples all stay in one piece."""
    size = len(arrivals.ids) + len(arrivals.derived)
    if shards == 1 and size <= PIECE_STREAMS:
        return {0: [arrivals]} if size else {}
    pieces: dict[int, list[Arrivals]] = defaultdict(list)
    homes = shard_of(arrivals.ids, shards)
    order = np.lexsort((arrivals.ids, homes))
    starts = np.flatnonzero(np.diff(arrivals.ids[order], prepend=-1))
    cuts = np.diff(homes[order[starts]], prepend=-1) != 0
    cuts[::PIECE_STREAMS] = True
    cuts[1:] |= np.diff(starts // _SAMPLES) != 0
    for start, stop in pairwise([*starts[cuts].tolist(), len(order)]):
        pieces[homes.item(order[start])].append(arrivals.part(order[start:stop]))
    derived: dict[int, list[Derived]] = defaultdict(list)
    for each in arrivals.derived:
        derived[shard_of(each.id, shards)].append(each)
    for shard, own in derived.items():
        for number, start in enumerate(range(0, len(own), PIECE_STREAMS)):
            if number == len(pieces[shard]):
                pieces[shard].append(arrivals.part(order[:0]))
            pieces[shard][number].derived = own[start : start + PIECE_STREAMS]
    return pieces
