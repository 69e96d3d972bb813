"""Searching, and the states of streams, in Chromium."""

import re
import time

from playwright.sync_api import expect

from tests.dashboard.driving import forgive, noise, send, send_series
from tests.programs import wait_until
from tests.protocols.wire import STALE, remote_write
from tests.servers import stream_path

HOSTS = ["web-2", "web-7", "web-10"]


def test_streams_and_incidents_are_found_as_in_prometheus(page, server, errors):
    send_series(
        server,
        *(("disk_used", {"host": host}, [*noise(200), 500]) for host in HOSTS),
        ("load", {"host": "web-7"}, [1]),
    )
    page.goto("/#/streams?sort=name")
    labels, search = page.locator("tbody .label"), page.get_by_role("searchbox")
    expect(labels).to_have_count(4)
    for text, hosts in {
        "disk*": HOSTS,
        "host=web-7": ["web-7", "web-7"],
        'disk_used{host="web-7"}': ["web-7"],
        '{host=~"web-(2|10)", __name__!="load"}': ["web-2", "web-10"],
    }.items():
        search.fill(text)
        expect(labels).to_have_text([f"host={host}" for host in hosts])
    search.fill('{host=~"("}')
    expect(page.get_by_role("alert")).to_contain_text("is not a regular expression")
    forgive(errors, "422")

    page.goto("/#/incidents?status=Open")
    expect(labels).to_have_count(3)
    page.get_by_role("link", name="host=web-7").click()
    expect(labels).to_have_text(["host=web-7"])
    expect(search).to_have_value('{host="web-7"}')
    search.fill("web-10")
    expect(labels).to_have_text(["host=web-10"])


def test_the_labels_that_differ_stand_out_among_long_ones(page, server):
    shared = {
        "cluster": "production-europe-west-4",
        "container": "checkout-service",
        "endpoint": "https-metrics",
        "job": "kubernetes-nodes-cadvisor",
        "namespace": "payments-production",
    }
    pods = [f"checkout-service-canary-7d9f8b6c54-{end}" for end in ("x2k9p", "zq4mt")]
    metric = "container_memory_working_set_bytes"
    send_series(server, *((metric, shared | {"pod": pod}, [1]) for pod in pods))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/#/streams")
    expect(page.locator(".label.differs")).to_have_text([f"pod={pod}" for pod in pods])
    assert page.locator("td.name").first.bounding_box()["height"] < 100
    page.get_by_role("link", name=metric).first.click()
    expect(page.locator(".named .label")).to_have_count(6)


def test_a_situation_among_long_labels_can_be_read_on_a_phone(page, server):
    labels = {"job": "shop", "pod": "web-1"} | {f"label_{n}": "a-long-value" for n in range(12)}
    values = [*noise(300), *(10 * x for x in noise(20))]
    send_series(server, *((f"{name}_duration_seconds", labels, values) for name in ("get", "put")))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/")
    page.locator(".summary a", has_text="_duration_seconds").click()
    expect(page.locator(".suspect canvas").first).to_be_visible()
    expect(page.locator(".lead-card h1")).to_contain_text("on web-1 (shop) rose from")
    assert page.locator(".lead-card").bounding_box()["height"] < 420


def test_a_stream_that_cannot_alert_is_never_green(page, server):
    send_series(server, ("stops", {}, [*noise(200), 500]), ("skips", {}, noise(200)))
    remote_write(server.http, [("stops", {}, [(time.time() + 1, STALE)]), ("skips", {}, [(9, 1)])])
    send(server, "young", values=[1])
    for name in ("well", "muted"):
        send(server, name, values=noise(200))
    server.http.post("/v1/mutes", json={"pattern": "muted", "ends_at": "2999-01-01T12:00:00Z"})
    page.goto("/#/streams?sort=name")
    expect(page.locator("td.state")).to_have_text(
        [
            "muted until 2999-01-01 12:00:00",
            "skipping samples",
            "no data",
            "normal",
            "warming up 4%",
        ]
    )
    page.goto("/")
    page.get_by_role("link", name="1 skipping samples").click()
    expect(page.locator("td.name")).to_have_text(["skips"])


def test_the_front_page_is_not_green_while_everything_is_muted(page, server):
    send(server, "well", values=noise(200))
    server.http.post("/v1/mutes", json={"pattern": "we*", "seconds": 600, "reason": "upgrade"})
    page.goto("/")
    expect(page.locator("h1.unsure")).to_have_text("Everything is muted")
    page.get_by_role("link", name="1 mute").click()
    (before,) = server.http.get("/v1/mutes").json()["mutes"]
    page.get_by_role("button", name="Unmute").click()
    expect(page.get_by_role("status")).to_contain_text("Unmuted we*.")
    page.get_by_role("status").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_have_text("Undone.")
    (after,) = server.http.get("/v1/mutes").json()["mutes"]
    assert (after["ends_at"], after["reason"]) == (before["ends_at"], "upgrade")
    server.http.delete(f"/v1/mutes/{after['id']}")
    page.get_by_role("link", name="Now").click()
    expect(page.locator("h1.normal")).to_have_text("No open situations")


def test_a_finger_chooses_a_span_and_the_legend_narrows_it(new_page, server):
    send(server, "orders", values=[*noise(300), 500])
    send_series(server, ("load", {"job": "db"}, [*noise(300), 500]))
    page = new_page(server.url, viewport={"width": 390, "height": 800}, has_touch=True)
    page.goto("/")
    chart = page.locator(".surprise-chart .u-over")
    expect(page.locator(".situation", has_text="orders")).to_be_visible()
    chart.scroll_into_view_if_needed()
    box, screen = chart.bounding_box(), page.context.new_cdp_session(page)
    for kind, shares in [("Start", [0.5]), ("Move", [0.7]), ("Move", [1.02]), ("End", [])]:
        points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 50} for share in shares]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    suspects = page.locator(".suspect .metric")
    expect(suspects).to_have_count(2)
    page.locator(".legend").get_by_text("db").click()
    expect(suspects).to_have_text(["load"])
    page.go_back()
    page.locator(".legend").get_by_text("orders").click()
    expect(suspects).to_have_text(["orders"])


def test_a_silence_is_told_with_its_present_length(page, server):
    server.http.put(stream_path("beat"), json={"silence_after": 0.5})
    send(server, "beat", values=[1])
    wait_until(lambda: server.http.get(stream_path("beat")).json()["incident"])

    def eight_minutes_on(route):
        reply = route.fetch()
        later = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 490))
        route.fulfill(response=reply, headers=reply.headers | {"date": later})

    page.route("**/v1/**", eight_minutes_on)
    for address in ("/#/incidents", "/#/situations?status=open", "/#/streams/beat"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text(re.compile("No row has arrived for [89] min"))
    expect(page.locator(".named .badges")).to_contain_text("no data")
    page.unroute_all(behavior="ignoreErrors")


def test_a_stream_is_muted_and_tuned_from_its_row_and_its_page(page, server):
    name = "odd [1] {name*"
    for each in (name, "odd 1 {names"):
        send(server, each, values=noise(50))
    page.goto("/#/streams")
    row, dialog = page.locator("tbody tr", has_text=name), page.get_by_role("dialog")
    row.get_by_role("button", name="Mute").click()
    expect(dialog).to_contain_text("It matches 1 stream now.")
    dialog.get_by_role("button", name="Mute").click()
    expect(row).to_contain_text("muted until")

    row.get_by_role("link").click()
    page.get_by_role("button", name="Unmute").click()
    expect(page.locator(".named .badges")).to_have_text("normal")
    page.get_by_role("button", name="Sensitivity").click()
    dialog.get_by_label("High").check()
    dialog.get_by_role("button", name="Save").click()
    expect(page.locator(".facts").first).to_contain_text("high")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".facts").first).to_contain_text("normal")
