"""Record this machine for `benchmarks.pages --recording`. Run nothing else meanwhile.

    python -m benchmarks.idle_host FILE.ndjson.gz

Prometheus scrapes node_exporter, Alertmanager and itself. After 25 idle minutes, a runaway process
takes a core and 6 GB for two minutes.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx

from tests.programs import free_port, require, running

SCRAPE_SECONDS, IDLE_SECONDS, RUNAWAY_SECONDS = 2, 25 * 60, 120
RUNAWAY = "kept = [bytes([n]) * 100_000_000 for n in range(60)]\nwhile True: pass"


def start_programs(stack, folder):
    """Returns Prometheus's API."""
    ports = {job: free_port() for job in ("node", "alertmanager", "prometheus")}
    jobs = [
        {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
        for job, port in ports.items()
    ]
    scraping = {"global": {"scrape_interval": f"{SCRAPE_SECONDS}s"}, "scrape_configs": jobs}
    (folder / "p.yml").write_text(json.dumps(scraping))
    (folder / "a.yml").write_text("{route: {receiver: none}, receivers: [{name: none}]}")
    commands = [
        "prometheus-node-exporter",
        "prometheus-alertmanager --config.file=a.yml --storage.path=a --cluster.listen-address=",
        "prometheus --config.file=p.yml --storage.tsdb.path=p",
    ]
    for (program, *options), port in zip(map(str.split, commands), ports.values(), strict=True):
        command = [require(program), *options, f"--web.listen-address=127.0.0.1:{port}"]
        stack.enter_context(running(command, port, cwd=folder, stderr=subprocess.DEVNULL))
    url = f"http://127.0.0.1:{ports['prometheus']}/api/v1"
    return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))


def recorded_lines(api):
    types = {name: each[0]["type"] for name, each in api.get("/metadata").json()["data"].items()}
    for series in api.get("/query", params={"query": '{job!=""}[1h]'}).json()["data"]["result"]:
        name = series["metric"]["__name__"]
        kind = types.get(name) or types.get(re.sub("_(bucket|sum|count)$", "", name), "unknown")
        times, values = zip(*series["values"], strict=True)
        yield {"labels": series["metric"], "type": kind, "timestamps": times, "values": values}


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with ExitStack() as stack:
        api = start_programs(stack, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        time.sleep(IDLE_SECONDS + 5 * SCRAPE_SECONDS)
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([sys.executable, "-c", RUNAWAY], timeout=RUNAWAY_SECONDS)
        with gzip.open(sys.argv[1], "wt") as file:
            file.writelines(json.dumps(line) + "\n" for line in recorded_lines(api))


if __name__ == "__main__":
    main()
