"""Files dropped on the dashboard, in Chromium."""

import re

import numpy as np
from playwright.sync_api import expect

from bitspike.files.formats import XLSX
from tests.dashboard.driving import drop, fact, forgive, noise, send
from tests.files.writing import workbook
from tests.servers import stream_path


def csv(**columns):
    rows = zip(*columns.values(), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)])


def stored(server):
    return {each["name"]: each["n"] for each in server.http.get("/v1/streams").json()["streams"]}


def test_a_dropped_file_becomes_a_new_stream(page, server):
    send(server, "sales", values=[1])
    page.goto("/")
    drop(page, ["sales.csv", "day;amount\n2024-01-01;1,5\n2024-01-02;\n2024-01-03;2,5\n"])
    expect(page.get_by_role("heading", name="sales-2")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("amount real, 1 missing, decimal comma")
    expect(page.get_by_text("Row 2 · 2024-01-03")).to_be_visible()
    assert stored(server) == {"sales": 1, "sales-2": 3}


def test_a_sorted_table_gets_the_answer_of_relate_even_after_a_reload(page, server):
    random, kinds = np.random.default_rng(0), np.arange(300) // 100
    table = csv(
        kind=np.array(["ant", "bee", "fly"])[kinds],
        length=(10 * kinds + random.normal(0, 2, 300)).round(1),
        luck=noise(300, 1),
    )
    answer = server.http.post("/v1/relate", content=table).json()
    (pair,) = (pair for pair in answer["pairs"] if pair["dependent"])
    page.goto("/")
    drop(page, ["insects.csv", table])
    for _ in range(2):
        bits = f"{pair['mutual_information_bits']:.2f}"
        expect(page.locator(".matrix td.strong")).to_have_text([bits, bits])
        expect(page.locator(".relations")).to_contain_text(answer["order"])
        expect(page.locator(".arcs li")).to_have_text([re.compile("kind.*length|length.*kind")])
        expect(page.locator(".matrix")).to_be_in_viewport()
        page.reload()


def test_an_ambiguous_file_asks_and_leaves_nothing_behind(page, server, errors):
    page.goto("/#/add")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"day,x,y\n01/02/2024,1,2\n"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("dialog")).to_contain_text("line 2, column 'day'")
    assert stored(server) == {}
    expect(page.get_by_role("button", name="Try again")).to_be_disabled()
    page.get_by_label("Columns to ignore").fill("y")
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="Day first").click()
    expect(page.get_by_text("2024-02-01")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("y ignored")
    forgive(errors, "422")


def test_each_offer_makes_progress_or_none_is_made(page, server, errors):
    page.goto("/#/add")
    drop(page, ["gaps.csv", csv(x=[1, 2, "broken", 4, "offline", 6, 7])])
    page.get_by_role("button", name="missing: broken").click()
    page.get_by_role("button", name="missing: offline").click()
    expect(page.locator(".report")).to_contain_text("x real, 2 missing")

    drop(page, ["zoned.csv", "at,x\n2024-01-31 08:00 CET,1\n2024-01-31 09:00 CET,2\n"])
    page.locator(".fixes button").click()
    expect(page.get_by_role("heading", name="zoned", exact=True)).to_be_visible()

    page.goto("/#/add")
    picture = {"name": "a.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"}
    page.locator("input[type=file]").set_input_files(picture)
    expect(page.get_by_role("dialog")).to_contain_text("this is image/png")
    expect(page.get_by_role("dialog").get_by_role("button")).to_have_text(["Close"])
    forgive(errors, "422")
    forgive(errors, "415")


def test_each_of_several_files_is_accounted_for(page, server, errors):
    page.goto("/")
    drop(page, ["a.csv", "x\n1\n"], ["b.csv", "x,y\n1,2\n1,2\n3,4,5\n"], ["c.csv", "x\n1\n2\n"])
    expect(page.locator(".uploads > li")).to_contain_text(
        ["Stored as a.", "It was not stored.", "Stored as c."]
    )
    assert stored(server) == {"a": 1, "c": 2}
    forgive(errors, "422")


def test_a_reload_during_an_upload_leaves_nothing_behind(page, server):
    page.goto("/")
    page.route("**/file*", lambda _held_back: None)
    with page.expect_request("**/file*"):
        drop(page, ["a.csv", "x\n1\n"], ["b.csv", "x\n1\n"])
    page.reload()
    expect(page.locator(".uploads > li")).to_have_text(
        [re.compile(f"{name}.csvNothing of it is stored") for name in "ab"]
    )
    assert stored(server) == {}


def test_a_file_is_put_in_time_order_and_can_be_read_again(page, server, errors):
    page.goto("/")
    days = {"date": ["2024-03-02", "2024-03-01"], "shipped": ["2024-04-05", "2024-04-09"]}
    drop(page, ["orders.csv", csv(**days, amount=[20, 10])])
    expect(page.get_by_text("Row 1 · 2024-03-02")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("put in order of time")

    page.get_by_role("button", name="Read again").click()
    page.get_by_label("Time column").select_option("shipped")
    page.get_by_label("Columns to ignore").fill("absent")
    page.get_by_role("dialog").get_by_role("button", name="Read again").click()
    expect(page.get_by_role("dialog")).to_contain_text("there is no column 'absent'")
    assert server.http.get(stream_path("orders", "/history")).json()["columns"]["amount"] == [
        10,
        20,
    ]
    page.get_by_label("Columns to ignore").fill("")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_text("Row 1 · 2024-04-09")).to_be_visible()
    expect(page.locator(".report")).to_contain_text("shipped time")
    assert stored(server) == {"orders": 2}
    forgive(errors, "422")


def test_all_of_a_long_file_is_kept_and_the_chart_says_what_it_leaves_out(page, server):
    page.goto("/")
    drop(page, ["long.csv", csv(x=[7.5, *noise(100_999)])])
    expect(fact(page, "Rows")).to_have_text("101,000")
    expect(page.get_by_text("Showing 100,000 of 101,000 rows")).to_be_visible()
    page.get_by_role("link", name="Earlier rows").click()
    expect(page.get_by_text("Row 999", exact=True)).to_be_visible()
    page.locator(".timeline").press("Home")
    expect(page.locator(".lane.value .reading strong")).to_have_text("7.5")


def test_a_wide_file_opens_on_its_incident(page, server):
    columns = {f"m{number}": noise(1500, number) for number in range(10)}
    columns["twin"] = columns["m0"]
    columns["m6"][400] = 500
    page.goto("/")
    drop(page, ["wide.csv", csv(**columns)])
    expect(page.locator(".lane.value h2")).to_have_text("m6")
    expect(page.locator(".lane.value .reading strong")).to_have_text("500")
    expect(page.locator(".matrix")).to_be_visible()
    expect(page.locator(".lane.value")).to_be_in_viewport()


def test_a_workbook_s_sheets_are_offered(page, errors):
    page.goto("/#/add")
    content = workbook([["note"], ["draft"]], [["x"], [1], [2]])
    book = {"name": "book.xlsx", "mimeType": XLSX, "buffer": content}
    page.locator("input[type=file]").set_input_files(book)
    page.get_by_role("button", name="Sheet: 2").click()
    expect(page.locator(".report")).to_contain_text("x real")
    forgive(errors, "422")
