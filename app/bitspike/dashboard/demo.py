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

PAST_ROWS = 3600
"""Given at the start, so that the streams have learned before anyone looks. A row is a second."""

_FAULT_EVERY_ROWS = 420
_BATCH_ROWS = 200


class Fault(NamedTuple):
    start: int
    """Seconds after the demo's start. It comes again at a fixed interval."""
    rows: int

    def strength(self, row: int) -> float:
        """From 0 to 1."""
        since = row - PAST_ROWS - self.start
        phase = since % _FAULT_EVERY_ROWS
        return min((phase + 1) / 3, 1) if since >= 0 and phase < self.rows else 0


SLOW_DISK = Fault(8, 120)
"""The database's disk slows down, and with it the API and the web servers."""
BUSY_SERVER = Fault(250, 60)
"""One web server runs out of CPU."""


def _instances(row: int, random: Random) -> Iterator[tuple[str, int, dict[str, float]]]:
    """Each one's job, number and metrics. A service's latency includes that of the one it calls."""
    load, slow = random.gauss(1 + 0.1 * math.sin(row / 500), 0.02), SLOW_DISK.strength(row)
    disk = 0.004 * random.gauss(1 + 14 * slow, 0.1 + 0.6 * slow)
    query = 0.008 + 2 * disk
    database = {"disk_write_latency_seconds": disk, "query_duration_seconds": query}
    yield "db", 1, database | {"cpu_percent": 38 * load, "cache_hit_percent": 80}
    for job, count, latency in (("api", 4, 0.03 + 1.5 * query), ("web", 6, 0.11 + 1.5 * query)):
        for number in range(1, count + 1):
            busy = BUSY_SERVER.strength(row) * (job == "web" and number == 4)
            metrics = {
                "request_duration_seconds": latency * (0.9 + 0.03 * number + 2.5 * busy),
                "requests_per_second": 1300 * load / count,
                "cpu_percent": 22 * load + 62 * busy,
                "memory_megabytes": 3200 / count,
            }
            yield job, number, metrics


def fleet_lines(rows: range, origin: int) -> Iterator[str]:
    """In Influx's line protocol, timed in seconds from `origin`."""
    for row in rows:
        random = Random(row)
        for job, number, metrics in _instances(row, random):
            for metric, value in metrics.items():
                series = f"{metric},job={job},instance={job}-{number}"
                yield f"{series} value={value * random.gauss(1, 0.025):.4g} {origin + row}"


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
