import time

import numpy as np

from bitspike.http.warm_up import warm_up
from tests.protocols import wire
from tests.servers import serving


def test_no_request_waits_for_a_kernel(tmp_path):
    """numba reports each kernel that it loads or compiles, so the log must stay as it is."""
    warm_up()  # On a first run, a server is ready before its analyses are.
    random = np.random.default_rng(0)
    walk = random.normal(size=1500).cumsum()
    columns = {
        "real": [*walk[:-1].tolist(), 1e6],
        "integer": walk.round().tolist(),
        "counter": list(range(1500)),
        "category": random.choice(["a", "b"], 1500).tolist(),
        "vector": random.normal(size=(1500, 3)).tolist(),
        "geo": random.uniform(size=(1500, 2)).tolist(),
        "text": [f"GET /{number % 9}" for number in range(1500)],
    }
    questions = ["", "/history", "/independence", "/forest", "/network", "/related?field=real"]
    questions += ["/changes?field=real", "/forecast?field=real&steps=3"]
    questions += ["/independence?x=real&y=integer&given=category", "/entropy?field=category"]
    questions += [f"/density?field={name}" for name in ("real", "integer", "category")]
    questions += [f"/describe?field={name}" for name in ("real", "integer", "category")]
    with serving(tmp_path, env={"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}) as server:
        http, before = server.http, server.log.read_text()
        for model in ("adaptive", "universal"):
            path, fields = f"/v1/streams/{model}", {name: {"type": name} for name in columns}
            http.put(path, json={"model": model, "fields": fields})
            rows = {"columns": columns, "timestamps": list(range(0, 1500 * 3600, 3600))}
            http.post(f"{path}/observations", json=rows).raise_for_status()
            http.post(f"{path}/score", json={"rows": [{"real": 1}]}).raise_for_status()
            for name in ("vector", "geo", "text"):
                points = {"field": name, "x": columns[name][0], "y": columns[name][1]}
                http.post(f"{path}/relative-density", json=points).raise_for_status()
            for question in questions:
                http.get(path + question).raise_for_status()
        http.post("/v1/mutes", json={"pattern": "muted", "starts_at": 0, "seconds": 1e10})
        for step in range(0, 4200, 700):
            times, spike = 15 * np.arange(step, step + 700), np.arange(700) == 600
            values = {"heat": random.normal(size=700) + 99 * spike, "up": times, "muted": times % 7}
            series = [
                (name, {}, list(zip(times, own, strict=True))) for name, own in values.items()
            ]
            series += wire.classic_histogram("wait", {}, step, [0.2] * step)
            for _ in range(2):
                wire.remote_write(http, series).raise_for_status()
        for seconds in (200_000, 63_000):  # A stray time, and then the series goes on.
            wire.remote_write(http, [("heat", {}, [(seconds, 0)])]).raise_for_status()
        http.delete("/v1/streams/up")
        time.sleep(1)  # For the packer.
        assert "[cache]" in before
        assert server.log.read_text().removeprefix(before) == ""
