"""The web page shows every record, or says what it does not show."""

import json
import re
from datetime import datetime, timedelta, timezone

import pytest

from browser import ENTER
from harness import messages, numbered, read_json, wait_until
from test_lag import BEHIND, fall_behind, locked
from test_page import STORE, WEB, chromium, go_live, line, page, start_with, store

__all__ = ["chromium", "page"]  # fixtures

pytestmark = pytest.mark.peers

LISTED = "#records summary .message > bdi"


def accounted_for(page):
    """The records in the list, and those that the mark counts, at one moment."""
    listed, mark = page.script("return [document.querySelectorAll('.record').length,"
                               "document.getElementById('marks').textContent]")
    missing = re.match(r"([\d,]+) records? not shown", mark)
    return listed + (int(missing[1].replace(",", "")) if missing else 0)


def expect_accounted_for(page, total):
    wait_until(lambda: accounted_for(page) == total, lambda: page.texts("#marks"))


def scroll_to_the_end(page):
    page.script("document.getElementById('list-end').scrollIntoView()")


def test_a_pause_and_a_burst_leave_a_mark_that_stays_and_opens_them(server, page):
    """On a phone, in the dark, and by keyboard."""
    server.start(STORE, WEB)
    page.resize(360, 740, mobile=True)
    page.prefer("dark")
    go_live(page, filter="record")
    page.press("p")
    store(server, *numbered(3000), "noise")
    page.expect("#pause", "Resume (3,000 new)")
    page.press("p")
    expect_accounted_for(page, 3000)
    store(server, *numbered(3600)[3000:])
    expect_accounted_for(page, 3600)
    assert page.count("#records > *") <= 500
    missing = set(numbered(3600)) - set(page.texts(LISTED))

    scroll_to_the_end(page)
    page.expect("#pause", "Resume")
    assert page.is_in_view("#marks a") and page.is_in_view("#pause")
    assert page.script("return document.documentElement.scrollWidth") == 360
    page.tab_to("#marks a")
    page.driver.get(page.find("#marks a").get_attribute("href"))
    page.find(".record")
    file = page.script("return fetch(document.getElementById('download').href)"
                       ".then(answer => answer.text())")
    assert missing <= set(messages(map(json.loads, file.splitlines())))


def test_a_tab_that_slept_has_a_mark_and_with_no_store_advice(server, page):
    server.start(WEB)
    go_live(page)
    page.emulate("Page.setWebLifecycleState", state="frozen")
    server.send_lines(*numbered(9000))
    wait_until(lambda: server.status()["received"] == 9000)
    page.emulate("Page.setWebLifecycleState", state="active")
    page.emulate("Emulation.setFocusEmulationEnabled", enabled=True)  # or it stays hidden
    expect_accounted_for(page, 9000)
    page.expect_part("#marks .no-store", "logpond tail")
    page.expect("#marks a")


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_live_goes_on_from_its_place_after_a_restart(server, page, held_port, end):
    server.start(STORE, f"[web]\nlisten = 127.0.0.1:{held_port}\n")
    store(server, "earlier")
    go_live(page)
    store(server, "before")
    page.expect_messages("before", "earlier")
    page.emulate("Network.enable")
    page.emulate("Network.setBlockedURLs", urls=["*/api/live*"])
    try:
        getattr(server, end)()
        page.expect_part("#marks", "No connection")
        server.start()
        store(server, *numbered(30))
    finally:
        page.emulate("Network.setBlockedURLs", urls=[])
    page.expect_messages(*numbered(30)[::-1], "before", "earlier")
    page.expect("#marks p")
    go_live(page)
    page.expect_messages(*numbered(30)[::-1], "before", "earlier")


def test_a_search_keeps_its_records_until_it_is_made_again(server, page, tmp_path):
    """The oldest leave the last 15 minutes meanwhile, and the browser's clock is a day slow."""
    server.start(STORE, WEB)
    page.open(since="15m")
    page.expect("#list-end strong", "No records in this range")
    page.script("const now = Date.now; Date.now = () => now() - 86400e3")
    page.emulate("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))

    def now():
        return datetime.now(timezone.utc)

    for margin in 2, 8, 24:  # A slow machine needs longer to make the search.
        leaves = now() + timedelta(seconds=margin)
        dated = (leaves - timedelta(minutes=15)).isoformat()
        host = f"host{margin}"
        store(server, *[line(text, host, time=dated) for text in numbered(250)])
        page.search(f"host = {host}")
        wait_until(lambda: now() > leaves or host in page.texts(".record .host"))
        if now() < leaves:
            break
    store(server, line("late", host, time=(now() - timedelta(minutes=5)).isoformat()))
    wait_until(lambda: now() > leaves)

    wait_until(lambda: scroll_to_the_end(page) or page.count(".record") == 250)
    page.expect("#list-end strong", "No older records in this range")
    page.expect("#total", "250 records")
    page.click("#download")
    file, = wait_until(lambda: list(tmp_path.glob("*.jsonl")))
    assert messages(wait_until(lambda: read_json(file))) == numbered(250)
    page.click("#legend button", "info")
    page.expect_messages(*numbered(250)[:-101:-1])
    page.click("#search")
    page.expect_messages("late")


def test_an_opened_record_gives_all_of_a_trace_with_its_lines(server, page):
    trace = "Boom\n" + "".join(f"\tat shop.Cart.add(Cart.java:{i}) 🐸\n" for i in range(1500))
    start_with(server, line("x" * 500 + " end"),
               line("failed", stack=trace, **{f"key{i}": i for i in range(250)}))
    page.open()
    page.find(".record")
    page.press("j", ENTER)
    page.tab_to(".wide .copy")
    page.script("addEventListener('copy', e => window.copied = e.clipboardData.getData('text'))")
    page.press(ENTER)
    assert page.script("return window.copied") == trace
    page.click(".wide button", "Show more")
    page.expect(".wide .long-text p", trace)
    selected = page.script("getSelection().selectAllChildren(arguments[0]);"
                           "return getSelection().toString()", page.find(".wide .long-text p"))
    assert selected.strip() == trace.strip()
    page.click(".more-fields")
    page.expect_part(".fields dt", "key249")
    page.find(".context .line")
    page.tab_to(".context .line:not(.itself)")
    page.press(ENTER)
    page.expect(".context .whole", "x" * 500 + " end")


def test_a_sink_that_is_behind_is_noted_until_the_answer_is_whole(server, page):
    server.start("[sink db]\ntype = sqlite\npath = records.db\n", WEB)
    store(server, "early")
    with locked(server):
        fall_behind(server, "late")
        page.open()
        page.expect_messages("early")
        page.expect_part("#notes", BEHIND)
    server.catch_up()
    page.click("#answer-tabs button", "Patterns")
    page.expect("#records td.group", "early")
    page.expect_part("#notes", BEHIND)
    page.click("#notes button", "Search again")
    page.expect("#records td.group", "early", "late")
    page.expect("#notes .doubtful")

    with locked(server):
        fall_behind(server, "later")
        go_live(page)
        page.expect_part("#notes", BEHIND)
    page.expect("#notes .doubtful")
