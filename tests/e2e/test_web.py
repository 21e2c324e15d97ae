"""[web], through real HTTP: access, the API, monitoring, reloads and stops."""

import csv
import http.client
import json
import os
import re
import shutil
import socket
import ssl
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from certificates import make_ca, make_certificate
from harness import BUILD, TIMEOUT, logpond, messages, noise, numbered, pick, run, wait_until

pytestmark = pytest.mark.skipif("#define HAVE_WEB" not in (BUILD / "build_config.h").read_text(),
                                reason="built with --without-web")

WEB = "[web]\nlisten = 127.0.0.1:0\n"
TLS = "cert = server.pem\nkey = server.key\n"
STORE = "[sink db]\ntype = store\npath = records\n"
SQLITE = "[sink db]\ntype = sqlite\npath = records.db\n"
DISCARD = "[sink none]\ntype = discard\n"

# This filter takes as long over each such record as a pattern is allowed to.
HARD_RECORD, HARD_FILTER = "a" * 60 + "!", 'message ~ "^(a+)+$"'


class Client:
    def __init__(self, server, ca=None):
        self.address = logpond("web", "-c", server.config).stdout.strip()
        self.url = urlsplit(self.address)
        self.token = parse_qs(self.url.query)["token"][0]
        self.tls = ca and ssl.create_default_context(cafile=ca.cert)

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.url.port, timeout=TIMEOUT,
                                               context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.url.port, timeout=TIMEOUT)

    def ask(self, path, headers=None, method="GET", **parameters):
        connection = self.connect()
        connection.request(method, f"{path}?{urlencode(parameters)}", headers=(
            {"Authorization": f"Bearer {self.token}"} if headers is None else headers))
        return connection

    def fetch(self, path, **options):
        with closing(self.ask(path, **options)) as connection:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def api(self, name, status=200, **options):
        """A slow machine would give a partial answer within the usual timeout."""
        response = self.fetch(f"/api/{name}", **{"timeout": "25s", **options})
        assert response.status == status, response.text
        return json.loads(response.text)


class Live:
    def __init__(self, client, **parameters):
        self.connection = client.ask("/api/live", **parameters)
        self.response = self.connection.getresponse()
        assert self.response.headers["Content-Type"] == "text/event-stream"

    def next(self):
        """The data of the next event."""
        while not (line := self.response.readline()).startswith(b"data: "):
            assert line, "the stream ended"
        return json.loads(line[6:])

    def close(self):
        self.response.close()
        self.connection.close()


def start(server, *lines, ca=None, sink=STORE):
    server.start(WEB + (TLS if ca else ""), sink)
    server.send_lines(*lines)
    wait_until(lambda: server.status()["sinks"][0]["delivered"] == len(lines))
    return Client(server, ca)


def job_count(server):
    return server.read_threads("comm").count("web\n")


def syslog(host, text, severity=6, app="app"):
    return f"<{8 + severity}>1 - {host} {app} - - - {text}"


def test_all_but_monitoring_needs_the_token(server):
    client = start(server, "secret")
    wrong = client.token[:-1] + ("0" if client.token[-1] != "0" else "1")
    for path in ["/", "/index.html", "/app.css", "/missing", "/api/records", "/api/summary",
                 "/api/context", "/api/download", "/api/live", "/api/check", "/api/status",
                 "/api/rows"]:
        for offer in [{}, {"token": wrong}, {"token": client.token[:-1]}, {"token": ""},
                      {"headers": {"Authorization": f"Bearer {wrong}"}}]:
            response = client.fetch(path, **{"headers": {}, **offer})
            assert response.status == 401 and "logpond web" in response.text, path
    assert client.api("records", headers={}, token=client.token)["records"]
    assert client.fetch("/healthz", headers={}).text == "ok\n"
    assert client.fetch("/missing").status == 404
    assert client.fetch("/api/status", method="POST").status == 405
    assert client.token not in server.stderr.read_text()


def test_the_address_trades_its_token_for_a_cookie(server):
    client = start(server, "one")
    response = client.fetch("/", headers={}, filter='a & "ü"\r\n', token=client.token, since="1h")
    location = urlsplit(response.headers["Location"])
    assert (response.status, location.path) == (303, "./")
    assert parse_qs(location.query) == {"filter": ['a & "ü"\r\n'], "since": ["1h"]}
    cookie, *attributes = response.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax"} <= set(attributes) and "Secure" not in attributes
    page = client.fetch("/", headers={"Cookie": f"other=1; {cookie}"})
    assert page.status == 200 and page.headers["Content-Type"].startswith("text/html")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert pick(page.headers, "X-Content-Type-Options", "Cache-Control", "Referrer-Policy") == (
        "nosniff", "no-store", "no-referrer")


def test_every_file_of_the_page_is_built_in(server):
    client = start(server, "one")
    files = list((Path(__file__).parents[2] / "src/web/page").iterdir())
    assert files
    for file in files:
        response = client.fetch(f"/{file.name}")
        assert response.text == file.read_text()
        assert "octet-stream" not in response.headers["Content-Type"]


def test_the_token_lasts_until_its_file_is_deleted(server):
    token = start(server, "one").token
    path = server.folder / "state/web-token"
    assert path.stat().st_mode & 0o777 == 0o640
    server.restart()
    old = Client(server)
    assert old.token == token == path.read_text().strip()
    path.write_text("")
    assert "holds no token" in logpond("reload", "-c", server.config, status=1).stderr
    path.unlink()
    with closing(Live(old)) as live:
        server.reload()
        with pytest.raises(http.client.IncompleteRead):
            live.response.read()
    old.api("status", 401)
    assert Client(server).api("status")["healthy"]


def test_serve_shows_the_token_when_asked(server):
    server.configure(WEB, DISCARD)
    server.launch(arguments=["-c", server.config, "--show-token"])
    assert server.wait_to_say(r"open (http\S+)")[1] == Client(server).address


def test_curl_works_as_the_docs_show(server):
    client = start(server, syslog("a", "bad", 3), syslog("a", "fine"))
    token = logpond("web", "--token", "-c", server.config).stdout.strip()
    answer = run("curl", "-sG", "--noproxy", "*", f"http://{client.url.netloc}/api/records",
                 "--oauth2-bearer", token, "--data-urlencode", "filter=severity >= err",
                 "-d", "since=15m").stdout
    assert messages(json.loads(answer)["records"]) == ["bad"]


@pytest.mark.parametrize("sink", [STORE, SQLITE], ids=["store", "sqlite"])
def test_pages_give_each_record_once_newest_first(server, sink):
    lines = numbered(20) + [f"{n} {'x' * 900_000}" for n in range(5)] + ['<b>"\\\x1b</b>']
    client = start(server, *lines, sink=sink)
    pages = [client.api("records", limit=10)]
    while pages[-1]["next"]:
        pages.append(client.api("records", limit=10, before=pages[-1]["next"]))
    assert messages(record for page in pages for record in page["records"]) == lines[::-1]
    assert [len(page["records"]) for page in pages] == [4, 10, 10, 2]
    assert client.api("records", limit=10, before=pages[1]["records"][-1]["id"]) == pages[2]
    assert sink == STORE or pages[1]["next"] == pages[1]["records"][-1]["id"]
    assert client.api("records", until="1h") == {"records": [], "next": None, "partial": False}


def test_a_summary_counts_by_severity_and_value(server):
    client = start(server, *[syslog("a", "x", 3)] * 3, *[syslog("b", "x")] * 2, syslog("c", "y"))
    summary = client.api("summary", since="1h", limit=1, filter="x", top="host, fields.none")
    buckets = summary["histogram"]["buckets"]
    assert [sum(column) for column in zip(*buckets)] == [0, 0, 0, 3, 0, 0, 2, 0]
    assert 30 <= len(buckets) <= 60 and pick(summary, "total", "partial") == (5, False)
    assert summary["top"] == {"host": {"values": [{"value": "a", "count": 3}], "others": 2},
                              "fields.none": {"values": [{"value": "", "count": 5}], "others": 0}}
    for bounds in [{}, {"since": "0001-01-02", "until": "9999-12-30", "buckets": 2}]:
        assert sum(map(sum, client.api("summary", **bounds)["histogram"]["buckets"])) == 6
    assert client.api("summary", since="9999-01-01")["total"] == 0
    widest = client.api("summary", since="0001-01-02", until="9999-12-30", buckets=2)
    assert widest["histogram"]["start"] == "0001-01-01T00:00:00.000000Z"


@pytest.mark.parametrize("sink", [STORE, SQLITE], ids=["store", "sqlite"])
def test_partial_answers_add_up_to_the_whole(server, sink):
    client = start(server, *[HARD_RECORD, "aaa"] * 10, sink=sink)
    query = {"filter": HARD_FILTER, "timeout": "5ms"}
    parts = [client.api("summary", **query)]
    while (last := parts[-1])["partial"]:
        assert last["since"] <= last["covers_from"] <= last["until"]
        parts.append(client.api("summary", **query, since=last["since"], until=last["until"],
                                before=last["next"]))
    assert len(parts) > 1 and sum(part["total"] for part in parts) == 10
    assert len({pick(part["histogram"], "start", "width") for part in parts}) == 1

    pages = [client.api("records", **query, limit=1000)]
    while pages[-1]["next"]:
        pages.append(client.api("records", **query, limit=1000, before=pages[-1]["next"]))
    ids = [record["id"] for page in pages for record in page["records"]]
    assert pages[0]["partial"] and ids == list(range(20, 0, -2))


def test_a_context_has_the_same_hosts_neighbours(server):
    client = start(server, *[syslog("ab"[n % 2], str(n)) for n in range(20)])
    [middle] = client.api("records", filter="message = 10")["records"]
    around = client.api("context", id=middle["id"], reach=2)["records"]
    assert messages(around) == ["6", "8", "10", "12", "14"]
    assert client.api("context", id=999) == {"records": []}


def test_a_download_is_what_search_prints(server):
    client = start(server, *numbered(30_000))
    printed = logpond("search", "-c", server.config, "--limit", 0, "--format", "json").stdout
    assert client.fetch("/api/download").text == printed
    assert client.fetch("/api/download", limit=3).text.splitlines() == printed.splitlines()[:3]
    assert client.fetch("/api/download", filter="nothing").text == ""


def test_stages_work_in_every_kind_of_answer(server):
    client = start(server, syslog("=a", "took=5"), syslog("b", "took=700"), syslog("b", "took=x"),
                   syslog("=a", "took=900"), "other")
    slow = "took | extract pairs | where took > 500"
    assert [r["fields"] for r in client.api("records", filter=slow)["records"]] == [
        {"took": 900}, {"took": 700}]
    summary = client.api("summary", filter=slow, top="fields.took")
    assert [value["value"] for value in summary["top"]["fields.took"]["values"]] == ["700", "900"]
    file = client.fetch("/api/download", filter=slow, format="csv").text.splitlines()
    assert [(r["host"], r["message"]) for r in csv.DictReader(file)] == [
        ("b", "took=700"), ("'=a", "took=900")]
    with closing(Live(client, filter=slow)) as live:
        server.send_lines("app: took=1", "app: took=501")
        assert live.next()["fields"] == {"took": 501}

    sums = "host in ('=a', b) | extract pairs | stats sum(took) by host"
    assert client.api("check", filter=sums) == {"ok": True, "rows": True}
    table = client.api("rows", filter=sums, limit=1)
    assert table["columns"] == [{"name": "host", "role": "group"},
                                {"name": "sum(took)", "role": "result"}]
    assert pick(table, "rows", "more") == ([{"host": "=a", "sum(took)": 905}], 1)
    assert [note["kind"] for note in table["notes"]] == ["left-out"]
    file = list(csv.reader(client.fetch("/api/download", filter=sums, format="csv").text
                           .splitlines()))
    assert file[:3] == [["host", "sum(took)"], ["'=a", "905"], ["b", "700"]]
    assert file[3][0].startswith("# sum(took) leaves out 1 value")


def test_a_range_goes_by_own_time_and_names_the_hosts_that_it_leaves_out(server):
    client = start(server, "<14>1 2001-01-01T00:00:00Z slow app - - - past", syslog("a", "now"),
                   "<14>1 2099-01-01T00:00:00Z fast app - - - future")
    page = client.api("records", since="1h")
    summary = client.api("summary", since="1h")
    rows = client.api("rows", since="1h", filter="| stats count")
    assert messages(page["records"]) == ["future", "now"] and rows["rows"] == [{"count": 2}]
    assert summary["total"] == sum(map(sum, summary["histogram"]["buckets"])) == 2
    assert summary["notes"].pop()["kind"] == "outside-histogram"
    for answer in page, summary, rows:
        [note] = answer["notes"]
        assert note["kind"] == "outside-range" and note["text"].endswith("from slow")
    assert "notes" not in client.api("records", since="1h", filter='| like "now"')
    assert client.api("records", since="1h", filter='| like "past"')["notes"][-1] == note
    page = client.api("records", since="1h", by="received")
    assert len(page["records"]) == 3 and "notes" not in page
    assert messages(client.api("records", until="2002-01-01")["records"]) == ["past"]


def test_a_range_that_could_not_be_checked_in_time_is_not_passed_off_as_checked(server):
    # Each takes the pattern as long as it is ever allowed, and none of them matches.
    client = start(server, *[f"<14>1 2001-01-01T00:00:00Z slow a - - - {HARD_RECORD}"] * 5000)
    answer = client.api("records", since="1h", filter=HARD_FILTER, timeout="5ms")
    assert [note["kind"] for note in answer["notes"]] == ["range-unchecked"]


def test_every_answer_tells_of_damage(server):
    start(server, *[syslog("a", noise(200, n)) for n in range(2000)])
    server.stop()
    file = max((server.folder / "records").iterdir(), key=lambda path: path.stat().st_size)
    with file.open("r+b") as damaged:
        damaged.seek(file.stat().st_size // 2)
        damaged.write(bytes(64))
    server.start()
    client = Client(server)
    wanted = 'message ~ "."'
    for answer in [client.api("summary", filter=wanted),
                   client.api("rows", filter=f"{wanted} | stats count")]:
        [note] = answer["notes"]
        assert note["kind"] == "damage" and file.name in note["text"]
    pages = [client.api("records", limit=1000)]
    while pages[-1]["next"]:
        pages.append(client.api("records", limit=1000, before=pages[-1]["next"]))
    assert any(note["kind"] == "damage" for page in pages for note in page.get("notes", []))
    assert "incomplete" in json.loads(client.fetch("/api/download").text.splitlines()[-1])


def test_the_commonest_of_very_many_values_are_exact(server):
    client = start(server, *[syslog(f"host-{n if n % 1000 else n % 3000}", "x")
                             for n in range(60_000)])
    top = client.api("summary", top="host", limit=3)["top"]["host"]
    assert top == {"values": [{"value": f"host-{n}", "count": 20} for n in (0, 1000, 2000)],
                   "others": 59_940}


def test_a_mistake_names_its_parameter(server):
    client = start(server, "one")
    for name, parameter, value in [
            ("records", "filter", "host ="), ("records", "filter", "a\0b"), ("live", "filter", "("),
            ("records", "filtre", "x"), ("records", "since", "soon"), ("records", "limit", 1001),
            ("records", "before", -1), ("records", "sink", "other"), ("records", "timeout", "1h"),
            ("summary", "top", "time"), ("summary", "top", "pid,host,app,peer,input"),
            ("summary", "buckets", 1), ("context", "id", ""), ("records", "before", "1_"),
            ("records", "before", "1_2_3"), ("records", "by", "clock"), ("rows", "filter", "x"),
            ("records", "filter", "| top 3 host"), ("live", "filter", "| top 3 host"),
            ("download", "format", "xml")]:
        assert client.api(name, 400, **{parameter: value})["parameter"] == parameter
    assert client.api("rows", 400, filter="| patterns new")["parameter"] == "since"
    assert client.api("records", 400, since="1m", until="1h")["parameter"] == "since"
    assert client.api("check", filter="host = a") == client.api("check") == {"ok": True}
    assert pick(client.api("check", filter="ü and hots = a"), "ok", "column") == (False, 7)
    assert client.api("records", 400, filter="ü and hots = a")["column"] == 7


def test_live_needs_no_database(server):
    server.start(WEB, DISCARD)
    client = Client(server)
    refusal = client.api("records", 404)
    assert refusal["code"] == "no-database" and "type = store" in refusal["error"]
    with closing(Live(client, filter="wanted")) as live:
        server.send_lines("other", "wanted")
        assert live.next()["message"] == "wanted"


def test_live_and_the_metrics_follow_the_rules(server):
    server.start(WEB, DISCARD, "[rule private]\nextract = pairs\nremove = fields.cookie")
    client = Client(server)
    with closing(Live(client, filter="fields.a = 1")) as live:
        server.send_lines("first a=2", "second a=1 cookie=c")
        assert pick(live.next(), "message", "fields") == ("second a=1", {"a": 1})
    wait_until(server.is_caught_up)
    assert {'logpond_rule_matched_records_total{rule="private"} 2',
            'logpond_rule_undecided_records_total{rule="private"} 0'} <= set(
                client.fetch("/metrics").text.splitlines())


def test_a_live_stream_accounts_for_all_of_a_flood(server):
    server.start(WEB, DISCARD)
    with closing(Live(Client(server))) as live:
        server.send_lines(*numbered(100_000))
        position = 0
        events = []
        while position < 100_000:
            events.append(event := live.next())
            assert "missed" in event or event["message"] == f"record {position}"
            position += event.get("missed", 1)
    assert position == 100_000 and "message" in events[999] and len(events) < 50_000


@pytest.mark.parametrize("secure", [False, True])
def test_jobs_are_bounded_and_end_when_their_clients_leave(server, ca, secure):
    client = start(server, *[HARD_RECORD] * 100_000, ca=ca if secure else None)
    with ExitStack() as clients:
        for _ in range(4):
            clients.enter_context(closing(client.ask("/api/download", filter=HARD_FILTER)))
        for _ in range(16):
            clients.enter_context(closing(Live(client)))
        wait_until(lambda: job_count(server) == 20)
        assert client.api("download", 503)["code"] == client.api("live", 503)["code"] == "busy"
        assert len(client.api("records")["records"]) == 100
    wait_until(lambda: job_count(server) == 0)


def test_a_stop_waits_for_no_client(server):
    client = start(server, *[HARD_RECORD] * 100_000)
    with (closing(Live(client)), closing(client.ask("/api/download", filter=HARD_FILTER)),
          closing(client.ask("/api/download")) as unread, closing(client.connect()) as silent):
        silent.connect()
        assert unread.getresponse().status == 200
        wait_until(lambda: job_count(server) >= 2)
        server.stop()


def test_connections_past_the_bound_wait_their_turn(server):
    client = start(server, "one")
    with ExitStack() as crowd:
        for _ in range(140):
            crowd.enter_context(socket.create_connection(("127.0.0.1", client.url.port)))
        late = client.ask("/healthz")
        server.send_lines("still taken")
    with closing(late):
        assert late.getresponse().status == 200


def stuck_server(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(WEB, f"[sink relay]\ntype = syslog\nto = {peer.url}\n")
    server.send_lines(syslog("privatehost", "privatetext"), "two")
    server.wait_to_say("is stuck")
    return Client(server)


def test_monitoring_shows_counts_and_nothing_private(server, receiver):
    client = stuck_server(server, receiver)
    health, metrics = client.fetch("/healthz", headers={}), client.fetch("/metrics", headers={})
    assert (health.status, metrics.status) == (503, 200)
    assert {"logpond_healthy 0", "logpond_received_records_total 2",
            'logpond_input_records_total{input="main"} 2', 'logpond_sink_stuck{sink="relay"} 1',
            'logpond_sink_backlog_records{sink="relay"} 2'} <= set(metrics.text.splitlines())
    assert not re.search(r"private|127\.0|refused;", health.text + metrics.text)
    assert client.api("status")["sinks"][0]["state"] == "stuck"


def test_metrics_show_how_far_files_are_behind(server):
    (server.folder / "app.log").touch()
    server.start(WEB, "[input files]\nfiles = app.log", "[input main]\nlisten = tcp://127.0.0.1:0",
                 "[sink json]\ntype = file\npath = records.json")
    client = Client(server)

    def metrics():
        return re.findall(r"^logpond_input_(?:files|behind).*", client.fetch("/metrics").text, re.M)

    def expect(behind):
        wait_until(lambda: metrics() == ['logpond_input_files{input="files"} 1',
                                         f'logpond_input_behind_bytes{{input="files"}} {behind}'],
                   metrics)

    expect(0)
    (server.folder / "app.log").write_text("hal")  # It waits a few seconds for the line's end.
    expect(3)


@pytest.mark.peers
def test_promtool_finds_no_fault(server, receiver):
    promtool = shutil.which("promtool", path=f"{BUILD}:{os.environ['PATH']}")
    assert promtool, "promtool is missing; install Prometheus"
    metrics = stuck_server(server, receiver).fetch("/metrics").text
    result = run(promtool, "check", "metrics", input=metrics)
    assert metrics and result.stdout + result.stderr == ""


@pytest.mark.parametrize("lines, advice", [
    ("listen = 0.0.0.0:8443", "behind-tls-proxy"),
    ("listen = [::]:8443", "behind-tls-proxy"),
    ("listen = http://127.0.0.1:8443", "no scheme"),
    ("listen = 8443", "127.0.0.1:"),
    ("listen = logs.example:8443", "not an IP address"),
    ("key = server.key\nlisten = 127.0.0.1:0", "no cert"),
    ("cert = server.pem\nkey = ca.key\nlisten = 0.0.0.0:8443", "private key of"),
    ("listen = 0.0.0.0:8443\nbehind-tls-proxy = yes", None),
    (f"listen = [::]:8443\n{TLS}", None),
    ("listen = [::1]:8443", None),
    ("listen = localhost:8443", None),
])
def test_check_keeps_records_off_the_open_network(server, ca, lines, advice):
    server.configure(f"[web]\n{lines}")
    result = logpond("check", "-c", server.config, status=2 if advice else 0)
    assert not advice or re.search(f"logpond.ini:2: .*{advice}", result.stderr)


def test_a_reload_takes_a_new_certificate(server, ca):
    client = start(server, "one", ca=ca)
    assert client.url.scheme == "https"
    assert "; Secure" in client.fetch("/", token=client.token).headers["Set-Cookie"]
    other = make_ca(server.folder, "other")
    make_certificate(server.folder, "server", other)
    server.reload()
    renewed = Client(server, other)
    assert renewed.address == client.address and renewed.api("records")["records"]


def test_a_reload_adds_changes_and_removes_the_page_all_or_nothing(server, held_port, other_port):
    server.start(DISCARD)
    assert "[web]" in logpond("web", "-c", server.config, status=1).stderr
    server.reload(f"[web]\nlisten = 127.0.0.1:{other_port}", DISCARD)
    first = Client(server)
    with closing(Live(first)) as live, socket.create_server(("127.0.0.1", 0)) as taken:
        server.configure(f"[web]\nlisten = 127.0.0.1:{taken.getsockname()[1]}", STORE)
        assert "logpond.ini:2: cannot listen" in logpond("reload", "-c", server.config,
                                                         status=1).stderr
        assert [sink["name"] for sink in first.api("status")["sinks"]] == ["none"]
        server.reload(f"[web]\nlisten = 127.0.0.1:{held_port}", DISCARD)
        server.send_lines("still live")
        assert live.next()["message"] == "still live"
    moved = Client(server)
    assert moved.url.port == held_port
    server.reload(f"[web]\nlisten = 127.0.0.1:{held_port}\nbehind-tls-proxy = yes", DISCARD)
    assert "; Secure" in moved.fetch("/", token=moved.token).headers["Set-Cookie"]
    server.reload(DISCARD)
    for client in first, moved:
        with pytest.raises(ConnectionRefusedError):
            client.fetch("/healthz")


def test_records_that_a_filter_cannot_decide_on_are_counted_everywhere(server, tail):
    undecided = r'message ~ "^(a+)+\1$"'
    client = start(server, HARD_RECORD, "aaa", HARD_RECORD)
    page = client.api("records", filter=undecided)
    assert (messages(page["records"]), page["undecided"]) == (["aaa"], 2)
    assert client.api("summary", filter=undecided)["undecided"] == 2
    assert client.fetch("/api/download", filter=undecided).text.endswith('\n{"undecided":2}\n')
    assert "left out 2 records" in logpond("search", "-c", server.config, undecided).stderr
    assert not logpond("search", "-c", server.config, f"{undecided} and app = x").stderr

    reader = tail("-n", 5, undecided)
    assert reader.lines(1) == ["aaa"]
    wait_until(lambda: sum(map(int, re.findall(r"left out (\d+)", "".join(reader.said())))) == 2)
    with closing(Live(client, filter=undecided)) as live:
        server.send_lines(HARD_RECORD)
        assert live.next() == {"undecided": 1}


def test_records_set_aside_show_in_the_status_and_the_metrics(server):
    server.start(DISCARD + r'exclude = message ~ "^(a+)+\1$"', WEB)
    server.send_lines(HARD_RECORD, "plain")
    wait_until(server.is_caught_up)
    assert pick(server.status()["sinks"][0], "delivered", "set_aside", "held_aside") == (1, 1, 1)
    assert "1 held now; see `logpond refused none`" in logpond("status", "-c", server.config).stdout
    metrics = Client(server).fetch("/metrics").text
    assert 'logpond_sink_set_aside_records_total{sink="none"} 1\n' in metrics
    assert 'logpond_sink_held_aside_records{sink="none"} 1\n' in metrics


def test_the_metrics_of_skipped_records_never_fall(server):
    def skipped():
        text = Client(server).fetch("/metrics").text
        return [int(count) for count in re.findall(r"^logpond_.*skipped.* (\d+)$", text, re.M)]

    server.start("[sink slow]\ntype = program\nformat = {message}\nwhen-full = skip",
                 "command = sh -c 'touch busy; until [ -e go ]; do sleep 0.02; done; cat >>out'",
                 WEB, "[server]\nspool-size = 256K")
    server.send_lines("in hand")
    wait_until((server.folder / "busy").exists)
    server.send_lines(*(noise(400, number) for number in range(2000)))
    before = skipped()
    (server.folder / "go").touch()
    wait_until(server.is_caught_up)
    lost = server.status()["losses"]["skipped"]
    assert lost > 0 and skipped() == [max(count, lost) for count in before] and len(before) == 2


def test_the_metrics_give_a_certificates_expiry_and_warn_of_it(server):
    ca = make_ca(server.folder, "ca")
    make_certificate(server.folder, "server", ca, days=3)
    server.start(DISCARD, WEB + TLS)
    metrics = Client(server, ca).fetch("/metrics").text
    expiry = re.search(r'certificate_expiry_time_seconds{section="web",key="cert"} (\d+)', metrics)
    assert round((int(expiry[1]) - time.time()) / 86400) == 3
    assert 'logpond_warnings{kind="certificate_expiring"} 1\n' in metrics


def test_the_page_names_a_limited_sender_and_the_metrics_only_count_it(server):
    server.start(WEB, DISCARD, "[input main]\nlisten = udp://127.0.0.1:0\nrate = 1/h")
    client = Client(server)
    for text in b"kept", b"dropped":
        server.send_datagram(text)
    warnings = wait_until(lambda: client.api("status")["warnings"])
    assert [(one["kind"], one["subject"]) for one in warnings] == [("rate", "127.0.0.1")]
    metrics = client.fetch("/metrics").text
    assert {"logpond_limited_senders 1", 'logpond_warnings{kind="rate"} 1',
            'logpond_losses_total{cause="over_rate"} 1'} <= set(metrics.splitlines())
    assert "127.0.0.1" not in metrics
