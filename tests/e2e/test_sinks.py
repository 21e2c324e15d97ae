"""Which records each sink takes, and what it makes of them."""

import grp
import json
import os
import pty
import re
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from harness import (JSON_SINK, messages, numbered, pick, read_lines, read_rows, run,
                     wait_for, wait_until)

RECORD = "<36>1 2026-03-04T06:06:07.089+01:00 web1 sshd 42 - - hello"
RELAYED = "<36>1 2026-03-04T05:06:07.089000Z web1 sshd 42 - - hello"
DATABASE = "[sink database]\ntype = sqlite\npath = records.db"


def record(message, host="web1", app="app", severity=5):
    return f"<{8 + severity}>1 - {host} {app} - - - {message}"


def file_sink(name, *settings):
    return "\n".join([f"[sink {name}]", "type = file", f"path = {name}.log", "format = {message}",
                      *settings])


def syslog_sink(peer, *settings):
    return "\n".join(["[sink relay]", "type = syslog", f"to = {peer.url}", *settings])


def test_match_exclude_and_final_route_the_records(server):
    server.start(file_sink("before"),
                 "[sink noise]\ntype = discard\nfinal = yes",
                 "match = app in (ntpd, dhclient) and severity <= info",
                 file_sink("urgent", "match = severity >= warning"),
                 file_sink("web", "match = host = web*", "exclude = app = cron",
                           'exclude = message ~ "time(d )?out"', "final = yes"),
                 file_sink("rest"))
    sent = {"tick": {"app": "ntpd", "severity": 6}, "no clock": {"app": "ntpd", "severity": 3},
            "job": {"app": "cron"}, "timed out": {}, "served": {}, "query": {"host": "db1"}}
    server.send_lines(*(record(text, **details) for text, details in sent.items()))
    server.finish()
    assert {path.stem: read_lines(path) for path in server.folder.glob("*.log")} == {
        "before": list(sent), "urgent": ["no clock"], "web": ["no clock", "served"],
        "rest": ["job", "timed out", "query"]}
    assert server.said('sink "noise" took 1 record')


def test_every_kind_of_sink_filters(server, receiver):
    peer = receiver("tcp")
    match = 'match = peer = 127.0.0.0/8 and ("disk full" or fields.http.status >= 500)'
    server.start(file_sink("file", match), DATABASE, match,
                 syslog_sink(peer, "format = {message}", match),
                 "[sink terminal]\ntype = terminal\nformat = {message}", match)
    server.send_lines("disk fuller", "The Disk Full alarm", '<13>1 - h a - - [http status="99"] ok',
                      '<13>1 - h a - - [http status="503"] failed')
    server.finish()
    wanted = ["The Disk Full alarm", "failed"]
    assert read_lines(server.folder / "file.log") == read_lines(server.stdout) == wanted
    assert messages(read_rows(server.folder / "records.db")) == wait_for(2, peer.lines) == wanted


@pytest.mark.parametrize("format, line", [
    ("text", "2026-03-04T14:06:07.089000+09:00 web1 sshd[42]: hello"),
    ("pretty", "Mar  4 14:06:07.089 warning web1            sshd[42]           hello"),
    ("rfc5424", RELAYED),
    ("rfc3164", "<36>Mar  4 14:06:07 web1 sshd[42]: hello"),
    ("raw", RECORD),
    ("{severity} {msgid} {message}", "warning - hello"),
])
def test_a_format_is_the_same_in_every_sink(server, receiver, format, line):
    peer = receiver("tcp")
    setting = f"format = {format}"
    server.start("[sink file]\ntype = file\npath = out.log", setting,
                 syslog_sink(peer, setting), "framing = newline",
                 "[sink terminal]\ntype = terminal", setting, env={"TZ": "Asia/Tokyo"})
    server.send_lines(RECORD)
    assert wait_for(1, read_lines, server.folder / "out.log") == [line]
    assert wait_for(1, read_lines, server.stdout) == wait_for(1, peer.lines) == [line]


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_but_never_a_senders_escapes(server, env, coloured):
    master, slave = pty.openpty()
    with open(master, "rb") as screen, open(slave, "wb") as terminal:
        server.start("[sink terminal]\ntype = terminal", stdout=terminal,
                     env={"TERM": "xterm", **env})
        server.send_lines(record("\x1b[2Jwiped", severity=3))
        server.finish()
        terminal.write(b"\n")  # so that the read ends even if the server wrote nothing
        terminal.flush()
        line = screen.readline()
    assert rb"\x1b[2Jwiped" in line
    assert (b"\x1b[" in line) == coloured


def test_a_fixed_path_is_made_at_start_and_gets_one_text_line_a_record(server):
    server.start("[sink file]\ntype = file\npath = logs/new/all.log")
    log = server.folder / "logs/new/all.log"
    assert log.read_bytes() == b""
    server.send_datagram(f"{RECORD}\nagain".encode())
    assert wait_for(1, read_lines, log) == [
        r"2026-03-04T05:06:07.089000+00:00 web1 sshd[42]: hello\nagain"]


def test_a_file_is_added_to_and_never_replaced(server):
    log = server.folder / "old.log"
    log.write_text("earlier\n")
    with log.open() as follower:
        server.start(file_sink("old"))
        server.send_lines("later")
        wait_for(2, read_lines, log)
        assert follower.read() == "earlier\nlater\n"


def test_two_sinks_on_one_file_write_whole_lines(server):
    server.start(*(f"[sink {name}]\ntype = file\npath = both.log\nformat = {name} {{message}}"
                   for name in "ab"))
    server.send_lines(*numbered(20000))
    server.finish()
    assert sorted(read_lines(server.folder / "both.log")) == sorted(
        numbered(20000, "a record") + numbered(20000, "b record"))


def test_a_path_template_sorts_records_into_new_folders(server):
    server.start(JSON_SINK, "[sink hosts]\ntype = file\npath = logs/{host}/{date}/{app}.log",
                 "format = {message}")
    server.send_lines(record("1", "web1", "sshd"), record("2", "db1", "-"),
                      record("3", "web1", "sshd"))
    server.finish()
    logs, date = server.folder / "logs", server.records()[0]["received"][:10]
    assert {str(path.relative_to(logs)): read_lines(path) for path in logs.rglob("*.log")} == {
        f"web1/{date}/sshd.log": ["1", "3"], f"db1/{date}/-.log": ["2"]}


def test_a_senders_text_cannot_lead_a_path_out_of_its_folder(server):
    hosts = ["..", ".", "../..", "../outside", f"{server.folder}/outside", "a/b", ".hidden",
             "x\x7fy", "h" * 255]
    server.start("[sink hosts]\ntype = file\npath = top/middle/logs/{host}/{app}.log",
                 "format = {message}")
    server.send_lines(*(record(number, host, "../app") for number, host in enumerate(hosts)))
    server.finish()
    logs = server.folder / "top/middle/logs"
    files = list(server.folder.rglob("*.log"))
    assert {(path.parent.parent, path.name) for path in files} == {(logs, "_._app.log")}
    assert not [path for path in logs.iterdir() if not re.fullmatch(r"[^.][ -~]*", path.name)]
    assert sorted(int(line) for path in files for line in read_lines(path)) == list(range(9))


def permissions(path):
    return stat.S_IMODE(path.stat().st_mode) & 0o777


@pytest.mark.parametrize("setting, file_mode, folder_mode",
                         [("", 0o640, 0o750), ("mode = 0664", 0o664, 0o775)])
def test_new_files_and_folders_get_the_mode_whatever_the_umask(server, setting, file_mode,
                                                               folder_mode):
    server.start("[sink hosts]\ntype = file\npath = logs/{host}/all.log", setting,
                 prefix=["sh", "-c", 'umask 077 && exec "$@"', "sh"])
    server.send_lines(RECORD)
    server.finish()
    log = server.folder / "logs/web1/all.log"
    assert (permissions(log), permissions(log.parent)) == (file_mode, folder_mode)


def test_new_files_and_folders_get_the_group(server):
    others = [group for group in grp.getgrall() if group.gr_gid != os.getegid()
              and (os.geteuid() == 0 or group.gr_gid in os.getgroups())]
    if not others:
        pytest.skip("this user is in only one group")
    server.start("[sink hosts]\ntype = file\npath = logs/{host}/all.log",
                 f"group = {others[0].gr_name}")
    server.send_lines(RECORD)
    server.finish()
    log = server.folder / "logs/web1/all.log"
    assert log.stat().st_gid == log.parent.stat().st_gid == others[0].gr_gid


@pytest.mark.parametrize("scheme, settings, expected", [
    ("tcp", "framing = newline", f"{RELAYED}\n"),
    ("tcp", "", f"{len(RELAYED)} {RELAYED}"),
    ("udp", "", RELAYED),
    ("unix", "", "<36>Mar  4 05:06:07 sshd[42]: host=web1 hello"),
], ids=["tcp", "tcp-counted", "udp", "unix"])
def test_the_syslog_sink_keeps_the_header(server, receiver, scheme, settings, expected):
    peer = receiver(scheme)
    server.start(syslog_sink(peer, settings))
    server.send_lines(RECORD, RECORD)
    assert wait_for(2 * len(expected), peer.data).decode() == 2 * expected
    assert scheme == "tcp" or peer.datagrams() == [expected, expected]


def test_the_syslog_sink_reconnects(server, receiver):
    peer = receiver("tcp")
    server.start(syslog_sink(peer, "format = {message}"))
    server.send_lines("before")
    wait_for(1, peer.lines)
    peer.hang_up()
    server.send_lines("after")
    wait_until(lambda: "after" in peer.lines())
    # TCP cannot tell whether a receiver that hung up had read the last record.
    assert peer.lines() in (["before", "after"], ["before", "before", "after"])


def test_sqlite3_reads_the_json_fields_while_the_server_runs(server):
    server.start(DATABASE, JSON_SINK)
    database = server.folder / "records.db"
    server.send_lines("<165>1 - web1 shop 42 SALE [order id=\"7\"] it's'); DROP TABLE records; --")
    wait_for(1, read_rows, database)
    [row] = json.loads(run("sqlite3", "-json", database, "SELECT * FROM records").stdout)
    row["fields"] = json.loads(row["fields"])
    [expected] = server.records(1)
    assert len(expected) == 12
    assert pick(row, *expected) == tuple(expected.values())
    mode, version = run("sqlite3", database,
                        "PRAGMA journal_mode; PRAGMA user_version").stdout.split()
    assert mode == "wal" and int(version) >= 1


def store(server, *lines):
    server.send_lines(*lines)
    wait_until(server.is_caught_up)


@pytest.mark.parametrize("then", ["write", "reload", "restart", "kill"])
def test_a_database_that_is_moved_keeps_its_newest_rows(server, then):
    database, old = server.folder / "all.db", server.folder / "old.db"
    server.start("[sink rows]\ntype = sqlite\npath = all.db")
    store(server, "one")
    database.rename(old)
    if then == "kill":
        server.kill()
        server.start()
        Path(server.wait_to_say(r"what is now (\S+);")[1]).rename(f"{old}-wal")
    elif then != "write":
        getattr(server, then)()
    store(server, "two")
    server.stop()
    assert messages(read_rows(old)) == ["one"]
    assert messages(read_rows(database))[-1] == "two"


def test_a_database_that_two_sinks_share_can_be_replaced(server):
    database, old, backup = (server.folder / name for name in ("all.db", "old.db", "backup"))
    server.start(*(f"[sink {name}]\ntype = sqlite\npath = all.db\nmatch = {name}" for name in "ab"))
    store(server, "a 1")
    server.stop()
    backup.write_bytes(database.read_bytes())
    server.start()
    store(server, "a 2")
    database.rename(old)
    backup.rename(database)
    store(server, "a 3")
    store(server, "b 4")
    server.stop()
    assert messages(read_rows(old)) == ["a 1", "a 2"]
    assert messages(read_rows(database)) == ["a 1", "a 2", "a 3", "b 4"]


def test_a_stop_leaves_every_row_in_the_main_file_although_a_reader_is_connected(server):
    database, copy = server.folder / "all.db", server.folder / "copy.db"
    server.start("[sink rows]\ntype = sqlite\npath = all.db")
    store(server, "one")
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as reader:
        reader.execute("SELECT * FROM records").fetchall()
        server.stop()
    copy.write_bytes(database.read_bytes())
    assert messages(read_rows(copy)) == ["one"]


def test_the_log_that_a_linked_database_left_is_kept(server):
    target, old = server.folder / "target.db", server.folder / "old.db"
    target.touch()
    (server.folder / "all.db").symlink_to(target)
    server.start("[sink rows]\ntype = sqlite\npath = all.db")
    store(server, "one")
    server.kill()
    target.rename(old)
    target.touch()
    server.start()
    Path(server.wait_to_say(r"what is now (\S+);")[1]).rename(f"{old}-wal")
    assert messages(read_rows(old)) == ["one"]
