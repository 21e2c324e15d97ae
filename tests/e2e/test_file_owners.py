"""Two writers that meet in one file: sinks, servers, databases and links."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import (UNPRIVILEGED, LOGPOND, Server, as_lines, messages, numbered, read_lines,
                     read_rows, run, wait_for, wait_until)
from test_file_retention import HOSTS, deliver, everything, named
from test_rotation import files, from_host, history

ROTATING = ["rotate-size = 4K", "compress = gzip"]


@pytest.fixture
def second(server, tmp_path_factory):
    """Another server, whose `logs` is the first one's."""
    other = Server(tmp_path_factory.mktemp("second"))
    (server.folder / "logs").mkdir()
    (other.folder / "logs").symlink_to(server.folder / "logs")
    yield other
    if other.process:
        other.stop()


def stop_when_compressed(*servers):
    for server in servers:
        wait_until(server.is_caught_up)
    wait_until(lambda: not any(name.endswith("Z") for name in files(servers[0])))
    for server in servers:
        server.stop()


@pytest.mark.parametrize("path, settings", [
    ("logs/w{app}.log", ROTATING), ("logs/w{app}.log", []), ("link/{host}.log", ROTATING),
    ("logs/../logs/{host}.log", ROTATING), ("link/wapp.log", ROTATING), ("link/wapp.log", [])])
def test_two_sinks_that_name_one_file_lose_nothing(server, path, settings):
    (server.folder / "logs").mkdir()
    (server.folder / "link").symlink_to("logs")
    server.start(named("a", *ROTATING, "match = first"),
                 named("b", *settings, "match = second", path=path))
    for part in range(10):
        server.send_lines(*from_host("wapp", *numbered(300, f"first {part}"),
                                     *numbered(300, f"second {part}")))
    stop_when_compressed(server)
    assert everything(server) == sorted(text for word in ("first", "second") for part in range(10)
                                        for text in numbered(300, f"{word} {part}"))
    assert server.said("runs into the file of")


def test_a_closed_file_stays_its_sinks(server):
    logs = server.folder / "logs"
    server.start(named("short", "keep = 1s", "match = severity = notice"),
                 named("errors", "match = severity = err", path="logs/{host}-errors.log"))
    server.send_lines("<11>Mar  4 05:06:07 web1 app: for good")
    server.catch_up()
    server.restart()
    deliver(server, "web1-errors", "for a second")
    wait_until(lambda: files(server) == ["web1-errors.log"])
    assert read_lines(logs / "web1-errors.log") == ["for good"]


def test_a_sender_cannot_take_another_sinks_overflow_file(server):
    server.start(named("a", *ROTATING, "match = first"),
                 named("b", *ROTATING, "match = second", "max-files = 1", path="logs/b{host}.log"))
    deliver(server, "b.overflow", "first")
    server.send_lines(*from_host("x", "second 1"), *from_host("y", "second 2"))
    server.kill()
    server.start()
    server.finish()
    assert history(server, "b.overflow.log") == ["first"]
    assert history(server, "b.overflow.2.log") == ["second 2"]


@pytest.mark.parametrize("path", [HOSTS, "logs/all.log"])
def test_two_servers_with_one_folder_lose_and_double_nothing_through_crashes(server, second, path):
    sent = []
    for each in (server, second):
        each.start(named("out", *ROTATING, path=path))
    for turn in range(4):
        victim, survivor = (server, second) if turn % 2 else (second, server)
        for each, word in ((survivor, "before"), (victim, "last")):
            sent += numbered(700, f"{word} {turn}")
            each.send_lines(*from_host("web1", *sent[-700:]))
        victim.kill()
        sent += numbered(700, f"meanwhile {turn}")
        survivor.send_lines(*from_host("web1", *sent[-700:]))
        victim.start()
    stop_when_compressed(server, second)
    assert everything(server) == sorted(sent)


def test_a_server_that_has_stopped_leaves_its_paths_to_the_next(server, second):
    for each, text in ((server, "one"), (second, "two")):
        each.start(named("out", *ROTATING))
        each.send_lines(*from_host("web1", text))
        each.finish()
    assert history(server, "web1.log") == ["one", "two"]


def test_one_servers_keep_spares_the_lines_of_another_that_has_stopped(server, second):
    server.start(named("out"))
    server.send_lines(*from_host("web1", "for good"))
    server.finish()
    second.start(named("out", "keep = 1s"))
    deliver(second, "web1", "for a second")
    wait_until(lambda: len(files(server)) == 1)
    assert history(server, "web1.log") == ["for good"]


@pytest.mark.parametrize("names", ["abcd", "abab"])
def test_a_renamed_sink_finishes_its_backlog_before_its_successor_writes(server, names):
    sent = numbered(60_000)
    server.start(named("a", "rotate-size = 4K"))
    for number in range(3):
        server.send_lines(*from_host("web1", *sent[number * 20_000:][:20_000]))
        server.reload(named(names[number], "rotate-size = 4K"))
        server.reload(named(names[number + 1], "rotate-size = 4K"))
    wait_until(lambda: read_lines(server.folder / "logs/web1.log")[-1:] == sent[-1:])
    assert history(server, "web1.log") == sent and not server.said("overflow")


def test_no_link_leads_a_sender_into_a_database_or_a_fixed_file(server):
    logs = server.folder / "logs"
    logs.mkdir()
    (server.folder / "link").symlink_to("logs")
    (server.folder / "fixed.log").touch()
    os.link(server.folder / "fixed.log", logs / "hard")
    hosts = ["all.db", "all.db-wal", "all.db-journal", "hard", "other.db", "other.db-wal"]
    with closing(sqlite3.connect(logs / "other.db")) as other:
        other.execute("CREATE TABLE mine (x)")
    before = (logs / "other.db").read_bytes()
    server.start(named("out", path="logs/{host}"), "[sink rows]\ntype = sqlite\npath = link/all.db",
                 named("fixed", "match = nothing", path="fixed.log"))
    server.send(as_lines(from_host(host, host)[0] for host in hosts))
    server.finish()
    assert read_lines(logs / "out.overflow.log") == hosts
    assert messages(read_rows(logs / "all.db")) == hosts
    assert (logs / "other.db").read_bytes() == before and read_lines(logs / "hard") == []


@pytest.mark.parametrize("path", ["link/all.db", "logs/../logs/all.db-wal"])
def test_a_file_sink_on_a_database_is_refused_however_it_is_spelt(server, path):
    (server.folder / "link").symlink_to("logs")
    server.configure(named("out", path=path), "[sink rows]\ntype = sqlite\npath = logs/all.db")
    assert "the database of" in run(LOGPOND, "check", "-c", server.config, status=2).stderr


def test_a_file_that_is_renamed_after_a_crash_repeats_no_line(server):
    log = server.folder / "logs/all.log"
    server.start(named("out", path="logs/all.log"))
    deliver(server, "web1", "confirmed")
    server.send_lines(*numbered(100))
    wait_for(101, read_lines, log)
    server.kill()
    log.rename(log.with_name("all.log.1"))
    server.start()
    server.send_lines("later")
    server.finish()
    assert read_lines(log.with_name("all.log.1")) == ["confirmed", *numbered(100)]
    assert read_lines(log) == ["later"]


@pytest.mark.parametrize("setting, path, words", [("", "closed/sub/{host}.log", "closed"),
                                                  ("", "closed/all.log", "closed"),
                                                  ("group = 54321", HOSTS, "to group 54321")])
def test_check_refuses_what_a_start_refuses(server, setting, path, words):
    (server.folder / "closed").mkdir(0o500)
    server.configure(named("out", setting, path=path))
    for command in ("check", "serve"):
        result = run("sh", "-c", '! "$@"', "-", *UNPRIVILEGED, LOGPOND, command,
                     "-c", server.config)
        assert words in result.stderr
    assert not (server.folder / "logs").exists()


def test_a_folder_in_the_files_place_makes_only_its_sink_stuck(server):
    log = server.folder / "logs/all.log"
    log.mkdir(parents=True)
    server.start(named("out", path="logs/all.log"), named("other", path="other.log"))
    server.send_lines("one")
    server.wait_to_say('sink "out" is stuck')
    assert wait_for(1, read_lines, server.folder / "other.log") == ["one"]
    shutil.rmtree(log)
    assert wait_for(1, read_lines, log) == ["one"]


@pytest.mark.peers
def test_a_fixed_path_that_is_linked_to_a_busy_file_later_loses_nothing(server):
    logs = server.folder / "logs"
    server.start(named("a", *ROTATING, "match = first"),
                 named("b", "match = second", path="logs/fixed"))
    deliver(server, "web1", "first")
    (logs / "link").symlink_to("web1.log")
    (logs / "link").replace(logs / "fixed")
    server.send_lines("second")
    assert wait_for(1, read_lines, logs / "fixed.overflow.log") == ["second"]
    assert read_lines(logs / "web1.log") == ["first"]
