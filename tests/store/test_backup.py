import gzip
import io
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from bitspike.archive.backup import export_store, import_store
from bitspike.errors import Conflict, DamagedState, InvalidInput
from bitspike.store.sqlite import FILE_NAME, SqliteStore
from tests.servers import redis_server
from tests.store.saved_format import FORMATS, MODELS, PRESENT, fill, rows
from tests.stores import count, worker

pytestmark = pytest.mark.anyio


def bitspike(*arguments):
    command = [Path(sys.executable).with_name("bitspike"), *arguments]
    return subprocess.run(command, capture_output=True, text=True)


async def contents(service):
    histories = [(await service.history(name)).to_dict() for name in MODELS]
    replies = [await service.observe(name, rows(201, 220), "key") for name in MODELS]
    return histories, replies, await service.incidents(), await service.mutes.refresh()


async def test_streams_move_to_redis_and_back(tmp_path):
    file, first, last = tmp_path / "backup", tmp_path / "first", tmp_path / "last"
    async with worker(data_dir=first) as service:
        await fill(service)
        await contents(service)
        expected = await contents(service)
        assert "2 streams" in bitspike("export", file, "--data-dir", first).stderr
    with redis_server(tmp_path) as redis:
        assert bitspike("import", file, "--redis-url", redis.url).returncode == 0
        assert bitspike("export", file, "--redis-url", redis.url).returncode == 0
    assert bitspike("import", file, "--data-dir", last).returncode == 0
    async with worker(data_dir=last) as service:
        np.testing.assert_equal(await contents(service), expected)
    assert bitspike("export", file, "--data-dir", tmp_path / "mistyped").returncode == 1


async def test_a_damaged_file_or_a_name_in_use_changes_nothing(tmp_path):
    async with worker(data_dir=tmp_path / "from") as service:
        await fill(service)
        await export_store(service.store, file := io.BytesIO())
    whole = file.getvalue()
    async with worker(data_dir=tmp_path / "to") as service:
        await service.observe("universal", rows(0, 1).rows(0, 0))
        for damaged in (whole[:-1], whole[: len(whole) // 2], whole[:-99] + b"?" + whole[-98:]):
            with pytest.raises(DamagedState):
                await import_store(service.store, io.BytesIO(damaged), True)
        with pytest.raises(InvalidInput):
            await import_store(service.store, io.BytesIO(b"a,b\n1,2\n"), True)
        with pytest.raises(Conflict, match="'universal'"):
            await import_store(service.store, file, False)
        assert await count(service) == 1
        await import_store(service.store, file, True)
        assert (await service.describe("universal"))["n"] == 201


@pytest.mark.parametrize("kind", ["export", FILE_NAME])
@pytest.mark.parametrize(
    "folder", sorted({*FORMATS.glob("*model*"), PRESENT}), ids=lambda path: path.name
)
async def test_every_released_format_opens(tmp_path, folder, kind):
    (tmp_path / kind).write_bytes(gzip.decompress((folder / f"{kind}.gz").read_bytes()))
    async with worker(data_dir=tmp_path) as service:
        if kind == "export":
            await import_store(service.store, io.BytesIO((tmp_path / kind).read_bytes()), False)
        assert len(await service.incidents(status="open")) == len(MODELS)
        for name, bits in json.loads((folder / "next_bits.json").read_text()).items():
            assert (await service.history(name)).batch.columns["real"][-1] > 1000
            computed = list((await service.observe(name, rows(201, 220)))["bits"])
            if name == "adaptive" and folder.name.endswith("model-1"):
                # That model had another calendar.
                assert computed[:2] == pytest.approx(bits[:2], abs=0.01)
                assert sum(computed) == pytest.approx(sum(bits), rel=0.02)
            else:
                assert computed == pytest.approx(bits)


async def test_a_store_of_a_later_release_or_of_another_program_is_refused(tmp_path):
    await SqliteStore(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(DamagedState, match="upgrade"):
        SqliteStore(tmp_path)
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / FILE_NAME).write_text("not a database, " * 99)
    with pytest.raises(DamagedState, match="damaged"):
        SqliteStore(tmp_path / "other")
