"""The dashboard in Chromium, against a real server."""

import re
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import require
from tests.servers import serving, stream_path

expect.set_options(timeout=30_000)

DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.body.dispatchEvent(drop);
}"""
PAINTED_SHARE = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const blue = data.filter((value, at) => at % 4 === 2 && value > data[at - 2] + 100).length;
  return blue / canvas.width / canvas.height;
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    for stream in shared_server.http.get("/v1/streams").json()["streams"]:
        shared_server.http.delete(stream_path(stream["name"]))
    return shared_server


@pytest.fixture
def errors():
    """What the console has shown. A test that provokes an error takes it out."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def page(browser, server, errors):
    page = browser.new_page(base_url=server.url, viewport={"width": 1280, "height": 900})
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or errors.append(sent.url))
    yield page
    page.context.close()


def forgive(errors, text):
    assert any(text in error for error in errors)
    errors[:] = [error for error in errors if text not in error]


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(50, 1, size).round(2).tolist()


def send(server, name, **body):
    server.http.post(stream_path(name, "/observations"), json=body).raise_for_status()


def fact(page, term):
    return page.locator(".facts div", has=page.get_by_text(term, exact=True)).locator("dd")


def test_the_empty_state_shows_a_request_that_works(page, server):
    page.goto("/")
    expect(page.get_by_role("heading", name="No streams yet")).to_be_visible()
    example = page.locator("pre").first.inner_text()
    url, body = re.search(r"curl (\S+).*--json '(.*)'", example, re.DOTALL).groups()
    server.http.post(url, content=body, headers={"Content-Type": "application/json"})
    page.get_by_role("link", name="checkout").click()
    expect(fact(page, "Rows")).to_have_text("1")
    expect(page.get_by_text("learning")).to_be_visible()


def test_a_stream_s_page_follows_new_rows_and_their_incident(page, server):
    send(server, "live", values=noise(600))
    page.goto("/#/streams/live")
    expect(page.get_by_text("Row 599")).to_be_visible()
    expect(fact(page, "Median")).to_have_text(re.compile("^(49|50)"))
    expect(fact(page, "Estimate")).to_contain_text("bits")
    assert page.locator(".lane.value canvas").evaluate(PAINTED_SHARE) > 0.01

    send(server, "live", values=[123.5])
    expect(page.locator(".lane.value .reading strong")).to_have_text("123.5")
    (incident,) = server.http.get("/v1/incidents?status=open").json()["incidents"]
    expect(page.locator(".incidents")).to_contain_text(incident["explanation"])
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
    expect(page.get_by_text("Row 800")).to_be_visible()
    page.locator(".timeline").press("Home")
    for _ in range(20):
        page.keyboard.press("Shift+ArrowRight")
    expect(page.locator(".lane.value .reading strong")).to_have_text("99")
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="500")).to_have_attribute("aria-current", "true")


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
    page.goto("/#/streams/pairs")
    expect(page.locator(".matrix td.strong")).to_have_count(2)
    expect(page.get_by_text("On their own: z")).to_be_visible()
    page.locator(".forest a", has_text="y").click()
    expect(page.locator(".lane.value h2")).to_have_text("y")


def test_the_overview_ranks_searches_and_pages(page, server):
    for number in range(30):
        send(server, f"calm-{number:02}", values=[1, 2])
    send(server, "wild", values=[*noise(400), 500])
    page.goto("/")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    expect(rows.first).to_contain_text(re.compile("^wild.*critical"))
    expect(rows.first.locator(".sparkline circle")).to_have_count(1)
    page.get_by_role("link", name="Next").click()
    expect(rows).to_have_count(6)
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


def test_a_dropped_file_becomes_a_new_stream(page, server):
    send(server, "sales", values=[1])
    page.goto("/")
    page.evaluate(DROP, ["sales.csv", "day;amount\n2024-01-01;1,5\n2024-01-02;\n2024-01-03;2,5\n"])
    expect(page.get_by_role("heading", name="sales-2")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("amount real, 1 missing, decimal comma")
    expect(page.get_by_text("Row 2 · 2024-01-03")).to_be_visible()
    assert server.http.get(stream_path("sales")).json()["n"] == 1


def test_an_ambiguous_file_asks_and_leaves_nothing_behind(page, server, errors):
    page.goto("/#/add")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"day,x,y\n01/02/2024,1,2\n"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("dialog")).to_contain_text("line 2, column 'day'")
    assert server.http.get("/v1/streams").json()["total"] == 0
    page.get_by_label("Columns to ignore").fill("y")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Day first").click()
    expect(page.get_by_text("2024-02-01")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("y ignored")
    forgive(errors, "422")


def test_markup_shows_as_text(page, server):
    markup = '<img src=x onerror="alert(1)">/?#%'
    labels = ["<b>a</b>"] * 3000 + [markup]
    send(server, markup, columns={markup: labels, "__proto__": [*noise(3000), 500]})
    for address in (
        "/",
        "/#/incidents",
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
    assert page.locator(".lane.value canvas").evaluate(PAINTED_SHARE) > 0


def test_every_page_fits_a_phone(page, server):
    name = 'a_long_metric_name_total{instance="host-with-a-long-name.example:9100",job="node"}'
    columns = {f"a long field name {n}": [*noise(400), 500] for n in range(6)}
    send(server, name, columns=columns)
    page.set_viewport_size({"width": 340, "height": 700})
    stream = f"/#/streams/{quote(name, safe='')}"
    for address, sign in {
        "/": "tbody",
        "/#/incidents": ".what",
        "/#/add": "pre",
        stream: ".forest",
    }.items():
        page.goto(address)
        expect(page.locator(sign).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 340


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
        for key, outcome in (("wrong", "That key is not known"), ("reader", "Row 9")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(outcome)).to_be_visible()
        server.kill()
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
        server.start()
        expect(page.get_by_role("alert")).to_be_hidden()
        page.get_by_role("button", name="Forget key").click()
        page.reload()
        expect(page.get_by_label("API key")).to_be_visible()
    forgive(errors, "401")
    forgive(errors, "net::ERR")


def test_static_files_carry_a_policy_and_are_cached(server):
    reply = server.http.get("/static/main.js")
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    again = server.http.get("/static/main.js", headers={"If-None-Match": reply.headers["ETag"]})
    assert again.status_code == 304
    assert server.http.get("/static/%2e%2e/demo.py").status_code == 404
