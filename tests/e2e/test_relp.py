"""RELP on the same port as everything else."""

import select
import signal
import socket

from harness import JSON_SINK, logpond, messages, noise, numbered, wait_until
from relp_client import RelpClient


def test_each_record_is_acknowledged_and_kept_whole(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        numbers = client.send("<11>Mar  4 05:06:07 db1 app: two\nlines", *numbered(500))
        assert client.acknowledged(501) == numbers
        [number] = client.send("", command=b"close")
        assert client.reply() == (number, b"rsp", b"")
        assert client.reply() == (0, b"serverclose", b"")
        assert client.reply() is None
    assert messages(server.records(501)) == ["two\nlines", *numbered(500)]


def test_an_acknowledged_record_outlives_a_kill(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        client.send(*numbered(100))
        client.acknowledged(100)
        server.kill()
    server.start()
    assert messages(server.records(100)) == numbered(100)


def test_a_client_that_has_stopped_sending_still_gets_its_replies(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        numbers = client.send(*numbered(10))
        client.connection.shutdown(socket.SHUT_WR)
        assert client.acknowledged(10) == numbers


def test_a_stop_acknowledges_exactly_what_it_keeps(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        client.send(*numbered(3000))
        server.process.send_signal(signal.SIGTERM)
        *replies, last = iter(client.reply, None)
    assert server.wait() == 0
    assert last == (0, b"serverclose", b"")
    server.start()
    server.finish()
    assert messages(server.records()) == numbered(len(replies))


def test_a_full_spool_holds_the_replies_until_there_is_room(server, receiver):
    upstream = receiver("tcp", listening=False)
    server.start(f"[server]\nspool-size = 64K\n[sink up]\ntype = syslog\nto = {upstream.url}\n")
    with RelpClient(server.connect()) as client:
        client.send(noise(45_000))
        client.acknowledged(1)
        numbers = client.send(noise(45_000))
        server.wait_to_say("reading has stopped")
        assert not select.select([client.connection], [], [], 0)[0]
        upstream.listen()
        assert client.acknowledged(1) == numbers


def test_a_malformed_frame_closes_the_connection_after_the_replies_owed(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        client.connection.sendall(b"2 syslog 4 good\nnonsense\n")
        assert client.acknowledged(1) == [2]
        assert client.reply() == (0, b"serverclose", b"")
    server.wait_to_say("127.0.0.1.*malformed RELP")


def test_a_pinned_protocol_is_not_guessed(server):
    server.start(JSON_SINK, "[input main]\nlisten = tcp://127.0.0.1:0\nprotocol = syslog")
    server.send(b"1 open 14 relp_version=0\n")
    assert messages(server.records(1)) == ["1 open 14 relp_version=0"]


def test_a_client_that_stays_after_the_goodbye_is_closed(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        client.send("", command=b"close")
        assert list(iter(client.reply, None))[-1] == (0, b"serverclose", b"")

        def is_reset():
            try:
                client.connection.send(b"more")
            except ConnectionError:
                return True
        wait_until(is_reset)


def test_an_input_may_be_written_as_relp(server):
    server.start(JSON_SINK, "[input main]\nlisten = relp://127.0.0.1:0")
    logpond("send", "--to", server.url("relp"), "hello")
    assert messages(server.records(1)) == ["hello"]
