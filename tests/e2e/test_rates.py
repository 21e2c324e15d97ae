"""`rate`: connections are slowed and lose nothing, and datagrams are dropped and counted."""

import socket
import ssl
import time
from contextlib import ExitStack

import pytest
from certificates import make_certificate
from harness import JSON_SINK, TIMEOUT, as_lines, logpond, messages, numbered, pick, wait_until
from relp_client import RelpClient

FLOODER = "127.0.0.77"


def limited(rate, *more, listen="tcp://127.0.0.1:0 udp://127.0.0.1:0"):
    return "\n".join([JSON_SINK, f"[input main]\nlisten = {listen}\nrate = {rate}", *more])


def connect(server, source=FLOODER, scheme="tcp", patience=TIMEOUT):
    client = socket.socket(socket.AF_INET6 if ":" in source else socket.AF_INET)
    client.settimeout(patience)
    # Otherwise its port stays closed to other tests' listeners for a minute.
    client.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    client.bind((source, 0))
    try:
        client.connect(server.address(scheme))
    except OSError:
        client.close()
        raise
    return client


def send_datagrams(server, texts, source=FLOODER):
    address = server.address("udp")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        client.bind((source, 0))
        for text in texts:
            client.sendto(text.encode(), address)


def warned_of(server, kind="rate"):
    return [one["subject"] for one in server.status()["warnings"] if one["kind"] == kind]


def wait_to_be_limited(server, peer=FLOODER):
    wait_until(lambda: peer in warned_of(server))


def stop_and_deliver(server):
    """A stop reads all that waits, but a slow sink gets it only from the next start."""
    server.restart()
    server.finish()


def test_many_connections_share_one_rate_and_lose_nothing(server):
    server.configure(limited("500/s"))
    server.config.write_text(server.config.read_text() + "reactors = 3\n")
    server.start()
    start = time.monotonic()
    with ExitStack() as stack:
        for number, client in enumerate([stack.enter_context(connect(server)) for _ in range(50)]):
            client.sendall(as_lines(numbered(40, f"from {number} comes the record")))

    def has_all():
        received = server.status()["received"]
        assert received <= 500 * (time.monotonic() - start + 2) + 300
        return received == 2000
    wait_until(has_all)
    got = messages(server.records(2000))
    for number in range(50):
        prefix = f"from {number} comes the record"
        assert [text for text in got if text.startswith(prefix)] == numbered(40, prefix)
    assert not any(server.status()["losses"].values())


@pytest.mark.parametrize("ending", ["stop", "reload"])
def test_one_record_connections_wait_behind_a_proxy_and_others_do_not(server, ending):
    server.start(limited("5/h", "proxy-from = 127.0.0.1"))

    def send(client, text):
        with server.connect() as proxy:
            proxy.sendall(f"PROXY TCP4 {client} 192.0.2.99 1 514\r\n{text}\n".encode())

    for text in numbered(12):
        send("192.0.2.1", text)
    wait_to_be_limited(server, "192.0.2.1")
    send("192.0.2.2", "other")
    wait_until(lambda: "other" in messages(server.records()))
    assert server.status()["received"] == 6
    assert warned_of(server) == ["192.0.2.1"]
    if ending == "stop":
        stop_and_deliver(server)
    else:
        server.reload(limited("5/h", "proxy-from = 127.0.0.1",
                              "[sender relay]\npeer = 192.0.2.1\nrate = unlimited"))
    assert sorted(messages(server.records(13))) == sorted([*numbered(12), "other"])


def test_records_that_end_with_their_connections_are_let_in_one_by_one(server):
    server.start(limited("10/h"))
    server.send_lines(*numbered(10, "first"))
    for text in numbered(40):
        with server.connect() as client:
            client.sendall(text.encode())
    wait_to_be_limited(server, "127.0.0.1")
    server.reload(limited("11/h"))
    server.records(21)
    assert server.status()["received"] <= 25
    stop_and_deliver(server)
    assert sorted(messages(server.records())[10:]) == sorted(numbered(40))


def test_a_reload_limits_an_open_connection_and_a_stop_reads_the_rest(server):
    server.start(limited("unlimited"))
    with connect(server) as client:
        client.sendall(as_lines(numbered(100)))
        server.records(100)
        server.reload(limited("unlimited", f"[sender loop]\npeer = {FLOODER}\nrate = 10/h"))
        client.sendall(as_lines(numbered(1000, "later")))
        wait_to_be_limited(server)
        assert server.status()["received"] <= 120
        assert f"warning: {FLOODER} is over its rate" in logpond("status", "-c",
                                                                 server.config).stdout
        stop_and_deliver(server)
    assert messages(server.records()) == numbered(100) + numbered(1000, "later")


def test_waiting_does_not_part_a_stack_trace_from_its_record(server):
    server.start(limited("2/s"))
    trace = "".join(f"\n\tat com.example.Shop.pay(Shop.java:{line})" for line in range(20))
    texts = [f"{text}{trace}" for text in numbered(7)]
    server.send_lines(*(f"<11>Mar  4 05:06:07 web-1 shop: {text}" for text in texts))
    assert messages(server.records(7)) == texts


def test_relp_is_acknowledged_at_the_rate(server):
    server.start(limited("100/s"))
    start = time.monotonic()
    with RelpClient(connect(server)) as client:
        assert client.send(*numbered(300)) == client.acknowledged(300)
    assert 300 <= 100 * (time.monotonic() - start + 2) + 10
    assert messages(server.records(300)) == numbered(300)


def test_tls_is_slowed_and_loses_nothing(server, ca):
    own = make_certificate(server.folder, "server", ca)
    server.start(limited("2000/s", f"cert = {own.cert}\nkey = {own.key}",
                         listen="tls://127.0.0.1:0"))
    context = ssl.create_default_context(cafile=ca.cert)
    texts = numbered(7000, "a record that is about fifty bytes long, number")
    start = time.monotonic()
    with context.wrap_socket(connect(server, scheme="tls"), server_hostname="localhost") as client:
        client.sendall(as_lines(texts))
    assert messages(server.records(7000)) == texts
    assert 7000 <= 2000 * (time.monotonic() - start + 2) + 1000


def test_waiting_connections_behind_a_proxy_leave_descriptors_for_others(server):
    server.start(limited("1/h", f"proxy-from = {FLOODER}"), prefix=["prlimit", "--nofile=160:160"])
    for text in numbered(300):
        with connect(server) as proxy:
            proxy.sendall(f"PROXY TCP4 192.0.2.1 192.0.2.99 1 514\r\n{text}\n".encode())
    server.send_lines("other")
    wait_until(lambda: "other" in messages(server.records()))
    assert server.status()["received"] < 301
    stop_and_deliver(server)
    assert sorted(messages(server.records())) == sorted([*numbered(300), "other"])


@pytest.mark.parametrize("flooder, listen", [(FLOODER, "127.0.0.1"), ("::1", "[::1]")])
def test_one_record_connections_are_slowed_as_they_are_made(server, request, flooder, listen):
    if flooder == "::1":
        request.getfixturevalue("ipv6")

    def configuration(rate):
        return limited(rate, listen=f"tcp://{listen}:0")

    def send(text, source=flooder, patience=TIMEOUT):
        with connect(server, source, patience=patience) as client:
            client.sendall(as_lines([text]))
        sent.append(text)

    server.start(configuration("1/h"), prefix=["prlimit", "--nofile=400:400"])
    sent = []
    with pytest.raises(TimeoutError):
        for text in numbered(200):
            send(text, patience=0.5)
            if len(sent) % 20 == 0:
                server.status()  # This keeps the sender from getting far ahead of the server.
    assert len(sent) > 70 and server.status()["received"] <= 5
    if flooder == FLOODER:
        send("other", "127.0.0.3")
        wait_until(lambda: "other" in messages(server.records()))
    server.reload(configuration("unlimited"))
    send("again")
    assert sorted(messages(server.records(len(sent)))) == sorted(sent)


@pytest.mark.parametrize("ending", ["silence", "stop"])
def test_excess_datagrams_are_dropped_and_a_record_says_how_many(server, ending):
    server.start(limited("10/h"))
    send_datagrams(server, numbered(100))
    send_datagrams(server, numbered(10, "other"), "127.0.0.3")
    wait_until(lambda: "other 9" in messages(server.records()))
    status = server.status()
    assert status["losses"]["over_rate"] == 90
    assert {pick(one, "peer", "limited", "dropped") for one in status["senders"]} == {
        (FLOODER, True, 90), ("127.0.0.3", False, 0)}
    if ending == "silence":
        server.records(21)
    stop_and_deliver(server)
    records = server.records()
    reports = [one for one in records if one.get("app") == "logpond"]
    assert messages(one for one in records if one not in reports) == (
        numbered(10) + numbered(10, "other"))
    counts = [int(one["fields"]["rate.dropped"]) for one in reports]
    assert sum(counts) == 90 and len(counts) <= 3
    assert pick(reports[0], "host", "input", "severity") == (FLOODER, "main", "warning")
    assert reports[0]["message"].startswith(f"dropped {counts[0]} record")


def test_the_drops_of_a_crowd_are_all_reported_in_few_records(server):
    server.start(limited("1/h"))
    for number in range(300):
        send_datagrams(server, ["kept", "dropped"], f"127.1.{number // 100}.{number % 100 + 1}")
        if number % 50 == 49:
            wait_until(lambda: server.status()["losses"]["over_rate"] == number + 1)
    stop_and_deliver(server)
    counts = [int(one["fields"]["rate.dropped"]) for one in server.records() if one.get("app")]
    assert sum(counts) == 300 and len(counts) < 280


@pytest.mark.parametrize("rate, fix", [
    ("5000", "like 5000/s"), ("5k/s", "like 5000/s"), ("5/fortnight", "like 5000/s"),
    ("0/s", "write unlimited"), ("99999999999/s", "write unlimited"), ("5/ms", "from 1s to 1d")])
def test_check_names_the_line_and_the_fix(server, rate, fix):
    server.configure(limited(rate))
    said = logpond("check", "-c", server.config, status=2).stderr
    assert "logpond.ini:8:" in said and fix in said
