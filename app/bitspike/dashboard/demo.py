"""Generated streams for `bitspike demo`: a row a second, in which a day lasts two minutes."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, Any

from bitspike.model.inputs import from_rows

if TYPE_CHECKING:
    from bitspike.service.service import Service

PAST_ROWS = 1800
"""Given at the start, so that the streams have learned their seasons before anyone looks."""

_DAY_ROWS = 120
_FAULT_EVERY_ROWS = 330
_BATCH_ROWS = 45
"""Small enough that the past's incidents are detected, and so listed, in order."""


def _daytime(row: int) -> float:
    """From 0 at night to 1 at the day's peak."""
    return 0.5 - 0.5 * math.cos(2 * math.pi * row / _DAY_ROWS)


def _checkout(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    """Requests drive the CPU, which with the cache drives latency. The region affects nothing."""
    surge = random.gauss(0, 1)
    strain = 0.85 * surge + random.gauss(0, 0.5)
    missed = random.random() < 0.25
    latency = 80 + 35 * _daytime(row) + 3 * strain + 6 * missed + random.gauss(0, 2)
    return {
        "latency": round(latency + faulty * random.uniform(90, 110), 1),
        "requests": round(400 + 500 * _daytime(row) + 25 * surge),
        "cpu": round(25 + 40 * _daytime(row) + 2.5 * strain, 1),
        "cache": "miss" if missed else "hit",
        "region": random.choice(("eu", "eu", "us", "us", "asia")),
    }


def _visitors(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    usual = 900 + 2200 * _daytime(row) + 350 * _daytime(3 * row)
    return {"visitors": round((0.03 if faulty else 1) * usual * random.gauss(1, 0.025))}


def _payments(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    """A fault sends amounts in cents."""
    method = random.choices(("card", "wallet", "invoice"), (6, 3, 1))[0]
    usual = {"card": 3.6, "wallet": 3.0, "invoice": 4.4}[method]
    declined = random.random() < (0.2 if method == "card" else 0.03)
    return {
        "amount": round(random.lognormvariate(usual, 0.35) * (100 if faulty else 1), 2),
        "method": method,
        "status": "declined" if declined else "paid",
    }


def _cold_room(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    """The compressor cycles every 40 rows. A fault is a door left open."""
    draught = random.gauss(0, 1)
    return {
        "temperature": round(3 + 1.2 * _daytime(3 * row) + 0.08 * draught + 4 * faulty, 2),
        "humidity": round(85 - 0.8 * draught + random.gauss(0, 0.6) - 9 * faulty, 1),
    }


def _queue(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    return {"jobs": sum(random.random() < (0.8 if faulty else 0.12) for _ in range(100))}


def _replica_lag(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    return {"seconds": round(random.lognormvariate(-1.5, 0.2) + faulty * random.uniform(2, 3), 3)}


def _disk(row: int, faulty: bool, random: Random) -> dict[str, Any]:
    return {"gigabytes": round(410 + row / 200 + random.gauss(0, 0.3), 2)}


@dataclass(slots=True)
class DemoStream:
    name: str
    make_row: Callable[[int, bool, Random], dict[str, Any]]
    first_fault: int
    """Seconds after the start. Faults recur at a fixed interval, the last ones of the past too."""
    fault_rows: int
    random: Random = field(init=False)

    def __post_init__(self) -> None:
        self.random = Random(self.name)

    def is_faulty(self, row: int) -> bool:
        since = row - PAST_ROWS - self.first_fault
        return since >= -_FAULT_EVERY_ROWS and since % _FAULT_EVERY_ROWS < self.fault_rows

    def rows(self, start: int, stop: int) -> list[dict[str, Any]]:
        return [self.make_row(row, self.is_faulty(row), self.random) for row in range(start, stop)]


def demo_streams() -> list[DemoStream]:
    return [
        DemoStream("checkout", _checkout, 15, 12),
        DemoStream("website", _visitors, 50, 15),
        DemoStream("payments", _payments, 105, 3),
        DemoStream("cold-room", _cold_room, 160, 20),
        DemoStream('queue_depth{queue="email"}', _queue, 215, 10),
        DemoStream('replica_lag{host="db-2"}', _replica_lag, 322, 14),
        DemoStream('disk_used{host="db-1"}', _disk, 0, 0),
    ]


async def run_demo(service: "Service") -> None:
    await service.compiled.wait()
    streams, origin, start = demo_streams(), int(time.time()) - PAST_ROWS, 0
    while True:
        due = int(time.time()) - origin + 1
        # After a laptop's sleep, no more is made up than at the start.
        start = max(start, due - PAST_ROWS - 1)
        while start < due:
            stop = min(start + _BATCH_ROWS, due)
            times = range(origin + start, origin + stop)
            batches = {one.name: from_rows(one.rows(start, stop), times) for one in streams}
            await asyncio.gather(*map(service.observe, batches, batches.values()))
            start = stop
        await asyncio.sleep(1 - time.time() % 1)
