"""How long each of the dashboard's pages takes to show its data, with 100,000 series.

    python -m benchmarks.dashboard

Each is loaded in a new Chromium tab, while a situation is open: first by a browser that has cached
nothing, and then by one that has been there before. The time runs from the start of the navigation
until the named element is on the page.
"""

import statistics
import tempfile
import time
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from benchmarks.fleet import lanes_of, send_all
from benchmarks.senders import INTERVAL, SERIES, START, Sender
from tests.programs import require, wait_until
from tests.servers import serving

FLEET, CALM_SCRAPES, FAULTY_SCRAPES, LOADS = 100_000, 96, 16, 3

_WHEN_SHOWN = """(sign) => new Promise((resolve) => {
  setInterval(() => document.querySelector(sign) && resolve(performance.now()), 5);
})"""


class FaultySender(Sender):
    """The queues of its first five instances grow tenfold."""

    def values(self, scrapes):
        values = super().values(scrapes)
        if self.scrapes > CALM_SCRAPES:
            values[1:100:2] *= 10
        return values


def pages(situation):
    end = START + INTERVAL * (CALM_SCRAPES + FAULTY_SCRAPES)
    selector = quote('queue_depth{instance=~"10.7.*"}')
    return {
        "The front page": ("/", "main:has(.situation):has(.surprise-chart canvas):has(tbody)"),
        "What changed in a span": (f"/#/?from={end - 120}&to={end}", ".suspect canvas"),
        "Situations": ("/#/situations", ".situation"),
        "A situation, with its charts": (f"/#/situations/{situation['id']}", ".suspect canvas"),
        "The same, with siblings": (f"/#/situations/{situation['id']}", ".swatch.sibling"),
        "Streams": ("/#/streams", "tbody"),
        "Streams, by a selector": (f"/#/streams?search={selector}", "tbody"),
        "A stream": (f"/#/streams/{quote(situation['suspects'][0]['stream'], '')}", ".lane canvas"),
        "Incidents": ("/#/incidents", "tbody"),
        "Mutes": ("/#/mutes", "tbody"),
    }


def milliseconds(context, url, sign):
    with context.new_page() as page:
        page.goto(url, wait_until="commit")
        return page.evaluate(_WHEN_SHOWN, sign)


def time_pages(server_url, situation):
    print("| Page | First load, ms | Median of later loads, ms |\n|---|---:|---:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        milliseconds(browser, f"{server_url}/#/add", "pre")
        for name, (address, sign) in pages(situation).items():
            with browser.new_context() as context:
                url = server_url + address
                first, *later = [milliseconds(context, url, sign) for _ in range(1 + LOADS)]
            print(f"| {name} | {first:,.0f} | {statistics.median(later):,.0f} |", flush=True)


def main():
    senders = [FaultySender(0), *map(Sender, range(1, FLEET // SERIES))]
    with tempfile.TemporaryDirectory() as folder, serving(folder) as server:
        send_all([server.port], lanes_of(senders, [16] * (CALM_SCRAPES // 16)))
        for _ in range(FAULTY_SCRAPES // 4):
            send_all([server.port], lanes_of(senders, [4]))
        server.http.post("/v1/mutes", json={"pattern": '{path="/v1/999"}', "seconds": 3600})
        found = wait_until(lambda: server.http.get("/v1/situations").json()["situations"])
        time.sleep(20)  # The journal is packed meanwhile.
        time_pages(server.url, found[0])


if __name__ == "__main__":
    main()
