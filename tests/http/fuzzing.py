"""Mutation fuzzing of the JSON and compression decoders.

For a long run: `python -m tests.http.fuzzing SECONDS`.
"""

import gzip
import itertools
import random
import sys
import time
import zlib
from contextlib import suppress

import cramjam
import numpy as np

from bitspike import Stream
from bitspike.errors import BitspikeError
from bitspike.http.bodies import decompress
from bitspike.http.json_rows import decode_rows
from bitspike.http.replies import JsonReply
from bitspike.model.batch import concatenate
from bitspike.shards.entries import Rows, rows_between
from bitspike.shards.records import seal

SEEDS = [
    b'{"values": [1, 2.5, null, -3e2], "timestamps": [1, 2, "2025-01-31T09:00:00Z", null]}',
    b'{"columns": {"a": [1, 2, 3], "b": ["x", true, "\\u00e9"], "c": [null, null, 7]}}',
    b'{"rows": [{"a": 1, "b": "x"}, {"v": [1, 2]}, {"b": 18446744073709551616, "v": [0, 1]}]}',
]
PIECES = b'[ ] { } , : " - . e 0 9 null true NaN Infinity 1e308 5e-324 "a" "" [] {} \\ \xff'.split()
COMPRESSORS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "snappy": cramjam.snappy.compress_raw,
    "zstd": cramjam.zstd.compress,
}


def mutated(chance, body):
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(body) + 1)
        piece = chance.choice([*PIECES, b"", chance.randbytes(1), body[start - 5 : start]])
        body = body[:start] + piece + body[start + chance.choice((0, 1, 1, 2, 4)) :]
    return body


def check_one(seed):
    """A body is refused, or else gives finite scores that its log entry gives again."""
    chance = random.Random(seed)
    body = chance.choice(SEEDS)
    config = chance.choice([None, None, {"fields": {"v": {"type": "vector"}}}])
    with suppress(BitspikeError):
        if chance.random() < 0.1:
            encoding = chance.choice(list(COMPRESSORS))
            body = decompress(mutated(chance, bytes(COMPRESSORS[encoding](body))), encoding)
        batch = decode_rows(mutated(chance, body))
        scores = Stream(config).observe_batch(batch)
        assert np.isfinite([*scores.bits, *scores.score]).all()
        JsonReply(scores.to_dict())
        entry = seal(
            Rows.scored(
                batch,
                np.empty(0) if batch.timestamps is None else batch.timestamps,
                None,
                scores,
                0,
                0,
            ).to_entry()
        )
        stored = concatenate([rows.batch() for rows in rows_between([entry], [], 0, batch.size)])
        return Stream(config).observe_batch(stored).bits.tolist() == scores.bits.tolist()
    return None


if __name__ == "__main__":
    deadline = time.monotonic() + float(sys.argv[1])
    for number in itertools.count():
        assert check_one(number) is not False, number
        if time.monotonic() > deadline:
            print(f"{number + 1:,} bodies, in {time.process_time():.0f} seconds of processor time")
            break
