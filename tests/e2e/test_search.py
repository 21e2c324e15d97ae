"""`logpond search`, and the retention of the database that it reads."""

import json
import pickle
import struct
import subprocess

import pytest

from harness import (JSON_SINK, LOGPOND, UNPRIVILEGED, environment, logpond, numbered, read_lines,
                     read_rows, run, size_of, wait_for, wait_until)

DATABASE = "[sink archive]\ntype = sqlite\npath = data/records.db\n"

LINES = [
    "<11>1 - web1 shop 1 - [order id=\"7\"] Disk: FULL on 192.0.2.7",
    "<14>1 - db1 cron - - - disk fully checked on 192.0.2.70",
    "<12>1 - WEB1 shop 2 - - MÜLLER's order'); DROP TABLE entries; --",
    "<14>1 - db1 cron - - - done",
    '{"host": "web1", "message": "slow", "status": 503, "tags": ["a"]}',
]


def database(server):
    return server.folder / "data" / "records.db"


def store(server, lines):
    server.send_lines(*lines)
    server.catch_up()


def search(server, *arguments, **options):
    return logpond("search", "-c", server.config, *arguments, **options)


def found(server, *arguments):
    return search(server, "--format", "{message}", *arguments).stdout.splitlines()


@pytest.mark.parametrize("format", ["json", "text", "rfc5424"])
def test_a_search_prints_what_a_file_with_that_match_holds(server, format):
    texts = ['"disk full"', "192.0.2.7", "müller", "fields.status >= 500",
             "host = web* and severity >= warning", "not app = cron"]
    server.start(DATABASE, *(f"[sink s{number}]\ntype = file\npath = {number}\nformat = {format}\n"
                             f"match = ({text})" for number, text in enumerate(texts)))
    store(server, LINES)
    server.stop()
    for number, text in enumerate(texts):
        expected = read_lines(server.folder / str(number))
        assert 0 < len(expected) < len(LINES), text
        assert search(server, "--format", format, text).stdout.splitlines() == expected, text


def test_a_limit_keeps_the_newest_and_says_when_it_cut(server):
    server.start(DATABASE)
    store(server, numbered(5))
    cut = search(server, "--limit", 2, "--format", "{message}")
    assert cut.stdout == "record 3\nrecord 4\n" and "--limit" in cut.stderr
    assert search(server, "--limit", 5).stderr == ""
    assert found(server, "--limit", 0) == numbered(5)


def test_ranges_go_by_the_records_time_or_by_receipt(server):
    server.start(DATABASE, JSON_SINK)
    server.send_lines("<14>1 2001-01-01T00:00:00Z slow-clock b - - - first")
    server.send_lines("second")
    wait_for(2, read_rows, database(server))
    recent = search(server, "--format", "{message}", "--since", "15m")
    assert recent.stdout == "second\n"
    assert "slow-clock" in recent.stderr and "--received" in recent.stderr
    assert "slow-clock" in search(server, "--since", "15m", "| stats count").stderr
    assert found(server, "--until", "2002-01-01") == ["first"]

    middle = server.records(2)[1]["received"]
    assert found(server, "--received", "--since", "15m") == ["first", "second"]
    assert found(server, "--received", "--since", middle) == ["second"]
    assert found(server, "--received", "--since", "yesterday", "--until", middle) == ["first"]
    assert found(server, "--received", "--until", "2002-01-01") == []


def test_counts_and_context(server):
    server.start(DATABASE)
    store(server, LINES)
    assert search(server, "--count-by", "app").stdout == "2 cron\n2 shop\n1 -\n"
    counts = search(server, "--count-by", "host", "--format", "json", "done").stdout
    assert json.loads(counts) == {"value": "db1", "count": 1}
    assert [line[:4] for line in found(server, "--context", 1, "order")] == ["Disk", "MÜLL", "slow"]
    marked = search(server, "--context", 1, "--format", "pretty", "order").stdout
    assert [line[:2] for line in marked.splitlines()] == ["  ", "> ", "  "]


def test_a_sink_is_chosen_by_name(server):
    server.start("[sink other]\ntype = sqlite\npath = other.db\nmatch = nothing", DATABASE)
    store(server, ["one"])
    assert found(server) == [] and found(server, "--sink", "archive") == ["one"]
    assert '"archive"' in search(server, "--sink", "archiv", status=2).stderr


@pytest.mark.parametrize("state", ["running", "stopped", "killed", "opened by sqlite3"])
def test_a_user_who_can_only_read_can_search(server, state):
    server.start(DATABASE)
    store(server, ["one"])
    if state != "running":
        server.kill() if state == "killed" else server.stop()
    if state == "opened by sqlite3":
        run("sqlite3", database(server), "SELECT * FROM records")
    folder = database(server).parent
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o500)
    result = run(*UNPRIVILEGED, LOGPOND, "search", "-c", server.config, "--format={message}", "one")
    assert result.stdout == "one\n"


def test_a_search_whose_output_is_not_read_holds_no_transaction(server):
    server.start(DATABASE)
    store(server, numbered(20000))
    with subprocess.Popen([LOGPOND, "search", "-c", server.config, "--limit=0"], env=environment(),
                          stdout=subprocess.PIPE) as pager:
        pager.stdout.readline()
        server.send_lines("later")
        wait_until(lambda: found(server, "later"))
        checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)"
        wait_until(lambda: run("sqlite3", database(server), checkpoint).stdout == "0|0|0\n")
        assert len(pager.stdout.readlines()) == 19999


def test_with_no_database_it_says_what_to_do(server):
    server.configure(JSON_SINK)
    advice = search(server, status=2).stderr
    server.configure(advice[advice.index("[sink"):])
    assert "when it starts" in search(server, status=1).stderr


@pytest.mark.parametrize("arguments, advice", [
    (["--since", "soon"], "15m"),
    (["--since", "1h", "--until", "2h"], "swap"),
    (["--limit", "-1"], "whole number"),
    (["--count-by", "hots"], '"host"'),
    (["--format", "raw"], "rfc5424"),
    (["severity >="], "column"),
    (["app = a | sort"], "column 11"),
    (["| patterns new"], "--since"),
    (["--context", "1", "| top host"], "leave out --context"),
    (["--count-by", "app", "| top host"], "leave out --count-by"),
    (["--format", "rfc5424", "| top host"], "json or csv"),
])
def test_wrong_usage_gets_advice(server, arguments, advice):
    server.configure(DATABASE)
    assert advice in search(server, *arguments, status=2).stderr


def test_keep_deletes_while_nothing_arrives(server):
    server.start(DATABASE + "keep = 1s")
    server.send_lines("one")
    wait_until(lambda: read_rows(database(server), "SELECT id FROM next_entry") == [{"id": 2}])
    wait_until(lambda: not read_rows(database(server)))


def test_keep_size_holds_under_a_flood_and_when_lowered(server):
    def size():
        return size_of(database(server).parent.iterdir())

    server.start(DATABASE + "keep-size = 4M")
    store(server, numbered(100000))
    wait_until(lambda: 2 << 20 < size() <= 4 << 20, size)  # retention follows the commit
    server.restart(DATABASE + "keep-size = 1M")
    wait_until(lambda: size() <= 1 << 20)
    server.stop()  # or it could delete records ahead of the search
    kept = found(server, "--limit=0", "record")
    assert len(kept) > 1000 and kept == numbered(100000)[-len(kept):]


def test_a_keep_size_that_could_hold_nothing_is_refused(server):
    server.configure(DATABASE + "keep-size = 10K")
    assert "at least 256K" in logpond("check", "-c", server.config, status=2).stderr


HEADER = b"<14>1 2026-03-04T05:06:07Z web1 shop - - "


def long_pickle():
    data = pickle.dumps({"name": "shop", "msg": "hi", "pad": "x" * 2000, "user": "root"}, 1)
    return struct.pack(">I", len(data)) + data


@pytest.mark.parametrize("wire", [
    long_pickle(),
    HEADER + b'[a pad="%s"][b user="root"] cut\n' % (b"x" * 2000),
    HEADER + b'[%s user="root"] long id\n' % (b"i" * 65),
], ids=["cut-pickle", "cut-structured-data", "long-id"])
def test_a_record_with_an_unread_part_is_undecided(server, wire):
    server.start("[input]\nlisten = tcp://127.0.0.1:0\nmax-record = 1K", DATABASE)
    server.send(wire)
    server.send_lines("plain")
    wait_for(2, read_rows, database(server))
    result = search(server, "--format", "{message}", "not fields.user = root")
    assert result.stdout == "plain\n" and "1 record" in result.stderr
