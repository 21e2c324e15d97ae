"""`logpond tail`."""

import os
import pty
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (SANITIZED, TIMEOUT, as_lines, freeze, frozen, logpond, noise, numbered,
                     read_lines, wait_for, wait_until)
from tails import tail_threads

DISCARD = "[sink nowhere]\ntype = discard\n"
SMALL_SPOOL = "[server]\nspool-size = 2M\n"
HELD = (".seg (deleted)", ".spare (deleted)", ".spare")


def unnamed_bytes(server):
    """The size of the delivered segments that the server keeps open."""
    total = 0
    for link in Path(f"/proc/{server.process.pid}/fd").iterdir():
        try:
            total += link.stat().st_size if os.readlink(link).endswith(HELD) else 0
        except FileNotFoundError:
            pass
    return total


def accounted_for(reader):
    return len(reader.lines()) + reader.missed()


def test_it_follows_the_matches_from_now_on(server, tail):
    server.start(DISCARD)
    server.send_lines("<11>earlier")
    reader = tail("-f", "severity >= err\nor wanted", format="{severity} is {message}")
    server.send_lines("<11>bad", "<14>dull", "<14>wanted")
    assert reader.lines(2) == ["err is bad", "info is wanted"]
    assert reader.said() == []


@pytest.mark.parametrize("format", ["json", "text", "pretty", "rfc5424", "rfc3164", "raw"])
def test_it_prints_what_a_file_in_that_format_holds(server, tail, format):
    server.start(f"[sink a]\ntype = file\npath = a\nformat = {format}")
    reader = tail(format=format)
    server.send(b'<11>1 - web1 shop 1 - [a b="c"] \x1b[2J M\xfcller\n{"message": "a\\nb"}\n')
    assert reader.lines(2) == wait_for(2, read_lines, server.folder / "a")


def test_it_takes_the_stages_that_give_records(server, tail):
    server.start(DISCARD)
    server.send_lines("took=900 a", "took=800 b", "took=1 c")
    reader = tail("-n", 1, "took | extract pairs | where took > 500", format="{fields.took}")
    assert reader.lines(1) == ["800"]
    table = tail("-n", 1, "| where c", format="csv")
    server.send_lines("took=2", "took=700")
    assert reader.lines(2) == ["800", "700"]
    assert [line.split(",")[10] for line in table.lines(2)] == ["message", "took=1 c"]
    refusal = logpond("tail", "-c", server.config, "| top 3 host", status=2).stderr
    assert "column 3" in refusal and "logpond search" in refusal


@pytest.mark.parametrize("count, expected", [(2, [6, 8]), (5, [0, 2, 4, 6, 8]),
                                             (99, [0, 2, 4, 6, 8]), (0, [])])
def test_the_last_matches_come_first(server, tail, count, expected):
    server.start(DISCARD)
    server.send_lines(*(f"{'odd' if number % 2 else 'even'} {number}" for number in range(10)))
    reader = tail("-n", count, "even")
    server.send_lines("even now")
    assert reader.lines(len(expected) + 1) == [f"even {number}" for number in [*expected, "now"]]


def test_little_is_kept_with_no_follower_but_enough_to_look_back(server, tail):
    server.start(DISCARD)
    lines = numbered(44_000, "x" * 1000)
    server.send_lines(*lines)
    wait_until(lambda: unnamed_bytes(server) <= 16 << 20)
    reader = tail("-n", 7000)
    assert reader.lines(7000) == lines[-7000:]


def test_a_burst_of_a_million_is_kept_for_a_reader_that_is_behind(server, tail):
    server.start(DISCARD)
    reader = tail()
    freeze(reader.process)
    count = 400_000 if SANITIZED else 1_000_000  # either is more than is kept for no reader
    burst = as_lines(numbered(count, "a record of a length that is usual in a log"))
    server.send(burst)
    reader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: reader.stdout.stat().st_size >= len(burst) or reader.said())
    assert reader.said() == []
    is_whole = reader.stdout.read_bytes() == burst
    assert is_whole
    wait_until(lambda: unnamed_bytes(server) <= 16 << 20)


def test_a_stopped_reader_holds_up_nothing_and_is_told_what_it_missed(server, tail):
    server.start(SMALL_SPOOL, DISCARD)
    reader = tail()
    freeze(reader.process)
    lines = numbered(20_000, "x" * 400)
    for sent in range(500, len(lines) + 1, 500):
        server.send_lines(*lines[sent - 500:sent])
        wait_until(lambda: server.status()["sinks"][0]["backlog"] == 0)
    wait_until(lambda: unnamed_bytes(server) <= 2 << 20)
    assert not server.said("full")

    reader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: reader.lines()[-1:] == lines[-1:])
    assert reader.missed() > 0 and accounted_for(reader) == len(lines)


def test_what_waits_for_a_reader_gives_way_on_a_full_disk(server, tail):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this machine allows no private mounts")
    spool = server.folder / "state" / "spool"
    spool.mkdir(parents=True)
    server.start(DISCARD, prefix=["unshare", "-rm", "sh", "-c",
                                  'mount -t tmpfs -o size=64m none "$0" && exec "$@"', spool])
    reader = tail()
    freeze(reader.process)
    server.send_lines(*numbered(12_000, "x" * 1000))
    wait_until(lambda: unnamed_bytes(server) > 7 << 20)

    # Otherwise it could let go of those segments early, and the filler would take their room too.
    path = f"/proc/{server.process.pid}/root{spool}/filler"
    with frozen(server.process), open(path, "wb", buffering=0) as filler:
        with pytest.raises(OSError, match="No space"):
            while True:
                filler.write(bytes(1 << 20))
    server.send_lines(*numbered(100, "y" * 1000), "last")
    assert not server.said("warning|error")
    reader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: reader.lines()[-1:] == ["last"])
    assert reader.missed() > 0 and accounted_for(reader) == 12_101


def test_thinned_records_count_as_missed(server, tail):
    server.start(SMALL_SPOOL, "[sink dead]\ntype = syslog\nto = unix://%s\nmatch = rare"
                 % (server.folder / "absent"))
    reader = tail()
    freeze(reader.process)
    lines = [f"{'common' if number % 10 else 'rare'} {number} {'x' * 400}"
             for number in range(10_000)]
    server.send_lines(*lines)
    reader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: reader.lines()[-1:] == lines[-1:])
    assert reader.missed() > 0 and accounted_for(reader) == len(lines)
    assert set(lines[::10]) <= set(reader.lines())


def test_a_stopped_reader_holds_up_no_stop_and_hears_from_the_next_server(server, tail):
    server.start(DISCARD)
    reader = tail()
    freeze(reader.process)
    server.send_lines(*numbered(20_000, noise(100)))
    server.catch_up()
    server.restart()
    server.send_lines("after")
    reader.process.send_signal(signal.SIGCONT)
    wait_until(lambda: reader.lines()[-1:] == ["after"])
    assert reader.missed() > 0 and accounted_for(reader) == 20_001


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_carries_on_across_restarts_with_no_gap_and_no_repeat(server, tail, end):
    server.start(DISCARD)
    reader = tail("-n", 5)
    sent = []
    # A stop hardly waits for a reader, so there the rest must fit in the socket's buffer.
    count = 2000 if end == "stop" else 30_000
    for run in range(3):
        if run:
            reader.lines(len(sent) - count + 1)  # it can be one restart behind, and not two
            getattr(server, end)()
            server.start()
        lines = numbered(count, f"run {run}")
        server.send_lines(*lines)
        sent += lines
        wait_until(lambda: tail_threads(server) == 1)
    assert reader.lines(len(sent)) == sent
    assert len(reader.said()) == 2 and all("has stopped" in line for line in reader.said())


def test_a_new_spool_is_followed_from_its_start(server, tail):
    server.start(DISCARD)
    reader = tail()
    server.stop()
    shutil.rmtree(server.folder / "state")
    server.start()
    server.send_lines("anew")
    assert reader.lines(1) == ["anew"]
    assert "may have missed" in reader.said()[-1]


def test_it_gets_the_unfinished_line_that_a_stop_makes_a_record(server, tail):
    server.start(DISCARD)
    reader = tail()
    with server.connect() as client:
        client.sendall(b"whole\nunfinished")
        reader.lines(1)
        server.stop()
    assert reader.lines(2) == ["whole", "unfinished"]


@pytest.mark.parametrize("server_is_up", [True, False])
def test_it_ends_quietly_on_a_closed_pipe_though_nothing_more_comes(server, tail, server_is_up):
    server.start(DISCARD)
    reader = tail(stdout=subprocess.PIPE)
    server.send_lines("one")
    assert reader.process.stdout.readline() == b"one\n"
    if not server_is_up:
        server.stop()
    reader.process.stdout.close()
    assert reader.process.wait(TIMEOUT) == 0
    assert [line for line in reader.said() if "has stopped" not in line] == []


def test_the_number_of_tails_is_bounded_and_one_that_leaves_makes_room(server, tail):
    server.start(DISCARD)
    readers = [tail("never") for _ in range(32)]
    assert "32 tails" in logpond("tail", "-c", server.config, status=1).stderr
    assert server.status()["healthy"]
    readers[0].close()
    wait_until(lambda: tail_threads(server) == 31)
    reader = tail()
    server.send_lines("room")
    assert reader.lines(1) == ["room"]


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_goes_by_the_clients_terminal(server, tail, env, coloured):
    server.start(DISCARD)
    ours, theirs = pty.openpty()
    with open(ours, "rb") as terminal, open(theirs, "wb") as device:
        tail(format=None, stdout=device, env=env)
        plain = tail(format=None)
        server.send_lines("<11>red")
        assert (b"\x1b[" in terminal.readline()) == coloured
    assert re.fullmatch(r"[^\x1b]*err[^\x1b]*red", plain.lines(1)[0])


@pytest.mark.parametrize("arguments, status, complaint", [
    (["severity >= wrning"], 2, "column 13"),
    (["--format", "jsn"], 2, "json"),
    (["-n", "many"], 2, "whole number"),
    (["-n"], 2, "needs a value"),
    (["x" * 40_000], 2, "shorten"),
    ([], 1, "not running"),
], ids=["filter", "format", "count", "no count", "length", "no server"])
def test_a_mistake_is_named_before_the_server_is_looked_for(server, arguments, status, complaint):
    server.configure(DISCARD)
    result = logpond("tail", "-c", server.config, *arguments, status=status)
    assert complaint in result.stderr and result.stdout == ""
