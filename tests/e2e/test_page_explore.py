"""The page's tables, charts and fields, which lead to an answer by clicks alone."""

import csv

import pytest

from browser import DOWN, ENTER, HOME, RIGHT
from harness import wait_until
from test_page import MARKUP, STORE, THAT_HOUR, WEB, chromium, line, page, start_with  # noqa: F401

pytestmark = pytest.mark.peers

# flake8 takes a test's use of an imported fixture for a second definition.
# flake8: noqa: F811


def at(minute, message, host="web1", **fields):
    return line(message, host, time=f"2026-03-04T12:{minute:02}:30Z", **fields)


def expect_box(page, text):
    box = page.find("#filter")
    wait_until(lambda: box.get_property("value") == text, lambda: box.get_property("value"))


def test_clicks_lead_from_messages_to_fields_columns_and_counts(postgres, server, page, tmp_path):
    server.start(STORE, "[sink file]\ntype = sqlite\npath = records.db\n", postgres.sink(), WEB)
    server.send_lines(at(1, "user=ann took=9ms"), at(2, "user=bob took=100ms"),
                      at(3, "user=bob took=20ms", "web2"))
    wait_until(server.is_caught_up)
    for sink in "archive", "file", "db":
        page.open(sink=sink, **THAT_HOUR)
        page.click("#extractors button", "key=value")
        page.click(".field-name", "user")
        page.expect(".field .value bdi", "bob", "ann")
        page.click(".field .actions button", "Count")
        page.expect("#records td", "bob", "2", "ann", "1")
        expect_box(page, "| extract pairs | stats count by fields.user")
        page.click("#records th button", "user")
        page.expect("#records td", "ann", "1", "bob", "2")
        page.click("#records td.result", "2")
        page.expect_messages("user=bob took=20ms", "user=bob took=100ms")
        page.driver.back()
        page.expect("#records td", "ann", "1", "bob", "2")

    page.emulate("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    page.click(".row-facts a")
    wait_until(lambda: [list(csv.reader(file.read_text().splitlines()))
                        for file in tmp_path.glob("*.csv")]
               == [[["fields.user", "count"], ["bob", "2"], ["ann", "1"]]])

    page.click("#answer-tabs button", "List")
    page.expect_messages("user=bob took=20ms", "user=bob took=100ms", "user=ann took=9ms")
    page.find("#field-list:not(.stale)")
    page.click(".field .actions button", "Column")
    page.driver.refresh()
    page.expect(".record .chosen", "bob", "bob", "ann")
    page.click(".field-name", "took")
    page.click(".field .actions button", "Average")
    page.expect_part("figcaption", "avg(fields.took)milliseconds, every 1m")
    page.expect_part("#records td", "100 ms")


def test_a_click_lands_in_the_right_part_of_a_query(server, page):
    server.start(WEB)
    page.open()
    cases = [
        ("", "app = a", "app = a"),
        ("x and app = a", "app = a", "x and app = a"),
        ("x or y | top host", "app = a", "(x or y) and app = a | top host"),
        ('"x | or" (y or z)', "app = a", '"x | or" (y or z) and app = a'),
        ("| top host | where count > 1", "fields.a = 1",
         "fields.a = 1 | top host | where count > 1"),
        ("| extract pairs | top a", "app = a", "app = a | extract pairs | top a"),
        (r'| extract "\"{a}|" | top a', "fields.a = 1",
         r'| extract "\"{a}|" | where fields.a = 1 | top a'),
        ("| extract json | WHERE a = 1 or b = 2 | patterns", '"fields.c d" != 3',
         '| extract json | where (a = 1 or b = 2) and "fields.c d" != 3 | patterns')]
    assert page.script("return import('./query_edit.js').then(({withTerm}) =>"
                       "arguments[0].map(([query, term]) => withTerm(query, term)))",
                       cases) == [case[2] for case in cases]


def test_a_chart_breaks_at_gaps_keeps_text_and_opens_its_points(server, page):
    start_with(server, *[at(minute, f"slow {minute}", MARKUP, took=500 + minute)
                         for minute in (5, 15, 35)],
               *[at(5, f"fast {i}", f"web{i}", took=10 - i) for i in range(10)])
    page.open(filter="| stats max(took), count by host every 10m", **THAT_HOUR)
    page.expect(".chart-legend button", MARKUP, *[f"web{i}" for i in range(7)], "3 others")
    page.expect("figcaption > b", "max(took)", "count")
    page.find(".series")
    joined, alone = page.script("return [...document.querySelector('.series.colour0').children]"
                                ".map(path => path.getAttribute('d'))")
    assert (joined.count("M"), joined.count("L"), alone.count("M")) == (1, 1, 1)
    assert not page.count("#results img")

    page.script("document.querySelector('.picture svg').focus()")
    page.press(HOME, RIGHT)
    page.expect_part(".reading", f"{MARKUP}515")
    page.press(HOME, DOWN, ENTER)
    page.expect_messages("fast 0")
    page.driver.back()
    page.click(".chart-legend button", "onerror")
    page.find(".series")
    page.actions().move_to_element(page.find(".picture")).click().perform()
    page.expect_messages("slow 35")

    page.resize(360, 740, mobile=True)
    page.driver.back()
    page.find(".series")
    page.click("#field-toggle")
    assert page.find("#top-host li:nth-child(5) .without").rect["x"] < page.find(
        "#ask-host").rect["x"]
    page.find("#field-list:not(.stale)")
    page.click(".field-name", "took")
    assert page.script("return document.documentElement.scrollWidth") == 360


def test_new_patterns_are_marked_and_come_first(server, page):
    start_with(server, line("job 1 done", time="2026-03-04T11:00:00Z"),
               at(1, "job 2 done"), at(2, "job 3 done"), at(3, "disk 7 is on fire"))
    page.open(**THAT_HOUR)
    page.click("#answer-tabs button", "Patterns")
    page.expect("#records td.group", "disk <*> is on fire", "job <*> done")
    page.expect("#records td.mark", "new", "")
    page.press("j", "j", ENTER)
    page.expect_messages("job 3 done", "job 2 done")
    page.open(filter="| patterns new", since="all")
    page.expect("#list-end strong", "New patterns need a range with a start")
    page.click("#list-end button", "all patterns")
    page.expect("#records td.group", "job <*> done", "disk <*> is on fire")


def test_empty_intervals_push_no_records_out_of_a_chart(server, page):
    start_with(server, *[at(i % 60, "hello", f"web{i}") for i in range(200)])
    page.open(filter="| stats count by host every 1m", **THAT_HOUR)
    page.expect(".row-facts b", "200 rows")
    page.expect_part(".note", "empty intervals are left out")
    page.search("host = web1* | stats count by host every 1m")
    page.expect(".row-facts b", "6,660 rows")
    page.search("| stats count by host every 1m | where count = 0 and host = web1")
    page.expect(".row-facts b", "59 rows")


def test_a_click_in_a_pattern_counts_the_values_that_stand_there(server, page):
    odd = f'{{a}} "b\\" \\ | {MARKUP.replace("1", "x").replace("2", "y")} code'
    start_with(server, *[at(i, f"Failed password for u{i} from 192.0.2.{max(i, 2)} port {i}")
                         for i in range(1, 4)], at(9, f"{odd} 7"))
    page.open(**THAT_HOUR)
    page.click("#answer-tabs button", "Patterns")
    page.click("#records tr:first-child .blank:nth-of-type(2)")
    page.expect("#records td", "192.0.2.2", "2", "192.0.2.3", "1")
    page.click("#records td", "192.0.2.3")
    page.expect_messages("Failed password for u3 from 192.0.2.3 port 3")

    page.open(filter="| patterns", **THAT_HOUR)
    page.expect_part("#records td.group", "<img src=x")
    assert not page.count("#results img")
    page.tab_to("#records tr:last-child .blank:last-of-type")
    page.press(ENTER)
    page.expect("#records td", "7", "1")


@pytest.mark.parametrize("texts, values", [
    (["queue 1     7 400 ready", "queue 1     7   400 ready"], ["1", "7", "400"]),
    (["1\t22\t333", "  1 \t22\n333 "], ["1", "22", "333"]),
    (['got {"a":  "x, y", "b":7}', 'got {"a":"x, y",  "b": 7}'], ['"x, y"', "7"]),
    (["(a+) [fe80::1]: runs  1.2.3.", "(a+) [fe80::1]: runs 1.2.3."], ["fe80::1", "1.2.3"]),
    (["用户7登录  8次", "用户7登录 8次"], ["7", "8"])],
    ids=["padding", "tabs", "json", "marks", "chinese"])
def test_each_blank_gives_its_own_value_however_it_is_spaced(server, page, texts, values):
    start_with(server, *[at(1, text) for text in texts])
    for place, value in enumerate(values, 1):
        page.open(filter="| patterns", **THAT_HOUR)
        page.click(f"#records .blank:nth-of-type({place})")
        page.expect("#records td", value, "2")


@pytest.mark.parametrize("zone, day, since", [
    ("America/Los_Angeles", "Mar 3", "2026-03-03T08:00"),
    ("Etc/GMT-9", "Mar 4", "2026-03-03T15:00")])
def test_days_begin_at_the_browsers_midnight(server, page, zone, day, since):
    start_with(server, line("hello", time="2026-03-04T02:15:00Z"))
    page.emulate("Emulation.setTimezoneOverride", timezoneId=zone)
    page.open(filter="| stats count every 1d", since="all")
    page.expect_part("#records td.interval", day)
    page.expect_part("#records td.interval", "00:00:00")
    page.click("#records td.interval")
    page.expect_messages("hello")
    assert page.query()["since"].startswith(since)


def test_what_a_click_wrote_follows_the_range_and_what_was_typed_stays(server, page):
    start_with(server, line("hello"), at(1, "hello"))
    page.open()
    page.click("#answer-tabs button", "Patterns")
    page.choose("#range", "All time")
    expect_box(page, "| patterns")
    page.expect("#records td.result", "2")
    page.choose("#range", "Last 6 hours")
    expect_box(page, "| patterns compare")
    page.click("#answer-tabs button", "Chart")
    page.expect_part("figcaption", "every 5m")
    page.choose("#range", "Last 7 days")
    page.expect_part("figcaption", "every 3h")
    assert page.query()["filter"] == "| stats count every 3h"
    page.driver.back()
    page.expect_part("figcaption", "every 5m")
    page.search("| stats count every 1h")
    page.expect_part("figcaption", "every 1h")
    page.choose("#range", "Last 24 hours")
    page.expect("#records:not([aria-busy]) .row-facts b", "25 rows")
    page.click("#status-tab")  # A chart that is hidden must raise no error.


def test_a_sample_and_a_cut_answer_say_so(server, page):
    start_with(server, *[line("hello", key=i) for i in range(10001)])
    page.open(filter="| stats count by key")
    page.expect(".row-facts .partial", "The first 10,000 of 10,001 rows")
    page.expect_part("#field-remark", "Sample: newest")
    assert page.count("#records tbody tr") == 200
    page.click(".more-rows")
    assert page.count("#records tbody tr") == 400
    page.search("| stats distinct(key) by host")
    page.expect(".row-facts .partial", "Approximate")
