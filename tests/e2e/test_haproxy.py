"""logpond behind a real HAProxy."""

import socket
import subprocess
from contextlib import contextmanager

import pytest

from harness import JSON_SINK, TIMEOUT, as_lines, messages, numbered, read_lines, wait_until
from peers import find_program

pytestmark = pytest.mark.peers

CLIENT = "127.0.7.7"


@contextmanager
def haproxy(folder, port, options):
    """Gives its address, once a health check of the server at `port` has passed."""
    config, log = folder / "haproxy.cfg", folder / "haproxy.log"
    with socket.create_server(("127.0.0.1", 0)) as front, log.open("w") as out:
        config.write_text(f"""
            listen logs
                mode tcp
                bind fd@{front.fileno()}
                option log-health-checks
                timeout connect 30s
                timeout client 30s
                timeout server 30s
                server one 127.0.0.1:{port} check {options}\n""")
        process = subprocess.Popen([find_program("haproxy"), "-db", "-f", config], stdout=out,
                                   stderr=out, pass_fds=[front.fileno()])
        try:
            wait_until(lambda: "logs/one succeeded" in log.read_text(), log.read_text)
            yield front.getsockname()
        finally:
            process.kill()
            process.wait()


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
@pytest.mark.parametrize("header", ["send-proxy", "send-proxy-v2"])
def test_the_client_is_the_peer_and_health_checks_leave_no_trace(server, ca, header, scheme):
    is_tls = scheme == "tls"
    # A check over TLS has a handshake to make, so the proxy itself must be allowed.
    allowed = CLIENT + " 127.0.0.1" * is_tls
    server.start(JSON_SINK, f"[input main]\nlisten = {scheme}://127.0.0.1:0",
                 f"proxy-from = 127.0.0.1\nallow = {allowed}",
                 "cert = server.pem\nkey = server.key" * is_tls)
    said_before = read_lines(server.stderr)
    sent = numbered(2000)
    options = header + f" ssl ca-file {ca.cert}" * is_tls
    with haproxy(server.folder, server.port(scheme), options) as address:
        with socket.create_connection(address, TIMEOUT, (CLIENT, 0)) as client:
            client.sendall(as_lines(sent))
        records = server.records(len(sent))
        assert read_lines(server.stderr) == said_before
    assert messages(records) == sent
    assert {record["peer"] for record in records} == {CLIENT}
