"""`logpond check` against what a start does, and the warnings of certificates that expire."""

import os
import socket
import struct

import pytest

from certificates import make_ca, make_certificate
from fake_clock import FakeClock, crc32c
from harness import JSON_SINK, LOGPOND, UNPRIVILEGED, logpond, run

DISCARD = "[sink none]\ntype = discard\n"
TLS_INPUT = "[input main]\nlisten = tls://127.0.0.1:0\ncert = server.pem\nkey = server.key\n"


def check(server, status=0):
    return run(*UNPRIVILEGED, LOGPOND, "check", "-c", server.config, status=status).stderr


def assert_both_refuse(server, words):
    before = sorted(server.folder.rglob("*"))
    assert words in check(server, status=2)
    assert sorted(server.folder.rglob("*")) == before
    server.launch(prefix=UNPRIVILEGED)
    assert server.wait() != 0 and server.said(words)


@pytest.mark.parametrize("text, words", [
    ("[sink a]\ntype = program\ncommand = no-such-program", "cannot find the program"),
    ("[input]\nlisten = tcp://192.0.2.1:10514", "use an address of this machine"),
    ("[input]\nlisten = unix://missing/log", "make its folder first"),
    ("[input]\nlisten = unix://logpond.ini", "a file is in the way"),
    ("[input]\nlisten = tcp://127.0.0.1:10514\n[web]\nlisten = 127.0.0.1:10514", "already taken"),
])
def test_what_stops_a_start_is_refused(server, text, words):
    server.configure(text)
    assert_both_refuse(server, words)


@pytest.mark.parametrize("name", ["", "spool/identity"])
def test_a_state_dir_that_cannot_be_used_is_refused(server, name):
    server.start(DISCARD)
    server.stop()
    path = server.folder / "state" / name
    path.chmod(0o500 if path.is_dir() else 0o400)
    assert_both_refuse(server, "permission denied")


@pytest.mark.parametrize("pattern", ["spool/identity", "spool/*.cursor", "spool/*.seg",
                                     "generations", "timeline"])
def test_a_state_dir_of_a_later_version_is_refused(server, receiver, pattern):
    server.start(f"[sink a]\ntype = syslog\nto = {receiver('tcp', listening=False).url}")
    server.send_lines("waiting")
    server.kill()
    with next((server.folder / "state").glob(pattern)).open("r+b") as file:
        stamp = file.read(8) + struct.pack("<I", 99)
        file.seek(0)
        file.write(stamp + struct.pack("<I", crc32c(stamp)))
    assert_both_refuse(server, "format version 99")


@pytest.mark.parametrize("folder", ["state", "logs"])
def test_a_socket_may_be_in_a_folder_that_the_start_makes(server, folder):
    server.configure(f"[input]\nlisten = unix://{folder}/log",
                     "[sink a]\ntype = file\npath = logs/{host}.log")
    assert not check(server)
    server.start()


def test_a_busy_port_is_a_warning_unless_the_server_holds_it(server, held_port):
    with socket.create_server(("127.0.0.1", held_port)):
        server.configure(JSON_SINK, f"[input]\nlisten = tcp://127.0.0.1:{held_port}")
        assert "already in use" in check(server)
    server.start()
    assert not check(server)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_another_user_is_only_warned_of_what_it_may_not_read(server):
    made = make_certificate(server.folder, "server", make_ca(server.folder, "ca"))
    server.configure(DISCARD, TLS_INPUT)
    (server.folder / "state").mkdir(0o700)
    for path in made.key, server.folder / "state":
        os.chown(path, 65534, 65534)
    assert check(server).count("permission denied") == 2


def test_an_input_that_a_filter_names_should_exist(server):
    server.configure(DISCARD + "match = input in (main, mian)")
    [warning] = check(server).splitlines()
    assert '"mian"' in warning


def test_an_address_that_a_token_does_not_guard_is_a_warning(server):
    mixed = "[input]\nlisten = http://127.0.0.1:0 udp://127.0.0.1:0\ntoken = secret\n"
    server.configure(DISCARD, mixed)
    [warning] = check(server).splitlines()
    assert "anyone can send to udp://" in warning
    server.configure(DISCARD, mixed + "allow = 127.0.0.1")
    assert not check(server)


def warnings(server):
    return [(warning["kind"], warning["subject"]) for warning in server.status()["warnings"]]


def test_a_certificate_that_expires_soon_is_warned_of_until_it_is_renewed(server):
    ca = make_ca(server.folder, "ca")
    make_certificate(server.folder, "server", ca, days=13)
    server.start(DISCARD, TLS_INPUT)
    server.wait_to_say("server.pem.*expires on")
    assert "the cert of [input main], expires on" in check(server)
    assert "warning: a certificate in" in logpond("status", "-c", server.config).stdout

    make_certificate(server.folder, "server", ca, days=15)
    assert not check(server)
    assert warnings(server) == [("certificate_expiring", "input main cert")]
    server.reload()
    assert warnings(server) == []


def test_chains_authorities_and_client_certificates_are_watched(server, receiver):
    url = receiver("tcp", listening=False).url.replace("tcp", "tls")
    old = make_ca(server.folder, "old", days=1)
    leaf = make_certificate(server.folder, "server", old)
    leaf.cert.write_bytes(leaf.cert.read_bytes() + old.cert.read_bytes())
    make_certificate(server.folder, "client", old, expired=True)
    server.start(TLS_INPUT, f"[sink up]\ntype = syslog\nto = {url}\n"
                 "ca = old.pem\ncert = client.pem\nkey = client.key")
    assert sorted(warnings(server)) == [("certificate_expired", "sink up cert"),
                                        ("certificate_expiring", "input main cert"),
                                        ("certificate_expiring", "sink up ca")]


def test_the_warning_comes_while_the_server_runs(server):
    make_certificate(server.folder, "server", make_ca(server.folder, "ca"), days=20)
    clock = FakeClock(server.folder)
    server.start(DISCARD, TLS_INPUT, env=clock.environment)
    assert warnings(server) == []
    for offset, kind in ("+10d", "certificate_expiring"), ("+21d", "certificate_expired"):
        clock.set(offset)
        assert [found for found, _ in warnings(server) if "certificate" in found] == [kind]


@pytest.mark.parametrize("settings, key", [
    # ThreadSanitizer cannot follow librdkafka's threads.
    pytest.param("type = kafka\nbrokers = 127.0.0.1:{port}\ntopic = logs\n"
                 "kafka.security.protocol = ssl\nkafka.ssl.ca.location = {path}",
                 "kafka.ssl.ca.location", marks=pytest.mark.peers),
    ("type = postgresql\nurl = postgresql://127.0.0.1:{port}/logs?sslrootcert={path}"
     "&sslmode=verify-full", "sslrootcert"),
    ("type = postgresql\nurl = host=127.0.0.1 port={port} sslcert = '{path}'", "sslcert"),
], ids=["kafka", "postgresql-url", "postgresql-pairs"])
def test_the_certificates_of_kafka_and_postgresql_are_watched(server, settings, key):
    path = make_ca(server.folder, "old", days=1).cert
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        server.start("[sink up]\n" + settings.format(port=unheard.getsockname()[1], path=path))
        assert f"the {key} of [sink up], expires on" in check(server)
        assert ("certificate_expiring", f"sink up {key}") in warnings(server)
