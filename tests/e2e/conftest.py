import random
import socket
from collections import Counter
from contextlib import ExitStack, suppress

import pytest

pytest.register_assert_rewrite("harness", "machine", "ordeal", "peers", "postgres", "receiver")

from certificates import make_ca, make_certificate  # noqa: E402
from harness import Server  # noqa: E402
from peers import Rsyslog  # noqa: E402
from postgres import Postgres  # noqa: E402
from receiver import Receiver  # noqa: E402
from tails import Tail, tail_threads  # noqa: E402


@pytest.fixture
def server(tmp_path, receiver):
    """A server that the test starts. If it is left running, it must stop with status 0.

    Receivers outlast it, or its last try could reach another test that has got their port."""
    server = Server(tmp_path)
    yield server
    try:
        if server.process:
            server.stop()
    finally:
        if server.stderr.exists():
            print(server.stderr.read_text())  # shown if the test failed


@pytest.fixture
def tail(server, tmp_path_factory):
    """Starts a Tail, and returns once the server is serving it."""
    def start(*arguments, **options):
        others = tail_threads(server)
        reader = Tail(server, tmp_path_factory.mktemp("tail"), *arguments, **options)
        started.callback(reader.close)
        reader.wait_to_be_served(server, others)
        return reader

    with ExitStack() as started:
        yield start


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


@pytest.fixture
def ca(tmp_path):
    """Also makes server.pem and server.key, which it signed, in the server's folder."""
    ca = make_ca(tmp_path, "ca")
    make_certificate(tmp_path, "server", ca)
    return ca


def hold_port():
    """A port that is kept free for a server that must come back on it. It is below those that the
    kernel hands out, so no other test gets it for UDP either."""
    with socket.socket() as holder:
        while not holder.getsockname()[1]:
            with suppress(OSError):
                holder.bind(("127.0.0.1", random.randrange(20000, 32768)))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield holder.getsockname()[1]


held_port = pytest.fixture(hold_port, name="held_port")
other_port = pytest.fixture(hold_port, name="other_port")


@pytest.fixture
def rsyslog(tmp_path_factory):
    peer = Rsyslog(tmp_path_factory.mktemp("rsyslog"))
    yield peer
    if peer.process:
        peer.process.kill()
        peer.process.wait()


@pytest.fixture
def postgres(held_port):
    with Postgres(held_port) as peer:
        yield peer


@pytest.fixture
def figures(request):
    """Takes counts of what a test did, which are added up at the end of the run."""
    return lambda **counts: request.node.user_properties.extend(counts.items())


def pytest_terminal_summary(terminalreporter):
    totals = Counter()
    for report in terminalreporter.stats.get("passed", []):
        totals.update(dict(report.user_properties))
    for name, total in sorted(totals.items()):
        terminalreporter.write_line(f"{total:12,} {name.replace('_', ' ')}")
