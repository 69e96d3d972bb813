"""Load for the server's benchmarks: wrk, and streams made in bulk."""

import asyncio
import json
import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from bitspike.model.inputs import to_batch
from bitspike.service.commands import Observe
from tests.programs import require
from tests.servers import serving, store_arguments
from tests.stores import worker

_SCRIPT = """
local bodies, requests, sent = {%s}, {}, 0
function init()
  for index = 1, %d do
    local path = "/v1/streams/stream-" .. (%d + index %% %d) .. "/observations"
    local headers = {["Content-Type"] = "application/json"}
    requests[index] = wrk.format("POST", path, headers, bodies[index %% #bodies + 1])
  end
end
function request()
  sent = sent + 1
  return requests[sent %% #requests + 1]
end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %%d %%d %%d %%d %%d", summary.requests, summary.duration,
    latency:percentile(50), latency:percentile(99), errors.status + errors.timeout + errors.read))
end
"""


class Load(NamedTuple):
    requests: int
    rate: float
    p50_ms: float
    p99_ms: float


def post_values(url, rows, streams, connections, seconds, first=0):
    """Each connection posts `rows` Gaussian values at a time, to one stream after another."""
    values = np.random.default_rng(0).normal(100, 10, (101, rows)).round(3)
    bodies = ",".join(f"[=[{json.dumps({'values': row})}]=]" for row in values.tolist())
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(_SCRIPT % (bodies, streams * (101 if streams < 1000 else 20), first, streams))
        script.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "20s"]
        command = [require("wrk"), *options, "-s", script.name, url]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    requests, microseconds, p50, p99, errors = map(int, re.search("result(.*)", output)[1].split())
    assert not errors, output
    return Load(requests, requests / microseconds * 1e6, p50 / 1000, p99 / 1000)


def make_streams(settings, count, rows):
    """Streams named as `post_values` names them, written straight to the store."""

    async def make():
        random = np.random.default_rng(1)
        async with worker(**settings) as service:
            batches = (to_batch(random.normal(100, 10, rows).round(3)) for _ in range(count))
            await service.run_all(
                [Observe(f"stream-{n}", batch, None, b"") for n, batch in enumerate(batches)]
            )

    asyncio.run(make())


@contextmanager
def server_on(store, *arguments, streams=0):
    """A server on a new store, which has this many streams of 100 rows."""
    with tempfile.TemporaryDirectory() as folder, store_arguments(store, folder) as (option, place):
        make_streams({option.strip("-").replace("-", "_"): place}, streams, 100)
        with serving(Path(folder), option, place, *arguments) as server:
            yield server


def cpu_seconds(server):
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])
