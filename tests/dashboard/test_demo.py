import os
import sys
from pathlib import Path

import httpx

from bitspike import Stream
from bitspike.dashboard.demo import PAST_ROWS, checkout_row, fleet_lines
from tests.programs import free_port, running, wait_until
from tests.servers import serving


def test_the_checkout_has_relations_and_no_incident():
    rows = range(PAST_ROWS + 3600)
    scores = Stream().observe(list(map(checkout_row, rows)), rows)
    pairs = [pair for pair in scores.independence if pair.dependent]
    assert {name for pair in pairs for name in (pair.x, pair.y)} == {
        *("amount", "cache", "items", "latency")
    }
    assert scores.incidents == []


def test_each_fault_is_one_situation_with_its_cause(tmp_path):
    with serving(tmp_path) as server:

        def after(start, stop):
            lines = "\n".join(fleet_lines(range(start, stop), 1_700_000_000))
            server.http.post("/write?precision=s", content=lines).raise_for_status()
            found = server.http.get("/v1/situations").json()["situations"]
            return [
                (each["state"], each["severity"], each["suspects"][0]["labels"]["instance"])
                for each in found
            ]

        assert after(0, PAST_ROWS) == []
        assert after(PAST_ROWS, PAST_ROWS + 45) == [("open", "critical", "db-1")]
        assert after(PAST_ROWS + 45, PAST_ROWS + 300) == [
            ("open", "critical", "web-4"),
            ("resolved", "critical", "db-1"),
        ]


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
        return len(sizes) == 1 + len([*fleet_lines(range(1), 0)]) and min(sizes) > PAST_ROWS + 1

    with running(command, port, env=environment, cwd=tmp_path):
        wait_until(has_live_rows, 400)
    assert list(tmp_path.iterdir()) == []
