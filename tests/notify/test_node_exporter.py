"""A real Prometheus scrapes a real node_exporter, and remote-writes to a default server."""

import httpx
import yaml

from bitspike import Stream
from tests.programs import free_port, require, running, wait_until
from tests.servers import serving, stream_path

SCRAPES = 45


def test_every_series_has_the_librarys_code_lengths(tmp_path):
    node, port = free_port(), free_port()
    exporter = [require("prometheus-node-exporter"), f"--web.listen-address=127.0.0.1:{node}"]
    prometheus = [require("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    prometheus += ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]
    with serving(tmp_path) as server, running(exporter, node):
        http, target = server.http, {"targets": [f"127.0.0.1:{node}"]}
        sending = {"url": f"{server.url}/api/v1/write", "metadata_config": {"send_interval": "2s"}}
        config = {
            "global": {"scrape_interval": "300ms"},
            "scrape_configs": [{"job_name": "node", "static_configs": [target]}],
            "remote_write": [sending | {"queue_config": {"batch_send_deadline": "200ms"}}],
        }
        (tmp_path / "prometheus.yml").write_text(yaml.dump(config))
        with running(prometheus, port, cwd=tmp_path):
            up = stream_path(f'up{{instance="127.0.0.1:{node}",job="node"}}')
            wait_until(lambda: http.get(up).json().get("n", 0) >= SCRAPES, 120, "the scrapes")
            query = f"http://127.0.0.1:{port}/api/v1/label/__name__/values"
            scraped = set(httpx.get(query, trust_env=False).json()["data"])

        streams = http.get("/v1/streams", params={"limit": 10_000}).json()["streams"]
        metrics = {stream["labels"]["__name__"] for stream in streams}
        parts = {name for name in scraped if f"{name.rpartition('_')[0]}:histogram" in metrics}
        assert len(scraped) > 100 and scraped - parts <= metrics
        for name in (stream["name"] for stream in streams if stream["n"]):
            history = http.get(stream_path(name, "/history")).json()
            library = Stream(http.get(stream_path(name)).json()["config"])
            scores = library.observe(history["columns"], history["timestamps"])
            assert (history["first_row"], history["bits"]) == (0, scores.bits.tolist()), name
            assert history["score"] == scores.score.tolist(), name
        skipped = http.get("/v1/ingest").json()["protocols"]["remote_write"]["skipped"]
        assert skipped.keys() <= {"not_finite"}
