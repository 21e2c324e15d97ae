"""The filter box's suggestions, and the help, in a real browser."""

import pytest

from browser import DOWN, ENTER, ESCAPE, LEFT, TAB, UP
from harness import logpond, wait_until
from test_page import MARKUP, chromium, line, page, start_with

__all__ = ["chromium", "page"]  # fixtures

pytestmark = pytest.mark.peers

OFFERED = "#suggestions li > bdi"


def typed(page):
    return page.find("#filter").get_property("value")


def test_suggestions_fit_the_place_of_the_caret(server, page):
    start_with(server, line("buried", "quiet", "cron"), *[line("noise")] * 2100,
               line("from 10.0.0.1 port", took=5, **{"user name": "Ann *"}),
               line("other", "db1", "or", took=7))
    page.open()
    # The caret is at ^, and the first suggestion is taken.
    for before, after in [
            ("ho^", "host ^"), ("host ^", "host = ^"), ("host=W^", "host=web1 ^"),
            ("app = shop and host = ^", "app = shop and host = web1 ^"),
            ("host = d^xx and a", "host = db1 ^and a"), ("app = o^", 'app = "or" ^'),
            ("host not in (web1, d^)", "host not in (web1, db1^)"),
            ('host = "d^ and app = "x"', 'host = db1 ^and app = "x"'),
            ("severity >= wa^", "severity >= warning ^"), ("user^", '"fields.user name" ^'),
            ('"fields.user name" = "ann ^', r'"fields.user name" = "Ann \*" ^'),
            ("host = qu^", "host = quiet ^"), ("not a and app = cr^", "not a and app = cron ^"),
            ("a |st^", "a | stats ^"), ("| stats count, av^", "| stats count, avg(^"),
            ("| stats avg(^) by host", "| stats avg(took) ^by host"),
            ("| stats count b^", "| stats count by ^"),
            ("| stats count every 5^", "| stats count every 5m ^"),
            ("| stats sum(took) | ^", "| stats sum(took) | where ^"),
            ("| stats sum(took) | where s^", "| stats sum(took) | where sum(took) ^"),
            ('| extract "from {zip} port" | top 5 z^', '| extract "from {zip} port" | top 5 zip ^'),
            ('| extract "from {ip} " | where ip = ^',
             '| extract "from {ip} " | where ip = 10.0.0.1 ^'),
            ("| extract j^", "| extract json ^"), ("| like ^", ""),
            ('message ~ "a | st^', ""), ('"disk ho^', ""), ("message ~ ho^", "")]:
        found = page.script("""const [query, caret] = arguments;
            return import("./suggestions.js").then(module => module.suggest(query, caret))""",
                            before.replace("^", ""), before.index("^"))
        taken = [one["query"][:one["caret"]] + "^" + one["query"][one["caret"]:] for one in found]
        assert taken[:1] == ([after] if after else []), before


def test_a_query_is_completed_by_keys_and_remembered(server, page):
    start_with(server, line("ho", MARKUP), line("fine"))
    page.open()
    page.script("localStorage.clear()")
    page.press("/", "ho")
    page.expect(OFFERED, "host")
    page.press(ENTER)  # Nothing is chosen, so this searches for the word.
    page.expect_messages("ho")
    page.expect(OFFERED)

    page.press("s")
    page.expect(OFFERED, "host")
    page.press(DOWN, TAB)
    page.expect_part(OFFERED, "!=")
    page.press(DOWN, DOWN, UP, ENTER)
    page.expect_part(OFFERED, "<img src=x")
    assert page.count("main img, main script") == 0
    page.press("w")
    page.expect(OFFERED, "web1")
    page.press(DOWN)
    box = page.find("#filter")
    assert box.get_attribute("aria-expanded") == "true"
    assert page.find("#" + box.get_attribute("aria-activedescendant")).aria_role == "option"
    page.press(ENTER, ENTER)
    page.expect_messages("fine")
    assert page.query() == {"filter": "host = web1"}

    page.open()
    page.press("/", DOWN)
    wait_until(lambda: page.texts(OFFERED)[:2] == ["host = web1", "ho"])
    page.press(ESCAPE)
    page.expect(OFFERED)
    page.press(DOWN)
    page.expect_part(OFFERED, "ho")
    page.press(DOWN, DOWN, ENTER)
    page.expect_messages("ho")
    page.press(LEFT, DOWN)
    page.find(OFFERED)
    page.press(TAB)
    assert (page.driver.switch_to.active_element.text, typed(page)) == ("Search", "ho")

    page.open()
    page.click("#filter")
    page.click("#suggestions li", "Forget")
    assert page.script("return localStorage.getItem('recent-queries')") == ""


def test_every_example_in_the_help_is_a_query_and_runs_at_a_click(server, page):
    start_with(server, line("fine"))
    page.open(view="status")
    page.press("?", ESCAPE, "?")  # A closed dialog that still has the focus must not take the keys.
    page.find("#help a")
    for example in page.texts("#help a"):
        logpond("search", "-c", server.config, "--since", "1h", example)
    page.click("#help a", "| top 10 host")
    page.expect_part("#records td", "web1")
    page.expect("#help")
    assert typed(page) == "| top 10 host"
