import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import require
from tests.servers import serving, stream_path

expect.set_options(timeout=30_000)


# Its event loop must not outlast these tests, since others run their own.
@pytest.fixture(scope="module")
def playwright():
    with sync_playwright() as playwright:
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    return playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture(scope="package")
def shared_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("dashboard")) as server:
        yield server


@pytest.fixture
def server(shared_server):
    """With no streams, mutes or open situations."""
    http = shared_server.http
    for stream in http.get("/v1/streams").json()["streams"]:
        http.delete(stream_path(stream["name"]))
    for mute in http.get("/v1/mutes").json()["mutes"]:
        http.delete(f"/v1/mutes/{mute['id']}")
    return shared_server


@pytest.fixture
def errors():
    """What the console has shown. A test that provokes an error takes it out."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def new_page(browser, errors):
    pages = []

    def new_page(url, **options):
        usual = {"viewport": {"width": 1280, "height": 900}, "timezone_id": "UTC"}
        pages.append(page := browser.new_page(base_url=url, **usual | options))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or errors.append(sent.url))
        return page

    yield new_page
    for page in pages:
        page.context.close()


@pytest.fixture
def page(new_page, server):
    return new_page(server.url)
