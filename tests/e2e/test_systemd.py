"""What the server says to systemd and takes from it, with a notify socket of the test's own."""

import fcntl
import os
import shutil
import socket
import sys
import threading
from contextlib import suppress

import pytest
from harness import (JSON_SINK, LOGPOND, TIMEOUT, UNPRIVILEGED, logpond, messages, pick,
                     read_lines, run, wait_until)
from relp_client import RelpClient
from test_http_input import dial, status_on

# Moves the given descriptors to 3, 4, ... and becomes the server, as systemd's child does.
PASS_DESCRIPTORS = """import os, sys
count = int(os.environ["LISTEN_FDS"])
for place, fd in enumerate(sys.argv[1:count + 1]):
    os.dup2(int(fd), 3 + place)
    os.close(int(fd))
os.environ["LISTEN_PID"] = str(os.getpid())
os.execv(sys.argv[count + 1], sys.argv[count + 1:])"""


class Manager:
    """Hears notifications, and keeps a descriptor store."""

    def __init__(self, path):
        self.env = {"NOTIFY_SOCKET": path}
        self.heard = []
        self.store = []
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(str(path))
        self.thread = threading.Thread(target=self._listen)
        self.thread.start()

    def _listen(self):
        while (message := socket.recv_fds(self.socket, 4096, 256))[0] != b"END":
            fields = dict(line.split("=", 1) for line in message[0].decode().splitlines())
            for fd in message[1]:
                self.store.append((fields["FDNAME"], fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 500)))
                os.close(fd)
            if "FDSTOREREMOVE" in fields:
                self.empty(fields["FDNAME"])
            self.heard.extend(message[0].decode().splitlines())

    def catch_up(self):
        mark = f"MARK={len(self.heard)}"
        self.socket.sendto(mark.encode(), self.socket.getsockname())
        wait_until(lambda: mark in self.heard)

    def empty(self, only=None):
        for name, fd in [entry for entry in self.store if only in (None, entry[0])]:
            self.store.remove((name, fd))
            os.close(fd)

    def start(self, server, *parts):
        self.catch_up()
        names, fds = [name for name, _ in self.store], [fd for _, fd in self.store]
        server.start(*parts, prefix=[sys.executable, "-c", PASS_DESCRIPTORS, *map(str, fds)],
                     pass_fds=fds,
                     env={**self.env, "LISTEN_FDS": len(fds), "LISTEN_FDNAMES": ":".join(names)})

    def close(self):
        self.socket.sendto(b"END", self.socket.getsockname())
        self.thread.join()
        self.socket.close()
        self.empty()


@pytest.fixture
def manager(tmp_path_factory, server):
    manager = Manager(tmp_path_factory.mktemp("m") / "notify")
    yield manager
    if server.process:
        server.stop()
    manager.close()


def test_it_reports_each_change_of_state_and_feeds_the_watchdog(server, manager, receiver):
    dead = receiver("tcp", listening=False)
    server.start(f"[sink up]\ntype = syslog\nto = {dead.url}",
                 env={**manager.env, "WATCHDOG_USEC": 300_000})
    wait_until(lambda: "READY=1" in manager.heard)
    server.send_lines("hello")
    wait_until(lambda: any("records/s, 1 in all; sink up is stuck" in line
                           for line in manager.heard))
    wait_until(lambda: manager.heard.count("WATCHDOG=1") >= 3)
    server.reload()
    server.stop()
    manager.catch_up()
    assert [line for line in manager.heard if line.startswith(("READY", "RELOAD", "STOP"))] == [
        "READY=1", "RELOADING=1", "READY=1", "STOPPING=1"]


def test_a_server_that_cannot_listen_is_never_ready(server, manager):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        server.configure(f"[input main]\nlisten = tcp://127.0.0.1:{busy.getsockname()[1]}")
        logpond("serve", "-c", server.config, status=1, env=manager.env)
    manager.catch_up()
    assert "READY=1" not in manager.heard


def test_connections_and_unfinished_frames_survive_a_restart(server, manager, held_port):
    listen = f"[input main]\nlisten = tcp://127.0.0.1:{held_port} udp://127.0.0.1:{held_port}"
    manager.start(server, JSON_SINK, listen)
    server.send_lines("earlier")
    server.catch_up()  # so that the stop's few seconds need not cover the sink's first syncs
    with server.connect() as lines, server.connect() as counted, server.connect() as leaver, \
            RelpClient(server.connect()) as relp:
        lines.sendall(b"first\nhalf ")
        counted.sendall(b"13 <13>two\nli")
        leaver.sendall(b"last ")
        server.stop()
        assert relp.reply() == (0, b"serverclose", b"")
        assert messages(server.records()) == ["earlier", "first"]

        leaver.sendall(b"words")
        leaver.close()
        server.send_datagram(b"datagram meanwhile")
        with server.connect() as newcomer:
            newcomer.sendall(b"connected meanwhile\n")
        manager.start(server)
        lines.sendall(b"and half\n")
        counted.sendall(b"nes")
        assert sorted(messages(server.records(7))) == [
            "connected meanwhile", "datagram meanwhile", "earlier", "first", "half and half",
            "last words", "two\nlines"]
        lines.shutdown(socket.SHUT_WR)
        assert lines.recv(1) == b""  # so the store has let go of it


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_secret_that_spans_a_restart_is_masked(server, manager, held_port, comes_back):
    manager.start(server, JSON_SINK, "[mask cards]\nfind = card",
                  f"[input main]\nlisten = tcp://127.0.0.1:{held_port}")
    with server.connect() as client:
        client.sendall(b"paid 4111 1111 11")
        server.stop()
        assert b"4111 1111" not in (server.folder / "state/connections").read_bytes()
        if comes_back:
            client.sendall(b"11 1111\n")
        else:
            manager.catch_up()
            manager.empty()
        manager.start(server)
        assert messages(server.records(1)) == ["paid " + "*" * (19 if comes_back else 12)]


def test_an_unfinished_frame_becomes_a_record_if_its_connection_does_not_come_back(server, manager):
    manager.start(server, JSON_SINK)
    with server.connect() as client:
        client.sendall(b"never ended")
        server.stop()
        manager.catch_up()
        manager.empty()
    server.start()
    server.restart()
    [record] = server.records(1)
    assert pick(record, "message", "fields") == ("never ended", {"truncated": True})


@pytest.mark.parametrize("name", ["main", "renamed"])
def test_a_restart_ends_the_connections_that_it_bars(server, manager, held_port, name):
    listen = f"listen = tcp://127.0.0.1:{held_port}"
    manager.start(server, JSON_SINK, "[input main]", listen)
    with server.connect() as barred, socket.create_connection(
            server.address(), TIMEOUT, ("127.0.0.2", 0)) as allowed:
        barred.sendall(b"before\nhalf")
        server.stop()
        manager.start(server, JSON_SINK, f"[input {name}]", listen, "allow = 127.0.0.2")
        assert barred.recv(1) == b""
        allowed.sendall(b"allowed\n")
        assert sorted(pick(record, "message", "input") for record in server.records(3)) == [
            ("allowed", name), ("before", "main"), ("half", "main")]


@pytest.mark.peers
def test_activated_sockets_are_matched_to_inputs_by_address(server, held_port):
    assert shutil.which("systemd-socket-activate"), "run `make deps-all`"
    server.configure(JSON_SINK, f"[input late]\nlisten = tcp://127.0.0.2:{held_port}",
                     f"[input main]\nlisten = tcp://127.0.0.1:{held_port}")

    def knock():
        address = "127.0.0.1", held_port
        with suppress(OSError), socket.create_connection(address, TIMEOUT) as client:
            client.sendall(b"woke it\n")
            return True
    knocker = threading.Thread(target=wait_until, args=[knock])
    knocker.start()
    addresses = [f"--listen=127.0.0.{number}:{held_port}" for number in (1, 3, 2)]
    server.start(prefix=["systemd-socket-activate", *addresses])
    knocker.join()
    assert [(record["input"], record["message"]) for record in server.records(1)] == [
        ("main", "woke it")]
    assert server.said(f"activated socket tcp://127.0.0.3:{held_port} matches no input")


def test_diagnostics_carry_priorities_only_on_the_journal(server):
    server.stderr.touch()
    stream = "{0.st_dev}:{0.st_ino}".format(server.stderr.stat())
    server.start(JSON_SINK, "[input main]\nlisten = tcp://127.0.0.1:0\nmax-record = 64",
                 env={"JOURNAL_STREAM": stream})
    server.send_lines("x" * 100)
    server.wait_to_say("^<4>a record from")
    assert server.said('^<6>input "main"')
    assert logpond("nonsense", status=2, env={"JOURNAL_STREAM": stream}).stderr[:8] == "logpond:"


def test_a_forbidden_path_names_the_drop_in(server):
    (server.folder / "locked").mkdir(0o500)
    server.configure("[sink out]\ntype = file\npath = locked/all.log")
    said = run(*UNPRIVILEGED, LOGPOND, "serve", "-c", server.config, status=1,
               env={"INVOCATION_ID": "1"}).stderr
    assert f"ReadWritePaths={server.folder}/locked" in said and "logpond.service.d" in said


@pytest.mark.parametrize("forwarded", [False, True])
def test_a_syslog_sink_does_not_feed_itself(server, tmp_path_factory, forwarded):
    folder = tmp_path_factory.mktemp("s")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as journal:
        journal.bind(str(folder / "journal"))
        journal.settimeout(TIMEOUT)
        server.start(JSON_SINK, f"[input main]\nlisten = tcp://127.0.0.1:0 unix://{folder}/log",
                     f"[sink local]\ntype = syslog\n"
                     f"to = unix://{folder}/{'journal' if forwarded else 'log'}")
        server.send_lines("once")
        if forwarded:
            journal.sendto(journal.recv(4096), str(folder / "log"))
        wait_until(lambda: server.status()["spool"]["records"] == 1 + forwarded)
        server.finish()
        journal.setblocking(False)
        with pytest.raises(BlockingIOError):
            journal.recv(4096)
    assert len(read_lines(server.folder / "records.json")) == 1 + forwarded


def test_a_connection_that_waits_for_its_rate_loses_nothing_in_a_restart(server, manager):
    manager.start(server, JSON_SINK, "[input main]\nlisten = tcp://127.0.0.1:0\nrate = 5/h")
    texts = [f"record {number}" for number in range(200)]
    with server.connect() as client:
        client.sendall("".join(f"{text}\n" for text in texts[:100]).encode() + b"record 1")
        server.wait_to_say("is over its rate")
        server.stop()
        manager.start(server)
        client.sendall("".join(f"{text}\n" for text in ["00", *texts[101:]]).encode())
        server.wait_to_say("is over its rate")
    server.stop()
    manager.start(server)  # which delivers whatever a slow sink has left in the spool
    server.finish()
    assert messages(server.records()) == texts


def test_a_record_that_waits_for_its_trace_survives_a_restart(server, manager):
    manager.start(server, JSON_SINK)
    with server.connect() as client:
        client.sendall(b"<11>failed\n\tat a\nhalf ")
        server.stop()
        manager.start(server)
        client.sendall(b"and half\n")
        assert messages(server.records(2)) == ["failed\n\tat a", "half and half"]


def test_a_request_that_comes_during_a_restart_is_answered(server, manager, held_port):
    manager.start(server, f"[input main]\nlisten = http://127.0.0.1:{held_port}", JSON_SINK,
                  "[mask cards]\nfind = card")
    request = b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\n"
    with dial(server) as idle:
        idle.sendall(request + b"one")
        assert status_on(idle) == 200
        server.stop()
        assert idle.recv(1) == b""
    with dial(server) as early:
        early.sendall(request + b"two")
        manager.start(server)
        assert status_on(early) == 200
    assert messages(server.records(2)) == ["one", "two"]
