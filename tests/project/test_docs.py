"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
import yaml

from tests.programs import free_port, require, running, wait_until
from tests.replay.shop import prometheus, send
from tests.servers import serving

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLEET_GUIDE = ROOT / "docs" / "prometheus-fleet.md"
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
BITSPIKE, PROMETHEUS, ALERTMANAGER = (f"http://127.0.0.1:{port}" for port in (8000, 9090, 9093))


def blocks(text, *languages):
    return [(language, code) for language, code in FENCE.findall(text) if language in languages]


def run_examples(text):
    names = {}
    for language, code in blocks(text, "python", "sh"):
        if language == "python":
            exec(compile(code, "example", "exec"), names)
        else:
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    require("curl")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != FLEET_GUIDE and blocks(page.read_text(), "python", "sh")],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, terminal):
    with serving(tmp_path / "server") as server:
        run_examples(page.read_text().replace(BITSPIKE, server.url))


def fleet(past, live):
    """A database that once slowed its four web servers. In the live rows, web-3 is down."""
    rng, rows = np.random.default_rng(0), np.arange(past + live)
    slowness = np.where((rows >= past - 600) & (rows < past - 580), 8, 1)
    machines = [("db", "db-0:9187", "db_query_duration_seconds", 0.02)]
    machines += [("web", f"web-{n}:8080", "http_latency_seconds", 0.06) for n in range(1, 5)]
    for job, instance, metric, usual in machines:
        labels = {"job": job, "instance": instance}
        latency = usual * rng.normal(1, 0.03, len(rows)) * slowness
        is_up = (rows < past) | (instance != "web-3:8080")
        yield metric, labels, latency[is_up].round(5).tolist()
        yield "up", labels, is_up.astype(float).tolist()


def test_the_fleet_guide_leads_to_a_page(tmp_path, terminal, capfd):
    past, live, port = 2880, 8, free_port()
    series, pager = [*fleet(past, live)], f"http://127.0.0.1:{port}"
    routes = {"route": {"receiver": "none"}, "receivers": [{"name": "none"}]}
    Path("alertmanager.yml").write_text(yaml.dump(routes))
    alertmanager = [
        require("prometheus-alertmanager"),
        "--config.file=alertmanager.yml",
        "--storage.path=alertmanager",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    guide = FLEET_GUIDE.read_text().replace(ALERTMANAGER, pager)
    (_, own_config), (_, remote_write) = blocks(guide, "yaml")
    Path("bitspike.yaml").write_text(own_config)
    with (
        running(alertmanager, port, stderr=subprocess.DEVNULL),
        serving(tmp_path, "--config", "bitspike.yaml") as server,
        prometheus(tmp_path, yaml.safe_load(remote_write.replace(BITSPIKE, server.url))) as source,
    ):
        # Prometheus forwards only the samples that are dated after its start.
        times = (int(time.time()) + 30 + 60 * np.arange(-past, live)).tolist()
        guide = guide.replace(BITSPIKE, server.url).replace(PROMETHEUS, str(source.base_url))
        setting_up, paged = guide.split("## 5. Get a page")
        send(source, series, times, range(past))
        run_examples(setting_up)
        printed = capfd.readouterr().out
        assert "Likeliest cause: db_query_duration_seconds" in printed and "1 page," in printed
        assert "10 streams gained 28,800 rows" in printed

        send(source, series, times, range(past, past + live))
        alerts = f"{pager}/api/v2/alerts"
        [alert] = wait_until(lambda: httpx.get(alerts, trust_env=False).json(), what="a page")
        assert alert["labels"]["instance"] == "web-3:8080"
        assert "/#/situations/" in alert["generatorURL"]
        run_examples(paged)


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
