"""A page dealt with from start to end, wherever bitspike runs and whatever feeds it."""

import itertools
import re
import time
from contextlib import ExitStack

import prometheus_client
import pytest
import yaml
from playwright.sync_api import expect

from tests.dashboard.driving import noise, painted_share, send, send_series
from tests.dashboard.firefox import firefox
from tests.programs import free_port, require, running, wait_until
from tests.servers import serving, store_arguments, stream_path

KEYS = ["--api-key", "writer", "--read-key", "reader"]
CAUSE = 'query_duration_seconds{instance="db-1",job="db"}'
SERIES = [
    ("query_duration_seconds", {"instance": "db-1", "job": "db"}, 20),
    *(("request_duration_seconds", {"instance": f"web-{n}", "job": "web"}, 3) for n in (1, 2, 3)),
    *(("queue_depth", {"instance": f"web-{n}", "job": "web"}, 1) for n in (1, 2, 3)),
]
"""Each with the factor by which the fault multiplies it."""


def send_fleet(server, faulty_rows, interval=15):
    def values(seed, factor):
        return [*noise(300, seed), *(x * factor for x in noise(faulty_rows, seed))]

    series = [(*each[:2], values(seed, each[2])) for seed, each in enumerate(SERIES)]
    send_series(server, *series, interval=interval)


def sign_in(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def find_the_cause(page):
    """From the front page to the situation's."""
    expect(page.get_by_role("heading", name="1 open situation")).to_be_visible()
    expect(page.locator(".summary")).to_contain_text("query_duration_seconds on db-1")
    page.locator(".summary a").click()
    suspects = page.locator(".suspect")
    expect(suspects.first.get_by_role("link", name=CAUSE)).to_be_visible()
    expect(suspects.nth(1)).to_contain_text("the same on 2 more")
    expect(suspects.nth(1)).to_contain_text("2 siblings")
    expect(page.locator(".happenings")).to_contain_text("opened")
    wait_until(lambda: painted_share(suspects.first.locator("canvas")) > 0.002)


def deal_with_it(page, server):
    """Each action on the situation's page, and then its undoing."""
    lead, dialog = page.locator(".lead-card"), page.get_by_role("dialog")

    def press(place, name):
        place.get_by_role("button", name=name, exact=True).click()

    def situation():
        return server.http.get("/v1/situations").json()["situations"][0]

    press(lead, "Acknowledge")
    expect(lead.locator(".badges")).to_contain_text("acknowledged")
    assert situation()["acknowledged_at"]
    press(lead, "Unacknowledge")
    expect(lead.locator(".badges")).not_to_contain_text("acknowledged")

    press(lead, "Sensitivity")
    dialog.get_by_label("Low").check()
    press(dialog, "Save")
    expect(dialog).to_be_hidden()
    assert server.http.get(stream_path(CAUSE)).json()["config"]["sensitivity"] == "low"

    press(lead, "Mute")
    expect(dialog).to_contain_text("It matches 4 streams now.")
    dialog.get_by_label("4 hours").check()
    dialog.get_by_label("Reason").fill("new disk")
    press(dialog, "Mute")
    expect(lead.locator(".badges")).to_contain_text("muted until")
    (mute,) = server.http.get("/v1/mutes").json()["mutes"]
    assert mute["ends_at"] - mute["starts_at"] == pytest.approx(4 * 3600)

    press(lead, "False alarm")
    expect(lead.locator(".badges")).to_contain_text("false alarm")
    page.get_by_role("link", name="Mutes", exact=True).click()
    mutes, feedback = (page.get_by_role("region", name=name) for name in ("Mutes", "Feedback"))
    expect(mutes).to_contain_text("new disk")
    expect(feedback).to_contain_text("query_duration_seconds")
    press(mutes, "Unmute")
    expect(mutes).to_contain_text("Nothing is muted.")
    press(feedback, "Undo")
    expect(feedback).to_contain_text("No situation has been marked")
    assert situation()["feedback"] is None


def see_what_changed(page):
    page.get_by_role("link", name="Now").click()
    page.get_by_role("link", name="By instance").click()
    expect(page.locator(".legend")).to_contain_text("db-1")
    page.get_by_role("link", name="15 min").click()
    expect(page.get_by_role("link", name="15 min")).to_have_attribute("aria-current", "true")
    chart = page.locator(".surprise-chart .u-over")
    width = chart.bounding_box()["width"]
    start, end = {"x": width / 2, "y": 30}, {"x": width - 1, "y": 30}
    chart.drag_to(chart, source_position=start, target_position=end, steps=5)
    changed = page.get_by_role("region", name="What changed")
    expect(changed.locator(".suspect").first).to_contain_text("query_duration_seconds")
    page.keyboard.press("Escape")
    expect(changed).to_be_hidden()


def test_on_sqlite_with_a_write_key_and_a_read_key(new_page, tmp_path):
    with serving(tmp_path, *KEYS) as server:
        server.http.headers["X-API-Key"] = "writer"
        send_fleet(server, faulty_rows=15)
        page = new_page(server.url)
        page.goto("/")
        sign_in(page, "writer")
        find_the_cause(page)
        address = page.url
        deal_with_it(page, server)
        see_what_changed(page)
        page.locator(".situation").get_by_role("button", name="Real").click()
        expect(page.locator(".situation")).to_contain_text("marked real")

        page.goto("/#/situations?search=job=cache")
        expect(page.get_by_text("No situation matches.")).to_be_visible()
        page.get_by_role("searchbox").fill('{instance=~"db-.*"}')
        expect(page.locator(".situation")).to_have_count(1)

        send(server, "lone", values=[*noise(300), 500])
        page.get_by_role("searchbox").fill("lone")
        page.get_by_role("link", name="was 500").click()
        expect(page.locator(".lane.value .reading strong")).to_have_text("500")

        server.http.post("/v1/mutes", json={"pattern": "lone", "seconds": 600})
        page.get_by_role("button", name="Forget key").click()
        sign_in(page, "reader")
        page.set_viewport_size({"width": 390, "height": 800})
        for place, sign in {
            "/": ".situation",
            address: ".suspect canvas",
            "/#/streams": "tbody",
            "/#/streams/lone": ".lane",
            "/#/incidents": "tbody",
            "/#/mutes": "tbody",
        }.items():
            page.goto(place)
            expect(page.locator(sign).first).to_be_visible()
            expect(page.locator("main").get_by_role("button")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.close()


def test_on_redis_with_two_workers_behind_a_proxy_that_restarts(new_page, tmp_path, errors):
    with (
        store_arguments("redis", tmp_path) as store,
        serving(tmp_path, *store) as server,
        serving(tmp_path, *store) as other,
    ):
        port = free_port()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (tmp_path / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {"".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                upstream workers {{
                    server 127.0.0.1:{server.port};
                    server 127.0.0.1:{other.port};
                }}
                map $request_uri $rest {{ ~^/under/a/path(?<tail>.*) $tail; }}
                server {{
                    listen 127.0.0.1:{port};
                    location /under/a/path/ {{
                        proxy_pass http://workers$rest;
                        proxy_set_header Host $http_host;
                    }}
                }}
            }}""")
        nginx = [require("nginx", "nginx-light"), "-p", tmp_path, "-e", "log", "-c", "nginx.conf"]
        send_fleet(other, faulty_rows=15)
        page = new_page(f"http://127.0.0.1:{port}")
        with running(nginx, port):
            page.goto("/under/a/path/")
            find_the_cause(page)
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("status")).to_contain_text("That did not work")
        with running(nginx, port):
            expect(page.get_by_role("alert")).to_be_hidden()
            deal_with_it(page, server)
            see_what_changed(page)
            page.close()
    errors[:] = [error for error in errors if "net::ERR" not in error]


def start_fleet(stack, is_faulty):
    """An exporter for each instance. Returns Prometheus's list of them."""
    registries, targets = {}, []
    for seed, (metric, labels, factor) in enumerate(SERIES):
        if (registry := registries.get(labels["instance"])) is None:
            registry = registries[labels["instance"]] = prometheus_client.CollectorRegistry()
            exporter, _ = prometheus_client.start_http_server(0, "127.0.0.1", registry)
            stack.callback(exporter.server_close)
            stack.callback(stack.enter_context(exporter).shutdown)
            targets.append({"targets": [f"127.0.0.1:{exporter.server_port}"], "labels": labels})

        def value(values=itertools.cycle(noise(500, seed + 10)), factor=factor):  # noqa: B008
            return next(values) * (factor if is_faulty() else 1)

        prometheus_client.Gauge(metric, "", registry=registry).set_function(value)
    return targets


def test_with_series_from_prometheus(new_page, tmp_path):
    with ExitStack() as stack:
        server, fault = stack.enter_context(serving(tmp_path)), []
        send_fleet(server, faulty_rows=0, interval=0.5)
        targets = start_fleet(stack, lambda: fault)
        # How long a scrape takes on a busy machine would be a second fault.
        own = {"source_labels": ["__name__"], "regex": "scrape_.*", "action": "drop"}
        config = {
            "global": {"scrape_interval": "500ms"},
            "scrape_configs": [{"job_name": "shop", "static_configs": targets}],
            "remote_write": [
                {
                    "url": f"{server.url}/api/v1/write",
                    "queue_config": {"batch_send_deadline": "200ms"},
                    "write_relabel_configs": [own],
                }
            ],
        }
        (tmp_path / "prometheus.yml").write_text(yaml.dump(config))
        port = free_port()
        command = [require("prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
        command += ["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]
        command += ["--storage.remote.flush-deadline=1s"]
        stack.enter_context(running(command, port, cwd=tmp_path))

        page = new_page(server.url)
        page.goto("/")
        wait_until(lambda: server.http.get("/v1/streams?search=up{}").json()["total"] == 4)
        expect(page.get_by_role("heading", name="No open situations")).to_be_visible()
        fault.append(time.time())
        find_the_cause(page)
        deal_with_it(page, server)
        see_what_changed(page)
        page.get_by_role("searchbox").fill('up{job=~"d.*"}')
        expect(page.locator("td.name")).to_have_text([re.compile("^upinstance=db-1")])
        page.close()


def test_in_firefox(server, tmp_path):
    send_fleet(server, faulty_rows=15)
    with firefox(tmp_path) as tab:
        tab.open(server.url)
        tab.click(".summary a", "query_duration_seconds on db-1")
        tab.find(".suspect", "2 siblings")
        wait_until(lambda: painted_share(tab.find(".suspect canvas")) > 0.002)

        tab.click(".lead-card button", "Acknowledge")
        tab.find(".lead-card .badges", "acknowledged")
        tab.click(".lead-card button", "Sensitivity")
        tab.click("dialog[open] label", "Low")
        tab.click("dialog[open] button", "Save")
        tab.find("#toast", "Sensitivity is now low")
        tab.click(".lead-card button", "Mute")
        tab.find("dialog[open]", "It matches 4 streams now.")
        tab.click("dialog[open] button", "Mute")
        tab.find(".lead-card .badges", "muted until")
        tab.click(".lead-card button", "False alarm")
        tab.find(".lead-card .badges", "false alarm")

        tab.click(".suspect a.metric")
        tab.find(".ahead", "Forecast for")
        tab.click("nav a", "Mutes")
        tab.click("td button", "Unmute")
        tab.find("main", "Nothing is muted.")
        tab.click("td button", "Undo")
        tab.find("main", "No situation has been marked")

        tab.click("nav a", "Now")
        tab.find(".surprise-chart .u-over").drag(0.5, 0.999)
        tab.find("[aria-label='What changed'] .suspect", "query_duration_seconds")
        assert tab.errors == []
