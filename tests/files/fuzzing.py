"""Mutation fuzzing of the file reader. For a long run: `python -m tests.files.fuzzing SECONDS`."""

import csv
import gzip
import io
import itertools
import random
import sys
import time

import numpy as np

from bitspike.errors import InvalidInput, TooLarge
from bitspike.files import text
from bitspike.files.options import ReadOptions
from bitspike.files.reader import Reader
from bitspike.files.scored import ScoredCsv, score_blocks
from bitspike.model.stream import Stream

SEEDS = [
    "time,value\n2024-01-31 10:00:00,1.5\n2024-01-31 10:05:00,-2\n2024-01-31 10:10:00,3e2\n",
    'Report\n\nday;a;b\n[d];kg;-\n31.01.2024;1.234,5;"x;y"\n01.02.2024;(2,5);NA\nTotal;1232;\n',
    "Date\tTime\ta\n01/02/2024\t1:05 PM\t5 ms\n13/02/2024\t13:05:01.5\t6 ms\n",
    'sep=|\nts|a|b\n1706695200000|"[1, 2]"|Rain\n1706695260000|3 4|RAIN\n',
    'date,a\n20240131,$1,\n20240201,"$2,000.5",\n',
    "a b\n1 2\n3 4\n",
    "time,a\n31 Jan 2024 10:00 +01:00,1\nFeb 2024,2\n2024-01-31T10:00:00.123Z,3\n",
    '{"time": "2024-01-31T10:00:00Z", "a": 1, "b": "x"}\n{"a": null, "b": "y", "c": true}\n',
    '[{"timestamp": 1, "a": [1, 2]}, {"timestamp": 2.5, "b": 18446744073709551615}]\n',
]
PIECES = [
    *',;\t|"\n\r -+.:/()[]{}#=@_%e0139\0\x1b\ufeff\xa0\u2212\u00b2\u0663\uff15\u017f',
    *(
        "\n\n",
        '""',
        "NA",
        "None",
        "inf",
        "nan",
        "1e999",
        "9" * 40,
        "Total",
        "null",
        "0000",
        "24:00",
    ),
]
OPTIONS = [
    *[{}] * 12,
    *({"time": "a"}, {"ignore": ("a",)}, {"category": ("a",)}, {"missing": ("1", "x")}),
    *({"dates": "mdy"}, {"decimal": "comma"}, {"separator": "space"}, {"separator": "1"}),
    *({"header": "0"}, {"header": "3"}, {"header": "99"}),
    *({"encoding": name} for name in ("utf-16", "rot13", "idna", "utf-7", "\0", "punycode")),
]
TYPES = [None] * 8 + ["real", "integer", "counter", "category", "vector", "geo", "text"]


def mutated(rng):
    data = rng.choice(SEEDS)
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        start = rng.randrange(len(data) + 1)
        stop = start + rng.choice((0, 0, 1, 1, 3, 20))
        spliced = rng.choice(SEEDS)[rng.randrange(20) :][: rng.randrange(60)]
        piece = rng.choice(("", spliced, data[start:stop] * 3, *rng.choices(PIECES, k=5)))
        data = data[:start] + piece + data[stop:]
    raw = data.encode(rng.choice(["utf-8"] * 8 + ["utf-16", "cp1252"]), "replace")
    raw = bytearray(gzip.compress(raw, mtime=0) if rng.random() < 0.05 else raw)
    if raw and rng.random() < 0.1:
        raw[rng.randrange(len(raw))] = rng.randrange(256)
    return bytes(raw[: rng.randrange(len(raw) + 1)] if rng.random() < 0.05 else raw)


def survives(seed):
    """True if the file is scored soundly, False if it is refused. Anything else raises."""
    rng = random.Random(seed)
    data, options, kind = mutated(rng), ReadOptions(**rng.choice(OPTIONS)), rng.choice(TYPES)
    stream = Stream({"fields": {"a": {"type": kind}}} if kind else None, retain=False)
    usual, text.BLOCK_SIZE = text.BLOCK_SIZE, rng.choice((text.BLOCK_SIZE, 64))
    try:
        reader = Reader(io.BytesIO(data), options, stream.config)
        scored, output = ScoredCsv(reader.report), ""
        for block, scores in score_blocks(stream, reader):
            assert {len(column) for column in block.batch.columns.values()} <= {len(scores)}
            assert block.batch.timestamps is None or not np.isinf(block.batch.timestamps).any()
            assert np.isfinite(scores.bits).all()
            output += scored.rows(block.records, scores)
    except (InvalidInput, TooLarge) as error:
        assert str(error).encode()
        return False
    finally:
        text.BLOCK_SIZE = usual
    rows = list(csv.reader(io.StringIO(output + scored.header(), newline="")))
    assert len(rows) == stream.n + 1 and len(set(map(len, rows))) == 1
    assert not any(cell.startswith(("=", "@")) for row in rows for cell in row)
    return True


if __name__ == "__main__":
    deadline, outcomes = time.process_time() + float(sys.argv[1]), [0, 0]
    for seed in itertools.takewhile(lambda _: time.process_time() < deadline, itertools.count()):
        try:
            outcomes[survives(seed)] += 1
        except Exception as error:
            error.add_note(f"seed {seed}: {mutated(random.Random(seed))!r}")
            raise
    print(f"{outcomes[True]:,} files scored and {outcomes[False]:,} refused")
