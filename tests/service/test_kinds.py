"""Whether a series is a counter is settled for that series, and never erases it."""

import numpy as np
import pytest

from bitspike import Stream
from bitspike.service.arrivals import Basis
from tests.service.series import arrivals, source

pytestmark = pytest.mark.anyio

COUNTER = {"fields": {"value": {"type": "counter"}}}
RANDOM = np.random.default_rng(0)
NEAR_50 = RANDOM.normal(50, 2, 600).round(1)
RISING = RANDOM.poisson(100, 600).cumsum()
SAWTOOTH = 200 + np.arange(600) % 90 * 5


async def send(workers, values, basis, config, size=7, first=0):
    for number, start in enumerate(range(0, len(values), size)):
        own = values[start : start + size]
        series = source(basis=basis, **config), 15 * (first + start + np.arange(len(own))), own
        assert (await workers[number % len(workers)].ingest(arrivals(series))).accepted == len(own)


async def kind(service):
    return (await service.describe("s"))["fields"]["value"]["type"]


@pytest.mark.parametrize("size", [1, 600])
@pytest.mark.parametrize(
    ("values", "basis", "asked", "settled"),
    [
        (NEAR_50, Basis.NAME, COUNTER, {}),
        (NEAR_50, Basis.METADATA, COUNTER, {}),
        (np.full(600, 2e9), Basis.HINT, COUNTER, {}),
        (RISING, Basis.HINT, {}, COUNTER),
        (RISING, Basis.NAME, {}, COUNTER),
    ],
)
async def test_behaviour_overrules_a_name_as_if_it_had_been_known(
    service, other, values, basis, asked, settled, size
):
    values = np.append(values, [values[-1] * bool(settled)] * 5)
    await send((service, other), values, basis, asked, size)
    library = Stream(settled).observe(values, 15 * np.arange(len(values)))
    history = await service.history("s")
    assert history.total_bits.tolist() == library.running_bits.tolist()
    assert [record.incident for record in await service.incidents()][::-1] == library.incidents
    assert library.incidents[-1].opened_row >= 600


@pytest.mark.parametrize(
    ("values", "basis", "asked", "expected"),
    [
        (RISING, Basis.METADATA, {}, "real"),
        (NEAR_50, Basis.RULE, COUNTER, "counter"),
        (RISING % 9000, Basis.NAME, COUNTER, "counter"),
        (np.full(600, 5), Basis.NAME, COUNTER, "counter"),
        (np.arange(600) % 100 // 60, Basis.NAME, COUNTER, "counter"),
        (SAWTOOTH, Basis.NAME, {}, "real"),
        (np.arange(600) // 3 % 2, Basis.NAME, COUNTER, "real"),
    ],
)
async def test_what_a_series_ends_up_as(service, values, basis, asked, expected):
    await send([service], values, basis, asked)
    assert (await kind(service), (await service.history("s")).batch.size) == (expected, 600)


async def test_only_a_surer_source_changes_the_kind(service):
    sources = [(Basis.HINT, {}), (Basis.METADATA, COUNTER), (Basis.METADATA, {}), (Basis.NAME, {})]
    kinds = []
    for step, (basis, asked) in enumerate(sources * 2):
        await send([service], RISING[step : step + 1], basis, asked, first=step)
        kinds.append(await kind(service))
    assert kinds == ["real"] + ["counter"] * 7
    assert (await service.history("s")).batch.columns["value"].tolist() == RISING[:8].tolist()


async def test_a_kind_that_was_set_by_hand_lasts(service):
    await service.configure("s", {})
    await send([service], RISING[:100], Basis.NAME, {})
    await send([service], RISING[100:], Basis.METADATA, COUNTER, first=100)
    assert await kind(service) == "real"
