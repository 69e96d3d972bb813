"""Every acknowledged sample is a row, a true resend, or counted as skipped and shown."""

import math
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import pytest

from tests.protocols import wire
from tests.protocols.derived import delta_sum, export, problem_in
from tests.protocols.pipeline import DAY
from tests.protocols.reading import names, read

STEPS = 60


def number(http, series, points):
    """By any protocol."""
    protocol = series.chance.choice(series.protocols)
    if protocol == "influx" and all(math.isfinite(value) for _, value in points):
        lines = "\n".join(f"{series.metric} value={value} {at}" for at, value in points)
        return http.post("/write?precision=s", content=lines)
    if protocol == "otlp":
        data = [{"time_unix_nano": at * 10**9, "as_double": value} for at, value in points]
        return export(http, {"name": series.metric, "gauge": {"data_points": data}})
    declared = series.chance.choice([None] * 8 + ["counter", "gauge", "histogram"])
    types = {series.metric: declared} if declared else {}
    if protocol == "2.0":
        body = wire.snappy(wire.request_v2([(series.metric, {}, points)]))
        return http.post("/api/v1/write", content=body, headers=wire.V2_HEADERS)
    return wire.remote_write(http, [(series.metric, {}, points)], types)


def delta(http, series, points):
    return export(http, delta_sum(series.metric, [(at - 60, at, value) for at, value in points]))


def histogram(http, series, points):
    scrapes = (wire.classic_histogram(series.metric, {}, at, [1] * int(n)) for at, n in points)
    parts = [part for scrape in scrapes for part in scrape]
    return wire.remote_write(http, series.chance.sample(parts, len(parts)))


@dataclass
class Series:
    metric: str
    send: object
    rises: bool
    protocols: tuple = ("1.0",)
    suffix: str = ""
    parts: int = 1
    """Samples to a point."""
    baseline: int = 0
    """Points that only begin a rate."""
    chance: random.Random = None
    sent: Counter = field(default_factory=Counter)

    def requests(self, start):
        """Lists of points: in turn, resent, held back, stray or not finite."""
        chance, level, held, past = self.chance, 0, [], []
        for step in range(STEPS):
            level = level + chance.randint(1, 9) if self.rises else round(chance.gauss(50, 3))
            point, luck = (start + 60 * step, level), chance.random()
            is_free = 8 < step < STEPS - 3
            if is_free and luck < 0.06:
                held.append(point)
                continue
            if is_free and luck < 0.1 and self.parts == 1:
                point = point[0], math.nan
            elif is_free and luck < 0.14:
                yield [(point[0] + 30 * DAY + 1, level)]
            yield [point]
            past += [point] * math.isfinite(point[1])
            if chance.random() < 0.1:
                yield chance.sample(past, min(len(past), 3))
            if held and math.isfinite(point[1]) and chance.random() < 0.3:
                yield [held.pop()]


@pytest.mark.parametrize("seed", range(2))
def test_every_acknowledged_sample_is_accounted_for(workers, seed):
    chance, every = random.Random(seed), ("1.0", "2.0", "influx", "otlp")
    all_series = [
        Series("heat", number, False, every),
        Series("bytes", number, True, every),
        Series("swap_total", number, False, every),
        Series("hits_total", number, True, every),
        Series("open_count", number, False, ("1.0", "2.0")),
        Series("debt_sum", number, False, ("1.0", "2.0")),
        Series("sales", delta, False, suffix=":rate"),
        Series("wait", histogram, True, suffix=":histogram", parts=7, baseline=1),
    ]
    queues = []
    for series in all_series:
        series.metric = f"seed{seed}_{series.metric}"
        series.chance = random.Random(chance.random())
        start = int(time.time()) - chance.choice([1, 90]) * DAY
        queues.append((series, list(series.requests(start))))
    first, second = workers
    crash_at, told = sum(len(queue) for _, queue in queues) // chance.randint(2, 30), Counter()
    while queues := [each for each in queues if each[1]]:
        if not (crash_at := crash_at - 1):
            second.kill()
            second.start()
        series, queue = chance.choice(queues)
        points = queue.pop(0)
        reply = series.send(chance.choice([first, second]).http, series, points)
        told[series.metric] += "DELETE its stream" in problem_in(reply)
        series.sent.update(points)

    assert names(first, f"seed{seed}_") == sorted(each.metric + each.suffix for each in all_series)
    for series in all_series:
        stream = read(second, series.metric + series.suffix)
        history = read(first, stream["name"], "/history")
        sent_times = {at for at, _ in series.sent}
        values = history["columns"].get("value", [1] * stream["n"])
        # A delta's gap is a row of zero, which no sample here is.
        rows = [at for at, value in zip(history["timestamps"], values, strict=True) if value]
        assert set(rows) <= sent_times and rows == sorted(set(rows)), series.metric
        unlearned = len(sent_times) - len(rows) - series.baseline
        assert sum(stream["skipped"].values()) == unlearned * series.parts, series.metric
        assert stream["skipped"].get("late", 0) == told[series.metric] * series.parts
        assert len(rows) > 0.7 * STEPS


def test_what_reaches_no_stream_is_logged_once(workers):
    for _ in range(3):
        workers[0].http.post("/write", content='notes text="a"\nbroken')
    log = workers[0].log.read_text()
    assert [
        log.count(f"influx are being skipped as {why}") for why in ("invalid", "unsupported")
    ] == [1, 1]
