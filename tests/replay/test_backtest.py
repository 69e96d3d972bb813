"""`bitspike backtest`, whose pages are those of a real server that is sent the same samples."""

import csv
import json

import numpy as np
import pytest

from bitspike.protocols.routing import stream_name
from tests.notify.receivers import NOISE, Receiver, webhook
from tests.replay.shop import bitspike, prometheus, send, shop
from tests.servers import serving

SIZE, FAULT = 700, 500
TIMES = [1_700_000_000 + 5 * row for row in range(SIZE)]
SERIES = shop(TIMES, slow_from=FAULT)[:-1]


def backtest(*arguments, **options):
    result = bitspike("backtest", *arguments, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.fixture
def table(tmp_path):
    """With its rows backwards."""
    names = [stream_name(metric, labels) for metric, labels, _ in SERIES]
    cells = [values + [""] * (SIZE - len(values)) for _, _, values in SERIES]
    with (tmp_path / "shop.csv").open("w") as file:
        csv.writer(file).writerows(
            [["timestamp", *names], *[*zip(TIMES, *cells, strict=True)][::-1]]
        )
    return tmp_path / "shop.csv"


def test_a_table_lines_and_a_prometheus_give_the_pages_of_a_server(tmp_path, table):
    with serving(tmp_path / "server") as server:
        send(server.http, SERIES, TIMES, range(SIZE))
        [situation] = server.http.get("/v1/situations?severity=critical").json()["situations"]
    lines = "\n".join(
        json.dumps(
            {"labels": {"__name__": metric, **labels}, "timestamps": TIMES[: len(x)], "values": x}
        )
        for metric, labels, x in SERIES
    )
    results = [backtest(table, "--json"), backtest("-", "--json", input=lines)]
    with prometheus(tmp_path, {}) as source:
        send(source, SERIES, TIMES, range(SIZE))
        results.append(backtest(source.base_url, "--until", TIMES[-1], "--since", "1d", "--json"))
    for result in results:
        [page] = result["pages"]
        assert page["at"] == situation["escalated_at"]
        assert TIMES[FAULT] <= page["at"] < TIMES[FAULT + 20]
        assert page["suspects"][0]["stream"] == situation["suspects"][0]["stream"]
        assert (page["resolution"], page["seconds"]) == (None, TIMES[-1] - page["at"])
        assert (result["from"], result["to"], result["total"]) == (TIMES[0], TIMES[-1], 1)
        assert result["per_day"] == pytest.approx(86_400 / (TIMES[-1] - TIMES[0]))


def test_each_destination_has_its_pages_and_nothing_outside_is_touched(tmp_path, table):
    with Receiver() as receiver:
        destinations = [
            webhook(receiver, name="pager"),
            webhook(receiver, name="others", include=['*{job="other"}']),
            webhook(receiver, name="each", of="incidents", include=["latency_*", "retired"]),
        ]
        rules = [{"match": "retired", "config": {"silence_after": 300}}]
        config = {"notify": {"destinations": destinations}, "ingest": {"rules": rules}}
        (tmp_path / "bitspike.yaml").write_text(json.dumps(config))
        (temporary := tmp_path / "temporary").mkdir()
        env = {"BITSPIKE_CONFIG": "bitspike.yaml", "BITSPIKE_DATA_DIR": "real", "TMPDIR": temporary}
        text = backtest(table, "--timezone", "Asia/Tokyo", env=env, cwd=tmp_path)
    assert receiver.deliveries == [] and not (tmp_path / "real").exists()
    assert not any(temporary.iterdir())
    assert "from 2023-11-15 07:13:20 to 2023-11-15 08:11:35 Asia/Tokyo (58m15s)" in text
    assert text.endswith(
        "pager: 2 pages, 49.4 a day.\nothers: 0 pages.\neach: 2 pages, 49.4 a day.\n"
    )
    assert "2023-11-15 07:19:55  critical, still open after 51m40s" in text


def test_other_columns_are_a_lone_stream(tmp_path):
    values = np.array(NOISE)
    values[400] = 500
    (tmp_path / "check\x1bout.csv").write_text("\n".join(["wait\x1b[2J", *map(str, values)]))
    text = backtest(tmp_path / "check\x1bout.csv")
    assert text.startswith("row 401  critical, recovered\n  checkout: ") and "\x1b" not in text
    assert text.endswith("Replayed 600 rows, with no times.\n1 page.\n")


def test_a_series_with_no_times_is_refused():
    result = bitspike("backtest", "-", input='"up{job=""a""}"\n1\n0\n')
    assert result.returncode == 1 and not result.stdout
    assert "line 2" in result.stderr and "needs a time" in result.stderr
