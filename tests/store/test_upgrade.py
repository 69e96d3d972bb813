"""What a release stored opens whole in this one."""

import gzip
import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from bitspike.store.sqlite import FILE_NAME
from tests.servers import redis_cluster, redis_server, serving
from tests.store import saved_fleet
from tests.store.saved_fleet import LATER_STEPS, RULES, STEPS, restore_keys, send, told
from tests.store.saved_format import FORMATS, PRESENT_LAYOUT, stored_layout

FLEETS = sorted(FORMATS.glob("*/fleet"))
KINDS = [FILE_NAME, "export", "redis", "cluster"]
PROGRAM = [sys.executable, "-c", saved_fleet.LAUNCHER]
DYING = """
import os, signal
from bitspike.archive import upgrade
from bitspike.service.service import Service
run_all, upgrade._STREAMS_AT_ONCE, upgrade._LEASE_SECONDS, done = Service.run_all, 1, 0.5, []
async def run_some(service, commands):
    done.append(await run_all(service, commands))
    if len(done) == 4:
        os.kill(os.getpid(), signal.SIGKILL)
Service.run_all = run_some
"""
"""Killed with three streams moved, a fourth in both forms, and the rest not begun."""


def saved(fleet, name):
    return gzip.decompress((fleet / f"{name}.gz").read_bytes())


@contextmanager
def old_store(fleet, kind, folder):
    """The options that name it."""
    if kind in ("redis", "cluster"):
        with (redis_server if kind == "redis" else redis_cluster)(folder) as store:
            restore_keys(store.url, saved(fleet, kind))
            yield ["--redis-url", store.url]
        return
    (folder / kind).write_bytes(saved(fleet, kind))
    if kind == "export":
        subprocess.run([*PROGRAM, "import", kind, "--data-dir", "."], cwd=folder, check=True)
    yield ["--data-dir", str(folder)]


def shared_members(now, then):
    """A later release may say more."""
    if isinstance(then, dict):
        return {key: shared_members(now[key], member) for key, member in then.items()}
    if isinstance(then, list) and len(now) == len(then):
        return list(map(shared_members, now, then))
    return now


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fleet", FLEETS, ids=lambda path: path.parent.name)
def test_a_fleet_opens_whole_and_goes_on_though_its_upgrade_was_killed(tmp_path, fleet, kind):
    before, later = (json.loads(saved(fleet, f"{name}.json")) for name in ("told", "later"))
    (tmp_path / "rules").write_text(json.dumps({"ingest": {"rules": RULES}}))
    with old_store(fleet, kind, tmp_path) as store:
        if kind != "export":
            dying = [*PROGRAM[:2], DYING + PROGRAM[2], "serve", "--port", "0", *store]
            assert subprocess.run(dying, timeout=300).returncode == -signal.SIGKILL
        server = serving(tmp_path, "--config", tmp_path / "rules", *store)
        server.command[:1] = PROGRAM
        with server:
            assert shared_members(told(server.http), before) == before
            send(server.http, STEPS, STEPS + LATER_STEPS)
            histories = told(server.http)["histories"]

    assert histories.keys() == later.keys()
    for name, then in later.items():
        now = histories[name]
        assert (now["n"], now["columns"], now["muted"]) == (
            then["n"],
            then["columns"],
            then["muted"],
        )
        if name.startswith("exact"):
            assert (now["total_bits"], now["bits"]) == (then["total_bits"], then["bits"])
        else:
            assert now["bits"] == pytest.approx(then["bits"], abs=0.5)
            assert np.mean(now["bits"]) == pytest.approx(np.mean(then["bits"]), abs=0.02)
        assert now["score"][:-LATER_STEPS] == then["score"][:-LATER_STEPS]
        if not name.startswith("wait"):  # A histogram's fields are no longer paired.
            # The detector has other limits, but must raise the same alerts.
            assert np.abs(np.subtract(now["score"], then["score"])[-LATER_STEPS:]).mean() < 1.5
            assert now["alert"] == then["alert"]
    assert sum("critical" in each["alert"][-LATER_STEPS:] for each in histories.values()) >= 4


def test_no_stored_layout_changes_without_a_new_version():
    """After a change: raise the version, write its migration, and save the new layout."""
    assert json.loads(PRESENT_LAYOUT.read_text()) == stored_layout()
