"""The proxy configuration in docker/scale-out, under a real nginx."""

from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.programs import free_port, require, running
from tests.servers import serving, stream_path

SITE = Path(__file__).parents[2] / "docker" / "scale-out" / "nginx.conf"


def test_each_stream_goes_to_one_server_and_moves_when_that_one_dies(tmp_path):
    nginx, port = require("nginx", "nginx-light"), free_port()
    names = [f'up{{path="/{number}"}}' for number in range(30)]
    with serving(tmp_path) as first, serving(tmp_path) as second:
        site = SITE.read_text().replace("listen 8000", f"listen 127.0.0.1:{port}")
        for number, target in enumerate((first.port, second.port, free_port()), 1):
            site = site.replace(f"bitspike-{number}:8000", f"127.0.0.1:{target}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}\n"
            f"http {{ access_log off; {paths}\n{site} }}"
        )
        command = [nginx, "-p", tmp_path, "-e", "error.log", "-c", "nginx.conf"]
        proxy = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False)

        def post_to_each():
            paths = (stream_path(name, "/observations") for name in names)
            return {proxy.post(path, json={"values": [1]}).json()["n"] for path in paths}

        with running(command, port), proxy:
            assert [post_to_each() for _ in range(3)] == [{1}, {2}, {3}]
            cached = [cached_streams(server) for server in (first, second)]
            assert min(cached) > 0
            assert sum(cached) == len(names)
            first.kill()
            assert post_to_each() == {4}


def cached_streams(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return next(each.samples[0].value for each in families if each.name.endswith("cached_streams"))
