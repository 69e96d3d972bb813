"""A small fleet as a release stored it, in every kind of store, with what that release then said.

    python -m tests.store.saved_fleet PYTHON FOLDER

PYTHON has the release installed. Its clock is set far ahead, so that no idempotency key expires.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import redis

from tests.protocols import wire
from tests.servers import redis_cluster, redis_server, serving, stream_path

CLOCK = 4e9
START, STEPS, LATER_STEPS = 1_700_000_000, 700, 150
KEYED = {"three": [1.5, 2.5, 3.5], "none": []}
RULES = [{"match": "exact", "config": {"model": "universal"}}]

LAUNCHER = f"""
import time
real, start = time.time, time.time()
time.time = lambda: {CLOCK} + real() - start
from bitspike.cli.main import main
main()
"""


def scrape(step):
    """`broken` has an open incident when it is saved, and every series has a spike later."""
    random, seconds = np.random.default_rng(step), START + 15 * step
    noise = random.normal(100, 2, 5).round(2) + 400 * (step in (300, STEPS + 120))
    noise[2] += 900 * (step == STEPS - 2)
    plain = dict(zip(("heat", "exact", "broken", "muted"), noise.tolist(), strict=False))
    plain["jobs_total"] = 1000 * step + round(noise[4]) + 9000 * (step >= STEPS + 120)
    waits = [0.05] * (40 * step + step % 7) + [0.7] * (3 * step + step % 3)
    series = [(name, {"job": "shop"}, [(seconds, value)]) for name, value in plain.items()]
    return series + wire.classic_histogram("wait", {"job": "shop"}, seconds, waits)


def requests(first, stop):
    """Each ends halfway through a histogram, so that the store holds an unfinished row."""
    for step in range(first, stop):
        yield (scrape(step - 1)[-3:] if step else []) + scrape(step)[:-3]


def told(http):
    """Everything that a user can read."""
    listing = http.get("/v1/streams").json()
    names = [stream["name"] for stream in listing["streams"]]
    for stream in listing["streams"]:
        del stream["surprise"]
    return {
        "listing": listing,
        "configs": {name: http.get(stream_path(name)).json()["config"] for name in names},
        "histories": {name: http.get(stream_path(name, "/history")).json() for name in names},
        "incidents": http.get("/v1/incidents").json(),
        "mutes": http.get("/v1/mutes").json(),
        "keyed": {key: observe_once(http, key).json() for key in KEYED},
    }


def observe_once(http, key):
    path, body = stream_path("keyed", "/observations"), json.dumps({"values": KEYED[key]})
    return http.post(path, content=body, headers={"Idempotency-Key": key})


def send(http, first, stop):
    for series in requests(first, stop):
        wire.remote_write(http, series).raise_for_status()


def dump_keys(nodes):
    clients = [redis.Redis(port=node.port, protocol=2) for node in nodes]
    return msgspec.msgpack.encode(
        {key: each.dump(key) for each in clients for key in each.scan_iter()}
    )


def restore_keys(url, dumped):
    client = redis.Redis.from_url(url, protocol=2)
    if client.info()["cluster_enabled"]:
        client = redis.RedisCluster.from_url(url, protocol=2)
    with client:
        for key, content in msgspec.msgpack.decode(dumped).items():
            client.restore(key, 0, content)


def main(python, target):
    def save(name, content):
        (target / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))

    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        folder, program = Path(temporary), [python, "-c", LAUNCHER]
        (folder / "rules").write_text(json.dumps({"ingest": {"rules": RULES}}))
        server = serving(folder, "--config", folder / "rules")
        server.command[:1], file = program, folder / "bitspike-data" / "bitspike.sqlite3"
        with server:
            window = {"pattern": "muted", "starts_at": START + 9000, "seconds": 900}
            server.http.post("/v1/mutes", json=window).raise_for_status()
            send(server.http, 0, STEPS)
            for key in KEYED:
                observe_once(server.http, key).raise_for_status()
            save("told.json", json.dumps(told(server.http)).encode())
            with closing(sqlite3.connect(file)) as live:
                live.execute("VACUUM INTO ?", [str(folder / "copy")])
            subprocess.run([*program, "export", "export"], cwd=folder, check=True)
            send(server.http, STEPS, STEPS + LATER_STEPS)
            save("later.json", json.dumps(told(server.http)["histories"]).encode())
        save(file.name, (folder / "copy").read_bytes())
        save("export", (folder / "export").read_bytes())
        for kind, running in (("redis", redis_server), ("cluster", redis_cluster)):
            with running(folder) as store:
                command = [*program, "import", "export", "--redis-url", store.url]
                subprocess.run(command, cwd=folder, check=True)
                save(kind, dump_keys(getattr(store, "nodes", [store])))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
