"""A small fleet's samples, a real Prometheus that holds them, and the commands that read it."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import yaml

from tests.programs import free_port, require, running, wait_until
from tests.protocols.wire import native, remote_write

BOUNDS = (0.1, 0.5, 1, 5)


def shop(times, slow_from=None):
    """Each series' metric, labels and values. From `slow_from` on, its latencies are ten times."""
    rng, size, job = np.random.default_rng(0), len(times), {"job": "shop", "instance": "a"}
    slowness = np.where(np.arange(size) >= (slow_from or size), 10, 1)
    waits = rng.gamma(4, 0.1, (size, 20)) * slowness[:, None]
    counts = {str(bound): (waits <= bound).sum(1).cumsum() for bound in (*BOUNDS, np.inf)}
    counts["+Inf"] = counts.pop("inf")
    spans = [(0, 3)]
    sizes = rng.integers(1, 30, (size, 3)).cumsum(0).astype(float).tolist()
    natives = [native(sum(x), 1.1 * sum(x), schema=3, positive=(spans, x)) for x in sizes]
    series = [
        ("queue_depth", job, rng.normal(50, 2, size).round(1)),
        ("latency_seconds", job, (rng.normal(0.2, 0.005, size) * slowness).round(4)),
        ("orders_total", job, rng.poisson(40, size).cumsum()),
        ("uptime", job, 7.0 * np.arange(size)),  # A gauge, which only its metadata can tell.
        ("wait_seconds_count", job, counts["+Inf"]),
        ("wait_seconds_sum", job, waits.sum(1).cumsum().round(3)),
        *(("wait_seconds_bucket", job | {"le": le}, each) for le, each in counts.items()),
        *(("hits_total", job | {"pod": pod}, rng.poisson(9, size).cumsum()) for pod in "xy"),
        ("retired", job, np.ones(20)),
        ("unwanted", job, np.ones(size)),
    ]
    listed = [(metric, labels, values.tolist()) for metric, labels, values in series]
    return [*listed, ("size_bytes", job, natives)]


def send(http, series, times, rows, labels=None):
    for start in rows[::100]:
        some = slice(start, min(start + 100, rows.stop))
        request = [
            (metric, own | (labels or {}), list(zip(times[some], values[some], strict=False)))
            for metric, own, values in series
            if values[some]
        ]
        reply = remote_write(http, request)
        assert reply.status_code == 204, reply.text


@contextmanager
def prometheus(folder, config, *options):
    (folder / "prometheus.yml").write_text(yaml.dump(config))
    port = free_port()
    command = [
        require("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.listen-address=127.0.0.1:{port}",
        "--web.enable-remote-write-receiver",
        "--enable-feature=native-histograms",
        *options,
    ]
    with (
        running(command, port, stderr=subprocess.DEVNULL),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        wait_until(lambda: http.get("/-/ready").status_code == 200, what="Prometheus")
        yield http


def bitspike(*arguments, env=None, **options):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("BITSPIKE_")}
    command = [Path(sys.executable).with_name("bitspike"), *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=inherited | (env or {}), **options
    )
