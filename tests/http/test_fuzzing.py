import os
import subprocess
import sys
from pathlib import Path

from tests.http.fuzzing import check_one
from tests.servers import serving

HOOKS = Path(__file__).with_name("schemathesis_hooks.py")


def test_mutated_bodies():
    assert set(map(check_one, range(3000))) == {True, None}


def test_schemathesis_finds_no_server_error(tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.name" = "known"\n')
    with serving(tmp_path) as server:
        columns = {"value": [n % 7 for n in range(99)], "kind": ["a", "b", "c"] * 33}
        server.http.post("/v1/streams/known/observations", json={"columns": columns})
        command = [Path(sys.executable).with_name("schemathesis"), "run"]
        command += [f"{server.url}/openapi.json", "--checks", "not_a_server_error"]
        command += ["--phases", "examples,fuzzing", "--max-examples", "15", "--seed", "1"]
        # One never ends, and the other would leave nothing for the rest to ask about.
        command += ["--exclude-path", "/v1/events", "--exclude-method", "DELETE"]
        env = os.environ | {"SCHEMATHESIS_HOOKS": str(HOOKS)}
        run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + server.log.read_text()
