"""Mutation fuzzing of each decoder, through routing and assembly.

    python -m tests.protocols.fuzz TARGET SECONDS

The targets are remote_write, remote_write_2, otlp_protobuf, otlp_json and influx. To have the
scanners' indices checked too, set NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR.

Anything but a BitspikeError is a fault, and so is a row that a stream could not take.
"""

import math
import random
import struct
import sys
import time
import uuid
from collections import Counter
from functools import partial
from itertools import count

import orjson
from google.protobuf import json_format

from bitspike.errors import BitspikeError
from bitspike.protocols import influx, otlp, remote_write
from bitspike.service.names import check_name
from tests.protocols import wire
from tests.protocols.pipeline import NOW, Pipeline

RULES = [
    {"match": '*{pod="a*"}', "drop_labels": ["pod"], "every": 10},
    {"match": '*{pod="b*"}', "keep_labels": [], "aggregate": "max"},
]
NUMBERS = [0.0, -1.0, 1e308, -1e308, 5e-324, math.inf, -math.inf, math.nan]
TOKENS = [
    *(struct.pack("<d", number) for number in NUMBERS),
    *(bytes([byte]) for byte in b'\x00\x7f\x80\xff\\",= \n\r\t#{}[]:-.eiu9'),
    *(b"\xff" * 9 + b"\x01", b"1e999", b"NaN", b"+Inf", b"9" * 25, "é\u2028😀".encode()),
]
JSON_VALUES = [
    *(None, True, -1, 0, 1, 2, 0.5, 2**31, 2**63, 1e308, -1e308, "", "x", "NaN", "Infinity"),
    *("1e400", "18446744073709551615", "9" * 400, [], {}, [[]], [None], [{}], {"a": 1}),
]


def remote_write_seed(step, seconds, encode=wire.write_request):
    series = []
    for pod in ("a", "a2", "b", "c"):
        labels = {"pod": pod}
        series += wire.classic_histogram("wait", labels, seconds, [0.3, 2] * step, (0.5, 5))
        series.append(("jobs_total", labels, [(seconds, step), (seconds + 1, step + 1)]))
        series.append(("heat", labels, [(seconds, wire.STALE if step % 7 == 0 else step)]))
        side = ([(step % 3 - 1, 1), (2, 1)], [step, step])
        sparse = wire.native(4 * step, step, schema=step % 2, positive=side, negative=side)
        custom = wire.native(
            2.0 * step, 1, schema=-53, custom=range(5), positive=side, hint=step % 4
        )
        series.append(("size", labels, [(seconds, sparse, NOW), (seconds + 1, custom)]))
    return encode(series, {"heat": "counter"})


def otlp_seed(step, seconds):
    point = {
        "time_unix_nano": seconds * 10**9,
        "start_time_unix_nano": (seconds - 9) * 10**9,
        "attributes": [
            *wire.attributes(pod="abc"[step % 3]),
            {"key": "k", "value": {"array_value": {"values": [{"int_value": 1}]}}},
        ],
    }
    counted = {**point, "count": 3 * step, "sum": 1.5 * step}
    side = {"offset": -step % 3, "bucket_counts": [step]}
    shapes = {
        "sum": {**point, "as_int": step},
        "histogram": {**counted, "explicit_bounds": [1, 2], "bucket_counts": [step] * 3},
        "exponential_histogram": {**counted, "scale": step % 2, "positive": side, "negative": side},
    }
    quantiles = {**counted, "quantile_values": [{"quantile": 0.5, "value": 1}]}
    request = wire.export_request(
        {"name": "heat", "gauge": {"data_points": [{**point, "as_double": 0.5}]}},
        {"name": "size", "summary": {"data_points": [quantiles]}},
        *(
            {
                "name": "m",
                shape: {"aggregation_temporality": 1 + step // 20 % 2, "data_points": [data]},
            }
            for shape, data in shapes.items()
        ),
        resource=wire.attributes(host="h"),
    )
    instance = {"service.instance.id": str(uuid.UUID(int=step // 10 + step % 2, version=4))}
    metrics = request.resource_metrics[0].scope_metrics[0].metrics
    request.MergeFrom(wire.export_request(*metrics, resource=wire.attributes(**instance)))
    return request


def influx_seed(step, seconds):
    return (
        f"# note\ncpu,pod=a,id=c\\ 1 idle=9.{step}e1,up=t,jobs_total={step}i {seconds}000000000\n"
        f'my\\,disk,pod=b free={step}u,state="a \\"b\\"\nc"\r\nheat value=-.5 {seconds}000000000\n'
    ).encode()


def mutate_bytes(body, chance):
    body = bytearray(body)
    for _ in range(chance.choice([0, 1, 1, 1, 2, 4, 16])):
        at, other = chance.randrange(len(body) + 1), chance.randrange(len(body) + 1)
        piece = chance.choice(
            [chance.choice(TOKENS), chance.randbytes(1), body[other : other + 30]]
        )
        # Mostly in place, since a change of length breaks a protobuf at once.
        body[at : at + chance.choice([len(piece)] * 6 + [0, 9])] = piece
    return bytes(body)


def mutate_json(message, chance):
    tree = json_format.MessageToDict(message, use_integers_for_enums=True)
    if chance.random() < 0.2:
        return mutate_bytes(orjson.dumps(tree), chance)
    root = [tree]
    places = list(places_in(root))
    for parent, key in chance.sample(places, chance.randint(1, 3)):
        parent[key] = chance.choice(JSON_VALUES)
    return orjson.dumps(root[0])


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places_in(node[key])


TARGETS = {
    "remote_write": (remote_write.decode, remote_write_seed, mutate_bytes),
    "remote_write_2": (
        partial(remote_write.decode, version=2),
        partial(remote_write_seed, encode=wire.request_v2),
        mutate_bytes,
    ),
    "otlp_protobuf": (otlp.decode, lambda *at: otlp_seed(*at).SerializeToString(), mutate_bytes),
    "otlp_json": (partial(otlp.decode, is_json=True), otlp_seed, mutate_json),
    "influx": (influx.decode, influx_seed, mutate_bytes),
}


def fuzz(target, session):
    """Fifty mutated requests in a row, so that bad values meet each other in unfinished rows."""
    decode, seed, mutate = TARGETS[target]
    chance, pipeline, outcomes = random.Random(session), Pipeline(rules=RULES), Counter()
    for step in range(50):
        body = mutate(seed(step, NOW + 15 * step), chance)
        try:
            pipeline.take(decode(body, NOW))
        except BitspikeError:
            outcomes["refused"] += 1
        else:
            outcomes["decoded"] += 1
    for name, rows in pipeline.rows.items():
        check_name(name)
        assert not any(math.isinf(value) for row in rows for value in row.values()), name
        outcomes["rows"] += len(rows)
    return outcomes


if __name__ == "__main__":
    totals, deadline = Counter(), time.process_time() + float(sys.argv[2])
    for session in count():
        try:
            totals += fuzz(sys.argv[1], session)
        except Exception as error:
            error.add_note(f"in session {session}")
            raise
        if time.process_time() > deadline:
            break
    print(sys.argv[1], dict(totals))
