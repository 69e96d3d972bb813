"""A server's default time zone."""

import pytest

from bitspike.errors import InvalidInput
from bitspike.service.settings import Settings
from tests.servers import serving


def test_it_reaches_every_new_stream_that_names_none(tmp_path):
    with serving(tmp_path, "--timezone", "Europe/Berlin") as server:
        http = server.http
        http.post("/v1/streams/rows/observations", json={"values": [1]})
        http.put("/v1/streams/declared", json={"direction": "up"})
        http.put("/v1/streams/own", json={"timezone": "UTC"})
        http.post("/write", content="series value=1")
        zones = [
            http.get(f"/v1/streams/{name}").json()["config"]["timezone"]
            for name in ("rows", "declared", "series", "own")
        ]
    assert zones == ["Europe/Berlin"] * 3 + ["UTC"]


def test_an_unknown_one_is_refused():
    with pytest.raises(InvalidInput, match="no IANA time zone"):
        Settings.read(timezone="Berlin")
