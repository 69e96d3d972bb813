"""The weigher reads every record once, however far behind it falls."""

import math

import numpy as np
import pytest

from bitspike.situations.cursor import JournalCursor
from tests.service.series import arrivals, source
from tests.stores import worker


@pytest.mark.anyio
async def test_records_that_memory_cannot_hold_come_from_the_store(tmp_path, monkeypatch):
    monkeypatch.setattr("bitspike.situations.cursor._MOST_TAPPED_BYTES", 5000)
    async with worker(data_dir=tmp_path) as service:
        await service.catalogues()
        cursor, times = JournalCursor(service.journals[0], service.journals[0].version), []
        for time in range(30):
            await service.ingest(arrivals((source(), [time])))
        assert cursor.is_far_behind
        while cursor.is_behind:
            for _, change in await cursor.read(math.inf):
                times += [scored.unpacked[2][:, 0] for scored in change.scored]
        assert np.concatenate(times).tolist() == [*range(30)]
