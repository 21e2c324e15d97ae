"""TLS, Unix sockets, UDP under load, proxies, and who may send."""

import os
import re
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from certificates import make_ca, make_certificate
from harness import (JSON_SINK, TIMEOUT, as_lines, frozen, logpond, messages, noise, numbered, pick,
                     run)
from relp_client import RelpClient

PROXY_V1 = b"PROXY TCP4 192.0.2.7 192.0.2.1 5000 514\r\n"
PROXY_V2 = (b"\r\n\r\n\0\r\nQUIT\n\x21\x11" + struct.pack(">H", 12) + socket.inet_aton("192.0.2.7")
            + socket.inet_aton("192.0.2.1") + struct.pack(">HH", 5000, 514))


def plain_input(*lines):
    return "\n".join(["[input main]", "listen = tcp://127.0.0.1:0 udp://127.0.0.1:0", *lines])


def tls_input(*lines):
    return "\n".join(["[input main]", "listen = tls://127.0.0.1:0", "cert = server.pem",
                      "key = server.key", *lines])


def connect_tls(server, ca, certificate=None, version=ssl.TLSVersion.TLSv1_3, first=b""):
    context = ssl.create_default_context(cafile=ca.cert)
    context.maximum_version = version
    if certificate:
        context.load_cert_chain(*certificate)
    plain = socket.create_connection(server.address("tls"), TIMEOUT)
    plain.sendall(first)
    return context.wrap_socket(plain, server_hostname="localhost")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_tls_sender_that_never_reads_loses_nothing_by_closing(server, ca, version):
    server.start(JSON_SINK, tls_input())
    with connect_tls(server, ca, version=version) as client:
        client.sendall(as_lines(numbered(20_000)) + b"unended")
    assert messages(server.records(20_001)) == [*numbered(20_000), "unended"]


def test_tls_carries_relp(server, ca):
    server.start(JSON_SINK, tls_input())
    with RelpClient(connect_tls(server, ca)) as client:
        assert client.send("safe") == client.acknowledged(1)
    assert messages(server.records(1)) == ["safe"]


@pytest.mark.parametrize("kind, cause", [("none", "did not return a certificate"),
                                         ("stranger", "not accepted: unable to get local issuer"),
                                         ("expired", "not accepted: certificate has expired")])
def test_with_ca_a_client_needs_a_good_certificate(server, ca, tmp_path, kind, cause):
    server.start(JSON_SINK, tls_input("ca = ca.pem"))
    signer = make_ca(tmp_path, "other") if kind == "stranger" else ca
    bad = kind != "none" and make_certificate(tmp_path, "bad", signer, expired=kind == "expired")
    with suppress(OSError), connect_tls(server, ca, bad) as client:
        client.sendall(b"refused\n")
    server.wait_to_say(f"127.0.0.1.*handshake failed.*{cause}")
    with connect_tls(server, ca, make_certificate(tmp_path, "good", ca)) as client:
        client.sendall(b"accepted\n")
    assert messages(server.records(1)) == ["accepted"]


def test_an_intermediate_as_ca_admits_only_those_that_it_signed(server, ca, tmp_path):
    intermediate = make_ca(tmp_path, "senders", root=ca)
    server.start(JSON_SINK, tls_input("ca = senders.pem"))
    for name, signer in ("refused", ca), ("accepted", intermediate):
        certificate = make_certificate(tmp_path, name, signer)
        with suppress(OSError), connect_tls(server, ca, certificate) as client:
            client.sendall(as_lines([name]))
    assert messages(server.records(1)) == ["accepted"]


def test_a_client_that_distrusts_the_server_is_named(server, ca, tmp_path):
    server.start(JSON_SINK, tls_input())
    with pytest.raises(ssl.SSLCertVerificationError):
        connect_tls(server, make_ca(tmp_path, "other"))
    server.wait_to_say("127.0.0.1.*handshake failed: it does not accept logpond's certificate")


def test_a_client_that_hangs_up_in_the_handshake_is_named(server, ca):
    server.start(JSON_SINK, tls_input())
    with socket.create_connection(server.address("tls"), TIMEOUT) as client:
        client.sendall(b"\x16\x03\x01")
    server.wait_to_say("127.0.0.1.*handshake failed: it hung up")


def small_spool(upstream):
    return f"[server]\nspool-size = 64K\n[sink up]\ntype = syslog\nto = {upstream.url}"


def fill_the_spool(server):
    server.send_lines(noise(45_000))
    server.records(1)
    with server.connect() as client:
        client.sendall(as_lines([noise(45_000)]))
    server.wait_to_say("reading has stopped")


def test_a_handshake_is_not_late_while_the_spool_is_full(server, ca, receiver):
    upstream = receiver("tcp", listening=False)
    server.start(JSON_SINK, small_spool(upstream),
                 tls_input().replace("tls:", "tcp://127.0.0.1:0 tls:"))
    context = ssl.create_default_context(cafile=ca.cert)
    # The second sends nothing, so its end shows that the deadline of the first has passed.
    with (socket.create_connection(server.address("tls"), TIMEOUT) as patient,
          socket.create_connection(server.address("tls"), TIMEOUT) as silent,
          ThreadPoolExecutor() as pool):
        fill_the_spool(server)
        handshake = pool.submit(context.wrap_socket, patient, server_hostname="localhost")
        assert silent.recv(1) == b""
        upstream.listen()
        with handshake.result() as client:
            client.sendall(b"patient\n")
    assert "patient" in messages(server.records(3))


def test_a_stalled_handshake_holds_up_nobody_and_is_closed(server, ca):
    server.start(JSON_SINK, tls_input())
    with socket.create_connection(server.address("tls"), TIMEOUT) as stalled:
        stalled.sendall(b"\x16\x03\x01")
        with connect_tls(server, ca) as client:
            client.sendall(b"meanwhile\n")
        assert messages(server.records(1)) == ["meanwhile"]
        assert not server.said("handshake")
        assert stalled.recv(1) == b""
    server.wait_to_say("127.0.0.1.*handshake failed: it did not finish")


def test_plain_text_on_a_tls_port_is_named(server, ca):
    server.start(JSON_SINK, tls_input())
    with socket.create_connection(server.address("tls"), TIMEOUT) as client:
        client.sendall(b"<13>plain text\n")
        server.wait_to_say("127.0.0.1.*does not speak TLS")


def test_tls_on_a_plain_port_is_closed_and_stores_nothing(server, ca):
    server.start(JSON_SINK)
    with pytest.raises(OSError):
        ssl.create_default_context().wrap_socket(server.connect(), server_hostname="localhost")
    server.wait_to_say("127.0.0.1.*speaks TLS to a plain port")
    server.send_lines("after")
    assert messages(server.records(1)) == ["after"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named_as_the_cause_of_broken_records(server, encoding):
    server.start(JSON_SINK)
    server.send("hello\r\n".encode(encoding))
    server.wait_to_say("127.0.0.1 seems to send UTF-16.*UTF-8")


@pytest.mark.parametrize("section, advice", [
    ("[input main]\nlisten = tls://127.0.0.1:0", "needs a certificate"),
    (plain_input("ca = ca.pem"), "no address here has it"),
    (tls_input().replace("server.key", "ca.key"), "give the private key of"),
    (tls_input("ca = missing.pem"), "missing.pem: no such file")])
def test_check_finds_tls_mistakes(server, ca, section, advice):
    server.configure(section)
    assert advice in logpond("check", "-c", server.config, status=2).stderr


@pytest.mark.parametrize("header", [PROXY_V1, PROXY_V2])
def test_a_trusted_proxy_names_the_sender(server, header):
    server.start(JSON_SINK, plain_input("proxy-from = 127.0.0.1", "allow = 192.0.2.0/24"))
    server.send(header + b"hello\n")
    assert pick(server.records(1)[0], "peer", "host", "message") == ("192.0.2.7",) * 2 + ("hello",)


def test_a_proxy_header_comes_before_tls(server, ca):
    server.start(JSON_SINK, tls_input("proxy-from = 127.0.0.0/8"))
    with connect_tls(server, ca, first=PROXY_V2) as client:
        client.sendall(b"hello\n")
    assert pick(server.records(1)[0], "peer", "message") == ("192.0.2.7", "hello")


def test_nobody_else_can_claim_an_address(server):
    server.start(JSON_SINK, plain_input("proxy-from = 192.0.2.1"))
    server.send(PROXY_V2 + b"two\n")
    server.send(PROXY_V1 + b"one\n")
    assert messages(server.records(3)) == ["two", PROXY_V1.decode().strip(), "one"]
    assert {record["peer"] for record in server.records()} == {"127.0.0.1"}
    server.wait_to_say("add it to proxy-from")


def test_allow_judges_the_client_behind_a_proxy(server):
    server.start(JSON_SINK, plain_input("proxy-from = 127.0.0.1", "allow = 127.0.0.1"))
    server.send(PROXY_V1 + b"refused\n")
    server.send_lines("direct")
    assert messages(server.records(1)) == ["direct"]
    server.wait_to_say("refused 192.0.2.7")


def send_from(address, server, text):
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.bind((address, 0))
        client.sendto(text, server.address("udp"))
    with suppress(ConnectionError), socket.create_connection(server.address(), TIMEOUT,
                                                             (address, 0)) as client:
        client.sendall(text + b"\n")


def test_allow_keeps_other_networks_out(server):
    server.start(JSON_SINK, plain_input("allow = 127.0.1.0/24, ::1"))
    send_from("127.0.2.1", server, b"refused")
    send_from("127.0.1.1", server, b"allowed")
    server.records(2)
    server.stop()
    assert messages(server.records()) == ["allowed"] * 2
    assert server.said("not allowed: 2")


def test_a_sender_section_sets_host_zone_and_encoding(server):
    server.start(JSON_SINK, plain_input("timezone = Asia/Tokyo"), """
        [sender site]
        peer = 127.0.1.0/24
        timezone = Europe/Berlin
        encoding = latin1
        [sender firewall]
        peer = 127.0.1.1
        host = fw1""")
    for address in "127.0.1.1", "127.0.1.2", "127.0.2.1":
        send_from(address, server, b"<13>Jul  4 12:00:00 app: S\xfcd")
    assert {(record["host"], record["time"][11:13], record["message"])
            for record in server.records(6)} == {
        ("fw1", "10", "Süd"), ("127.0.1.2", "10", "Süd"), ("127.0.2.1", "03", "S\\xfcd")}


def test_a_unix_socket_takes_what_local_programs_write(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "log"
    server.start(JSON_SINK, f"[input main]\nlisten = unix://{path}")
    server.kill()
    server.start()  # over the socket that the kill left
    run("logger", "-u", path, "-t", "backup", "--id=77", "-p", "local3.err", "disk full")
    assert pick(server.records(1)[0], "host", "app", "pid", "facility", "message") == (
        socket.gethostname(), "backup", "77", "local3", "disk full")
    assert path.stat().st_mode & 0o777 == 0o666


def test_a_unix_socket_replaces_no_file(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "precious"
    path.write_text("kept")
    server.configure(f"[input main]\nlisten = unix://{path}")
    assert "in the way" in logpond("serve", "-c", server.config, status=1).stderr
    assert path.read_text() == "kept"


def test_datagrams_that_the_kernel_drops_are_counted(server):
    server.start("[sink all]\ntype = discard")
    with frozen(server.process), socket.socket(type=socket.SOCK_DGRAM) as client:
        address = server.address("udp")
        for _ in range(1000):
            client.sendto(b"x" * 60_000, address)
    server.wait_to_say("the kernel dropped")
    server.stop()
    counts = server.said(r"(?:took |dropped by the kernel: )(\d+)")
    assert len(counts) == 2 and sum(int(count[1]) for count in counts) == 1000


def test_datagrams_dropped_for_a_full_spool_blame_the_spool(server):
    """The slow sink is the only one, since datagrams would pass it on their way to another."""
    os.mkfifo(server.folder / "unwritten")
    server.start("[server]\nspool-size = 64K",
                 "[sink slow]\ntype = program\ncommand = cat unwritten")
    # A drop while the spool still has room would be blamed on the speed of reading.
    server.send_lines(noise(45_000))
    with server.connect() as client:
        client.sendall(as_lines([noise(45_000)]))
    server.wait_to_say("reading has stopped")
    with frozen(server.process), socket.socket(type=socket.SOCK_DGRAM) as client:
        address = server.address("udp")
        for _ in range(1000):
            client.sendto(b"x" * 60_000, address)
    server.status()  # by its answer, the reactor has had a turn with them waiting
    server.stop()
    assert server.said("the kernel dropped.*the spool had no room")


@pytest.mark.parametrize("first", [b"one", b"one\nof two lines"])
def test_a_sender_that_never_ends_a_line_gets_one_piece_of_advice(server, first):
    server.start(JSON_SINK)
    with server.connect() as client:
        client.sendall(b"<134>Dec 31 11:00:02 vm %s<134>Dec 31 11:00:03 vm two" % first)
        server.wait_to_say('127.0.0.1.*never ends a line.*newLine="true"')
        assert messages(server.records(first.count(b"\n") + 2))[-1].endswith("two")
    assert len(server.said("never ends")) == 1


def test_explain_shows_fields_and_routes(server):
    server.configure("""
        [sender firewall]
        peer = 192.0.2.1
        host = fw1
        [sink quiet]
        type = terminal
        match = severity >= crit
        [sink hosts]
        type = file
        path = logs/{host}/{app}.log
        final = yes
        [sink rest]
        type = discard""")
    shown = logpond("explain", "-c", server.config, "--peer", "192.0.2.1",
                    input="<38>Mar  4 05:06:07 sshd[901]: session \x1b opened\r\n").stdout
    for line in (r"host +fw1", r"facility +auth", r"app +sshd", r"message +session \\x1b opened",
                 "sink quiet: no, it does not match",
                 rf"sink hosts: takes it \(file {server.folder}/logs/fw1/sshd.log\), and is final",
                 "sink rest: no, stopped by the final sink hosts"):
        assert re.search(f"^{line}$", shown, re.MULTILINE), shown
    assert not (server.folder / "logs").exists()
