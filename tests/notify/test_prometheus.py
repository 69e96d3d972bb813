"""The example in docker/monitoring, run on loopback with real Prometheus and Alertmanager."""

import itertools
import json
import re
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import prometheus_client
import pytest
import yaml

from bitspike.notify.settings import Alertmanager
from tests.notify.receivers import NOISE, SPIKE, Receiver, configured, observe
from tests.programs import free_port, require, running, wait_until
from tests.protocols.wire import remote_write
from tests.servers import stream_path

EXAMPLE = Path(__file__).parents[2] / "docker" / "monitoring"
KEY = "example-key"


class Shop:
    """An application to scrape."""

    def __init__(self):
        registry, noise = prometheus_client.CollectorRegistry(), itertools.cycle(NOISE)
        self.is_spiking = False
        waits = prometheus_client.Histogram("wait_seconds", "", registry=registry)
        orders = prometheus_client.Counter("orders", "", registry=registry)
        prometheus_client.Gauge("thread_count", "", registry=registry).set(8)

        def queue_depth():
            waits.observe(0.2)
            orders.inc()
            return SPIKE if self.is_spiking else next(noise)

        prometheus_client.Gauge("queue_depth", "", registry=registry).set_function(queue_depth)
        self.server, _ = prometheus_client.start_http_server(0, "127.0.0.1", registry)
        self.address = f"127.0.0.1:{self.server.server_port}"

    def stream(self, metric):
        return f'{metric}{{instance="{self.address}",job="example"}}'


def example(name, replacements):
    text = (EXAMPLE / name).read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return yaml.safe_load(text)


def start_alertmanager(stack, folder, pager, group_wait="100ms", group_interval="500ms"):
    config = example("alertmanager.yml", {"15s": group_wait, "30s": group_interval})
    config["receivers"][0]["webhook_configs"] = [{"url": pager.url}]
    (folder / "alertmanager.yml").write_text(yaml.dump(config))
    port = free_port()
    command = [
        require("prometheus-alertmanager"),
        f"--config.file={folder}/alertmanager.yml",
        f"--storage.path={folder}/alertmanager",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    stack.enter_context(running(command, port))
    return f"127.0.0.1:{port}"


def start_prometheus(stack, folder, server, shop):
    (folder / "key").write_text(KEY)
    replacements = {
        "15s": "250ms",
        "bitspike:8000": f"127.0.0.1:{server.port}",
        "alertmanager:9093": shop.address,
        "/run/secrets/bitspike_key": folder / "key",
    }
    config = example("prometheus.yml", replacements)
    # Several shards and tiny requests, so that a histogram's parts really do come apart.
    queue = {"batch_send_deadline": "200ms", "min_shards": 3, "max_samples_per_send": 8}
    config["remote_write"][0] |= {"queue_config": queue, "metadata_config": {"send_interval": "1s"}}
    (folder / "prometheus.yml").write_text(yaml.dump(config))
    port = free_port()
    command = [
        require("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.listen-address=127.0.0.1:{port}",
        "--storage.remote.flush-deadline=1s",
    ]
    stack.enter_context(running(command, port))
    return f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder, shop = tmp_path_factory.mktemp("site"), Shop()
    with ExitStack() as stack:
        stack.callback(stack.enter_context(shop.server).shutdown)
        pager = stack.enter_context(Receiver(lambda body: 200))
        config = example(
            "bitspike.yaml", {"alertmanager:9093": start_alertmanager(stack, folder, pager)}
        )
        config["notify"]["destinations"][0]["hold"] = 3
        server = stack.enter_context(configured(folder, env={"BITSPIKE_API_KEY": KEY}, **config))
        server.http.headers["Authorization"] = f"Bearer {KEY}"
        # A past for the gauge, so that the test need not wait for it to warm up.
        past = list(enumerate(NOISE, int(time.time()) - len(NOISE)))
        remote_write(
            server.http, [("queue_depth", {"instance": shop.address, "job": "example"}, past)]
        )
        prometheus = start_prometheus(stack, folder, server, shop)
        yield SimpleNamespace(shop=shop, server=server, pager=pager, prometheus=prometheus)


def history(site, metric):
    return site.server.http.get(stream_path(site.shop.stream(metric), "/history")).json()


def query(site, expression):
    reply = httpx.get(
        f"{site.prometheus}/api/v1/query", params={"query": expression}, trust_env=False
    )
    return reply.json()["data"]["result"] if reply.status_code == 200 else None


def test_every_kind_of_series_arrives(site):
    wait_until(
        lambda: all(
            history(site, name).get("n", 0) >= 4
            for name in ("wait_seconds:histogram", "orders_total", "thread_count")
        )
    )
    waits = history(site, "wait_seconds:histogram")["columns"]
    assert (waits["mean"][-1], waits["p99"][-1]) == (0.2, 0.1 + 0.99 * 0.15)
    assert 0 < history(site, "orders_total")["fields"]["value"]["observed"][-1] < 20
    assert history(site, "thread_count")["columns"]["value"][-1] == 8


def test_a_fault_fires_once_and_resolves_once_in_alertmanager(site):
    stream = site.shop.stream("queue_depth")

    def told():
        alerts = [alert for each in site.pager.deliveries for alert in each.json["alerts"]]
        return [each for each in alerts if each["labels"]["stream"] == stream]

    wait_until(lambda: history(site, "queue_depth")["n"] > len(NOISE) + 2)
    assert not told()
    site.shop.is_spiking = True
    [alert] = wait_until(told, 90)
    site.shop.is_spiking = False
    assert alert["labels"] == {
        "alertname": "BitspikeIncident",
        "severity": "critical",
        "bitspike_incident": alert["annotations"]["incident"],
        "stream": stream,
        "metric": "queue_depth",
        "job": "example",
        "instance": site.shop.address,
    }
    assert " rose from 100 to 500, since " in alert["annotations"]["summary"]
    wait_until(lambda: len(told()) > 1, 180)
    assert [each["status"] for each in told()] == ["firing", "resolved"]
    assert query(site, 'bitspike_stream_recent_max_score{job="example",metric="queue_depth"} > 20')
    assert site.server.http.get("/v1/streams?search=bitspike_").json()["total"] == 0


def test_brief_criticals_a_minute_apart_all_page_at_the_default_timings(tmp_path):
    """Every duration is a hundredth: Alertmanager's defaults are 30 s and 5 minutes."""
    with ExitStack() as stack:
        pager = stack.enter_context(Receiver(lambda body: 200))
        address = start_alertmanager(stack, tmp_path, pager, "300ms", "3s")
        destination = {"name": "pager", "type": "alertmanager", "url": f"http://{address}"}
        for setting in ("hold", "resend_every"):
            destination[setting] = Alertmanager.model_fields[setting].default / 100
        server = stack.enter_context(configured(tmp_path, notify={"destinations": [destination]}))

        def paged():
            alerts = [alert for each in pager.deliveries for alert in each.json["alerts"]]
            return {
                each["annotations"]["incident"] for each in alerts if each["status"] == "firing"
            }

        observe(server, "a", [*NOISE, SPIKE, *NOISE])
        wait_until(paged)
        for stream in ("a", "b"):
            observe(server, stream, [*NOISE, 10 * SPIKE, *NOISE])
        incidents = server.http.get("/v1/incidents?severity=critical").json()["incidents"]
        assert [each["state"] for each in incidents] == ["resolved"] * 3
        wait_until(lambda: paged() == {each["uid"] for each in incidents}, 20, "three pages")


def interpolate(expression, variables):
    """As Grafana's Prometheus data source does for variables of one value, by default."""

    def value_of(match):
        value, format = variables[match[1] or match[2]], match[3]
        unformatted = value.replace("\\", "\\\\").replace("'", "\\\\'")
        return {None: unformatted, "raw": value}[format]

    return re.sub(r"\$(\w+)|\$\{(\w+)(?::(\w+))?\}", value_of, expression)


@pytest.mark.parametrize("name", ['disk{path="C:\\new"}', "it's (a|b)+ [c]$ ^.*"])
def test_every_query_of_the_grafana_dashboard_finds_series(site, name):
    rows = {"columns": {name: [*NOISE, SPIKE]}}
    site.server.http.post(stream_path(name, "/observations"), json=rows).raise_for_status()
    dashboard = json.loads((EXAMPLE / "grafana" / "dashboard.json").read_text())
    expressions = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    for variable in dashboard["templating"]["list"]:
        assert not variable.get("multi") and not variable.get("includeAll")
        expressions += re.findall(r"label_values\((.+), \w+\)", variable["query"])
    variables = {"stream": name, "field": name, "__rate_interval": "1m"}
    for expression in expressions:
        found = wait_until(partial(query, site, interpolate(expression, variables)), 20, expression)
        if re.search(r"\$\{?stream", expression):
            assert [series["metric"]["stream"] for series in found] == [name]
