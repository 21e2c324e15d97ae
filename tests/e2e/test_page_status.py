"""The page's status view and dialogs, on a phone's screen and by keyboard alone."""

import pytest

from browser import END, ENTER, ESCAPE, TAB
from harness import wait_until
from test_page import STORE, WEB, chromium, line, page, start_with

__all__ = ["chromium", "page"]  # fixtures

pytestmark = pytest.mark.peers


def focused(page):
    return page.script("return document.activeElement.id || document.activeElement.textContent")


def beyond_the_edge(page, selector):
    return page.script("""return [...document.querySelectorAll(arguments[0])].filter(e => {
        const {left, right} = e.getBoundingClientRect();
        return left < 0 || right > 360 }).map(e => e.outerHTML)""", selector)


def test_a_stuck_sink_is_found_on_a_phone_and_by_keyboard(server, page, receiver):
    relay = f"[sink {'r' * 64}]\ntype = syslog\nto = {receiver('tcp', listening=False).url}\n"
    server.start(STORE, relay, WEB)
    server.send_lines("hello")
    page.resize(360, 480, mobile=True)
    page.prefer("dark")
    page.open(live=1)
    page.expect("#health .bad", "1 sink stuck")
    page.press(TAB * 3)
    assert focused(page) == "1 sink stuck"
    page.press(ENTER)
    page.expect("#sinks .state", "stuck", "ok")
    assert focused(page) == "sinks-part"
    assert page.script("return scrollY") > 0
    assert page.is_in_view("#sinks .state") and page.is_in_view("#health .bad")
    page.expect("#sinks .bad [data-label=Backlog]", "1")
    assert beyond_the_edge(page, "body *") == []

    for key, dialog in ("?", "#help"), ("ra", "#alert-dialog"):
        page.press(key)
        page.find(f"{dialog}[open]")
        assert beyond_the_edge(page, f"{dialog} *") == []
        page.press(ESCAPE)
    page.press("/", "x ")
    page.find("#suggestions li")
    assert beyond_the_edge(page, "#completion, #suggestions li > *") == []

    page.resize(1280, 300)
    page.press(ESCAPE, ESCAPE, "s", END)
    wait_until(lambda: page.find("#status-view").get_property("scrollTop"))


def test_a_refresh_keeps_the_focus_the_selection_and_the_scroll(server, page):
    start_with(server, line("hello"))
    page.resize(360, 300, mobile=True)
    page.open(view="status")
    page.find("#senders a")
    page.press("s", TAB)
    assert focused(page) == "127.0.0.1"
    page.script("""getSelection().selectAllChildren(document.querySelector("#inputs bdi"));
        document.querySelector("#senders").scrollIntoView()""")
    # A new sender pushes down the one that has the focus.
    page.script("""const real = fetch;
        window.fetch = async (...request) => {
            const status = await (await real(...request)).json();
            status.senders.unshift({...status.senders[0], peer: "192.0.2.1"});
            return Response.json(status) }""")
    page.expect("#senders a", "192.0.2.1", "127.0.0.1")
    assert focused(page) == "127.0.0.1"
    assert page.script("return `${getSelection()}`") == "main"
    assert page.script("return scrollY") > 300
