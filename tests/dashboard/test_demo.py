import os
import sys
from pathlib import Path

import httpx

from bitspike import Stream
from bitspike.dashboard.demo import PAST_ROWS, demo_streams
from tests.programs import free_port, running, wait_until


def test_the_first_minute_has_incidents_and_relations():
    alerted = set()
    for demo in demo_streams():
        rows = range(PAST_ROWS + 60)
        scores = Stream().observe(demo.rows(0, len(rows)), rows)
        if any(scores.alert[row] and demo.is_faulty(row) for row in rows[PAST_ROWS:]):
            alerted.add(demo.name)
        if demo.name == "checkout":
            related = {
                name for pair in scores.independence if pair.dependent for name in (pair.x, pair.y)
            }
    assert alerted == {"checkout", "website"}
    assert related == {"requests", "cpu", "cache", "latency"}


def test_the_demo_is_live_and_leaves_real_data_alone(tmp_path):
    port = free_port()
    environment = os.environ | {
        "TMPDIR": str(tmp_path),
        "BITSPIKE_DATA_DIR": str(tmp_path / "real"),
        "BITSPIKE_REDIS_URL": f"redis://127.0.0.1:{free_port()}",
        "BITSPIKE_CONFIG": str(tmp_path / "real.yaml"),
    }
    command = [Path(sys.executable).with_name("bitspike"), "demo", "--port", port]

    def has_live_rows():
        reply = httpx.get(f"http://127.0.0.1:{port}/v1/streams", trust_env=False, timeout=60)
        sizes = [stream["n"] for stream in reply.json()["streams"]]
        return len(sizes) == len(demo_streams()) and min(sizes) > PAST_ROWS + 1

    with running(command, port, env=environment, cwd=tmp_path):
        wait_until(has_live_rows, 400)
    assert list(tmp_path.iterdir()) == []
