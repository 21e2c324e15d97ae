"""The example in docs/examples: two services on one reactor."""

import os
import random
import socket
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

ECHO = Path(__file__).parents[2] / os.environ.get("LOGPOND_BUILD", "build") / "examples" / "echo"
TIMEOUT = 30


class Services:
    def __init__(self, process):
        self.process = process
        lines = [process.stdout.readline().split() for _ in range(2)]
        self.ports = {words[0]: int(words[-1]) for words in lines}

    def connect(self, name):
        return socket.create_connection(("127.0.0.1", self.ports[name]), TIMEOUT)


@pytest.fixture
def services():
    with subprocess.Popen([ECHO, "0", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Services(process)
            process.terminate()
            assert process.wait(TIMEOUT) == 0
        finally:
            process.kill()


def read_to_end(client):
    with client.makefile("rb") as stream:
        return stream.read()


def send_without_reading(client):
    """Sends until the connection takes no more, and gives what it took."""
    data = memoryview(random.Random(1).randbytes(32 << 20))
    sent = 0
    client.setblocking(False)
    with pytest.raises(BlockingIOError):
        while sent < len(data):
            sent += client.send(data[sent:])
    client.settimeout(TIMEOUT)
    return bytes(data[:sent])


def test_daytime_answers_while_an_echo_connection_is_open(services):
    with services.connect("echo") as echo, services.connect("daytime") as daytime:
        told = datetime.strptime(read_to_end(daytime).decode(), "%Y-%m-%dT%H:%M:%S%z\r\n")
        assert abs((datetime.now(timezone.utc) - told).total_seconds()) < TIMEOUT
        echo.sendall(b"hello\n")
        echo.shutdown(socket.SHUT_WR)
        assert read_to_end(echo) == b"hello\n"


def test_a_client_that_reads_late_loses_nothing_and_delays_no_other(services):
    with services.connect("echo") as late, services.connect("echo") as other:
        sent = send_without_reading(late)
        other.sendall(b"x")
        assert other.recv(1) == b"x"
        late.shutdown(socket.SHUT_WR)
        assert read_to_end(late) == sent


def test_a_client_that_leaves_without_reading_harms_no_other(services):
    with services.connect("echo") as gone:
        send_without_reading(gone)
    with services.connect("echo") as other:
        other.sendall(b"x")
        assert other.recv(1) == b"x"


def test_a_signal_ends_the_services_with_a_client_connected(services):
    with services.connect("echo") as client:
        client.sendall(b"x")
        assert client.recv(1) == b"x"
        services.process.terminate()
        assert services.process.wait(TIMEOUT) == 0
        assert client.recv(1) == b""


def test_a_busy_port_is_named(services):
    port = str(services.ports["echo"])
    second = subprocess.run([ECHO, port, "0"], capture_output=True, text=True, timeout=TIMEOUT)
    assert second.returncode == 1
    assert f"cannot listen on port {port}" in second.stderr
