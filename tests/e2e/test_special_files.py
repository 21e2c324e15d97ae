"""A file sink whose path is a FIFO, a device or a standard stream."""

import os
import pty
import select
import socket
import tty

import pytest

from harness import JSON_SINK, TIMEOUT, as_lines, numbered, read_lines, wait_for, wait_until


def file_sink(path):
    return f"[sink special]\ntype = file\npath = {path}\nformat = {{message}}"


def open_reader(path):
    return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0)


def take(reader, size):
    data = b""
    while len(data) < size:
        assert select.select([reader], [], [], TIMEOUT)[0]
        data += (piece := reader.read(size - len(data)))
        assert piece
    return data


@pytest.fixture
def fifo(server):
    os.mkfifo(server.folder / "fifo")
    return server.folder / "fifo"


def test_a_fifo_with_no_reader_is_a_stuck_sink(server, fifo):
    server.start(file_sink(fifo))
    server.send_lines(*(sent := ["short", "x" * 200_000, "last"]))
    server.wait_to_say("is stuck.*no program is reading .*/fifo")
    with open_reader(fifo) as reader:
        assert take(reader, len(as_lines(sent))) == as_lines(sent)
        server.wait_to_say("has recovered")
        server.stop()
        assert reader.read() == b""


@pytest.mark.parametrize("leaver", ["reader", "both"])
def test_the_next_reader_starts_at_the_first_line_that_was_not_read_whole(server, fifo, leaver):
    with open_reader(fifo) as reader:
        server.start(file_sink(fifo))
        server.send_lines("one", "two", "three")
        assert take(reader, 6) == b"one\ntw"
        if leaver == "both":
            server.kill()
    if leaver == "both":
        server.start()
    server.wait_to_say("is stuck.*no program is reading")
    with open_reader(fifo) as reader:
        rest = take(reader, 4)
        if leaver == "both" and rest == b"one\n":  # the kill came before it looked
            rest = take(reader, 4)
        assert rest + take(reader, 6) == b"two\nthree\n"


def test_a_removed_sink_with_a_slow_reader_holds_up_no_rotating_sink_in_its_folder(server, fifo):
    rotating = "[sink all]\ntype = file\npath = all.log\nformat = {message}\nrotate-size = 1M"
    with open_reader(fifo) as reader:
        server.start(file_sink(fifo), rotating)
        server.send_lines(*(sent := numbered(4000)))
        wait_for(len(sent), read_lines, server.folder / "all.log")
        server.reload(rotating)
        server.send_lines("later")

        def has_arrived():
            reader.read(1)  # too little for the sink to finish, and too much for it to give up
            return read_lines(server.folder / "all.log") == [*sent, "later"]
        wait_until(has_arrived)


def test_a_slow_device_gets_every_line(server):
    master, slave = pty.openpty()
    tty.setraw(slave)
    with open(master, "rb", buffering=0) as paper, open(slave, "wb"):
        server.start(file_sink(os.ttyname(slave)), JSON_SINK)
        server.send_lines(*(sent := numbered(20_000)))
        server.records(len(sent))
        assert take(paper, len(as_lines(sent))) == as_lines(sent)
        server.finish()
    assert not server.said("behind")


def test_a_link_to_dev_null_takes_everything_and_is_never_rotated(server):
    (server.folder / "null.log").symlink_to(os.devnull)
    server.start(file_sink("null.log"), "rotate-size = 1K")
    server.send_lines(*numbered(1000))
    server.finish()
    assert server.said("took 1000 records")
    assert [path.is_symlink() for path in server.folder.glob("null*")] == [True]


def test_a_device_that_is_unplugged_is_awaited_and_not_made(server):
    path = "/dev/fd/9999"  # nothing can be made there, even if this fails
    server.start(file_sink(path))
    server.wait_to_say(f"is stuck.*cannot open {path}")


def test_dev_stdout_may_be_a_file_that_the_terminal_sink_shares(server):
    server.start(file_sink("/dev/stdout"), "[sink terminal]\ntype = terminal\nformat = {message}")
    server.send_lines(*(sent := numbered(5000)))
    assert sorted(wait_for(2 * len(sent), read_lines, server.stdout)) == sorted(2 * sent)


def test_dev_stdout_may_be_a_socket_as_under_the_journal(server):
    ours, theirs = socket.socketpair()
    with ours, theirs, ours.makefile("rb", buffering=0) as reader:
        server.start(file_sink("/dev/stdout"), stdout=theirs)
        server.send_lines("one")
        assert take(reader, 4) == b"one\n"
