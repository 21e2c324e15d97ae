"""The HTTP sink, beyond what test_contract.py asks of every sink."""

import json
import socket
import ssl
from collections import Counter
from contextlib import ExitStack
from urllib.parse import quote

import pytest
from certificates import make_ca, make_certificate
from harness import TIMEOUT, logpond, numbered, pick, wait_for, wait_until
from http_receiver import HttpReceiver
from shipped import ROOT

HOSTILE = 'say "hi"\\ ","admin":true}\x1b é'
TRACE = "0123456789abcdef" * 2


@pytest.fixture
def peer():
    with ExitStack() as made:
        yield lambda *arguments, **options: made.enter_context(HttpReceiver(*arguments, **options))


def sink(far, *lines, path=""):
    return "\n".join(["[sink out]\ntype = http", f"protocol = {far.protocol}",
                      f"url = {far.url}{path}", *lines])


def status(server):
    return server.status()["sinks"][0]


def wait_for_counts(server, delivered, set_aside=0):
    wait_until(lambda: pick(status(server), "delivered", "set_aside") == (delivered, set_aside),
               lambda: status(server))


def rejection(count):
    return 200, json.dumps({"partialSuccess": {"rejectedLogRecords": str(count),
                                               "errorMessage": "stale"}})


def refused(server):
    return logpond("refused", "-c", server.config, "out").stdout


@pytest.mark.parametrize("format, content_type, read", [
    ('{{"text":"{message:json}"}}', "application/json", lambda body: json.loads(body)["text"]),
    ('{{ "text":"{message}"}}', "application/json", lambda body: json.loads(body)["text"]),
    ('{{"all":{fields},"text":"{message}"}}', "application/json",
     lambda body: json.loads(body)["all"] == {} and json.loads(body)["text"]),
    ("[{app}] {message}", "text/plain; charset=utf-8",
     lambda body: body.removeprefix("[-] ").replace("\\x1b", "\x1b")),
])
def test_each_record_is_a_request_on_one_connection(server, peer, format, content_type, read):
    far = peer("each")
    (server.folder / "chat.url").write_text(f"{far.url}/hook?key=1\n")
    server.start("[sink out]\ntype = http\nurl-file = chat.url\nprotocol = each",
                 f"format = {format}")
    server.send_lines(HOSTILE, "second")
    assert [read(body) for body in wait_for(2, far.messages)] == [HOSTILE, "second"]
    assert {(request.path, request.headers["Content-Type"], request.headers["Content-Encoding"])
            for request in far.requests} == {("/hook?key=1", content_type, None)}
    assert len(far.connections) == 1


def test_the_chat_recipe_posts_plain_text(server, peer):
    far = peer("each")
    recipe = (ROOT / "conf/recipes/chat.ini").read_text()
    server.start(recipe.replace("https://chat.example.org", far.url))
    server.send_lines("<14>Mar  4 05:06:07 web1 app: calm",
                      f"<10>Mar  4 05:06:07 web1 app: {HOSTILE}")
    [block] = json.loads(wait_for(1, far.messages)[0])["blocks"]
    assert block["text"] == {"type": "plain_text", "text": f"web1 app: {HOSTILE}"}


def test_otlp_has_the_types_of_fields_and_counts_a_partial_success(server, peer):
    far = peer("otlp")
    server.start(sink(far, "wait = 1s"))
    server.send_lines(json.dumps({
        "msg": HOSTILE, "level": "error", "time": "2026-03-04T05:06:07.5Z", "hostname": "web1",
        "app": "shop", "pid": 42, "trace_id": TRACE, "n": -3, "huge": 10 ** 30,
        "list": [1.5, True, None, [], {"a": "b\n", "c": {}}]}))
    [record] = wait_for(1, lambda: far.records)
    [request] = far.requests
    assert (request.path, request.headers["Content-Encoding"]) == ("/v1/logs", "gzip")
    assert pick(record, "message", "severityNumber", "timeUnixNano", "traceId") == (
        HOSTILE, 17, "1772600767500000000", TRACE)
    assert {pair["key"]: pair["value"]
            for pair in record["resource"]["attributes"] + record["attributes"]} == {
        "host.name": {"stringValue": "web1"}, "service.name": {"stringValue": "shop"},
        "process.pid": {"intValue": "42"}, "n": {"intValue": "-3"},
        "huge": {"stringValue": str(10 ** 30)},
        "list": {"arrayValue": {"values": [
            {"doubleValue": 1.5}, {"boolValue": True}, {}, {"arrayValue": {"values": []}},
            {"kvlistValue": {"values": [
                {"key": "a", "value": {"stringValue": "b\n"}},
                {"key": "c", "value": {"kvlistValue": {"values": []}}}]}}]}}}

    far.answer = lambda _: rejection(1)
    server.send_lines("too old", "fresh")
    wait_for_counts(server, 3)
    server.wait_to_say("lost 1 of 2 .*stale")
    assert server.status()["losses"]["rejected"] == 1 and len(far.requests) == 2


def test_an_otlp_record_that_is_rejected_alone_is_set_aside_once_another_passes(server, peer):
    far = peer("otlp")
    far.answer = lambda request: b"too old" in request.body and rejection(1)
    server.start(sink(far, "batch-size = 1K"))
    server.send_lines("too old" + "!" * 1024, "fresh")
    wait_for_counts(server, 1, 1)
    assert "stale" in refused(server) and far.messages() == ["fresh"]


@pytest.mark.parametrize("path, lines, posted, index", [
    ("", [], "/_bulk", "logs-logpond-default"),
    ("/mine/?pipeline=p", [], "/mine/_bulk?pipeline=p", None),
    ("/proxy/_bulk", ["index = mine"], "/proxy/_bulk", "mine"),
])
def test_a_bulk_whose_reply_was_lost_doubles_nothing(server, peer, path, lines, posted, index):
    far = peer("elasticsearch")
    far.answer = lambda request: len(far.requests) == 1 and far.accept(request) and (504, "")
    server.start(sink(far, *lines, path=path))
    server.send_lines("<11>1 2026-03-04T05:06:07Z web1 shop - - - paid")
    wait_for_counts(server, 1)
    [record] = far.records
    assert [request.path for request in far.requests] == [posted] * 2
    assert record["action"].get("_index") == index
    assert pick(record, "@timestamp", "host.name", "service.name", "log.level") == (
        "2026-03-04T05:06:07.000000Z", "web1", "shop", "err")


def test_each_item_of_a_bulk_meets_its_own_fate(server, peer):
    far = peer("elasticsearch")
    tries = Counter()

    def judge(record):
        tries[message := record["message"]] += 1
        return 400 if message.endswith("77") else 429 * (message[-1] == "3" and tries[message] < 2)
    far.judge = judge
    server.start(sink(far, "batch-size = 100K"))
    server.send_lines(*(sent := numbered(1000)))
    wait_for_counts(server, 990, 10)
    assert sorted(far.messages()) == sorted(text for text in sent if not text.endswith("77"))
    assert all(tries[text] == 1 + text.endswith("3") for text in far.messages())
    assert "not record 977" in refused(server)

    far.judge = lambda _: None
    logpond("refused", "-c", server.config, "out", "--resend")
    assert sorted(wait_for(1000, far.messages)) == sorted(sent)


@pytest.mark.parametrize("protocol", ["lines", "otlp", "elasticsearch"])
def test_a_refused_request_is_split_until_the_records_at_fault_are_found(server, peer, protocol):
    far = peer(protocol)
    far.answer = lambda request: ((413, "") if len(request.body) > 20_000 else
                                  (400, "no poison") if b"poison" in request.body else None)
    server.start(sink(far))
    sent = numbered(600)
    server.send_lines(*sent[:200], "x" * 30_000, *sent[200:400], "poison", *sent[400:])
    wait_for_counts(server, 600, 2)
    assert sorted(far.messages()) == sorted(sent)
    assert "413" in refused(server) and "no poison" in refused(server)


def test_a_batch_that_is_more_than_a_quota_allows_is_split(server, peer):
    far = peer("lines")
    far.answer = lambda request: len(request.body) > 5000 and (429, "over the burst size")
    server.start(sink(far, "batch-size = 8K"))
    server.send_lines(*(sent := numbered(60)))
    assert wait_for(60, far.messages) == sent


def test_a_page_is_a_success_where_one_is_asked_for(server, peer):
    far = peer("each")
    far.answer = lambda _: (200, "<html>Thank you")
    server.start(sink(far, "header.accept = text/html"))
    server.send_lines("one")
    wait_for_counts(server, 1)


def test_a_success_for_a_request_that_was_not_read_accepts_nothing(server, held_port):
    settings = "[sink out]\ntype = http\nbatch-size = 8M\nwait = 10s"
    server.start(settings, f"url = http://127.0.0.1:{held_port}")
    server.send_lines(*["x" * 8000] * 2200)  # two batches, each more than the sockets hold
    wait_until(lambda: status(server)["backlog"] == 2200)
    server.stop()
    with socket.create_server(("127.0.0.1", held_port)) as listener:
        listener.settimeout(TIMEOUT)
        server.start()
        with listener.accept()[0] as connection:
            connection.recv(1)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    server.wait_to_say("is stuck")  # the reset may overtake the answer
    assert status(server)["delivered"] == 0


def test_secrets_are_hidden_however_they_are_quoted(server, peer):
    far = peer("lines")
    far.answer = lambda request: (403, " ".join([
        request.path, request.headers["Authorization"], quote(request.headers["X-Key"]), "end"]))
    server.start(sink(far, "header.x-user = shop", "header.x-key = shop-key+more",
                      path="/in/ab12?k=cd34").replace("//", "//anna:s3cret@"))
    server.send_lines("one")
    server.wait_to_say(r"403: \*+\?\*+ Basic \*+ \*+%2B\*+ end")


@pytest.mark.parametrize("headers", [
    [("Retry-After", "1")],
    [("Date", "Sun, 06 Nov 1994 08:49:37 GMT"), ("retry-after", "Sun, 06 Nov 1994 08:49:38 GMT")],
])
def test_retry_after_is_honoured(server, peer, headers):
    far = peer("lines")
    far.answer = lambda _: len(far.requests) == 1 and (429, "", *headers)
    server.start(sink(far))
    server.send_lines("one")
    assert wait_for(1, far.messages) == ["one"]
    assert far.requests[1].time - far.requests[0].time >= 1


@pytest.mark.parametrize("protocol, answer, fix", [
    ("lines", (401, ""), "401; check the token"),
    ("lines", (403, "no hunter22 at /hook/t0p-secret"), r"403: no \*+ at .*check the token"),
    ("lines", (404, "no table"), "404: no table; check the path"),
    ("lines", (400, "no column"), "400: no column; if it refuses every record, check"),
    ("lines", (307, "", ("Location", "/elsewhere")), "307; no redirect is followed"),
    ("lines", (200, "<!-- login -->\n<HTML>"), "an HTML page; check the port"),
    ("otlp", (200, "<html>"), "an HTML page; check the port"),
    ("otlp", rejection(20), "stale; if it rejects every record"),
    ("elasticsearch", (200, "\n<!DOCTYPE html>"), "an HTML page; check the port"),
    ("elasticsearch", (200, '{"errors":false,"items":[]}'), "no result for each record"),
    ("elasticsearch", 400, "400: .*if it refuses every record"),
    ("elasticsearch", 403, "403: .*that it may write there"),
])
def test_wrong_settings_lose_nothing_and_show_no_secret(server, peer, protocol, answer, fix):
    far, proxy = peer(protocol), peer(protocol)
    setattr(far, "judge" if isinstance(answer, int) else "answer", lambda _: answer)
    (server.folder / "token").write_text("hunter22\n")
    settings = sink(far, "token-file = token", "header.X-Key = 0pen-sesame",
                    path="/hook/t0p-secret")
    server.start(settings,
                 env={"http_proxy": proxy.url, "ALL_PROXY": proxy.url, "no_proxy": "",
                      "NO_PROXY": ""})
    server.send_lines(*(sent := numbered(20)))
    server.wait_to_say(f'sink "out" is stuck.*{fix}')
    wait_until(lambda: pick(status(server), "delivered", "set_aside", "backlog") == (0, 0, 20),
               lambda: status(server))
    shown = json.dumps(server.status())
    server.stop()  # also so that no later record can be accepted out of turn
    shown += server.stderr.read_text() + "".join(
        path.read_text("latin-1") for path in (server.folder / "state").rglob("*")
        if path.is_file())
    assert not any(secret in shown for secret in ["hunter22", "0pen-sesame", "t0p-secret"])

    right = peer(protocol)  # the first may yet come to a request that the stop cut off
    server.start(settings.replace(far.url, right.url))
    assert wait_for(20, right.messages) == sent
    assert {(request.headers["Authorization"], request.headers["X-Key"], request.path[:6])
            for request in right.requests} == {("Bearer hunter22", "0pen-sesame", "/hook/")}
    assert not proxy.connections


@pytest.mark.peers
@pytest.mark.parametrize("answer", [None, (503, "resting", ("Retry-After", "9" * 30))])
def test_a_reload_takes_the_backlog_from_a_receiver_that_keeps_it_waiting(server, peer, answer):
    slow, quick = peer("lines"), peer("lines")
    slow.answer = lambda _: answer
    if not answer:
        slow.awake.clear()
    server.start(sink(slow))
    server.send_lines("one")
    server.wait_to_say("is stuck.*" + ("503: resting" if answer else "taken nothing"))
    server.reload(sink(quick))
    assert wait_for(1, quick.messages) == ["one"] and len(slow.requests) == 1


def test_a_silent_receiver_is_tried_again_after_the_timeout(server, peer):
    far = peer("elasticsearch")
    far.awake.clear()
    server.start(sink(far, "timeout = 1s"))
    server.send_lines("one")
    server.wait_to_say('silent for 1 seconds.*raise "timeout"')
    far.awake.set()
    wait_for_counts(server, 1)
    assert far.messages() == ["one"]


def test_certificates_are_checked_both_ways(server, peer, ca):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ca.cert)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(*make_certificate(server.folder, "far", ca, hosts=["127.0.0.1"]))
    make_ca(server.folder, "other")
    far = peer("lines", tls=tls)
    mine = "cert = server.pem\nkey = server.key"
    server.start(sink(far, "ca = other.pem", mine))
    server.send_lines("one")
    for words, settings in [
            ('name its authority in "ca"', sink(far, "ca = ca.pem")),
            ('wants a "cert"', sink(far, "ca = ca.pem", mine).replace("127.0.0.1", "localhost")),
            ("cannot trust", sink(far, "ca = ca.pem", mine, "compress = gzip"))]:
        wait_until(lambda: words in str(status(server)["last_error"]))
        assert not far.requests
        server.reload(settings)
    assert wait_for(1, far.messages) == ["one"]


@pytest.mark.parametrize("lines, problem", [
    ("", 'has no "url"'),
    ("url = ftp://u:t0p-secret@a/", "must start with http"),
    ("url = http://u:t0p-secret/x@a/", "host or port is not valid"),
    ("url = http://a/t0p-secret/{host}", "can hold no {field}"),
    ("url = http://a/\nheader.x-key-file = lines", "line end"),
    ("url = http://a/\nheader.content-length = 1", "decides on this header"),
    ("url = http://a/\ntoken = t0p-secret\nheader.authorization = t0p-secret", "set twice"),
    ("url = http://a/\nca = lines", "would go unencrypted"),
    ("url = https://a/\nca = lines", "lines"),
    ("url = http://a/\nindex = logs", "has no effect"),
    ("url = http://a/\nprotocol = otlp\nformat = json", "format of its own"),
    ("url = http://a/\nprotocol = elasticsearch\nformat = text", "takes only JSON"),
    ("url = http://a/\nprotocol = elasticsearch\nindex = logs-{date}", "no index can have"),
    ("url = http://localhost:9/\n[input own]\nlisten = tcp://127.0.0.1:9", "go round for ever"),
])
def test_mistakes_are_explained(server, lines, problem):
    (server.folder / "lines").write_text("t0p-secret\r\nX-Admin: yes\n")
    server.configure(f"[sink out]\ntype = http\n{lines}")
    said = logpond("check", "-c", server.config, status=2).stderr
    assert problem in said and "t0p-secret" not in said
