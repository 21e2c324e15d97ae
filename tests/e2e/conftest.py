import socket
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("harness", "receiver")

from harness import Server  # noqa: E402
from receiver import Receiver  # noqa: E402


@pytest.fixture
def server(tmp_path):
    """A server that the test starts. If it is left running, it must stop with status 0."""
    server = Server(tmp_path)
    yield server
    try:
        if server.process:
            server.stop()
    finally:
        if server.stderr.exists():
            print(server.stderr.read_text())  # shown if the test failed


@pytest.fixture
def receiver(tmp_path_factory):
    """Makes a Receiver for a scheme: tcp, udp or unix."""
    with ExitStack() as made:
        yield lambda scheme, **options: made.enter_context(
            Receiver(scheme, tmp_path_factory.mktemp("peer"), **options))


@pytest.fixture
def ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no ::1")
