"""A generated shop for `bitspike demo`: a small fleet's series, and one stream of mixed rows."""

import asyncio
import math
import time
from collections.abc import Iterator
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from bitspike.model.inputs import from_rows
from bitspike.protocols import influx
from bitspike.protocols.ingestion import Ingestor
from bitspike.protocols.rules import IngestSettings
from bitspike.protocols.tally import Tally

if TYPE_CHECKING:
    from bitspike.service.service import Service

PAST_ROWS = 900
"""Given at the start, so that the streams have learned before anyone looks. A row is a second."""

_FAULT_EVERY_ROWS = 420
_BATCH_ROWS = 50
_INSTANCES = {"web": 6, "api": 4, "db": 1}


class Fault(NamedTuple):
    start: int
    """Seconds after the demo's start. It comes again at a fixed interval."""
    rows: int

    def strength(self, row: int, lag: int = 0) -> float:
        """From 0 to 1. `lag` is the rows that it takes to reach a service."""
        since = row - PAST_ROWS - self.start - lag
        phase = since % _FAULT_EVERY_ROWS
        return min((phase + 1) / 3, 1) if since >= 0 and phase < self.rows else 0


SLOW_DISK = Fault(8, 120)
"""The database's disk slows down. Then the API does, and then the web servers."""
BUSY_SERVER = Fault(250, 60)
"""One web server runs out of CPU."""


def _load(row: int) -> float:
    return 1 + 0.08 * math.sin(row / 45) + 0.03 * math.sin(row / 11)


def _usual_values(job: str, instance: str, row: int) -> dict[str, float]:
    load = _load(row)
    if job == "db":
        slow = SLOW_DISK.strength(row)
        return {
            "disk_write_wait_seconds": 0.004 * (1 + 24 * slow),
            "query_seconds": 0.012 * load * (1 + 7 * SLOW_DISK.strength(row, 1)),
            "cpu_percent": 38 * load,
            "cache_hit_percent": 80,
        }
    busy = BUSY_SERVER.strength(row) * (instance == "web-4")
    base, lag, slowing = (0.045, 3, 2.6) if job == "api" else (0.11, 5, 1.2)
    return {
        "request_seconds": base * load * (1 + slowing * SLOW_DISK.strength(row, lag) + 2 * busy),
        "requests_per_second": (320 if job == "api" else 210) * load,
        "cpu_percent": 24 * load + 62 * busy,
        "memory_megabytes": 900 if job == "api" else 520,
    }


def fleet_lines(rows: range, origin: int) -> Iterator[str]:
    """In Influx's line protocol, timed in seconds from `origin`."""
    for row in rows:
        random = Random(row)
        for job, count in _INSTANCES.items():
            for instance in (f"{job}-{number + 1}" for number in range(count)):
                for metric, usual in _usual_values(job, instance, row).items():
                    value = usual * random.gauss(1, 0.035)
                    yield f"{metric},job={job},instance={instance} value={value:.4g} {origin + row}"


def checkout_row(row: int) -> dict[str, Any]:
    """Items drive the amount, and with the cache the latency. The region affects nothing."""
    random = Random(-row)
    size, missed = random.uniform(-1, 1), random.random() < 0.25
    return {
        "latency": round(80 + 6 * size + 6 * missed + random.uniform(-3, 3), 1),
        "items": round(8 + 5 * size),
        "amount": round(70 + 40 * size + random.uniform(-15, 15), 2),
        "cache": "miss" if missed else "hit",
        "region": random.choice(("eu", "eu", "us", "us", "asia")),
    }


async def run_demo(service: "Service") -> None:
    await service.compiled.wait()
    ingestor = Ingestor(service, IngestSettings(), Tally(service.store))
    decode, origin, start = partial(influx.decode, precision="s"), int(time.time()) - PAST_ROWS, 0
    while True:
        due = int(time.time()) - origin + 1
        # After a laptop's sleep, no more is made up than at the start.
        start = max(start, due - PAST_ROWS - 1)
        while start < due:
            rows = range(start, start := min(start + _BATCH_ROWS, due))
            await ingestor.ingest("influx", "\n".join(fleet_lines(rows, origin)).encode(), decode)
            times = [origin + row for row in rows]
            await service.observe("checkout", from_rows(list(map(checkout_row, rows)), times))
        await asyncio.sleep(1 - time.time() % 1)
