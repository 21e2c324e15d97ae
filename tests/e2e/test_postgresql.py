import json
import signal
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from harness import Server, logpond, numbered, pick, wait_until
from postgres import PASSWORD, CommitBreaker

pytestmark = pytest.mark.peers

PARTITIONS = "SELECT inhrelid::regclass FROM pg_inherits WHERE inhparent = 'records'::regclass"


def add_day(postgres, days_ago):
    """Makes that day's partition, with one record, and gives its name."""
    date = f"{datetime.now(timezone.utc) - timedelta(days_ago):%Y%m%d}"
    postgres.run(f"""CREATE TABLE records_{date} PARTITION OF records
                         FOR VALUES FROM ('{date} 00:00+00') TO ('{date} 24:00+00');
                     INSERT INTO records (time, received, message)
                         VALUES (now(), '{date} 12:00+00', '{days_ago} days old')""")
    return f"records_{date}"


def start_with_tables(server, postgres):
    server.start(postgres.sink())
    server.send_lines("first")
    assert postgres.messages(1) == ["first"]


def test_a_record_fills_its_columns(server, postgres):
    server.start(postgres.sink())
    server.send_lines('<163>1 2026-03-04T05:06:07.000008+01:00 web-1 shop 42 M1 [a@1 b="c"] größe',
                      "bare")
    postgres.messages(2)
    full, bare = postgres.rows()
    assert datetime.fromisoformat(full.pop("received")[:19] + "+00:00") > (
        datetime.now(timezone.utc) - timedelta(minutes=5))
    assert full == {"id": 1, "time": "2026-03-04T04:06:07.000008+00:00", "peer": "127.0.0.1",
                    "input": "main", "host": "web-1", "facility": "local4", "severity": "err",
                    "app": "shop", "pid": "42", "msgid": "M1", "message": "größe",
                    "fields": {"a@1.b": "c"}}
    assert pick(bare, "id", "app", "fields") == (2, None, None)


def test_what_postgresql_would_refuse_is_escaped(server, postgres):
    server.start(postgres.sink())
    digits = "9" * 200_000
    server.send_lines(
        r'{"message":"a\u0000b","nul":"\u0000","in":["\u0000"],"not":"\\u0000","half":"\ud800"}',
        f'{{"message":"numbers","big":1e999999,"small":[-1E-99999],"long":{digits},"ok":1.5e3}}',
        "<13>1 0001-01-01T00:00:00Z h a - - - early", "<13>1 9999-12-31T23:59:59Z h a - - - late")
    server.send(b"gr\xfc\xdf \\.\n")
    assert postgres.messages(5) == [r"a\x00b", "numbers", "early", "late", r"gr\xfc\xdf \."]
    texts, numbers, early, late, _ = postgres.rows()
    assert texts["fields"] == {"nul": r"\x00", "in": [r"\x00"], "not": r"\u0000", "half": "\ufffd"}
    assert numbers["fields"] == {"big": "1e999999", "small": ["-1E-99999"], "long": digits,
                                 "ok": 1500}
    assert (early["time"][:4], late["time"][:4]) == ("0001", "9999")


def test_a_row_that_an_added_index_or_constraint_refuses_is_set_aside(server, postgres):
    start_with_tables(server, postgres)
    postgres.run("CREATE INDEX ON records (message);"
                 "ALTER TABLE records ADD CHECK (message <> 'forbidden')")
    too_long = json.dumps([number ** 7 for number in range(5000)]).strip("[]")
    server.send_lines(*numbered(50), "x" + too_long, "between", "forbidden", "last")
    assert postgres.messages(53) == ["first", *numbered(50), "between", "last"]
    assert postgres.column("SELECT left(message, 4) FROM logpond_refused") == ["x0, ", "forb"]
    server.wait_to_say("sets a record aside in the table logpond_refused")


def test_restarts_and_crashes_under_load_leave_each_record_once(server, postgres):
    # Without the sink's own setting, a crash would lose commits that it was told of.
    postgres.run("ALTER DATABASE postgres SET synchronous_commit = off")
    server.start(postgres.sink())
    sent = []
    for how in signal.SIGQUIT, signal.SIGINT, None, signal.SIGQUIT:
        stored = len(sent)
        sent += numbered(60_000, f"round {stored}")
        server.send_lines(*sent[stored:])
        wait_until(lambda: postgres.count() > stored)
        if how:
            postgres.stop(how)
            postgres.start()
        else:
            server.kill()
            server.start()
    server.send_lines("last")
    assert postgres.messages(len(sent) + 1) == [*sent, "last"]


def test_servers_that_start_together_share_one_table(postgres, tmp_path_factory):
    servers = [Server(tmp_path_factory.mktemp("server")) for _ in range(3)]
    try:
        postgres.freeze()
        for number, server in enumerate(servers):
            server.start(postgres.sink())
            server.send_lines(*numbered(5000, f"from {number}"))
        postgres.thaw()
        stored = postgres.messages(15_000)
    finally:
        for server in servers:
            if server.process:
                server.stop()
    for number, server in enumerate(servers):
        prefix = f"from {number}"
        assert [text for text in stored if text.startswith(prefix)] == numbered(5000, prefix)
        assert not server.said("PostgreSQL says")


def test_a_commit_whose_answer_is_lost_is_not_repeated(server, postgres):
    with CommitBreaker(postgres.port) as proxy:
        proxy.release()
        server.start(postgres.sink(port=proxy.port))
        server.send_lines("once")
        server.wait_to_say("lost the connection")
        server.send_lines("next")
        assert postgres.messages(2) == ["once", "next"]


def test_a_new_connection_waits_for_a_commit_that_is_still_on_its_way(server, postgres):
    with CommitBreaker(postgres.port) as proxy:
        server.start(postgres.sink(port=proxy.port))
        server.send_lines("once")
        wait_until(lambda: postgres.column("SELECT pid FROM pg_locks WHERE NOT granted"))
        proxy.release()
        server.send_lines("next")
        assert postgres.messages(2) == ["once", "next"]


def test_a_connection_that_is_lost_before_the_commit_holds_nothing_up(server, postgres):
    with CommitBreaker(postgres.port, b"UPDATE logpond_cursors") as proxy:
        server.start(postgres.sink(port=proxy.port))
        server.send_lines("once")
        assert postgres.messages(1) == ["once"] and proxy.broken.is_set()
        proxy.release()
        server.send_lines("next")
        assert postgres.messages(2) == ["once", "next"]


def test_keep_drops_old_days_but_does_not_wait_for_a_reader(server, postgres):
    start_with_tables(server, postgres)
    old = {add_day(postgres, 9), add_day(postgres, 5)}
    add_day(postgres, 1)
    with subprocess.Popen(postgres.psql_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          **postgres.options) as reader:
        reader.stdin.write(b"BEGIN; SELECT count(*) FROM records;\n")
        reader.stdin.flush()
        assert reader.stdout.readline() == b"4\n"
        server.reload(postgres.sink(), "keep = 3d")
        server.wait_to_say("cannot drop old records yet")
        server.send_lines("meanwhile")
        assert postgres.messages(5)[-1] == "meanwhile"
    server.restart()
    wait_until(lambda: not old & set(postgres.column(PARTITIONS)))
    assert postgres.messages() == ["first", "1 days old", "meanwhile"]


def test_a_partition_that_has_gone_is_made_again(server, postgres):
    start_with_tables(server, postgres)
    postgres.run(f"DROP TABLE {postgres.column(PARTITIONS)[0]}")
    server.send_lines("second")
    assert postgres.messages(1) == ["second"]


def test_a_database_that_does_not_suit_is_refused_and_records_wait(server, postgres):
    postgres.run("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    server.start(postgres.sink(database="latin"))
    server.send_lines("patient")
    server.wait_to_say("encoding is LATIN1.*createdb")

    postgres.run("CREATE TABLE records (title text)")
    server.restart(postgres.sink())
    server.wait_to_say('"records" that logpond did not make')

    postgres.run("CREATE TABLE logpond_schema AS SELECT 2 AS version")
    server.restart()
    server.wait_to_say('version "2".*upgrade logpond')

    postgres.run("DROP TABLE records, logpond_schema")
    assert postgres.messages(1) == ["patient"]


def test_a_reload_takes_a_changed_password_and_never_shows_it(server, postgres):
    postgres.run(f"CREATE USER guarded PASSWORD '{PASSWORD}';"
                 "ALTER DATABASE postgres OWNER TO guarded")
    (server.folder / "password").write_text("s3cret but wrong\n")
    server.start(postgres.sink(user="guarded:s3cret"), "password-file = password")
    server.send_lines("let in")
    server.wait_to_say("password authentication failed")
    shown = json.dumps(server.status()) + logpond("check", "-c", server.config).stdout
    (server.folder / "password").write_text(f"{PASSWORD}\n")
    server.reload()
    assert postgres.messages(1) == ["let in"]
    assert "s3cret" not in shown + server.stderr.read_text()


def test_a_credential_is_needed_to_serve_but_not_to_check(server, postgres):
    server.configure("[sink db]\ntype = postgresql\nurl-credential = database")
    outside = {"CREDENTIALS_DIRECTORY": ""}
    logpond("check", "-c", server.config, env=outside)
    server.launch(env=outside)
    assert server.wait() != 0
    assert server.said(r"\$CREDENTIALS_DIRECTORY is not set.*LoadCredential=database:PATH")

    (server.folder / "database").write_text(postgres.url())
    server.start(env={"CREDENTIALS_DIRECTORY": server.folder})
    server.send_lines("trusted")
    assert postgres.messages(1) == ["trusted"]


@pytest.mark.parametrize("url", [
    "postgresql://me:s3cret@[::1/logs", "postgresql://me:a@s3cret@127.0.0.1/logs",
    "postgresql://me:s3cret/a@127.0.0.1/logs", "postgresql://me:1/s3cret@127.0.0.1/logs",
    "postgresql://me:s3cret%zz@127.0.0.1/logs", "mysql://me:s3cret@127.0.0.1/logs",
    "host=127.0.0.1 password=a s3cret"])
def test_a_malformed_url_is_refused_and_not_shown(server, url):
    server.configure(f"[sink db]\ntype = postgresql\nurl = {url}")
    said = logpond("check", "-c", server.config, status=2).stderr
    assert "URL is malformed" in said and "s3cret" not in said
