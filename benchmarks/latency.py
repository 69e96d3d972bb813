"""The latency of small writes while the same worker does something large."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.load import post_values, server_on

SMALL_WRITES = {"rows": 1, "streams": 1000, "connections": 32, "seconds": 4}
JSON = {"Content-Type": "application/json"}


def chain_of_fields(rows, fields):
    steps = np.random.default_rng(0).normal(size=(fields, rows)).cumsum(axis=0).round(3)
    return {f"field {number}": column for number, column in enumerate(steps.tolist())}


def disturbances(http):
    """Each is repeated with no pause, except the dashboard's, which polls."""
    batch = json.dumps({"values": chain_of_fields(100_000, 1)["field 0"]})
    http.post("/v1/streams/wide/observations", json={"columns": chain_of_fields(4096, 20)})

    def dashboard():
        time.sleep(0.5)
        http.get("/v1/incidents?status=open")
        return http.get("/v1/streams?sort=surprise")

    return {
        "A network search over 20 fields": lambda: http.get("/v1/streams/wide/network"),
        "Batches of 100,000 rows": lambda: http.post(
            "/v1/streams/large/observations", content=batch, headers=JSON
        ),
        "A dashboard over 10,000 streams": dashboard,
    }


def measure_during(server, request):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            request().raise_for_status()

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            return post_values(server.url, **SMALL_WRITES)
        finally:
            done.set()
            repeating.result()


def main():
    print("| Meanwhile | Writes/s | p50, ms | p99, ms | p99 against idle |")
    print("|---|---:|---:|---:|---:|")
    with server_on("sqlite", streams=10_000) as server:
        requests = disturbances(server.http)
        post_values(server.url, **SMALL_WRITES | {"seconds": 2})
        loads = {"Nothing": post_values(server.url, **SMALL_WRITES)}
        loads |= {name: measure_during(server, request) for name, request in requests.items()}
    for name, load in loads.items():
        ratio = load.p99_ms / loads["Nothing"].p99_ms
        print(
            f"| {name} | {load.rate:,.0f} | {load.p50_ms:.1f} | {load.p99_ms:.1f} | {ratio:.1f} |"
        )


if __name__ == "__main__":
    main()
