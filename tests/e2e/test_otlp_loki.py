"""OTLP and Loki in both their encodings, from hand-made requests and from the real clients."""

import json
from pathlib import Path

import pytest

from harness import BUILD, JSON_SINK, SANITIZED, messages, pick, run
from protobuf_wire import OtlpJson, OtlpProtobuf, field, repeated, snappy, varint
from test_http_input import HTTP, connect

OTLP, LOKI = "/v1/logs", "/loki/api/v1/push"
PROTOBUF, JSON = OtlpProtobuf.media_type, OtlpJson.media_type
TRACE, SPAN = "5b8efff798038103d269b633813fc60c", "eee19b7ec3c1b174"
TIME, NANOSECONDS = "2026-01-12T09:30:00.250000Z", 1768210200_250000_999
TOKEN = "a-token-for-sending-0123456789"

each_encoding = pytest.mark.parametrize("otlp", [OtlpProtobuf(), OtlpJson()],
                                        ids=["protobuf", "json"])


def ask(server, method, path, body=None, **headers):
    with connect(server) as connection:
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.getheader("Content-Type"), reply.read()


def post(server, path, media_type, body, **headers):
    body = body if isinstance(body, bytes) else json.dumps(body, indent=1).encode()
    return ask(server, "POST", path, body, **{"Content-Type": media_type}, **headers)


def nested(depth):
    return [nested(depth - 1)] if depth else "core"


@each_encoding
def test_otlp_records_keep_all_that_they_say(server, otlp):
    values = {"text": 'a "b"\n\0ü', "long": "x" * 300, "longer": "y" * 20000, "": "no key",
              "yes": True, "least": -2**63, "most": 2**63 - 1, "zero": 0, "short": -0.0625,
              "third": 1 / 3, "huge": 1e300, "list": [1, None, [], {}, {"a": "b"}]}
    first = otlp.scope([
        otlp.record("paid", {"order": 42}, NANOSECONDS, 5, 17, "", TRACE.upper(), SPAN, "payment"),
        otlp.record("name wins", observed=NANOSECONDS, number=17, name="Warn", trace="00" * 16),
        otlp.record([values, b"\xff\0", float("inf")], number=21, name="unheard of"),
        otlp.record(attributes={"k": "no body"}),
    ], "checkout", {"team": "red"})
    resource = {"host.name": "web-1", "service.name": "shop", "region": "eu"}
    request = otlp.request((resource, [first, otlp.scope([]), otlp.scope([otlp.record("next")])]),
                           ({}, [otlp.scope([otlp.record("alone")])]))
    server.start(HTTP, JSON_SINK)
    success = (200, otlp.media_type, b"{}" if otlp.media_type == JSON else b"")
    assert post(server, OTLP, otlp.media_type, otlp.request()) == success
    assert post(server, OTLP, otlp.media_type, request) == success

    paid, named, structured, bodiless, following, alone = server.records(6)
    labels = {"region": "eu", "otel.scope.name": "checkout", "team": "red"}
    assert pick(paid, "message", "host", "app", "severity", "time") == (
        "paid", "web-1", "shop", "err", TIME)
    assert paid["fields"] == {**labels, "order": 42, "trace_id": TRACE, "span_id": SPAN,
                              "event_name": "payment"}
    assert pick(named, "severity", "time", "fields") == ("warning", TIME, labels)
    assert json.loads(structured["message"]) == [values, "/wA=", "Infinity"]
    assert structured["severity"] == "crit"
    assert bodiless["fields"] == {**labels, "k": "no body"}
    assert pick(following, "app", "fields") == ("shop", {"region": "eu"})
    assert alone["message"] == "alone" and not alone.get("fields") and alone["host"] != "web-1"


@each_encoding
def test_a_bad_otlp_record_or_label_costs_only_itself(server, otlp):
    records = [otlp.record("before"), otlp.bad_record, otlp.record("deep", {"k": nested(31)}),
               otlp.record("too deep", {"k": nested(32)}), otlp.record(nested(150)),
               otlp.record("after")]
    resource = {"huge": "x" * 70000, "deep": nested(40), "service.name": "shop"}
    server.start(HTTP, JSON_SINK)
    status, _, reply = post(server, OTLP, otlp.media_type,
                            otlp.request((resource, [otlp.scope(records)])))
    why = "a record is malformed, or nests values more than 31 deep"
    assert status == 200
    if otlp.media_type == JSON:
        assert json.loads(reply) == {"partialSuccess": {"rejectedLogRecords": 3,
                                                        "errorMessage": why}}
    else:
        assert reply == field(1, field(1, 3) + field(2, why))
    assert [pick(record, "message", "app") for record in server.records(3)] == [
        ("before", "shop"), ("deep", "shop"), ("after", "shop")]
    assert server.status()["losses"]["malformed"] == 3


def test_what_cannot_be_kept_of_a_record_is_never_built(server):
    otlp, nuls = OtlpProtobuf(), "\0" * (1 << 20)
    wide = {"first": 1, "list": [nuls] * 3, **{key: nuls for key in "abc"}, "last": 2}
    records = [otlp.record("wide", wide, trace=TRACE), otlp.record([nuls] * 3), otlp.record("next")]
    server.start(HTTP + "max-record = 1K", JSON_SINK)
    assert post(server, OTLP, PROTOBUF, otlp.request())[0] == 200
    before = server.memory()
    request = otlp.request(({}, [otlp.scope(records)]),
                           ({"huge": nuls * 3, "service.name": "shop"}, [otlp.scope(records[2:])]))
    assert post(server, OTLP, PROTOBUF, request)[0] == 200
    wide, long, following, labelled = server.records(4)
    assert wide["fields"] == {"truncated": True, "first": 1, "last": 2, "trace_id": TRACE}
    assert long["message"] == ('["' + "\\u0000" * 200)[:1024] and "fields" not in following
    assert pick(labelled, "app", "fields") == ("shop", {"truncated": True})
    assert SANITIZED or server.memory() - before < 70


def test_otlp_json_may_be_spelt_as_protobuf_libraries_write_it(server):
    record = {"time_unix_nano": 1.76821020025e18, "severity_number": "SEVERITY_NUMBER_WARN2",
              "body": {"string_value": "paid"}, "attributes": None, "span_id": None}
    server.start(HTTP, JSON_SINK)
    post(server, OTLP, JSON, {"resource_logs": [{"scope_logs": [{"log_records": [record]}]}]})
    assert pick(server.records(1)[0], "message", "severity", "time") == ("paid", "warning", TIME)


def test_loki_entries_get_their_streams_labels_and_a_bad_one_costs_only_itself(server):
    labels = {"app": "shop", "host": "web-1", "level": "warn", "path": 'C:\\a "b", c="ü"'}
    as_json = {"streams": [
        {"values": [[str(NANOSECONDS), "paid\nin full", {"order": "42"}], ["1"], 7,
                    ["soon", "no time"]], "stream": labels},
        {"stream": 7, "values": [["0", "odd labels"]]}]}
    label_text = ", ".join(f"{name}={json.dumps(value)}" for name, value in labels.items())
    time = field(1, NANOSECONDS // 10**9) + field(2, NANOSECONDS % 10**9)
    entries = [field(1, time) + field(2, "paid\nin full") +
               field(3, field(1, "order") + field(2, "42")), b"\x12\x7f",
               field(1, field(1, 2**62)) + field(2, "no time")]
    odd_text = '{app="till",note="a"b"}'
    as_protobuf = snappy(repeated(1, [repeated(2, entries) + field(1, f"{{{label_text}}}"),
                                      field(1, odd_text) + field(2, field(2, "odd labels"))]))
    server.start(HTTP, JSON_SINK)
    assert ask(server, "GET", "/ready")[::2] == (200, b"ready\n")
    assert post(server, LOKI, JSON, as_json)[0] == 204
    assert post(server, LOKI, PROTOBUF, as_protobuf)[0] == 204
    assert post(server, LOKI, PROTOBUF, as_protobuf, **{"Content-Encoding": "snappy"})[0] == 204

    records = server.records(9)
    assert messages(records) == ["paid\nin full", "no time", "odd labels"] * 3
    for paid, timeless in zip(records[::3], records[1::3]):
        assert pick(paid, "host", "app", "severity", "time") == ("web-1", "shop", "warning", TIME)
        assert paid["fields"] == {"path": labels["path"], "order": "42"}
        assert timeless["time"] == timeless["received"]
    assert pick(records[-1], "app", "fields") == ("till", {"labels": odd_text})


def test_a_request_that_cannot_be_read_is_refused_whole(server):
    otlp = OtlpProtobuf()
    good = otlp.request(({}, [otlp.scope([otlp.record("good")])]))
    cut_json = b'{"streams":[{"values":[["1","lost"]]},'
    flood = otlp.request(({"k": "x" * 60000}, [otlp.scope([b""] * 20000)]))
    server.start(HTTP + "max-request = 1M", JSON_SINK)
    for path, media_type, body, status, words in [
        (OTLP, PROTOBUF, good + good[:-1], 400, b"protobuf"),
        (OTLP, PROTOBUF, b'{"resourceLogs":[]}', 400, b"application/json"),
        (OTLP, PROTOBUF, flood, 413, b"fewer records"),
        (OTLP, PROTOBUF, field(1, b"") * 400_000, 413, b"fewer records"),
        (OTLP, JSON, b'{"resourceLogs":' + b"[" * 100000, 400, b'{"message":"'),
        (OTLP, JSON, b"{} {}", 400, b"resourceLogs"),
        (LOKI, JSON, cut_json, 400, b"streams"),
        (LOKI, PROTOBUF, varint(2**31) + b"\0x", 413, b"unpacks to more"),
        (LOKI, PROTOBUF, varint(100000) + b"\0x", 400, b"snappy"),
        (LOKI, PROTOBUF, snappy(b"\x0a\x7f"), 400, b"protobuf"),
    ]:
        reply = post(server, path, media_type, body)
        assert reply[0] == status and words in reply[2], (body[:40], reply)
        if path == OTLP:
            assert reply[1] == media_type and reply[2][:1] in b"\x12{"
    assert post(server, OTLP, PROTOBUF, good)[0] == 200
    assert messages(server.records(1)) == ["good"]


def test_records_in_another_shape_are_refused_and_an_empty_request_is_not(server):
    record, values = {"body": {"stringValue": "lost"}}, [["1", "lost"]]
    scopes = [{"logRecords": [record]}]
    scope = OtlpProtobuf().scope([OtlpProtobuf().record("lost")] * 2)
    otlp = OtlpProtobuf().request(({"k": "v"}, [scope]))
    loki = field(1, field(1, '{job="a"}') + field(2, field(2, "lost")))
    server.start(HTTP, JSON_SINK)
    for path, body, words in [
        (LOKI, {"resourceLogs": [{"scopeLogs": scopes}]}, "resourceLogs"),
        (LOKI, {"streams": [{"values": values}, {"labels": "{}", "entries": [{"line": "lost"}]}]},
         "entries"),
        (LOKI, {"streams": [{"stream": {}, "line": "lost"}]}, "line"),
        (OTLP, {"streams": [{"values": values}]}, "streams"),
        (OTLP, {"message": "lost"}, "resourceLogs"),
        (OTLP, {"resourceLogs": [{"resource": {}, "scopeLogs": [],
                                  "instrumentationLibraryLogs": scopes}]}, "instrumentation"),
        (OTLP, {"resourceLogs": [{"scopeLogs": [record]}]}, "logRecords"),
        (OTLP, loki, "Loki"),
        (OTLP, field(2, scope), "field 2"),
        (OTLP, field(1, field(1000, scope)), "field 1000"),
        (OTLP, field(1, field(2, field(9, "lost"))), "field 9"),
        (LOKI, otlp, "snappy"),
        (LOKI, snappy(otlp), "OTLP"),
        (LOKI, snappy(field(5, loki)), "field 5"),
        (LOKI, snappy(field(1, field(5, "lost"))), "field 5"),
    ]:
        status, _, reply = post(server, path, PROTOBUF if isinstance(body, bytes) else JSON, body)
        assert status == 400 and words.encode() in reply, (body, reply)
    twice = b'{"streams":[{"values":[],"values":[["1","lost"]]}]}'
    assert post(server, LOKI, JSON, twice)[0] == 400
    # A block starts with its length, which OTLP reads as a tag.
    for length in range(1, 300):
        block = snappy(field(1, field(2, field(2, "x" * length))))
        assert post(server, OTLP, PROTOBUF, block)[0] == 400, block

    for path, body in [
        (LOKI, {}), (LOKI, {"streams": [{"stream": {"a": "b"}, "values": [], "entries": []}]}),
        (LOKI, b""), (LOKI, snappy(field(1, field(1, "{}") + field(3, 12345)))),
        (OTLP, {}), (OTLP, {"resourceLogs": [{"schemaUrl": "u"}, {"resource": {}, "new": 1}]}),
        (OTLP, field(1, field(3, "url") + field(2, field(3, "url")))),
        (OTLP, {"new": [1], "resourceLogs": [{"new": [1], "scopeLogs": [
            {"new": [1], "logRecords": [{"body": {"stringValue": "kept"}}]}]}]}),
    ]:
        assert post(server, path, PROTOBUF if isinstance(body, bytes) else JSON, body)[0] < 300
    assert messages(server.records(1)) == ["kept"]


@pytest.mark.parametrize("encoding", ["windows-1252", "GBK"])
def test_an_encoding_applies_only_where_the_protocol_defines_none(server, encoding):
    server.start(HTTP + f"encoding = {encoding}\n[mask m]\nfind = password", JSON_SINK)
    text = "café password=é1"
    for otlp in OtlpProtobuf(), OtlpJson():
        post(server, OTLP, otlp.media_type, otlp.request(({}, [otlp.scope([otlp.record(text)])])))
    post(server, LOKI, JSON, {"streams": [{"values": [["0", text]]}]})
    post(server, "/_bulk", JSON, f'{{"index":{{}}}}\n{{"message":"{text}"}}\n'.encode())
    post(server, "/upload", JSON, f"MESSAGE={text}\n\n".encode())
    post(server, "/", "text/plain", text.encode(encoding))
    assert [said.rstrip("*") for said in messages(server.records(6))] == ["café password="] * 6


def start_with_token(server):
    (server.folder / "token").touch(0o600)
    (server.folder / "token").write_text(TOKEN)
    server.start(HTTP + "token-file = token\n", JSON_SINK)


def node(script, *arguments, **env):
    run("node", Path(__file__).parents[1] / "node" / script, *arguments,
        env={"NODE_PATH": BUILD / "node/node_modules", **env})


@pytest.mark.peers
@pytest.mark.parametrize("exporter, compression", [("proto", "gzip"), ("http", "none")])
def test_the_opentelemetry_sdk(server, exporter, compression):
    start_with_token(server)
    node("send_otlp.js", exporter, OTEL_EXPORTER_OTLP_ENDPOINT=server.url("http"),
         OTEL_EXPORTER_OTLP_HEADERS=f"Authorization=Bearer%20{TOKEN}",
         OTEL_EXPORTER_OTLP_COMPRESSION=compression, OTEL_SERVICE_NAME="shop",
         OTEL_RESOURCE_ATTRIBUTES="host.name=web-1")
    declined, *others = sorted(server.records(601), key=lambda record: record["message"])
    assert pick(declined, "message", "host", "app", "severity", "time") == (
        "card declined", "web-1", "shop", "err", TIME)
    assert declined["fields"] == {
        "otel.scope.name": "checkout", "otel.scope.version": "1.2", "order": 42, "took": 1.5,
        "retried": True, "tags": ["a", "ü"], "trace_id": TRACE, "span_id": SPAN}
    assert messages(others) == sorted(f"record {i}" for i in range(600))
    assert {record["severity"] for record in others} == {"debug"}


@pytest.mark.peers
@pytest.mark.parametrize("client", ["winston-protobuf", "winston-json", "pino"])
def test_loki_clients(server, client):
    start_with_token(server)
    node("send_loki.js", client, server.url("http"), TOKEN)
    [record] = server.records(1)
    assert pick(record, "message", "host", "app", "severity") == (
        "card declined", "web-1", "shop", "warning")
    assert record["fields"]["region"] == "eu" and int(record["fields"]["order"]) == 42
