"""Durable writes over HTTP, beside Random Cut Forest in process and an empty FastAPI route."""

import sys

from fastapi import FastAPI

from benchmarks.load import post_values, server_on
from benchmarks.peers import forest_rate
from tests.programs import free_port, running
from tests.servers import STORES

SECONDS = 3
SINGLE_VALUES = {"rows": 1, "streams": 1000, "connections": 32}
BATCHES = {"rows": 1000, "streams": 8, "connections": 8}

empty_app = FastAPI()


@empty_app.post("/v1/streams/{name}/observations")
async def do_nothing(name: str):
    return {}


def measure(url, load):
    post_values(url, seconds=2, **load)
    return post_values(url, seconds=SECONDS, **load)


def show(store, what, rate, load, against=""):
    print(f"| {store} | {what} | {rate:,.0f} | {load.p50_ms:.1f} | {load.p99_ms:.1f} | {against} |")


def main():
    forest = forest_rate()
    print(f"Random Cut Forest, in process: {forest:,.0f} rows/s\n")
    print("| Server | Request | Rows/s | p50, ms | p99, ms | Against the peer |")
    print("|---|---|---:|---:|---:|---|")
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.http:empty_app", "--port", port]
    with running([*command, "--log-level", "warning"], port):
        empty = measure(f"http://127.0.0.1:{port}", SINGLE_VALUES)
    single = "1 value, 32 connections, 1,000 streams"
    show("Empty FastAPI route", single, empty.rate, empty)
    for store in STORES:
        with server_on(store, streams=1000) as server:
            load = measure(server.url, SINGLE_VALUES)
            show(store, single, load.rate, load, f"{load.rate / empty.rate:.0%} of the empty route")
            load = measure(server.url, BATCHES)
            against = f"{load.rate * 1000 / forest:.1f} times Random Cut Forest"
            show(store, "1,000 values, 8 connections", load.rate * 1000, load, against)


if __name__ == "__main__":
    main()
