"""What the page explores with: the records behind a row, the fields, and ready counts."""

import json
import random
import shutil
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

from harness import messages, pick, wait_until
from test_web import SQLITE, STORE, WEB, Client, pytestmark, start, syslog  # noqa: F401

NOW = int(time.time()) // 3600 * 3600 - 3600

VALUES = ["plain", "Plain", "a b", "or", "1.10", "1.1", "a*", "ab", "[x]", "a?", "C:\\", "\\*",
          "it's \"so\"", "10.0.0.0/8", "10.1.1.1", "a|b", "two\nlines", "two\tlines", "nul\0", "é",
          "\u201cq", "=1+1", "<*>", "\\x41", "a\u00a0b", "(", "!", ""]


def moment(seconds):
    return time.strftime("%FT%TZ", time.gmtime(seconds))


def dated(seconds, host, text, severity=6, app="app"):
    return syslog(host, text, severity, app).replace(" - ", f" {moment(seconds)} ", 1)


@pytest.fixture(params=["store", "sqlite", pytest.param("postgresql", marks=pytest.mark.peers)])
def sink(request):
    return {"store": STORE, "sqlite": SQLITE}.get(request.param) or request.getfixturevalue(
        "postgres").sink()


def check_behind(client, query, **scope):
    """The rows' queries find as many records as the rows count, and none twice."""
    table = client.api("rows", filter=query, timeout="30s", **scope)
    ids = []
    for row, behind in zip(table["rows"], table["behind"], strict=True):
        found = client.api("records", limit=1000, timeout="30s", **{**scope, **behind})["records"]
        assert len(found) == row["count"], (row, behind)
        ids += [record["id"] for record in found]
    assert ids and len(set(ids)) == len(ids)
    return table


def test_each_row_opens_exactly_its_records(server, sink):
    texts = [f"link is {word}" for word in ("up", "down", "idle", "slow", "failed")] + [
        'said "no" to \\ <*> 7', 'said "no" to \\ 8 7', "", "took=5ms k=a k=b", "took=7ms k=b"]
    lines = [dated(NOW + 200 * number, "web1", text).encode() for number, text in enumerate(texts)]
    lines += [syslog("odd", json.dumps({"v": value, "a 'b'": 1})).encode() for value in VALUES]
    lines += [syslog(host, "hello").encode() for host in ("twin", "TWIN", "10.0.0.0/8")]
    lines += [syslog("odd", "byte ").encode() + byte for byte in (b"\xfc", b"\xfd")]
    lines += [dated(NOW - 7200, "web1", "link is up").encode()]
    server.start(WEB, sink)
    server.send(b"".join(line + b"\n" for line in lines))
    wait_until(lambda: server.status()["sinks"][0]["delivered"] == len(lines))
    client = Client(server)

    table = check_behind(client, "host = odd or app = none | stats count by v")
    assert {"filter": "(host = odd or app = none) and fields.v = plain"} in table["behind"]
    for query in ["| top 99 host, severity, peer", "| stats count by \"a 'b'\", pid",
                  "byte | top message", "| extract pairs | stats count by k | where count < 9",
                  '| extract "is {host}" | top host', "| patterns"]:
        check_behind(client, query)

    scope = {"since": moment(NOW + 100), "until": moment(NOW + 1900)}
    table = check_behind(client, "| extract pairs | stats count, avg(took) every 15m", **scope)
    assert [column.get("unit") for column in table["columns"]] == [None, "records", "milliseconds"]
    assert table["every"]["width"] == 900
    assert table["behind"][0]["since"][:19] == scope["since"][:19]

    table = check_behind(client, "link | patterns compare", since=moment(NOW))
    assert ("link is failed", 1, "yes") in [pick(row, "pattern", "count", "new")
                                            for row in table["rows"]]
    assert sum(row["count"] for row in table["rows"] if not row["new"]) == 1


def test_fields_come_with_their_values_and_say_when_they_are_a_sample(server, sink):
    client = start(server, *[syslog("old", "filler")] * 2000,
                   syslog("web1", json.dumps({"user name": "Ann b", "size": 5})),
                   *(syslog("web2", f"took={took}ms") for took in (5, 5, 7)), sink=sink)
    answer = client.api("fields", filter="host = web* | extract pairs | top host", timeout="30s")
    assert pick(answer, "records", "sample") == (4, False)
    fields = {field["name"]: field for field in answer["fields"]}
    assert pick(fields["fields.took"], "count", "distinct", "numeric", "extracted") == (
        3, 2, True, True)
    assert pick(fields["fields.size"], "numeric", "extracted") == (True, False)
    assert [pick(value, "value", "count") for value in fields["host"]["values"]] == [
        ("web2", 3), ("web1", 1)]

    answer = client.api("fields", field="user name", prefix="an", timeout="30s")
    assert pick(answer, "records", "sample") == (2000, True)
    [field] = answer["fields"]
    [value] = field["values"]
    assert value["term"] == f"{field['word']} = {value['word']}" == '"fields.user name" = "Ann b"'
    assert len(messages(client.api("records", filter=value["term"], timeout="30s")["records"])) == 1
    assert client.api("fields", field="host", prefix="x")["fields"][0]["values"] == []

    words = client.api("words")
    assert {"stats", "like"} < set(words["stages"]) and "p95" in words["functions"]
    for query in [*(f"| extract {word}" for word in words["extractors"]),
                  *(f"| stats {word}(took)" for word in words["functions"] if word != "count"),
                  *(f"severity = {word}" for word in words["severities"])]:
        assert client.api("check", filter=query)["ok"]


@pytest.mark.parametrize("spread", [50, 3000])
def test_a_stores_ready_counts_are_exact(server, spread):
    """One host's clock is an hour slow. With the small spread, no host crosses a bucket's edge."""
    chance = random.Random(spread)
    records = [(NOW + chance.randrange(spread) - 3600 * (host == "slow"), host, "text",
                chance.choice([0, 3, 6, 6, 7]), chance.choice(["sshd", "cron"]))
               for host in chance.choices(["a", "b", "slow"], k=500)]
    client = start(server, *(dated(*record) for record in records))
    for query, passes in [("", lambda *_: True),
                          ("host != a", lambda host, *_: host != "a"),
                          ("severity >= err or app = cron",
                           lambda _, severity, app: severity <= 3 or app == "cron")]:
        for since in (NOW - 7200, NOW - 600, NOW + 20):
            answer = client.api("summary", filter=query, since=moment(since), buckets=20,
                                until=moment(NOW + 3600))
            first = datetime.fromisoformat(answer["histogram"]["start"][:19] + "+00:00").timestamp()
            wanted = [(int((at - first) // answer["histogram"]["width"]), severity, host)
                      for at, host, _, severity, app in records
                      if at >= since and passes(host, severity, app)]
            assert Counter(entry[:2] for entry in wanted) == {
                (bucket, severity): count
                for bucket, counts in enumerate(answer["histogram"]["buckets"])
                for severity, count in enumerate(counts) if count}
            assert Counter(entry[2] for entry in wanted) == {
                top["value"]: top["count"] for top in answer["top"]["host"]["values"]}


def test_a_store_of_version_1_is_counted_whole_beside_new_records(server):
    """The file is an import of 60 records, one a minute, of which every third is an error."""
    (server.folder / "records").mkdir()
    shutil.copy(Path(__file__).with_name("store-version-1.bin"),
                server.folder / "records/imported-00000001")
    client = start(server, syslog("h0", "new", 3))
    for query, total, errors in [("", 61, 21), ("host = h0", 31, 11), ("severity = err", 21, 21)]:
        answer = client.api("summary", filter=query)
        assert answer["total"] == total
        assert sum(bucket[3] for bucket in answer["histogram"]["buckets"]) == errors
    assert messages(client.api("records", filter="old")["records"]) == [
        f"old {number}" for number in reversed(range(60))]


def test_a_request_chooses_its_zone_but_never_a_file(server):
    server.start(STORE, WEB)
    server.send_lines(json.dumps({"message": "hello", "time": "2026-03-04T02:15:00Z"}))
    server.catch_up()
    client = Client(server)
    for zone, midnight in [("UTC", "04T00:00"), ("America/Los_Angeles,+01:00", "03T08:00"),
                           ("No/Where,+05:30", "03T18:30"), ("-01:00", "04T01:00")]:
        rows = client.api("rows", filter="| stats count every 1d", zone=zone)
        assert rows["every"]["since"].startswith(f"2026-03-{midnight}")
    assert client.api("range", since="2026-07-01", zone="Europe/Berlin")["since"].startswith(
        "2026-06-30T22:00")

    copy = shutil.copy("/usr/share/zoneinfo/Europe/Berlin", server.folder)
    for zone in [copy, f":{copy}", f"UT,:{copy}", f"Europe/../../../..{copy}", "No/Where", ",",
                 "America/Argentina", "europe/berlin", "+01:01", "EST5EDT,M3.2.0,M11.1.0"]:
        assert client.api("range", status=400, zone=zone)["parameter"] == "zone"
