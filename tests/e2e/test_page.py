"""The web page, in a real browser."""

import json
from datetime import datetime, timedelta, timezone

import pytest

from browser import DOWN, ENTER, ESCAPE, HOME, RIGHT, SHIFT, UP, Page, start_chromium
from certificates import make_ca, make_certificate
from harness import DEFAULT_INPUT, messages, numbered, read_json, read_rows, wait_until

pytestmark = pytest.mark.peers

WEB = "[web]\nlisten = 127.0.0.1:0\n"
STORE = "[sink archive]\ntype = store\npath = records\n"
MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>&amp;"

THAT_HOUR = {"since": "2026-03-04T12:00:00Z", "until": "2026-03-04T13:00:00Z"}


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as driver:
        yield driver


@pytest.fixture
def page(chromium, server):
    page = Page(chromium, server)
    yield page
    chromium.get("about:blank")
    page.emulate("Network.clearBrowserCookies")
    assert page.errors() == []


def line(message, host="web1", app="shop", severity="info", **fields):
    return json.dumps({"message": message, "host": host, "app": app, "severity": severity,
                       **fields})


def store(server, *lines):
    server.send_lines(*lines)
    wait_until(lambda: not server.status()["sinks"][0]["backlog"])


def start_with(server, *lines):
    server.start(STORE, WEB)
    store(server, *lines)


def start_with_an_hour(server):
    """One record in each ten minutes of THAT_HOUR, and the last an error."""
    start_with(server, *[line(f"minute {minute}", time=f"2026-03-04T12:{minute:02}:00Z",
                              severity="err" if minute == 55 else "info")
                         for minute in range(5, 60, 10)])


def go_live(page, **query):
    page.open(live=1, **query)
    page.expect_part(".divider", "Live since")


def test_the_query_lives_in_the_address_and_back_restores_it(server, page):
    start_with(server, line("fine"), line("disk full", severity="err"))
    page.open()
    page.expect_messages("disk full", "fine")
    page.search("severity >= err")
    page.expect_messages("disk full")
    assert page.query() == {"filter": "severity >= err"}
    page.driver.refresh()
    page.expect_messages("disk full")
    page.driver.back()
    page.expect_messages("disk full", "fine")
    assert page.find("#filter").get_property("value") == ""


def test_a_mistake_is_pointed_at_and_the_records_stay(server, page):
    start_with(server, line("fine"))
    page.open()
    page.expect_messages("fine")
    page.search("app = größe and severity >= lound and x")
    page.expect("#mistake mark", "lound")
    caret = page.find("#filter").get_property("selectionStart")
    assert caret == len("app = größe and severity >= ")
    assert page.query() == {}
    page.expect_messages("fine")
    page.search("fine")
    page.expect("#mistake")

    page.open(filter="app = 🐸 and severity >= lound")
    page.expect("#mistake mark", "lound")
    page.expect("#list-end strong", "The filter has a mistake")


def test_a_range_is_chosen_and_shown_in_the_browsers_zone(server, page):
    start_with_an_hour(server)
    page.emulate("Emulation.setTimezoneOverride", timezoneId="Asia/Kolkata")
    page.open()
    page.click("#list-end button", "Search all time")
    page.expect("#total", "6 records")
    page.search("| stats max(time)")
    page.expect_part("#records td", "18:25:00")
    page.search("")
    page.choose("#range", "From, to")
    for end, value in ("#since", "2026-03-04T17:40"), ("#until", "2026-03-04T17:50"):
        page.script("arguments[0].value = arguments[1]", page.find(end), value)
    page.click("#search")
    page.expect_messages("minute 15")
    page.expect_part("summary time", "17:45:00.000")
    assert page.query() == {"since": "2026-03-04T12:10:00Z", "until": "2026-03-04T12:20:00Z"}
    page.choose("#range", "Last 5 minutes")
    page.expect("#list-end strong", "No records in this range")


def test_the_histogram_counts_by_severity_and_zooms_on_a_drag(server, page):
    start_with_an_hour(server)
    page.open(**THAT_HOUR)
    page.expect("#legend button", "err 1", "info 5")
    assert (page.count(".bar.info"), page.count(".bar.err")) == (5, 1)
    page.drag("#histogram", 0.65, 0.35)
    page.expect_messages("minute 35", "minute 25")
    page.driver.back()
    page.actions().move_to_element(page.find("h1")).perform()  # or it reads out one bar
    page.expect("#records-view:not(.counting) #total", "6 records")
    page.click("#legend button", "err")
    page.expect_messages("minute 55")


def test_the_histogram_zooms_by_keyboard(server, page):
    start_with_an_hour(server)
    page.open(**THAT_HOUR)
    page.expect("#total", "6 records")
    page.script("document.getElementById('histogram').focus()")
    bars = int(page.find("#histogram").get_attribute("aria-valuemax")) + 1
    page.actions().send_keys(HOME).key_down(SHIFT).send_keys(RIGHT * (bars // 3 - 1)).key_up(
        SHIFT).perform()
    assert page.find("#histogram").get_attribute("aria-valuetext").startswith("2 records")
    page.press(ENTER)
    page.expect_messages("minute 15", "minute 5")
    page.expect("#records-view:not(.counting) #total", "2 records")
    page.press("-")
    page.expect_messages("minute 35", "minute 25", "minute 15", "minute 5")


@pytest.mark.parametrize("host, lookalike", [
    ("web*", "web1"), ("w?b", "web"), ("[ab]", "a"), ("or", "and"), ('a" or host = "b', "b"),
    ("back\\", "back"), ("a\\*", "a*"), ("10.0.0.0/8", "10.0.0.1"), ("two\nlines", "twolines")])
def test_a_click_on_a_top_value_filters_by_exactly_that(server, page, host, lookalike):
    start_with(server, line("other", lookalike), line("one", host), line("two", host))
    page.open()
    page.expect("#top-host .amount", "2", "1")
    page.click("#top-host .only")
    page.expect_messages("two", "one")
    page.driver.back()
    page.expect("#top-host .amount", "2", "1")
    page.click("#top-host .without")
    page.expect_messages("other")


def test_a_click_on_a_value_that_is_not_utf8_finds_it(server, page):
    server.start(STORE, WEB)
    server.send(b"<14>1 - web1 gr\xfcn - - - one\n" * 2)
    store(server, "other")
    page.open()
    page.click("#top-app .only", "gr")
    page.expect_messages("one", "one")


def test_a_click_narrows_the_whole_of_a_filter(server, page):
    start_with(server, line("red", app="a"), line("red", app="b"), line("blue", app="b"), "red")
    page.open(filter="red or blue")
    page.click("#top-app .only", "b")
    page.expect_messages("blue", "red")
    page.driver.back()
    page.click("#top-app .only", "none")
    page.expect("summary .app", "")


def test_a_record_opens_to_its_fields_and_its_hosts_lines(server, page):
    start_with(server, *map(line, numbered(8)), line("elsewhere", "db1"),
               line("slow", **{"user name": "Ann *"}), line("after"))
    page.open(filter="slow or after")
    page.click("summary", "slow")
    page.expect_part(".fields div", "fields.user nameAnn *")
    page.expect(".context .message > bdi", "after", "slow", *numbered(8)[:2:-1])
    page.expect(".context .itself .message > bdi", "slow")
    page.click(".more")
    page.expect(".context .message > bdi", "after", "slow", *numbered(8)[::-1])
    page.click(".fields div:last-child .only")
    page.expect_messages("slow")


@pytest.mark.parametrize("value", ["18446744073709551557", "1.10", "true", "[1,2]"])
def test_a_click_on_a_field_finds_the_record_again(server, page, value):
    start_with(server, "other", f'{{"message": "it", "key": {value}}}')
    page.open()
    page.click("summary", "it")
    page.click(".fields div:last-child .only")
    page.expect_messages("it")


@pytest.mark.parametrize("live", [False, True])
def test_markup_is_only_ever_text(server, page, live):
    marked = line(MARKUP, MARKUP, MARKUP, **{MARKUP: MARKUP})
    server.start(STORE, WEB)
    if live:
        go_live(page)
    store(server, marked)
    if not live:
        page.open()
    page.click("summary")
    for place in ".whole", "summary .host", "summary .app", ".context .message > bdi":
        page.expect(place, MARKUP)
    page.expect_part(".fields dt", MARKUP)
    page.search(f'"{MARKUP}" and )')
    page.expect_part("#mistake code", "</script>&amp;")
    assert page.count("main img, main script") == 0


def test_invisible_characters_are_spelled_out_and_marked(server, page):
    start_with(server, line("ok\n\x1b[2K\r\u202egnp.exe\u200b\u2028 \\n שלום", "web\u20661"))
    page.open()
    page.expect_messages(r"ok\n\x1b[2K\x0d\u{202e}gnp.exe\u{200b}\u{2028} \n שלום")
    page.expect("summary .escape", r"\u{2066}", r"\n", r"\x1b", r"\x0d", r"\u{202e}", r"\u{200b}",
                r"\u{2028}")
    page.expect("#top-host bdi", r"web\u{2066}1")


def test_a_huge_record_makes_a_bounded_document(server, page):
    start_with(server, line("a\x01" * 100_000, **{f"key{i}": i for i in range(1000)}))
    page.open()
    page.click("summary")
    page.expect_part(".long-text button", "180,000 characters left")
    page.expect_part(".more-fields", "fields left")
    assert page.count("*") < 15_000


def test_scrolling_brings_every_record_once_in_a_bounded_list(server, page):
    start_with(server, *numbered(2050))
    page.open()
    page.expect_messages(*numbered(2050)[:-101:-1])
    wait_until(lambda: page.script("document.getElementById('list-end').scrollIntoView()")
               or page.texts("#list-end button"))
    page.expect_messages(*numbered(2050)[:49:-1])
    page.click("#list-end button", "older")
    page.expect_messages(*numbered(50)[::-1])
    page.expect("#list-end strong", "No older records in this range")
    page.expect_part("#marks", "2,000 newer records not shown")
    page.click("#marks button")
    page.expect_messages(*numbered(2050)[:-101:-1])


def test_a_search_that_runs_out_of_time_adds_up_to_the_same(server, page):
    """The filter takes milliseconds to turn down each of the longer messages."""
    start_with(server, *[line("a", "host0"), line("a", "host1"), "a" * 60 + "!"] * 30)
    page.open(view="status", filter='message ~ "^(a+)+$"')
    page.script("""const real = fetch;
        window.fetch = (url, rest) =>
            real(url.replace(/timeout=(1s|400ms)/, "timeout=1ms"), rest)""")
    page.click("#records-tab")
    page.expect_part("#total", "At least")
    page.expect_part("#coverage", "Counted back to")
    assert page.count(".uncounted") == 1
    page.expect_part("#top-host .amount", "≥")
    assert page.script("""document.querySelector("#coverage button").click();
        return document.querySelector("#coverage").textContent""") == "Counting…"
    wait_until(lambda: page.script("document.querySelector('#coverage button')?.click()")
               or page.texts("#total") == ["60 records"])
    page.expect("#top-host .amount", "30", "30")
    page.expect("#coverage:not(:empty)")


def test_the_last_thing_asked_for_wins_however_slow_the_answers(server, page):
    start_with(server, *map(line, numbered(30)), line("one"), line("two"))
    page.open()
    page.click("summary", "two")
    page.find(".more")
    page.hold("api/context")
    page.click(".more")
    page.click(".more")
    assert page.release() == 1
    wait_until(lambda: page.count(".context .line") == 21)

    page.hold("api/check.*one")
    page.search("one")
    page.search("two")
    page.expect_messages("two")
    assert page.release() >= 1  # A pause in the typing asks for a check too.
    page.click("#answer-tabs button", "Patterns")
    page.expect("#records td.group", "two")

    page.hold("api/check")
    page.search("one")
    page.press(" or tw")
    page.release()
    page.expect_messages("one")
    assert page.find("#filter").get_property("value") == "one or tw"

    page.search("")
    page.find("#field-list:not(.stale)")
    page.hold("api/check")
    extract = page.find("#extractors button", "JSON")
    page.script("arguments[0].click(); arguments[0].click()", extract)
    assert page.query() == {"filter": "| extract json"}
    page.release()
    page.expect("#records-view:not(.counting) #total", "32 records")
    page.hold("api/check")
    page.press(ESCAPE, ESCAPE, "aa")
    assert page.release() == 1


def test_live_records_come_on_top_and_wait_while_paused(server, page):
    start_with(server, line("stored"))
    page.open(filter="not noise")
    page.click("#live")
    page.expect_part(".divider", "Live since")
    server.send_lines(line("noise"), line("first"))
    page.expect_messages("first", "stored")
    page.click("#pause")
    server.send_lines(line("second"), line("third"))
    page.expect("#pause", "Resume (2 new)")
    page.expect_messages("first", "stored")
    page.click("#pause")
    page.expect_messages("third", "second", "first", "stored")
    page.expect("#total", "4 records")
    page.click("summary", "second")
    page.expect("#pause", "Resume")
    page.expect(".context .itself .message", "second")


def test_the_download_has_all_matches_as_json_lines(server, page, tmp_path):
    start_with(server, *numbered(300), "other")
    page.emulate("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    page.open(filter="record")
    page.click("#download")
    file, = wait_until(lambda: list(tmp_path.glob("*.jsonl")))
    wait_until(lambda: read_json(file))
    assert messages(read_json(file)) == numbered(300)


def test_stages_give_records_or_a_table(server, page):
    start_with(server, line("took=5"), line("took=1500", MARKUP), line("took=7", app="db"))
    page.open(filter="| extract pairs | where took > 5")
    page.expect_messages("took=7", "took=1500")
    page.click("summary", "took=7")
    page.click(".fields div:last-child .only")
    page.expect_messages("took=7")
    page.search("took or none | extract pairs | stats sum(took), max(size) by host")
    page.expect("#records th", "host", "sum(took)", "max(size)")
    page.expect("#records td", MARKUP, "1,500", "–", "web1", "12", "–")
    page.expect_part(".note", "none of the records has fields.size")
    assert "format=csv" in page.find("#download").get_attribute("href")
    page.click("#top-app .only", "db")
    page.expect("#records td", "web1", "7", "–")


def test_a_wrong_clock_is_named_and_its_records_can_be_found(server, page):
    start_with(server, line("lost", "switch", time="2001-01-01T00:00:00Z"), line("fine"))
    page.open()
    page.expect_messages("fine")
    page.expect_part(".note", "from switch")
    page.click(".note button")
    page.expect_messages("fine", "lost")
    page.expect(".note")
    page.expect("#time-name", "Received")


def test_a_second_database_can_be_chosen(server, page):
    server.start(STORE, "[sink few]\ntype = sqlite\npath = few.db\nmatch = two", WEB)
    store(server, "one", "two")
    wait_until(lambda: read_rows(server.folder / "few.db"))
    page.open()
    page.expect_messages("two", "one")
    page.choose("#sink", "few")
    page.expect_messages("two")


def test_a_stuck_sink_and_a_silent_sender_stand_out(server, page, receiver):
    relay = f"[sink relay]\ntype = syslog\nto = {receiver('tcp', listening=False).url}\n"
    server.start(STORE, relay, WEB)
    server.send_lines("hello")
    page.open()
    page.expect("#health .bad", "1 sink stuck")
    page.click("#status-tab")
    page.expect("#sinks .state", "stuck", "ok")
    page.expect_part("#sinks .remark.bad", "refused")
    page.expect_part("#sinks .remark", "It stores 1 record")
    page.expect("#senders .state", "active")

    an_hour_on = (datetime.now(timezone.utc) + timedelta(hours=1)).isoformat()
    page.script("""const real = fetch, now = arguments[0];
        window.fetch = async (...request) =>
            Response.json({...await (await real(...request)).json(), now})""", an_hour_on)
    page.expect("#senders .doubtful .state", "silent")
    page.expect("#health .doubtful", "1 sender silent")
    page.click("#senders a")
    page.expect_messages("hello")
    assert page.query()["filter"] == "peer = 127.0.0.1"


def test_warnings_and_undecided_records_are_shown(server, page):
    undecided = r'message ~ "^(a+)+\1$"'
    make_certificate(server.folder, "server", make_ca(server.folder, "ca"), days=3)
    server.start(STORE, f"[sink picky]\ntype = discard\nmatch = {undecided}", WEB, DEFAULT_INPUT,
                 "[input safe]\nlisten = tls://127.0.0.1:0\ncert = server.pem\nkey = server.key")
    store(server, "a" * 60 + "!")
    page.open(filter=undecided)
    page.expect_part(".divider", "1 record left out")
    page.expect_part("#coverage", "1 record left out")
    page.expect("#health .doubtful", "1 warning")
    page.click("#status-tab")
    page.expect_part("#warnings p", "server.pem")
    page.expect_part("#sinks .remark", "logpond refused picky")


def test_with_no_database_it_gives_the_lines_to_add_and_offers_live(server, page):
    server.start(WEB)
    page.open()
    page.expect_part("#list-end pre", "type = store")
    page.click("#list-end button", "Watch live")
    page.expect_part(".divider", "Live since")
    page.expect("#list-end strong", "Waiting for records")
    server.send_lines("hello")
    page.expect_messages("hello")


@pytest.mark.parametrize("live", [False, True])
def test_it_says_when_the_server_is_gone_and_carries_on_after(server, page, held_port, live):
    server.start(STORE, f"[web]\nlisten = 127.0.0.1:{held_port}\n")
    store(server, "before")
    go_live(page) if live else page.open()
    page.expect_messages("before")
    server.stop()
    page.expect_part("#banner", "does not answer")
    if not live:
        page.search("before")
        page.expect("#list-end strong", "The search failed")
    server.start()
    page.expect("#banner")
    page.expect_messages("before")
    if live:
        server.send_lines("after")
        page.expect_messages("after", "before")


def test_a_token_that_has_changed_is_explained(server, page):
    server.start(STORE, WEB)
    page.open()
    page.expect("#health .good", "healthy")
    (server.folder / "state" / "web-token").unlink()
    server.reload()
    page.expect_part("#banner", "logpond web")


def test_it_works_by_keyboard(server, page):
    start_with(server, line("one x"), line("two x"), line("three"))
    page.open()
    page.press("/", "x", ENTER)
    page.expect_messages("two x", "one x")
    page.press(ESCAPE, "j", DOWN, UP, "j", ENTER)
    page.expect(".whole", "one x")
    page.press("?")
    page.expect("#help h2", "Filters", "Stages", "Keys")
    page.press(ESCAPE, "l")
    page.expect("#pause", "Pause")
    page.press("p")
    page.expect("#pause", "Resume")


def test_it_follows_the_colour_scheme(server, page):
    def brightness(property):
        colour = page.script("return getComputedStyle(document.body)[arguments[0]]", property)
        return sum(map(int, colour.strip("rgb()").split(",")))

    server.start(WEB)
    page.open()
    assert brightness("color") < brightness("backgroundColor")
    page.prefer("dark")
    assert brightness("color") > brightness("backgroundColor")


@pytest.mark.parametrize("view", ["records", "status"])
def test_nothing_overflows_a_phone(server, page, view):
    start_with(server, line("x" * 500, "host" * 40, "app" * 15, **{"key" * 40: "y" * 500}))
    page.resize(360, 740, mobile=True)
    page.open(since="2026-03-04T12:00:00Z")
    assert page.find("#top-host bdi").rect["width"] > 100
    page.click("summary")
    page.find(".context .line")
    if view == "status":
        page.click("#status-tab")
        page.find("#senders .state")
    assert page.script("return document.documentElement.scrollWidth") == 360
