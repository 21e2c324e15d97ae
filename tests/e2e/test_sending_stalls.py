"""The syslog sink, with receivers that take nothing, take it slowly, or refuse a record."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import takewhile

import pytest

from harness import JSON_SINK, Server, logpond, messages, numbered, run, wait_for, wait_until
from peers import find_program, running
from stream_peer import StreamPeer

FLOOD = numbered(3000, "x" * 300)  # more than a receiver's buffer holds


@pytest.fixture
def peer():
    with StreamPeer() as peer:
        peer.listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 14)
        yield peer


def relay(*urls, timeout="1s"):
    return (f"[sink relay]\ntype = syslog\nto = {' '.join(urls)}\nformat = {{message}}\n"
            f"timeout = {timeout}")


def account(server):
    return server.status()["sinks"][0]


def read_lines_from(connection, count):
    with connection.makefile() as stream:
        return [stream.readline()[:-1] for _ in range(count)]


def test_a_receiver_that_reads_no_connection_is_stuck_and_misses_nothing(server, peer):
    server.start(relay(peer.url("tcp")))
    server.send_lines(*FLOOD)
    first = peer.accept()
    server.wait_to_say("is stuck.*does not read")
    assert peer.accept().recv(1) == b""  # the sink's try, which holds no record
    assert not server.status()["healthy"] and account(server)["backlog"] == len(FLOOD)
    assert read_lines_from(first, len(FLOOD)) == FLOOD
    server.wait_to_say("has recovered")


def test_one_hung_connection_is_replaced_and_its_records_are_sent_again(server, peer):
    server.start(relay(peer.url("tcp")))
    server.send_lines(*FLOOD)
    peer.accept()
    # The sink goes on making empty trials until one is closed in time.
    trials = 0
    while not (connection := peer.accept()).recv(1, socket.MSG_PEEK):
        connection.close()
        trials += 1
    assert trials and read_lines_from(connection, len(FLOOD)) == FLOOD
    server.wait_to_say("has recovered")


def test_a_receiver_that_does_not_read_is_left_for_one_that_does(server, peer, receiver):
    other = receiver("tcp")
    server.start(relay(peer.url("tcp"), other.url))
    server.send_lines(*FLOOD)
    assert wait_for(len(FLOOD), other.lines) == FLOOD


def test_a_relp_receiver_that_does_not_answer_is_stuck_though_records_trickle(server, peer):
    server.start(relay(peer.url("relp")))
    peer.accept_relp()

    def is_stuck():
        server.send_lines("more")
        return server.said("is stuck.*does not acknowledge")
    wait_until(is_stuck)
    assert peer.accept_relp().read() == (2, "syslog", "more")
    server.kill()


def test_a_unix_socket_that_is_not_read_is_stuck_until_it_is_replaced(server, receiver):
    path = server.folder / "log"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as deaf:
        deaf.bind(str(path))
        server.start(relay(f"unix://{path}"))
        server.send_lines(*FLOOD)
        server.wait_to_say("is stuck.*does not read")
        other = receiver("unix")
        path.unlink()
        path.symlink_to(other.url.removeprefix("unix://"))
        wait_until(lambda: FLOOD[-1] in other.datagrams())


def test_a_slow_receiver_is_not_stuck(server, peer):
    server.start(relay(peer.url("tcp"), timeout="3s"))
    server.send_lines(text := "x" * 600_000)
    connection, taken = peer.accept(), b""
    while not taken.endswith(b"\n"):
        taken += connection.recv(2000)
        time.sleep(0.014)  # the one record so takes longer than the timeout
    assert taken.decode() == text + "\n"
    assert not server.said("stuck")


def test_a_record_that_relp_refuses_is_set_aside_and_the_rest_go_on(server, peer):
    taken = []

    def serve():
        with suppress(OSError):
            while True:
                with peer.accept_relp() as session, suppress(ValueError, ConnectionError):
                    while (frame := session.read())[1] == "syslog":
                        number, _, text = frame
                        taken.append(text)
                        session.answer(number, text="500 no" if text == "bad" else "200 OK")
    threading.Thread(target=serve, daemon=True).start()
    server.start(relay(peer.url("relp"), timeout="1m"))
    server.send_lines(*numbered(50, "before"), "bad", *numbered(50, "after"))
    wait_until(lambda: account(server)["delivered"] == 100)
    server.stop()
    assert set(taken) == {*numbered(50, "before"), "bad", *numbered(50, "after")}
    assert max(taken.count(text) for text in taken if text != "bad") <= 2
    listing = logpond("refused", "-c", server.config, "relay").stdout
    assert " bad\n" in listing and "500 no" in listing


@pytest.mark.peers  # for the seconds in which it could still be an outage
def test_a_short_record_that_makes_a_receiver_hang_up_costs_no_other(server, peer):
    taken = []

    def serve():
        with suppress(OSError):
            while True:
                with peer.accept() as connection, connection.makefile() as stream:
                    with suppress(ConnectionError):
                        taken.extend(takewhile("bad\n".__ne__, stream))
    threading.Thread(target=serve, daemon=True).start()
    server.start(relay(peer.url("tcp")))
    server.send_lines(*(good := numbered(5, "before")), "bad", *numbered(20, "after"))
    wait_until(lambda: account(server)["delivered"] == 25)
    assert set(taken) == {f"{text}\n" for text in good + numbered(20, "after")}
    assert server.status()["losses"]["refused"] == 1
    server.stop()


@pytest.fixture
def networks():
    """Gives the prefixes that run a command on either of two hosts, 192.0.2.1 and 192.0.2.2."""
    if subprocess.run(["unshare", "--user", "--map-root-user", "--net", "true"]).returncode:
        pytest.skip("this user cannot make network namespaces")
    hold = [sys.executable, "-c", "print(flush=True); input()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}

    def enter(holder):
        holder.stdout.readline()
        return ["nsenter", "--preserve-credentials", "--user", "--net", f"--target={holder.pid}"]

    with running("unshare", "--user", "--map-root-user", "--net", *hold, **pipes) as one:
        near = enter(one)
        with running(*near, "unshare", "--net", *hold, **pipes) as other:
            far, ip = enter(other), find_program("ip")
            run(*near, ip, "link", "add", "name", "wire", "type", "veth",
                "peer", "name", "wire", "netns", other.pid)
            for number, host in enumerate([near, far], 1):
                run(*host, ip, "-batch", "-",
                    input=f"address add 192.0.2.{number}/24 dev wire\nlink set wire up\n")
            yield near, far


@pytest.mark.peers
@pytest.mark.parametrize("scheme", ["tcp", "relp"])
def test_a_link_that_is_down_is_the_cause_and_costs_no_record(server, networks, tmp_path_factory,
                                                              scheme):
    near, far = networks
    central = Server(tmp_path_factory.mktemp("central"))
    central.start("[input main]\nlisten = tcp://192.0.2.2:514", JSON_SINK, prefix=far)
    try:
        server.start("[input main]\nlisten = unix://in", relay(f"{scheme}://192.0.2.2:514"),
                     prefix=near)
        logpond("send", "--to", f"unix://{server.folder}/in", "before")
        central.records(1)
        wait_until(server.is_caught_up)
        run(*far, find_program("ip"), "link", "set", "wire", "down")
        logpond("send", "--to", f"unix://{server.folder}/in", "during")
        server.wait_to_say("is stuck.*its machine does not answer")
        run(*far, find_program("ip"), "link", "set", "wire", "up")
        assert messages(central.records(2))[:2] == ["before", "during"]
        server.wait_to_say("has recovered")
    finally:
        central.stop()
