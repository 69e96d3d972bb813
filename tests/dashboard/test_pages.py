"""The dashboard in Chromium, against a real server."""

import re
import signal
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.driving import fact, forgive, noise, painted_share, send
from tests.servers import serving, stream_path

CLIPPED = """[...document.querySelectorAll("a, button, .badge")]
  .filter((node) => !node.closest(".scroll") && node.getBoundingClientRect().right > innerWidth)
  .map((node) => node.textContent)"""


def test_the_empty_state_shows_a_request_that_works(page, server):
    page.goto("/")
    expect(page.get_by_role("heading", name="No streams yet")).to_be_visible()
    example = page.locator("pre").first.inner_text()
    url, body = re.search(r"curl (\S+).*--json '(.*)'", example, re.DOTALL).groups()
    server.http.post(url, content=body, headers={"Content-Type": "application/json"})
    page.get_by_role("link", name="checkout").click()
    expect(fact(page, "Rows")).to_have_text("1")
    expect(page.get_by_text("warming up")).to_be_visible()


def test_a_stream_s_page_follows_new_rows_and_their_incident(page, server):
    send(server, "live", values=noise(600))
    page.goto("/#/streams/live")
    expect(page.get_by_text("Row 599")).to_be_visible()
    expect(fact(page, "Median")).to_have_text(re.compile("^(49|50)"))
    expect(fact(page, "Estimate")).to_contain_text("bits")
    assert painted_share(page.locator(".lane.value canvas")) > 0.01

    send(server, "live", values=[123.5])
    expect(page.locator(".lane.value .reading strong")).to_have_text("123.5")
    (incident,) = server.http.get("/v1/incidents?status=open").json()["incidents"]
    expect(page.get_by_role("region", name="Incidents")).to_contain_text(incident["explanation"])
    expect(page.locator("#open-count")).to_have_text("1")
    total = server.http.get(stream_path("live")).json()["total_bits"]
    expect(page.locator(".lane.total .reading strong")).to_have_text(f"{total:,.0f}")

    server.http.put(stream_path("live") + "?reset=true")
    send(server, "live", values=[7.25] * 700)
    expect(page.get_by_text("Row 699")).to_be_visible()
    page.locator(".timeline").press("Home")
    expect(page.locator(".lane.value .reading strong")).to_have_text("7.25")


def test_an_old_incident_leads_to_its_rows(page, server):
    send(server, "old", values=[*noise(700), 99, *noise(1500, 1)])
    page.goto("/#/incidents?severity=critical")
    expect(page.locator("tbody tr")).to_contain_text("Resolved after")
    page.get_by_role("link", name="old").click()
    expect(page.get_by_text("Row 700", exact=True)).to_be_visible()
    expect(page.locator(".lane.value .reading strong")).to_have_text("99")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="500")).to_have_attribute("aria-current", "true")

    page.get_by_role("link", name="All", exact=True).click()
    expect(page.get_by_role("link", name="All")).to_have_attribute("aria-current", "true")
    page.get_by_role("region", name="Incidents").get_by_text("was 99").click()
    expect(page.get_by_text("Row 700", exact=True)).to_be_visible()
    page.locator(".timeline").press("Shift+ArrowRight")
    expect(page.get_by_text("Row 710", exact=True)).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="All")).to_have_attribute("aria-current", "true")


def test_a_late_escalation_is_shown_with_its_opening(page, server):
    server.http.put(stream_path("late"), json={"max_bits": 1})
    send(server, "late", values=[*noise(150), 58, *noise(649, 1), 900, *noise(300, 2)])
    (incident,) = server.http.get("/v1/incidents?severity=critical").json()["incidents"]
    assert incident["row"] == 800 > incident["opened_row"] + 500
    page.goto("/#/incidents?severity=critical")
    page.get_by_role("link", name="late").click()
    expect(page.locator(".lane.value .reading strong")).to_have_text("900")
    page.locator(".timeline").press("Home")
    expect(page.get_by_text("Row 0", exact=True)).to_be_visible()


def test_the_field_drop_down_follows_the_back_button(page, server):
    names = [f"a rather long field name {number}" for number in range(4)]
    send(server, "wide", columns=dict.fromkeys(names, (1, 2, 3)))
    page.goto("/#/streams/wide")
    for name in names[1:3]:
        page.get_by_label("Field").select_option(name)
        expect(page.locator(".lane.value h2")).to_have_text(name)
    page.go_back()
    expect(page.locator(".lane.value h2")).to_have_text(names[1])
    expect(page.get_by_label("Field")).to_have_value(names[1])


def test_close_values_get_digits_enough_to_differ(page, server):
    send(server, "fine", values=[12345.6 + (x - 50) / 100 for x in noise(400)])
    page.goto("/#/streams/fine")
    reading = page.locator(".lane.value .reading")
    expect(reading).to_contain_text(re.compile(r"\(12,345\.5\d+ to 12,345\.6\d+\)"))
    expect(fact(page, "90% fall in")).to_have_text(re.compile(r"12,345\.5\d+ to 12,345\.6\d+"))


def test_the_chart_has_a_forecast_and_its_change_points(page, server):
    values = [*noise(200), *(x + 10 for x in noise(200, 1))]
    send(server, "step", values=values, timestamps=list(range(0, 24_000, 60)))
    page.goto("/#/streams/step")
    ahead = page.locator(".ahead")
    expect(ahead).to_contain_text(re.compile("Forecast for 1970-01-01 08:19:00 UTC: (59|60)"))
    forecast = server.http.get(stream_path("step", "/forecast?steps=100&quantiles=0.5,0.1,0.9"))
    said = re.search(r": (\S+) \(80% within (\S+) to (\S+)\)", ahead.inner_text()).groups()
    assert list(map(float, said)) == pytest.approx(forecast.json()["quantiles"][-1], abs=0.06)
    canvas = page.locator(".lane.value canvas")
    assert painted_share(canvas, between=(0.82, 0.95)) > 0.02
    marked, plain = (painted_share(canvas, part, "green") for part in [(0.4, 0.5), (0.2, 0.3)])
    assert marked > 5 * plain
    page.get_by_role("region", name="Changes").get_by_role("link").click()
    expect(page.get_by_text("Row 200 ·")).to_be_visible()
    expect(page.locator(".ahead")).to_be_hidden()


def test_times_are_in_the_viewer_s_zone_until_utc_is_chosen(new_page, server):
    send(server, "clock", values=[1, 2], timestamps=["2024-01-31T23:00Z", "2024-01-31T23:30Z"])
    page = new_page(server.url, timezone_id="Asia/Kolkata")
    page.goto("/#/streams/clock")
    expect(page.get_by_text("Row 1 · 2024-02-01 05:00:00 GMT+5:30")).to_be_visible()
    page.get_by_role("button", name="Switch to UTC").click()
    expect(page.get_by_text("Row 1 · 2024-01-31 23:30:00 UTC")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Row 1 · 2024-01-31 23:30:00 UTC")).to_be_visible()


def test_a_zoom_can_be_shared(page, server):
    send(server, "zoom", values=noise(400), timestamps=list(range(0, 24_000, 60)))
    page.goto("/#/streams/zoom")
    chart = page.locator(".lane.bits .u-over")
    start, end = {"x": 100, "y": 20}, {"x": 300, "y": 20}
    chart.drag_to(chart, source_position=start, target_position=end, steps=5)
    page.wait_for_url(re.compile(r"from=\d+&to=\d+"))
    last = int(page.url.rpartition("=")[2])
    page.mouse.move(0, 0)
    page.reload()
    expect(
        page.get_by_text(f"Row {last} · 1970-01-01 {last // 60:02}:{last % 60:02}")
    ).to_be_visible()


def test_related_fields_show_in_the_matrix_and_the_forest(page, server):
    x = np.array(noise(500))
    send(server, "pairs", columns={"x": x.tolist(), "y": (2 * x).tolist(), "z": noise(500, 1)})
    send(server, "pairs", columns={"x": [50], "y": [100], "z": [50]})
    page.goto("/#/streams/pairs")
    expect(page.locator(".matrix td.strong")).to_have_count(2)
    expect(page.get_by_text("On their own: z")).to_be_visible()
    page.locator(".forest a", has_text="y").click()
    expect(page.locator(".lane.value h2")).to_have_text("y")


def test_the_list_ranks_searches_and_pages(page, server):
    for number in range(30):
        send(server, f"calm-{number:02}", values=[1, 2])
    send(server, "wild", values=[*noise(400), 500])
    page.set_viewport_size({"width": 1280, "height": 400})
    page.goto("/#/?sort=surprise")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    expect(rows.first).to_contain_text(re.compile("^wild.*critical"))
    expect(rows.first.locator(".sparkline circle")).to_have_count(1)
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(6)
    expect(page.get_by_role("heading", name="Streams")).to_be_in_viewport()
    page.keyboard.press("/")
    page.keyboard.type("calm-07")
    expect(rows).to_have_count(1)
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("calm-07")
    page.get_by_role("link", name="calm-07").focus()
    send(server, "calm-07", values=[12345])
    expect(rows).to_contain_text("12,345")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="calm-07")).to_be_visible()


def test_markup_shows_as_text(page, server):
    markup = '<img src=x onerror="alert(1)">/?#%'
    labels = ["<b>a</b>"] * 3000 + [markup]
    send(server, markup, columns={markup: labels, "__proto__": [*noise(3000), 500]})
    for address in (
        "/",
        "/#/incidents",
        "/#/streams",
        f"/#/streams/{quote(markup, safe='')}?field={quote(markup, safe='')}",
    ):
        page.goto(address)
        expect(page.locator("main").get_by_text(markup, exact=True).first).to_be_visible()
        assert page.locator("main img, main b").count() == 0
    expect(page.locator(".chances")).to_contain_text("<b>a</b>")


@pytest.mark.parametrize(
    "values", [[1e308, -1e308, 5e-324, 0] * 20, [1.8446744e19] * 80, [True, None, False] * 9]
)
def test_extreme_streams_are_drawn(page, server, values):
    send(server, "odd", values=values)
    page.goto("/#/streams/odd")
    expect(page.get_by_text(f"Row {len(values) - 1}")).to_be_visible()
    expect(fact(page, "Plug-in")).to_be_visible()
    assert painted_share(page.locator(".lane.value canvas")) > 0


def test_every_page_fits_a_phone(page, server):
    name = 'a_long_metric_name_total{instance="host-with-a-long-name.example:9100",job="node"}'
    columns = {f"a long field name {n}": [*noise(400), 500] for n in range(6)}
    send(server, name, columns=columns)
    server.http.post("/v1/mutes", json={"pattern": name, "seconds": 60})
    page.set_viewport_size({"width": 340, "height": 700})
    stream = f"/#/streams/{quote(name, safe='')}"
    for address, sign in {
        "/": "tbody",
        "/#/incidents": ".what",
        "/#/situations": ".summary",
        "/#/streams": "tbody",
        "/#/mutes": ".what",
        "/#/add": "pre",
        stream: ".forest",
    }.items():
        page.goto(address)
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert page.evaluate(CLIPPED) == []


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")


def test_a_stream_can_be_deleted(page, server, errors):
    send(server, "doomed", values=[1])
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/#/streams/doomed")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="No streams yet")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", name="No such stream")).to_be_visible()
    page.close()
    forgive(errors, "404")


def test_a_server_that_needs_a_key_and_is_restarted(page, tmp_path, errors):
    with serving(tmp_path, "--api-key", "writer", "--read-key", "reader") as server:
        server.http.headers["X-API-Key"] = "writer"
        send(server, "secret", values=noise(10))
        page.goto(f"{server.url}/#/streams/secret")
        expect(page.get_by_label("API key")).to_be_visible()
        expect(page.get_by_text("That key is not known")).to_have_count(0)
        for key, outcome in (("wrong", "That key is not known"), ("reader", "Row 9")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        expect(page.locator("main").get_by_role("button")).to_have_count(0)

        server.process.send_signal(signal.SIGSTOP)
        expect(page.get_by_role("alert")).to_contain_text("out of date")
        expect(fact(page, "Last row")).to_have_text(re.compile(r"\d+ (s|min) ago"))
        server.process.send_signal(signal.SIGCONT)
        expect(page.get_by_role("alert")).to_be_hidden()
        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        server.start()
        expect(page.get_by_role("alert")).to_be_hidden()
        page.get_by_role("button", name="Forget key").click()
        page.reload()
        expect(page.get_by_label("API key")).to_be_visible()
    forgive(errors, "net::ERR")


def test_static_files_carry_a_policy_and_are_cached(server):
    page = server.http.get("/")
    (address,) = re.findall(r'src="(static/\w+@/main.js)"', page.text)
    reply = server.http.get(address)
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "immutable" in reply.headers["Cache-Control"]
    assert server.http.get("/static/older@/main.js").headers["Cache-Control"] == "no-cache"
    assert page.headers["Cache-Control"] == "no-cache"
    assert server.http.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304
    assert server.http.get("/static/%2e%2e/demo.py").status_code == 404
