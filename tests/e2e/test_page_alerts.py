"""Alerts on the web page: making one from a query, and opening one that fires."""

import pytest

from browser import ENTER, ESCAPE, TAB
from harness import logpond, wait_until
from test_page import MARKUP, STORE, WEB, chromium, line, page, store

__all__ = ["chromium", "page"]  # fixtures

pytestmark = pytest.mark.peers


def lines_for(page, query):
    page.script("document.querySelector('#filter').value = arguments[0]", query)
    page.click("#make-alert")
    return page.find("#alert-dialog[open] pre").get_property("textContent")


def test_a_query_becomes_lines_that_check_accepts(server, page):
    server.start(STORE, WEB)
    page.open()
    made = []
    for query, expected in [
            ("severity >= crit", "query = severity >= crit"),
            ("", "when = count >= 10 in 5m"),
            ('a | extract ~ "(?<ip>x|y) # ;" | top 5 ip, "user name"',
             'query = a | extract ~ "(?<ip>x|y) # ;"\nwhen = count >= 10 in 5m by ip, "user name"'),
            ("| extract pairs | STATS count, p99.9(took) every 1h by host | where p99.9(took)>0.5",
             "query = | extract pairs\nwhen = p99.9(took) > 0.5 in 1h by host"),
            ("| stats max(time) by host", "when = silent 5m by host"),
            ("a | patterns", "query = a\nwhen = count >= 10 in 5m")]:
        made.append(lines_for(page, query))
        assert made[-1] == f"[alert my-alert]\n{expected}\n"
        page.press(ESCAPE)

    page.emulate("Browser.grantPermissions", permissions=["clipboardReadWrite",
                                                          "clipboardSanitizedWrite"])
    lines_for(page, "| top host")
    page.press("two words")
    page.expect_part("#alert-remark", "A name has")
    assert not page.find("#alert-copy").is_enabled()
    page.press("\b" * 6, TAB * 3, "0")
    page.expect_part("#alert-remark", "always true")
    page.press("\b", "25", TAB, "90s")
    page.expect("#alert-remark:not(:empty)")
    wait_until(page.find("#alert-copy").is_enabled)
    page.press(ENTER)
    page.expect("#alert-copy", "Copied")
    made.append(page.script("return navigator.clipboard.readText()"))
    assert made[-1] == "[alert two]\nwhen = count >= 25 in 90s by host\n"
    page.choose("#alert-measure", "records stop coming")
    page.expect_part("#alert-lines", "when = silent 90s by host")

    named = [text.replace("my-alert", f"a{i}") for i, text in enumerate(made)]
    server.configure(STORE, WEB, *named)
    logpond("check", "-c", server.config)


def test_odd_characters_mean_the_same_in_the_file_and_the_alert_opens(server, page):
    """Each alert must fire for its own value, and for none that a misreading would match."""
    server.start(STORE, WEB)
    page.open()
    odd = {"= #1": "#1", "= 'a ;b #c'": "a ;b #c", "in('x #',y)": "x #",
           "= a\u200bb": "a\u200bb", "= a\u3000b": "a\u3000b", "= #\\": "#\\",
           r'= "q\" #"': 'q" #', "= a:\u201cb": "a:\u201cb", "= %[[]$]": "%[$]",
           f'= "{MARKUP}"': MARKUP}
    made = []
    for i, query in enumerate(odd):
        made.append(lines_for(page, f"fields.who {query} | top who").replace("my-alert", f"a{i}")
                    .replace(">= 10", ">= 1"))
        page.press(ESCAPE)
    server.configure(STORE, WEB, *made)
    logpond("check", "-c", server.config)
    server.reload()
    store(server, *[line(f"from {i}", who=who, time="2001-01-01T00:00:00Z")
                    for i, who in enumerate([*odd.values(), "ab", "a b", "a", "x"])])

    def firing():
        return [[group["group"]["who"] for group in alert["groups"]]
                for alert in server.status()["alerts"]]

    wait_until(lambda: firing() == [[who] for who in odd.values()], firing)

    page.click("#health a", "10 alerts firing")
    page.expect_part(".firing", MARKUP)
    page.expect_part(".firing", r"a\u{200b}b")
    assert page.count("main img, main script") == 0
    page.press(TAB * 10, ENTER)
    page.find("#records summary .app", "shop")
    listed = page.texts("#records summary .message > bdi")
    assert [text for text in listed if text.startswith("from")] == ["from 9"]


def test_a_silent_host_opens_to_its_last_records(server, page):
    server.start(STORE, WEB, "[alert gone]\nquery = app = shop\nwhen = silent 1s by host\n")
    store(server, line("last words", "db1", time="2001-01-01T00:00:00Z"), line("other", app="x"))
    page.open(view="status")
    page.click(".firing", "db1")
    page.expect_messages("last words")


def test_an_alert_on_the_servers_own_troubles_offers_no_search(server, page):
    """No sink gets those records."""
    server.start(STORE, WEB, "[sink broken]\ntype = program\ncommand = false\n",
                 "[alert own]\nquery = input = logpond\nwhen = count >= 1 in 1h by kind\n",
                 "[alert either]\nquery = input = logpond or boom\n")
    store(server, "boom")
    page.open(view="status")
    page.expect_part(".firing:not(a)", "sink_stuck")
    page.expect("a.firing code", "all its records")
