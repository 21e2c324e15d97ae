"""`logpond import`: what it reads, and that it stores each line once."""

import bz2
import calendar
import fcntl
import gzip
import json
import lzma
import os
import pty
import re
import select
import shlex
import shutil
import signal
import sqlite3
import subprocess
import termios
import time

import pytest

from harness import (LOGPOND, as_lines, environment, logpond, messages, noise, numbered, pick,
                     read_json, read_lines, read_rows, size_of, wait_for, wait_until)

STORE = "[sink records]\ntype = store\npath = records\n"


class Importer:
    def __init__(self, server):
        self.server = server
        self.folder = server.folder / "logs"
        self.folder.mkdir()
        server.configure(STORE)

    def write(self, name, data, age="2024-03-05"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(data if isinstance(data, bytes) else as_lines(data))
        if age:
            os.utime(path, (calendar.timegm(time.strptime(age, "%Y-%m-%d")),) * 2)
        return path

    def run(self, *arguments, **options):
        return logpond("import", "-c", self.server.config, *arguments, **options)

    def size(self):
        return size_of((self.server.folder / "records").rglob("*"))

    def lines(self, format):
        return logpond("search", "-c", self.server.config, "--sink", "records", "--limit", "0",
                       "--format", format).stdout.splitlines()

    def records(self):
        return [json.loads(line) for line in self.lines("json")]

    def timed(self):
        """Each record's message, and its time to the second."""
        return {record["message"]: record["time"][:19] for record in self.records()}


@pytest.fixture
def importer(server):
    return Importer(server)


def test_plain_logs_get_their_time_and_app_and_keep_their_traces(importer):
    trace = ["java.io.IOException: gone", "\tat a.B.c(B.java:1)", "Caused by: x", "\t... 3 more"]
    python = ["Traceback (most recent call last):", '  File "a.py"', "shop.Broken: no", "",
              "During handling of the above exception:"]
    access = '::1 - - [04/Mar/2024:05:06:07 +0100] "GET / HTTP/1.1" 200 5'
    importer.write("shop.log.1", ["first", "2024-03-01 10:00:00,250 ERROR failed", *trace, "alone",
                                  "[Fri Mar 01 11:00:00 2024] [warn] slow", *python,
                                  "expires 2023-01-01 00:00:00"])
    importer.write("nginx/access.log", [access])
    importer.write("apt/history.log", ["Start-Date: 2024-02-02  14:36:25", "Install: jq", "  "])
    coloured = "\x1b[2m2024-02-03 04:05:06\x1b[0m started"
    importer.write("spring.log", [coloured])
    importer.write("web-01.log", ['{"ts":1709251200,"level":"error","msg":"json","host":"db"}',
                                  "2024-03-01T01:00:00Z stdout F hello",
                                  "2024-03-01T01:00:01Z shop.cart - WARNING - odd"])
    importer.write("syslog", ["Mar  1 02:00:00 gate untagged", "Mar  1 02:00:01 gate cron[7]: ran",
                              "2024-03-01T03:00:02.5+01:00 gate kernel: up"])
    result = importer.run(importer.folder)
    assert "Imported 15 records from 6 files" in result.stdout
    assert {r["message"]: (r["time"][5:22], r.get("host"), r.get("app"), r["severity"])
            for r in importer.records()} == {
        "first": ("03-05T00:00:00.00", None, "shop", "notice"),
        "\n".join(["ERROR failed", *trace]): ("03-01T10:00:00.25", None, "shop", "err"),
        "alone": ("03-01T10:00:00.25", None, "shop", "notice"),
        "\n".join(["[warn] slow", *python]): ("03-01T11:00:00.00", None, "shop", "warning"),
        "expires 2023-01-01 00:00:00": ("03-01T11:00:00.00", None, "shop", "notice"),
        access: ("03-04T04:06:07.00", None, "nginx", "notice"),
        "Start-Date: 2024-02-02  14:36:25": ("02-02T14:36:25.00", None, "apt", "notice"),
        "Install: jq": ("02-02T14:36:25.00", None, "apt", "notice"),
        coloured: ("02-03T04:05:06.00", None, "spring", "notice"),
        "json": ("03-01T00:00:00.00", "db", None, "err"),
        "stdout F hello": ("03-01T01:00:00.00", None, None, "notice"),
        "shop.cart - WARNING - odd": ("03-01T01:00:01.00", None, None, "warning"),
        "untagged": ("03-01T02:00:00.00", "gate", None, "notice"),
        "ran": ("03-01T02:00:01.00", "gate", "cron", "notice"),
        "up": ("03-01T02:00:02.50", "gate", "kernel", "notice")}
    advice = shlex.split(result.stdout.split("Try: logpond ")[1])
    assert "shop" in logpond(*advice).stdout


def test_a_missing_year_comes_from_the_age_of_the_file(importer):
    expected = {}

    def dated(*dates):
        lines = []
        for date in dates:
            day, _, host = date.partition(" ")
            message = f"line {len(expected)}"
            expected[message] = f"{day}T12:00:00"
            start = time.strftime("%b %e", time.strptime(day, "%Y-%m-%d"))
            lines.append(f"{start} 12:00:00 {host or 'web1'} app: {message}")
        return as_lines(lines)

    importer.write("a", dated("2019-12-31", "2020-01-01", "2019-12-31", "2020-02-29"), "2020-11-30")
    importer.write("b", dated("2020-06-15", "2020-12-15", "2021-06-15", "2021-12-15", "2022-11-01"),
                   "2022-11-02")
    importer.write("strays", dated("2021-07-04", "2021-01-01", "2021-07-04", "2021-03-03 cam1",
                                   "2021-07-05", "2021-01-01"), "2021-07-06")
    importer.write("c.gz", gzip.compress(dated("2018-05-05"), mtime=1526000000), age=None)
    importer.write("messages-20170102", dated("2016-12-26", "2017-01-01"), age=None)
    importer.write("d-2015-02-01.log", dated("2015-02-01", "2015-11-01"), age=None)
    importer.write("upgraded", dated("2019-09-09") + b"2020-04-04T12:00:00Z web1 app: new\n", None)
    importer.run(importer.folder)
    importer.run("--year", "2010", importer.write("e", dated("2010-12-01", "2011-01-05")))
    assert importer.timed() == {**expected, "new": "2020-04-04T12:00:00"}


def test_zones_come_from_the_configuration_or_the_option(importer):
    importer.server.configure(
        STORE, "[input main]\nlisten = tcp://127.0.0.1:0\ntimezone = Europe/Berlin",
        "[sender far]\npeer = 192.0.2.7\nhost = far1\ntimezone = Asia/Tokyo")
    importer.run(importer.write("a", [
        "Oct 29 01:50:00 web1 a: early", "Oct 29 02:10:00 web1 a: summer",
        "Oct 29 02:50:00 web1 a: late", "Oct 29 02:05:00 web1 a: winter",
        "Oct 29 12:00:00 far1 a: far", "2023-10-29 12:00:00 local"], "2023-10-30"))
    importer.run("--timezone", "-03:00", "--host", "h", "--app", "p", "--encoding", "CP1252",
                 importer.write("b", b"2023-10-29 12:00:00 gr\xfcn\n"))
    assert {message: when[8:16] for message, when in importer.timed().items()} == {
        "early": "28T23:50", "summer": "29T00:10", "late": "29T00:50", "winter": "29T01:05",
        "far": "29T03:00", "local": "29T12:00", "grün": "29T15:00"}
    assert pick(importer.records()[-1], "host", "app", "input") == ("h", "p", "import")


def test_what_logponds_own_sinks_wrote_comes_back(importer):
    server = importer.server
    formats = ["json", "text", "rfc5424", "rfc3164", "pretty"]
    server.start("[sink db]\ntype = sqlite\npath = old.db", *(
        f"[sink {name}]\ntype = file\npath = {name}.log\nformat = {name}" for name in formats))
    sent = ['<11>1 - web1 shop 12 ID [a b="c"] disk full', '<30>1 - db1 api - - - {"a":{"b":1}}',
            r'{"message":"two\nlines \u00fc","tags":[1],"o":{},"fields.x":"\""}', "bare line"]
    server.send_lines(*sent)
    wait_for(len(sent), read_rows, server.folder / "old.db")
    server.finish()
    original = read_json(server.folder / "json.log")
    for name in ["old.db", *formats]:
        server.configure(STORE.replace("= records", f"= {name}.store"))
        path = server.folder / (name if name == "old.db" else f"{name}.log")
        importer.run(path, path)
        records = importer.records()
        if name in ("old.db", "json"):
            assert records == original
            continue
        assert ([(r["time"][:19], r["host"], r.get("app"), r.get("pid")) for r in records] ==
                [(r["time"][:19], r["host"], r.get("app"), r.get("pid")) for r in original]), name
        assert (records[1]["fields"], records[3]["message"]) == ({"a.b": 1}, "bare line"), name


def test_no_record_is_received_in_the_future(importer):
    past, future = "2024-03-04T05:06:07.000000Z", "2999-03-04T05:06:07.000000Z"
    own = [json.dumps({"time": future, "received": when, "input": "main", "facility": "user",
                       "severity": "info", "message": when}, separators=",:")
           for when in (past, future)]
    path = importer.write("own.log", [*own, f"{future} web1 shop: foreign"])
    importer.run(path, path)
    kept, *others = importer.records()
    assert (kept["received"], len(others)) == (past, 2)
    assert all(past < record["received"] < record["time"] == future for record in others)


def test_a_database_that_is_still_written_gives_only_its_new_records(importer):
    server = importer.server
    server.start(STORE + "match = app = none", "[sink db]\ntype = sqlite\npath = old.db")
    for count in (2, 4):
        server.send_lines(*numbered(count)[-2:])
        wait_for(count, read_rows, server.folder / "old.db")
        assert "Imported 2 records" in importer.run(server.folder / "old.db").stdout
    assert importer.lines("{message}") == numbered(4)


def test_files_are_read_however_they_were_saved(importer):
    savers = {
        "gzip": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
        "zstd": lambda text: b"".join(
            subprocess.check_output(["zstd", "-c"], input=part.encode())
            for part in (text[:9], text[9:])),
        "xz": lambda text: lzma.compress(text.encode()),
        "bzip2": lambda text: bz2.compress(text.encode()),
        "lz4": lambda text: subprocess.check_output(["lz4", "-c"], input=text.encode()),
        "notepad": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
        "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        "big-endian": lambda text: gzip.compress(text.encode("utf-16-be")),
        "crashed": lambda text: b"\0" * 9000 + text.encode().replace(b"\n", b"\n\0\0\0"),
    }
    expected = []
    for name, save in savers.items():
        if name in ("zstd", "xz", "bzip2", "lz4") and not shutil.which(name):
            continue
        lines = [f"{name} says 🐟 {number}" for number in range(6000)]
        importer.write(f"with space/{name}", save("\n".join(lines) + "\n"))
        expected += lines
    importer.write("empty", b"")
    importer.write(".hidden", ["hidden"])
    importer.write("wtmp", b"\7\0\0\0pts/1" + b"\0" * 300)
    importer.write("system.journal", b"LPKSHHRH" + bytes(range(256)))
    importer.write("core", bytes(range(256)))
    sqlite3.connect(importer.folder / "other.db").execute("CREATE TABLE t(a)").connection.close()
    importer.write("long", ["x" * 3000000, "after"])
    result = importer.run(importer.folder, "-", input="piped\nunended")
    for cause in ("list of logins", "journalctl", "core: it is binary", "cut 1 over-long line",
                  "another program's"):
        assert cause in result.stderr
    records = importer.records()
    assert sorted(messages(records)) == sorted(
        [*expected, "x" * 2**20, "after", "piped", "unended"])
    assert [r["fields"] for r in records if "fields" in r] == [{"truncated": True}]


def test_a_file_is_stored_once_whatever_becomes_of_it(importer):
    lines = numbered(30000)
    whole = gzip.compress(as_lines(lines[:20000]))
    result = importer.run(importer.write("cut.gz", whole[:len(whole) // 2]), status=1)
    assert "cut short" in result.stderr
    kept = importer.lines("{message}")
    assert len(kept) > 5000 and kept == lines[:len(kept)]
    importer.run(importer.write("whole.gz", whole))
    live = importer.write("live", as_lines(lines[:25000]) + b"recor", age=None)
    with open(live, "ab"):
        assert "half written" in importer.run(live, live).stderr
    importer.write("live", as_lines(lines)[:-1])
    assert "Imported 5000 records" in importer.run(live).stdout
    importer.write("live.1", as_lines(lines).replace(b"\n", b"\r\n"))
    assert "4 files had been imported already" in importer.run(importer.folder, status=1).stdout
    assert "Imported 0" in importer.run("-", input=as_lines(lines).decode()).stdout
    alike = [lines[:22000] + numbered(9000, "other"), lines[:1] + ["third"]]
    for _ in range(2):
        importer.run(*(importer.write(f"alike{i}", text) for i, text in enumerate(alike)))
    assert sorted(importer.lines("{message}")) == sorted(lines + alike[0] + alike[1])


def test_bookmarks_tell_nothing_of_secrets_and_outlast_a_change_of_masks(importer):
    def log(secret, count):
        return [f"first password={secret} id=7", "then password:", f"  {secret}"] + [
            f"line {'x' * (number % 5)} id={number} password={secret}" for number in range(count)]

    def add(masks, lines):
        importer.server.configure(masks and f"[mask secrets]\n{masks}\n", STORE)
        return importer.run(importer.write("app.log", lines)).stdout

    def notes():
        """Those of the only frame, less the trailer, which has a random salt."""
        stored = next((importer.server.folder / "records").glob("imported-*")).read_bytes()
        return stored[-52 - int.from_bytes(stored[-40:-36], "little"):-52]

    passwords = 'find = password\npattern = "\\n  (\\w+)"'
    add(passwords, log("abcd", 30))
    first = notes()
    shutil.rmtree(importer.server.folder / "records")
    add(passwords, log("wxyz", 30))
    assert first and notes() == first
    assert "Imported 0" in add(passwords, log("wxyz", 30))
    assert "Imported 5 " in add(passwords, log("wxyz", 35))
    assert "Imported 5 " in add('pattern = "id=(\\d+)"', log("wxyz", 40))
    assert "Imported 5 " in add("", log("wxyz", 45))
    assert "Imported 5 " in add(passwords, log("wxyz", 50))
    assert len(importer.records()) == 52
    # The same masks tell it from a file whose lines are as long.
    assert "Imported 52 " in add(passwords, [line.replace("x ", "y ") for line in log("wxyz", 50)])


def test_a_folder_vouches_for_the_host_of_a_line_with_no_tag(importer):
    importer.run(importer.write("vm/new.log", ["2024-03-04T05:06:07.418162+00:00 vm new one",
                                               "2024-03-04T05:06:08.418162+00:00 not a host"]))
    assert importer.lines("{host}|{message}") == ["vm|new one", "-|not a host"]


def test_a_last_line_needs_no_end_once_its_writer_has_gone(importer):
    assert importer.run(importer.write("typed", b"one\ntwo", age=None)).stderr == ""
    importer.run(importer.write("typed", b"one\ntwo\nthree", age=None))
    assert importer.lines("{message}") == ["one", "two", "three"]


@pytest.mark.parametrize("start", ["", "Mar  1 10:{:02}:00 web1 app: "], ids=["plain", "syslog"])
def test_a_shorter_copy_adds_nothing_and_a_file_that_starts_alike_is_stored(importer, start):
    lines = ["banner"] + [start.format(number // 10) + f"line {number}" for number in range(500)]
    importer.run(importer.write("today", lines), importer.write("head", lines[:60], "2024-03-06"))
    importer.run(importer.write("backup.gz", gzip.compress(as_lines(lines[:300])), "2024-03-04"))
    importer.run(importer.write("torn", as_lines(lines[:200])[:-6]))
    assert len(importer.records()) == 501
    importer.run(importer.write("alike", lines[:50] + [start.format(5) + "other"] + lines[51:99]))
    assert len(importer.records()) == 600


def test_what_the_server_has_stored_is_not_imported_beside_it(importer):
    server = importer.server
    others = ["[sink db]\ntype = sqlite\npath = old.db", *(
        f"[sink {name}]\ntype = file\npath = {name}.log\nformat = {name}"
        for name in ("text", "json"))]
    sent = ['<11>1 - web1 shop 12 ID [a b="c"] disk full', r'{"message":"two\nlines\t\\ \u001b"}',
            '{"message":"paid","user":"Ann Lee"}', *["Mar  1 10:00:00 web1 app: again"] * 3]
    for sinks in (others, [STORE, *others]):
        server.start(*sinks)
        server.send_lines(*(re.sub("disk|two|paid", rf"\g<0>{len(sinks)}", line) for line in sent))
        wait_for(len(sent) * (len(sinks) - 2), read_rows, server.folder / "old.db")
        server.finish()
    expected = sorted(messages(read_json(server.folder / "json.log")))
    importer.run(server.folder / "old.db")
    assert "had 12 other records" in importer.run(server.folder / "text.log").stdout
    assert sorted(messages(importer.records())) == expected


def test_an_import_goes_on_after_a_signal_while_the_server_runs(importer):
    server = importer.server
    server.start(STORE, "[sink copy]\ntype = file\npath = copy.log")
    lines = numbered(200000)
    path = importer.write("big", lines)
    for how in (signal.SIGINT, signal.SIGKILL):
        before = importer.size()
        with subprocess.Popen([LOGPOND, "import", "-c", server.config, path],
                              env=environment()) as process:
            wait_until(lambda: importer.size() > before + 5000 or process.poll() is not None)
            process.send_signal(how)
    server.send_lines("live")
    importer.run(path)
    wait_until(server.is_caught_up)
    assert importer.lines("{message}") == lines + ["live"]
    server.stop()
    assert len(read_lines(server.folder / "copy.log")) == 1


def test_a_terminal_shows_progress(importer):
    ours, theirs = pty.openpty()
    with subprocess.Popen([LOGPOND, "import", "-c", importer.server.config, "-"], bufsize=0,
                          stdin=subprocess.PIPE, stderr=theirs, env=environment(TERM="xterm"),
                          start_new_session=True,
                          preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0)) as process:
        wait_until(lambda: process.stdin.write(b"line\n") and select.select([ours], [], [], 0)[0])
        assert b"importing: 0%" in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)


def test_what_retention_would_delete_is_left_for_a_later_import(importer):
    def days_ago(days):
        return time.strftime("%F %T ", time.gmtime(time.time() - days * 86400)) + f"aged {days}"

    path = importer.write("a", [days_ago(days) for days in (100, 50, 5, 60, 1)], age=None)
    for keep, left_out, stored in (("10d", 3, 2), ("70d", 1, 4), ("1y", 0, 5)):
        importer.server.configure(STORE + f"keep = {keep}")
        assert (f"left out {left_out} " in importer.run(path).stderr) == bool(left_out)
        assert len(importer.records()) == len(importer.timed()) == stored
    more = importer.write("b", [f"{number} {noise(20, number)}" for number in range(40000)])
    importer.server.configure(STORE + "keep-size = 256K")
    assert "raise keep-size" in importer.run(more, status=1).stderr
    assert 128 * 1024 < importer.size() <= 256 * 1024
    importer.server.configure(STORE)
    importer.run(more)
    assert len(importer.lines("{message}")) == 40005


def test_mistakes_come_with_their_fix(importer):
    path = importer.write("a", ["line"])
    assert "name the files" in importer.run(status=2).stderr
    assert 'mean "records"' in importer.run("--sink", "record", path, status=2).stderr
    assert "like 2025" in importer.run("--year", "25", path, status=2).stderr
    result = importer.run("missing", path, status=1)
    assert "missing" in result.stderr and "Imported 1 record " in result.stdout
    importer.server.configure("[sink out]\ntype = file\npath = out")
    assert "type = store" in importer.run(path, status=2).stderr
