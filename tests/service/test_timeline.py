"""A sample is a row, a true resend, or counted and shown. No time can end a series."""

import math
import time

import numpy as np
import pytest

from bitspike.service.arrivals import Ingested
from tests.service.series import arrivals, source

pytestmark = pytest.mark.anyio

DAY = 86_400
VALUES = np.random.default_rng(0).normal(50, 2, 2000).round(1)


async def send(service, times, values=None, **config):
    values = VALUES[: len(times)] if values is None else values
    return await service.ingest(arrivals((source(**config), times, values)))


@pytest.mark.parametrize("model", ["adaptive", "universal"])
@pytest.mark.parametrize("age", [0, 400 * DAY])
@pytest.mark.parametrize(
    ("before", "leap", "strays"),
    [(100, 30 * DAY, 1), (100, 30 * DAY, 2), (100, 7200, 1), (100, 30 * DAY, 3), (0, 30 * DAY, 1)],
)
async def test_a_series_goes_on_after_stray_times(service, other, model, age, before, leap, strays):
    times = int(time.time()) - age - 15 * np.arange(before + 20)[::-1]
    sent = [*times[:before], *(times[before] + leap + 15 * np.arange(strays)), *times[before:]]
    for step, (at, value) in enumerate(zip(sent, VALUES, strict=False)):
        ingested = await send((service, other)[step % 2], [at], [value], model=model)
        assert not ingested.rejected
    described, history = await service.describe("s"), await service.history("s")
    assert described["timestamp"] == times[-1]
    assert set(history.batch.timestamps) >= set(times)
    assert described["n"] + sum(described["skipped"].values()) == len(sent)
    if before and strays < 3 and (leap > 7 * DAY or not age):
        assert described["skipped"] == {"set_aside": strays}
    await send(service, sent[before : before + 1], VALUES[before : before + 1], model=model)
    assert (await service.describe("s"))["n"] == described["n"]


async def test_samples_after_a_real_gap_are_all_learned(service):
    times = [*range(0, 1500, 15), *range(30 * DAY, 30 * DAY + 60, 15), int(time.time())]
    for at in times:
        await send(service, [at])
    assert (await service.history("s")).batch.timestamps.tolist() == times
    assert (await service.describe("s"))["skipped"] == {}


async def test_history_after_a_live_sample_is_refused_with_advice_that_works(service, caplog):
    now = int(time.time())
    earlier = list(range(now - 14 * DAY, now, 3600))
    await send(service, [now])
    for _ in range(2):
        ingested = await send(service, earlier)
        assert (ingested.resent, ingested.rejected) == (0, len(earlier))
        assert "DELETE" in ingested.problem
    assert (await service.describe("s"))["skipped"] == {"late": 2 * len(earlier)}
    assert len(caplog.records) == 1
    await service.delete("s")
    assert await send(service, [*earlier, now]) == Ingested(len(earlier) + 1)


async def test_only_a_true_resend_is_silent(service):
    times = 15 * np.arange(1, 1001)
    await send(service, times, history=100)
    assert await send(service, times, history=100) == Ingested(resent=1000)
    between = await send(service, [times[-9] + 1], history=100)
    assert (between.resent, between.rejected) == (0, 1)
    for at in times[-2:]:
        assert (await send(service, [at], [0.5], history=100)).skipped == {"duplicate": 1}
    described = await service.describe("s")
    assert (described["n"], described["skipped"]) == (1000, {"late": 1, "duplicate": 2})


async def test_values_that_are_not_finite_are_shown_even_if_there_are_no_others(service, other):
    for at in range(3):
        ingested = await send((service, other)[at % 2], [at], [math.inf])
        assert ingested.skipped == {"not_finite": 1}
    await send(service, [3, 4, 5], [1, math.inf, 2])
    described = await other.describe("s")
    assert (described["n"], described["skipped"]) == (2, {"not_finite": 4})
