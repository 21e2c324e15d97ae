"""Lines, Elasticsearch's requests and the journal's uploads, as an HTTP input takes them."""

import json
from contextlib import closing
from http.client import HTTPConnection

from harness import JSON_SINK, TIMEOUT, as_lines, messages, pick, run
from journal_export import journal_entry

TRACE = "java.lang.IllegalStateException: no stock\n\tat shop.Cart.add(Cart.java:12)"
WHEN = "2026-03-04T05:06:07.250000Z"


def start(server, *settings):
    server.start("[input main]\nlisten = http://127.0.0.1:0", *settings, JSON_SINK)


def ask(server, method, path, body=None):
    with closing(HTTPConnection(*server.address("http"), timeout=TIMEOUT)) as connection:
        connection.request(method, path, body)
        reply = connection.getresponse()
        assert reply.getheader("X-Elastic-Product") == "Elasticsearch"
        return reply.status, reply.read()


def test_the_body_alone_tells_lines_from_json(server):
    bodies = {
        "\ufeffone\r\n\r\n9 apples!!\r\nno newline": ["one", "9 apples!!", "no newline"],
        f"{TRACE}\nnext\n": [TRACE, "next"],
        '{"msg":"a"}\n{"msg":"b"}\n{"msg":\nplain\n{"msg":"c"}':
            ["a", "b", '{"msg":', "plain", "c"],
        '{"msg":"a"}{"msg":"b"} {"msg":"c"}': ["a", "b", "c"],
        '\n {\r\n  "msg": "a",\n  "n": {\n    "m": 1\n  }\n}\n{\n  "msg": "b"\n}\n': ["a", "b"],
        '[\n  {\n    "msg": "a"\n  },\n  {bad},\n  "b\\nc", {"msg":"d"}\n]\n':
            ["a", "{bad}", "b\nc", "d"],
        '[{"msg":"a"},\n{"msg":"cut': ["a", '{"msg":"cut'],
        '["a", "b"]': ["a", "b"],
        '[INFO]\n["GET"] 200\n[{"a":1}] is a list':
            ["[INFO]", '["GET"] 200', '[{"a":1}] is a list'],
        "[]": [],
        "": [],
        "é" * 400 + "\nafter": ["é" * 250, "after"],
    }
    start(server, "max-record = 501")
    for body in bodies:
        run("curl", "-sS", "--fail", "--data-binary", "@-", server.url("http"), input=body)
    assert ask(server, "POST", "/", "password=x".encode("utf-16"))[0] == 400
    expected = sum(bodies.values(), [])
    records = server.records(len(expected))
    assert messages(records) == expected
    assert records[-2]["fields"] == {"truncated": True}


def test_each_bulk_action_gets_its_own_item(server):
    nested = {"@timestamp": WHEN, "message": "nested", "log": {"level": "error"},
              "host": {"name": "web1"}, "service": {"name": "shop"}, "event": {"action": "buy"}}
    dotted = {"@timestamp": WHEN, "message": "dotted", "log.level": "warn", "host.name": "web2",
              "service.name": "cart", "trace.id": "ab12"}
    start(server)
    status, reply = ask(server, "POST", "/default/_bulk?refresh=false", as_lines([
        '{"create":{"_index":"caf\\u00e9","_id":7}}', json.dumps(nested),
        '{"delete":{"_id":7}}',
        '{ "index" : { } }\r', json.dumps(dotted) + "\r", "",
        '{"update":{"_id":7}}', '{"doc":{"message":"updated"}}',
        '{"index":{}}', '{"message":"torn',
        '{"index":', '{"message":"orphan"}',
        '{"index":',
        '{"index":{"_index":"other"}}', '{"message":"last"}',
        '{"create":{}}']))
    assert status == 200 and reply.startswith(b'{"took":0,"errors":true,"items":[')
    items = [item.popitem() for item in json.loads(reply)["items"]]
    assert [(verb, item["status"]) for verb, item in items] == [
        ("create", 201), ("delete", 400), ("index", 201), ("update", 400), ("index", 400),
        ("index", 400), ("index", 400), ("index", 201), ("create", 400)]
    assert "not a JSON object" in items[4][1]["error"]["reason"]

    assert ask(server, "PUT", "/typed/events/_bulk", '{"index":{}}\n{"message":"typed"}') == (
        200, b'{"took":0,"errors":false,"items":[{"index":{"status":201}}]}')
    status, reply = ask(server, "POST", "/_bulk", '{"message":"no action"}\n')
    assert status == 400 and "no action" in json.loads(reply)["error"]["reason"]
    assert ask(server, "POST", "/single/_doc", "text")[0] == 400
    assert ask(server, "PUT", "/single/_doc/1", '{\n "message": "one"\n}')[0] == 201

    records = server.records(5)
    assert [(record["message"], record["fields"]["_index"]) for record in records] == [
        ("nested", "café"), ("dotted", "default"), ("last", "other"), ("typed", "typed"),
        ("one", "single")]
    assert [pick(record, "time", "host", "app", "severity") for record in records[:2]] == [
        (WHEN, "web1", "shop", "err"), (WHEN, "web2", "cart", "warning")]
    assert records[1]["fields"]["trace_id"] == "ab12"


def test_the_names_that_agents_put_in_a_document_are_found(server):
    fluent_bit = {"date": 1772600767.25, "log": "a\n",
                  "kubernetes": {"host": "node1", "container_name": "shop"}}
    vector = {"message": "b", "hostname": "web1", "appname": "su", "procid": 3, "traceId": "ab"}
    filebeat = {"message": "c", "host": {"name": "web2"}, "container": {"name": "cart"},
                "kubernetes": {"node": {"name": "node2"}}}
    collector = {"body": {"text": "d"}, "severity_number": 17, "severity_text": "ERROR",
                 "resource": {"attributes": {"service.name": "till", "host.name": "web3"}}}
    start(server)
    ask(server, "POST", "/", json.dumps([fluent_bit, vector]))
    ask(server, "POST", "/_bulk", as_lines(map(json.dumps, [{"create": {}}, filebeat,
                                                            {"create": {}}, collector])))
    records = server.records(4)
    assert [pick(record, "message", "host", "app") for record in records] == [
        ("a", "node1", "shop"), ("b", "web1", "su"), ("c", "web2", "cart"), ("d", "web3", "till")]
    assert records[0]["fields"]["kubernetes.host"] == "node1"
    assert (records[1]["pid"], records[1]["fields"]["trace_id"]) == ("3", "ab")


def test_a_small_bulk_request_cannot_grow_without_bound(server):
    start(server, "max-request = 1M")
    index = json.dumps({"index": {"_index": "i" * 255}})
    assert ask(server, "POST", "/_bulk", f"{index}\n{{}}\n" + "x\n" * 100_000)[0] == 413
    assert ask(server, "POST", f"/{'i' * 255}/_bulk", '{"index":{}}\n{}\n' * 50_000)[0] == 413
    assert ask(server, "POST", "/", "after")[0] == 200
    assert messages(server.records(1)) == ["after"]


def test_the_probes_of_elasticsearch_clients(server):
    def answer(method, path, body=None):
        status, reply = ask(server, method, path, body)
        assert status == 200
        return reply and json.loads(reply)

    start(server, "elasticsearch-version = 7.10.2")
    assert answer("GET", "/")["version"]["number"] == "7.10.2"
    assert answer("GET", "/_license?human=false")["license"]["status"] == "active"
    assert answer("GET", "/_cluster/health")["status"] == "green"
    assert answer("GET", "/_cat/health")[0]["status"] == "green"
    for path in "/_ilm/policy/beat", "/_index_template/beat", "/_ingest/pipeline/x", "/_template/x":
        assert answer("HEAD", path) == b""
        assert answer("GET", path) == {}
        assert answer("PUT", path, '{"message":"no record"}') == {"acknowledged": True}
    # A success here would be taken to mean that the records are stored.
    assert ask(server, "PUT", "/app.log", "a line")[0] == 404
    assert ask(server, "POST", "/logs/_search", "{}")[0] == 404


def test_journal_entries_become_records(server):
    body = journal_entry(
        ("TAG", "a"), ("TAG", "b"), __CURSOR="s=1;i=2", __REALTIME_TIMESTAMP=1772600769000000,
        __MONOTONIC_TIMESTAMP=5, _SOURCE_REALTIME_TIMESTAMP=1772600767250000, PRIORITY=3,
        SYSLOG_FACILITY=4, _HOSTNAME="web1", SYSLOG_IDENTIFIER="shop", _PID=7,
        MESSAGE=TRACE.encode(), BLOB=b'\0"\n\n\xff', _SYSTEMD_UNIT="shop.service")
    body += b"not a field\nMESSAGE=survives\n\n\n"
    body += b"__REALTIME_TIMESTAMP=1772600767250000\n_COMM=cron\nMESSAGE=a=b unended"
    start(server)
    assert ask(server, "POST", "/upload", (body[i:i + 3] for i in range(0, len(body), 3))) == (
        202, b"OK.\n")
    whole, damaged, last = server.records(3)
    assert pick(whole, "time", "host", "app", "pid", "facility", "severity", "message") == (
        WHEN, "web1", "shop", "7", "auth", "err", TRACE)
    assert sorted(whole["fields"].values()) == ['\0"\n\n\\xff', "a", "b", "shop.service"]
    assert pick(damaged, "message", "fields") == ("survives", {"truncated": True})
    assert pick(last, "time", "app", "message") == (WHEN, "cron", "a=b unended")

    for broken in b'{"message":"x"}\n', journal_entry(A=b"abc")[:-4], b"A\n\1" + bytes(7) + b"ab\n":
        assert ask(server, "POST", "/upload", broken)[0] == 400


def test_a_huge_journal_field_is_skipped_in_little_memory(server):
    def upload():
        yield b"MESSAGE=dumped core\nCOREDUMP\n" + (200 << 20).to_bytes(8, "little")
        yield from [b"\n" * (1 << 20)] * 200
        yield b"\n_HOSTNAME=web1\n\n" + journal_entry(MESSAGE="m" * 5000, _HOSTNAME="web2")

    start(server, "max-record = 4k", "max-request = 1M")
    before = server.memory()
    assert ask(server, "POST", "/upload", upload())[0] == 202
    dump, long = server.records(2)
    assert pick(dump, "host", "message", "fields") == ("web1", "dumped core", {"truncated": True})
    assert pick(long, "host", "fields") == ("web2", {"truncated": True})
    assert 4000 < len(long["message"]) <= 4096
    assert server.memory() - before < 100
