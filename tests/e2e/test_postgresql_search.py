"""What is special to searching PostgreSQL. test_sources.py compares its answers with others'."""

import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import LOGPOND, UNPRIVILEGED, Server, logpond, messages, numbered, run, wait_until
from postgres import PASSWORD
from test_postgresql import FIRST_SCHEMA, start_with_tables
from test_web import WEB, Client, pytestmark as needs_web

pytestmark = pytest.mark.peers

WAITING = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
ROWS_READ = ("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables"
             " WHERE relname LIKE 'records%'")


def search(server, *arguments):
    found = logpond("search", "-c", server.config, "--format", "json", *arguments).stdout
    return [json.loads(line) for line in found.splitlines()]


def add_first_release_day(postgres, date, rows):
    """As that release makes a day. A row has a time, a host, a message and fields."""
    postgres.run(f"""
        CREATE TABLE records_{date}
            (LIKE records INCLUDING ALL EXCLUDING IDENTITY EXCLUDING INDEXES);
        ALTER TABLE records ATTACH PARTITION records_{date}
            FOR VALUES FROM ('{date} 00:00+00') TO ('{date} 24:00+00');
        INSERT INTO records (received, facility, severity, time, host, message, fields)
            SELECT '{date} 12:00+00', 'user', 'info', time::timestamptz, host, text, fields::jsonb
            FROM (VALUES {rows}) AS v (time, host, text, fields)""")


@needs_web
def test_two_servers_have_one_order_and_one_page(server, postgres, tmp_path_factory):
    other = Server(tmp_path_factory.mktemp("other"))
    server.start(postgres.sink(), WEB)
    other.start(postgres.sink(database="absent"))
    try:
        texts = numbered(12)
        for number, text in enumerate(texts):
            (server, other)[number % 2].send_lines(text)
        postgres.messages(6)
        fixed = Client(server).api("range")
        other.reload(postgres.sink())
        assert postgres.messages(12) == texts[::2] + texts[1::2]
    finally:
        other.stop()
    assert messages(search(server)) == messages(search(other)) == texts
    assert messages(search(server, "--limit", 3, "--context", 1, "5")) == texts[4:7]

    client = Client(server)
    assert messages(client.api("records", timeout="30s", **fixed)["records"]) == texts[-2::-2]
    assert client.api("rows", filter="| stats count", timeout="30s", **fixed)["rows"] == [
        {"count": 6}]
    pages = [client.api("records", limit=5, timeout="30s")]
    while pages[-1]["next"]:
        server.send_lines("newer")
        pages.append(client.api("records", limit=5, timeout="30s", before=pages[-1]["next"]))
    records = [record for page in pages for record in page["records"]]
    assert messages(records) == texts[::-1]
    assert messages(client.api("context", id=records[6]["id"], reach=1)["records"]) == texts[4:7]


def test_the_first_releases_tables_are_searched_and_then_indexed(server, postgres):
    postgres.run(f"{FIRST_SCHEMA}; CREATE USER reader; GRANT SELECT ON records TO reader;"
                 "ALTER USER reader SET default_transaction_read_only = on")
    add_first_release_day(postgres, "20260304", """
        ('2026-03-04 12:00Z', 'a', 'plain', NULL),
        ('2001-01-01 00:00Z', 'b', 'late', '{"request": "Req-7", "status": 500}'),
        ('2026-03-04 12:00Z', 'b', 'twice', '{"status": 200, "status[2]": 503}'),
        ('2026-03-04 12:00Z', 'c', '{"z":1e2,"a":"x', '{"truncated": true, "z": 100, "a": "x"}')""")

    def check():
        server.configure(postgres.sink(user="reader"))
        assert messages(search(server, '"req 7"')) == ["late"]
        assert messages(search(server, "--until", "2002-01-01")) == ["late"]
        assert messages(search(server, "--since", "2026-03-04T12:00:00Z", "host = B")) == ["twice"]
        counted = logpond("search", "-c", server.config, "--format", "json",
                          "fields.status >= 500 | stats count")
        assert json.loads(counted.stdout) == {"count": 2} and "1 record" in counted.stderr
        assert list(search(server, "host = c")[0]["fields"]) == ["truncated", "z", "a"]

    def indexes(date):
        return len(postgres.column(f"SELECT 1 FROM pg_indexes WHERE tablename = 'records_{date}'"))

    check()
    server.start(postgres.sink())
    wait_until(lambda: indexes("20260304") == 4)
    server.stop()
    add_first_release_day(postgres, "20260305", "('2026-03-05 12:00Z', 'd', 'shared', NULL)")
    assert indexes("20260305") == 4
    check()
    assert messages(search(server, "--limit", 1)) == ["shared"]


def test_the_newest_and_a_range_read_few_rows(server, postgres):
    start_with_tables(server, postgres)
    server.stop()
    add_first_release_day(postgres, "20260304", "('2040-01-01 00:00Z', 'ahead', 'wrong', NULL)")
    postgres.run("""INSERT INTO records (time, received, message)
        SELECT time, time, number FROM generate_series(1, 80000) number,
            LATERAL (SELECT timestamptz '2026-03-04 00:00Z' + number * interval '1 s' AS time) t;
        ANALYZE records""")
    assert len(search(server)) == 1000
    assert messages(search(server, "--since", "2039-01-01")) == ["wrong"]
    assert search(server, "--since", "2026-03-04T01:00:00Z", "--until", "2026-03-04T01:10:00Z",
                  "| stats count") == [{"count": 600}]
    # A session reports its counts as it ends.
    wait_until(lambda: postgres.run(
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'logpond'") == "0")
    assert 1600 <= int(postgres.run(ROWS_READ)) < 20000


@contextmanager
def locked_table(postgres):
    with subprocess.Popen(postgres.psql_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          **postgres.options) as holder:
        holder.stdin.write(b"BEGIN; LOCK records; SELECT 1;\n")
        holder.stdin.flush()
        assert holder.stdout.readline() == b"1\n"
        yield


@needs_web
def test_a_search_that_ends_early_ends_the_servers_work(server, postgres):
    start_with_tables(server, postgres)
    server.restart(postgres.sink(), WEB)
    server.send_lines("second")
    postgres.messages(2)
    with locked_table(postgres):
        assert Client(server).api("records", timeout="500ms")["partial"]
        wait_until(lambda: postgres.run(WAITING + " AND query LIKE 'SELECT%'") == "0")
        server.stop()
        wait_until(lambda: postgres.run(WAITING) == "0")
        with subprocess.Popen([LOGPOND, "search", "-c", server.config]) as command:
            wait_until(lambda: postgres.run(WAITING) != "0")
            command.send_signal(signal.SIGTERM)
        if int(postgres.run("SHOW server_version_num")) >= 140000:
            wait_until(lambda: postgres.run(WAITING) == "0")


def test_what_keeps_a_user_from_searching_is_named_and_no_password_is(server, postgres):
    def refusal(status=1, **options):
        said = run(*UNPRIVILEGED, LOGPOND, "search", "-c", server.config, status=status,
                   **options).stderr
        assert "s3cret" not in said
        return said

    server.configure(postgres.sink())
    assert "the server makes them" in refusal()
    start_with_tables(server, postgres)
    server.stop()
    postgres.run(f"CREATE USER guarded PASSWORD '{PASSWORD}'")
    server.configure(postgres.sink(user="guarded:s3cret"))
    assert "password authentication failed" in refusal()
    secret = server.folder / "password"
    secret.write_text(PASSWORD)
    server.configure(postgres.sink(user="guarded"), "password-file = password")
    assert "grant the user in url SELECT" in refusal()
    postgres.run("GRANT SELECT ON records TO guarded")
    assert messages(search(server)) == ["first"]
    secret.chmod(0)
    assert "without its secret" in refusal(status=2)

    server.configure(postgres.sink(), "[sink near]\ntype = sqlite\npath = near.db")
    assert "near.db" in refusal()
