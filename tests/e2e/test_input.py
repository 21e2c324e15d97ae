"""How records get in: real senders, addresses, framings and the size limit."""

import socket

import pytest

from harness import JSON_SINK, as_lines, messages, numbered, pick, run


def counted(*frames):
    return b"".join(b"%d %s" % (len(frame), frame) for frame in frames)


@pytest.mark.parametrize("form", ["--rfc3164", "--rfc5424"])
@pytest.mark.parametrize("scheme, flags", [("tcp", ["-T"]), ("tcp", ["-T", "--octet-count"]),
                                           ("udp", ["-d"])], ids=["lines", "counted", "udp"])
def test_logger_is_understood(server, form, scheme, flags):
    server.start(JSON_SINK)
    run("logger", "-n", "127.0.0.1", "-P", server.port(scheme), *flags, form,
        "-p", "local3.err", "-t", "backup", "--id=42", "disk full")
    [record] = server.records(1)
    assert pick(record, "facility", "severity", "app", "pid", "message", "peer", "input") == (
        "local3", "err", "backup", "42", "disk full", "127.0.0.1", "main")
    assert record["host"].split(".")[0] == socket.gethostname().split(".")[0]


def test_plain_lines_from_nc_get_the_defaults(server):
    server.start(JSON_SINK)
    run("nc", "-N", *server.address(), input="first\nsecond\n")
    first, second = server.records(2)
    assert first == {"time": first["received"], "received": first["received"], "peer": "127.0.0.1",
                     "input": "main", "host": "127.0.0.1", "facility": "user",
                     "severity": "notice", "message": "first"}
    assert second["message"] == "second"


def test_each_input_names_its_records(server):
    server.start(JSON_SINK, *(f"[input {name}]\nlisten = tcp://127.0.0.1:0" for name in "abc"))
    for name in "abc":
        server.send_lines(f"to {name}", input=name)
    assert [pick(record, "input", "message") for record in server.records(3)] == [
        ("a", "to a"), ("b", "to b"), ("c", "to c")]


def test_ipv6_takes_tcp_and_udp(server, ipv6):
    server.start(JSON_SINK, "[input main]\nlisten = tcp://[::1]:0 udp://[::1]:0")
    server.send_lines("stream")
    server.send_datagram(b"datagram")
    assert [pick(record, "peer", "message") for record in server.records(2)] == [
        ("::1", "stream"), ("::1", "datagram")]


def test_a_datagram_is_one_record(server):
    server.start(JSON_SINK)
    for datagram in b"two\nlines", b"ended\n", b"x" * 60000:
        server.send_datagram(datagram)
    assert messages(server.records(3)) == ["two\nlines", "ended", "x" * 60000]


FRAMINGS = {
    "lf": (b"one\ntwo\n", ["one", "two"]),
    "crlf": (b"one\r\ntwo\r\n", ["one", "two"]),
    "nul": (b"one\0two\0", ["one", "two"]),
    "counted": (counted(b"<13>1 - h a - - - one\nmore", b"<13>1 - h a - - - two"),
                ["one\nmore", "two"]),
    "number-first": (b"25 parcels left\n3 more\n", ["25 parcels left", "3 more"]),
    "unended": (b"one\ntwo", ["one", "two"]),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_a_framing_is_found_wherever_the_stream_is_split(server, framing):
    stream, expected = FRAMINGS[framing]
    server.start(JSON_SINK)
    for split in range(len(stream)):
        with server.connect() as client:
            client.sendall(stream[:split])
            server.send(b"")  # once this is closed, the first part has been read on its own
            client.sendall(stream[split:])
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""
    server.finish()
    assert messages(server.records()) == expected * len(stream)


def test_connections_keep_their_own_framing_and_order(server):
    server.start(JSON_SINK)
    sent = {name: numbered(200, name) for name in ("lf", "nul", "counted")}
    with server.connect() as lf, server.connect() as nul, server.connect() as count:
        for first, second, third in zip(*sent.values()):
            lf.sendall(as_lines([first]))
            nul.sendall(second.encode() + b"\0")
            count.sendall(counted(b"<13>1 - h a - - - " + third.encode()))
    got = messages(server.records(600))
    assert {name: [text for text in got if text.startswith(name)] for name in sent} == sent


def test_rfc5424_is_parsed_with_its_structured_data(server):
    server.start(JSON_SINK)
    server.send_lines('<165>1 2026-03-04T06:06:07.089+01:00 web1 shop 42 SALE '
                      r'[order@1 id="7" note="a \"b\""] paid')
    [record] = server.records(1)
    del record["received"]
    assert record == {"time": "2026-03-04T05:06:07.089000Z", "peer": "127.0.0.1", "input": "main",
                      "host": "web1", "facility": "local4", "severity": "notice", "app": "shop",
                      "pid": "42", "msgid": "SALE", "message": "paid",
                      "fields": {"order@1.id": "7", "order@1.note": 'a "b"'}}


def test_an_rfc3164_time_is_in_the_servers_zone(server):
    server.start(JSON_SINK, env={"TZ": "Asia/Tokyo"})
    server.send_lines("<34>Mar  4 14:06:07 web1 su[9]: refused")
    [record] = server.records(1)
    assert record["time"].endswith("-03-04T05:06:07.000000Z")
    assert pick(record, "facility", "severity", "host", "app", "pid", "message") == (
        "auth", "crit", "web1", "su", "9", "refused")


def test_no_record_is_rejected_for_its_form(server):
    server.start(JSON_SINK)
    odd = ["<999>too high", "<>", "<13", "GET / HTTP/1.1", "\x1b[31mred", "żółć"]
    server.send(as_lines(odd) + b"Gr\xfc\xdfe\n")
    assert messages(server.records(7)) == [*odd, r"Gr\xfc\xdfe"]


@pytest.mark.parametrize("frame", [lambda text: text + b"\n", lambda text: text + b"\0", counted],
                         ids=["lf", "nul", "counted"])
def test_an_oversize_record_is_cut_marked_and_counted(server, frame):
    header = b"<13>1 - h a - - - "
    room = (1 << 20) - len(header)
    server.start(JSON_SINK)
    server.send(b"".join(frame(header + text) for text in (b"a" * room, b"b" * 3 * room, b"next")))
    server.finish()
    whole, cut, following = server.records()
    assert (whole["message"], whole.get("fields")) == ("a" * room, None)
    assert (cut["message"], cut.get("fields")) == ("b" * room, {"truncated": True})
    assert following["message"] == "next"
    assert server.said("was cut at 1048576 bytes; raise max-record")
    assert server.said("records cut for their size: 1$")


def test_max_record_holds_for_datagrams_too(server):
    server.start(JSON_SINK, "[input main]\nlisten = udp://127.0.0.1:0\nmax-record = 1K")
    server.send_datagram(b"x" * 5000)
    server.send_datagram(b"next")
    assert messages(server.records(2)) == ["x" * 1024, "next"]
