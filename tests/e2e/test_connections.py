"""How connections end: barred by a reload, cut in mid-record, or turned away as foreign."""

import socket
import ssl
import struct
from contextlib import suppress

import pytest
from certificates import make_ca, make_certificate
from harness import JSON_SINK, TIMEOUT, as_lines, messages, numbered, wait_until
from relp_client import RelpClient
from test_transports import PROXY_V1, connect_tls, fill_the_spool, small_spool, tls_input

TLS_KEYS = "cert = server.pem\nkey = server.key"

REQUEST = (b"POST /v1/logs?key=SECRET HTTP/1.1\r\nX-Key: SECRET\r\nHost: x\r\n"
           b"Authorization: Bearer SECRET\r\nContent-Length: 7\r\n\r\nSECRET\n")


def texts(records):
    """The messages, with ~ after each that is marked as cut."""
    return [record["message"] + "~" * ("truncated" in record.get("fields", {}))
            for record in records]


def read_to_end(client):
    answer = b""
    with suppress(ConnectionResetError, ssl.SSLError):
        while more := client.recv(4096):
            answer += more
    return answer


def connections(server):
    return server.status()["inputs"][0]["connections"]


def reset(client):
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def expect_barred(server, client, *reloaded):
    client.sendall(b"before\nhalf")
    server.records(1)
    server.reload(JSON_SINK, *reloaded)
    with suppress(OSError):
        client.sendall(b" and half\nafter\n")
    assert read_to_end(client) == b""
    assert server.status()["losses"]["not_allowed"] == 1
    server.finish()
    assert texts(server.records()) == ["before", "half~"]


@pytest.mark.parametrize("after, cause", [
    ("[input main]\nlisten = tcp://127.0.0.1:PORT\nallow = 127.0.0.2", "no longer in allow"),
    ("[input other]\nlisten = tcp://0.0.0.0:PORT\nallow = 127.0.0.2", "no longer in allow"),
    ("[input main]\nlisten = tcp://127.0.0.2:PORT", "no input listens"),
    ("[input other]\nlisten = tcp://127.0.0.1:0", "no input listens"),
    (f"[input main]\nlisten = tls://127.0.0.1:PORT\n{TLS_KEYS}", "now needs TLS")])
def test_a_reload_ends_a_connection_that_it_bars(server, ca, held_port, after, cause):
    server.start(JSON_SINK, f"[input main]\nlisten = tcp://127.0.0.1:{held_port}")
    with server.connect() as client:
        expect_barred(server, client, after.replace("PORT", str(held_port)))
    assert server.said(f"closed the connection from 127.0.0.1.*{cause}")


@pytest.mark.parametrize("keys", ["proxy-from = 127.0.0.1\nallow = 127.0.0.1", ""])
def test_a_reload_bars_a_client_behind_a_proxy(server, keys):
    listen = "[input main]\nlisten = tcp://127.0.0.1:0"
    server.start(JSON_SINK, listen, "proxy-from = 127.0.0.1")
    with server.connect() as client:
        client.sendall(PROXY_V1)
        expect_barred(server, client, listen, keys)


@pytest.mark.parametrize("had_ca", [True, False])
def test_a_reload_bars_a_client_that_the_new_ca_does_not_admit(server, ca, tmp_path, had_ca):
    make_ca(tmp_path, "other")
    server.start(JSON_SINK, tls_input("ca = ca.pem" if had_ca else ""))
    with connect_tls(server, ca, make_certificate(tmp_path, "client", ca)) as client:
        if had_ca:
            server.reload()  # which changes nothing
        expect_barred(server, client, tls_input("ca = other.pem"))


def test_a_handshake_that_spans_a_reload_is_judged_by_the_new_ca(server, ca, tmp_path):
    make_ca(tmp_path, "other")
    server.start(JSON_SINK, tls_input("ca = ca.pem"))
    context = ssl.create_default_context(cafile=ca.cert)
    context.load_cert_chain(*make_certificate(tmp_path, "client", ca))
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    session = context.wrap_bio(incoming, outgoing, server_hostname="localhost")
    with socket.create_connection(server.address("tls"), TIMEOUT) as client:
        while not session.version():
            try:
                session.do_handshake()
            except ssl.SSLWantReadError:
                client.sendall(outgoing.read())
                incoming.write(client.recv(65536))
        server.reload(JSON_SINK, tls_input("ca = other.pem"))
        session.write(b"barred\n")
        client.sendall(outgoing.read())
        read_to_end(client)
    server.stop()
    assert server.records() == [] and server.said("new ca does not admit it")


@pytest.mark.parametrize("name, port", [("renamed", "PORT"), ("main", "0")])
def test_a_connection_follows_its_input_to_a_new_name_or_port(server, held_port, name, port):
    server.start(JSON_SINK, f"[input main]\nlisten = tcp://127.0.0.1:{held_port}")
    with server.connect() as client:
        client.sendall(b"before\nhalf")
        server.records(1)
        server.reload(JSON_SINK, f"[input {name}]\nlisten = tcp://127.0.0.1:{port}".replace(
            "PORT", str(held_port)))
        client.sendall(b" and half\n")
        assert texts(server.records(2)) == ["before", "half and half"]
    assert server.records()[1]["input"] == name


def test_what_a_barred_peer_had_sent_waits_for_room_in_the_spool(server, receiver):
    upstream = receiver("tcp", listening=False)
    sections = JSON_SINK, small_spool(upstream), "[input main]\nlisten = tcp://127.0.0.1:0"
    server.start(*sections)
    fill_the_spool(server)
    before = connections(server)
    with server.connect() as client:
        client.sendall(as_lines(numbered(100)))
        wait_until(lambda: connections(server) > before)
        server.reload(*sections, "allow = 127.0.0.2")
        client.sendall(b"after\n")
        upstream.listen()
        read_to_end(client)
    server.finish()
    assert texts(server.records())[2:] == numbered(100)


def test_a_barred_relp_client_gets_the_replies_that_it_is_owed(server):
    server.start(JSON_SINK)
    with RelpClient(server.connect()) as client:
        sent = client.send("before")
        server.reload(JSON_SINK, "[input main]\nlisten = tcp://127.0.0.1:0\nallow = 127.0.0.2")
        client.send("after")
        assert client.acknowledged(1) == sent
        assert client.reply() == (0, b"serverclose", b"")
    server.finish()
    assert texts(server.records()) == ["before"]


@pytest.mark.parametrize("end", ["stop", "stop, and the sender hangs up", "reset"])
def test_a_line_that_is_broken_off_is_marked(server, end):
    server.start(JSON_SINK)
    with server.connect() as client:
        client.sendall(b"paid 1000\npaid 10")
        server.records(1)
        if end == "reset":
            reset(client)
        else:
            server.process.terminate()
            if end != "stop":
                read_to_end(client)
                client.close()
            assert server.wait() == 0
    assert texts(server.records(2)) == ["paid 1000", "paid 10~"]


def test_a_last_line_is_whole_if_its_sender_hung_up_before_the_stop(server, receiver):
    server.start(JSON_SINK, small_spool(receiver("tcp", listening=False)))
    fill_the_spool(server)
    with server.connect() as client:
        client.sendall(b"last words")
    server.stop()
    assert texts(server.records())[2:] == ["last words"]


@pytest.mark.parametrize("says_goodbye", [True, False])
def test_under_tls_only_close_notify_ends_a_last_line(server, ca, says_goodbye):
    server.start(JSON_SINK, tls_input())
    with connect_tls(server, ca) as client:
        client.sendall(b"last")
        if says_goodbye:
            client.unwrap()
    assert texts(server.records(1)) == ["last" if says_goodbye else "last~"]


def test_a_dead_connection_is_closed_while_the_spool_is_full(server, receiver):
    server.start(JSON_SINK, small_spool(receiver("tcp", listening=False)))
    fill_the_spool(server)
    before = connections(server)
    probe, dead = server.connect(), server.connect()
    wait_until(lambda: connections(server) == before + 2)
    probe.close()
    reset(dead)
    wait_until(lambda: connections(server) == before)


def test_lines_in_doubt_are_released_while_their_connection_stays_open(server):
    server.start(JSON_SINK)
    with server.connect() as numbers, server.connect() as nul, server.connect() as request:
        numbers.sendall(b"70000 <14>one\n")
        nul.sendall(b"two\0three\nfour\n")
        request.sendall(b"GET / HTTP/1.1\n")
        assert sorted(texts(server.records(5))) == [
            "70000 <14>one", "GET / HTTP/1.1", "four", "three", "two"]


@pytest.mark.parametrize("way", ["plain", "in pieces", "inside TLS", "to a TLS port", "HTTP/2"])
def test_an_http_client_is_answered_and_leaves_no_record(server, ca, way):
    server.start(JSON_SINK, tls_input().replace("tls:", "tcp://127.0.0.1:0 tls:"))
    client = (connect_tls(server, ca) if way == "inside TLS" else
              socket.create_connection(server.address("tls"), TIMEOUT) if way == "to a TLS port"
              else server.connect())
    request = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\nSECRET" if way == "HTTP/2" else REQUEST
    step = 3 if way in ("in pieces", "to a TLS port") else len(request)
    with client:
        for at in range(0, len(request), step):
            client.sendall(request[at:at + step])
            server.send(b"")  # once this is closed, the piece has been read on its own
        answer = read_to_end(client)
    assert answer.startswith(b"HTTP/1.1 400 ") and b"syslog port" in answer
    server.stop()
    assert server.records() == [] and server.said("speaks HTTP") and not server.said("SECRET")


def test_an_access_log_is_no_http_client(server):
    lines = ["GET /a HTTP/1.1", "GET /b HTTP/1.1 200 17", "Host: down"]
    server.start(JSON_SINK)
    server.send_lines(*lines)
    server.send_lines(*lines[1:])
    assert len(messages(server.records(5))) == 5


def test_a_datagram_larger_than_the_buffer_is_marked(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "log"
    server.start(JSON_SINK, f"[input main]\nlisten = unix://{path}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        client.sendto(b"x" * 300_000, str(path))
    assert texts(server.records(1)) == ["x" * 256 * 1024 + "~"]
