"""Records that span packets or share one: stack traces, several in a datagram, and packed GELF."""

import gzip
import json
import logging
import socket
import time
import zlib

import pytest

from harness import JSON_SINK, messages, noise, pick, wait_until


def gelf(text):
    return json.dumps({"version": "1.1", "host": "vm", "short_message": text}).encode()


def chunks(data, number, count):
    size = -(-len(data) // count)
    head = b"\x1e\x0f" + number.to_bytes(8, "big")
    return [head + bytes([i, count]) + data[i * size:(i + 1) * size] for i in range(count)]


def send(server, *datagrams, source="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.bind((source, 0))
        for datagram in datagrams:
            client.sendto(datagram, ("127.0.0.1", server.port("udp")))


def dropped(server):
    return server.status()["losses"]["broken_gelf"]


def test_a_record_that_waits_for_more_comes_by_itself_and_survives_a_reload_and_a_stop(server):
    server.start(JSON_SINK)
    with server.connect() as client, server.connect() as other:
        client.sendall(b"<11>one\n\tat a\n")
        server.records(1)
        other.sendall(b'{"msg":"two"}')
        server.records(2)
        client.sendall(b"<11>three\n")
        server.reload(JSON_SINK)
        client.sendall(b"<11>four\n\tat b\n")
        server.stop()
    server.start(JSON_SINK)
    assert messages(server.records(4)) == ["one\n\tat a", "two", "three", "four\n\tat b"]
    assert not server.said("never ends")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_cannot_spell_a_secret_past_a_mask(server, encoding):
    server.start(JSON_SINK, "[mask secrets]\nfind = password\n")
    server.send("password=hunter2\r\n".encode(encoding))
    server.send_lines("after")
    assert messages(server.records(1)) == ["after"]
    assert server.said("masks cannot find secrets; have it send UTF-8")


def test_a_datagram_is_parted_only_where_it_plainly_holds_several_records(server):
    dated = b"<13>Mar  4 05:06:07 vm app: "
    cases = [
        (b"5 <13>a6 <13>b\n", ["a", "b"]),
        (b"9 <13>a", ["9 <13>a"]),
        (b'{"msg":"}{"}{"msg":"b"}\r\n{"msg":"c"}\0', ["}{", "b", "c"]),
        (b'{\n"msg":"a",\n"in":\n{"b":1}\n}', ["a"]),
        (b"{a}{b}", ["{a}{b}"]),
        (b"<13>a\n<13>b\n", ["a", "b"]),
        (dated + b"a\n<6>b\n\tat c\n" + dated + b"d", ["a\n<6>b\n\tat c", "d"]),
        (b"two\nlines", ["two\nlines"]),
        (b"x^2 is text", ["x^2 is text"]),
    ]
    server.start(JSON_SINK)
    send(server, *(datagram for datagram, _ in cases))
    expected = [text for _, texts in cases for text in texts]
    assert messages(server.records(len(expected))) == expected


def test_gelf_is_joined_and_expanded_within_max_record(server):
    server.start(JSON_SINK)
    a, b, c = chunks(gzip.compress(gelf("shuffled")), 1, 3)
    d, e = chunks(gelf("plain"), 2, 2)
    send(server, gzip.compress(gelf("gzip")), zlib.compress(gelf("zlib")), c, d, a, a, e, b, a, b,
         c, *chunks(gelf("same id"), 2, 2), gzip.compress(b"y" * 20_000_000))
    *records, bomb = server.records(6)
    assert messages(records) == ["gzip", "zlib", "plain", "shuffled", "same id"]
    assert (len(bomb["message"]), bomb["fields"]) == (1 << 20, {"truncated": True})
    assert dropped(server) == 0


def test_broken_gelf_is_counted_and_one_sender_cannot_crowd_out_another(server):
    server.start(JSON_SINK)
    send(server, gzip.compress(gelf("cut"))[:-9], b"\x1e\x0f12345678\2\2x", b"\x1e\x0f")
    first, second = chunks(gelf("patient"), 7, 2)
    begun = time.monotonic()
    send(server, first)
    for start in range(0, 1100, 100):
        send(server, *(chunks(b"ab", start + i, 2)[0] for i in range(100)), source="127.0.0.2")
        wait_until(lambda: dropped(server) >= 3 + start + 100 - 256)
    send(server, second, b"last")
    wait_until(lambda: "last" in messages(server.records()))
    has_expired = messages(server.records()) != ["patient", "last"]
    # On a slow machine its five seconds may have passed.
    assert not has_expired or time.monotonic() - begun > 4
    assert server.said("dropped a GELF message from 127.0.0.2, because too many of that sender's")
    wait_until(lambda: dropped(server) >= 3 + 1100 + has_expired)
    assert dropped(server) <= 3 + 1100 + 2 * has_expired


@pytest.mark.peers
def test_graypy_is_understood(server):
    import graypy
    server.start(JSON_SINK)
    handler = graypy.GELFUDPHandler("127.0.0.1", server.port("udp"), localname="vm")
    logger = logging.Logger("shop")
    logger.addHandler(handler)
    texts = ["no stock", str(noise(20_000))]
    for text in texts:
        logger.error(text)
    handler.close()
    assert [pick(record, "host", "severity", "message") for record in server.records(2)] == [
        ("vm", "err", text) for text in texts]
