"""The far ends of the sinks, as test_contract.py drives them."""

import ctypes
import os
import select
import socket
import sqlite3
import ssl
import threading
from contextlib import ExitStack, closing, suppress

from certificates import make_ca, make_certificate
from harness import TIMEOUT, messages, read_lines, read_rows, read_store
from http_receiver import HttpReceiver
from kafka_cluster import KafkaCluster
from stream_peer import RelpSession


def exchange(first, second):
    at_cwd, rename_exchange = -100, 2
    assert ctypes.CDLL(None).renameat2(at_cwd, bytes(first), at_cwd, bytes(second),
                                       rename_exchange) == 0


class Destination(ExitStack):
    """It starts up and empty, and cleans up as an ExitStack. `request` gives it fixtures."""

    exactly_once = False  # else a fault may make it get a record again
    most_causes = 2  # of one outage: the break, and then the refusal
    stdout = None  # for the server

    def __init__(self, folder, request):
        super().__init__()
        self.folder = folder

    def settings(self):
        """The INI lines of its sink."""
        raise NotImplementedError

    def read(self):
        """The messages that it holds, in order. Called only while it is up."""
        raise NotImplementedError

    def go_down(self):
        """From now on, or soon, it refuses records."""
        raise NotImplementedError

    def come_up(self):
        raise NotImplementedError

    def hang(self):
        """It stops answering, and refuses nothing."""
        raise NotImplementedError

    def resume(self):
        raise NotImplementedError


class File(Destination):
    exactly_once = True

    def settings(self):
        return "type = file\npath = out.log\nformat = {message}"

    def read(self):
        return read_lines(self.folder / "out.log")

    def go_down(self):
        """The path is never vacant, since the sink would make a new file there."""
        (self.folder / "moved.log").mkdir()
        exchange(self.folder / "out.log", self.folder / "moved.log")

    def come_up(self):
        exchange(self.folder / "out.log", self.folder / "moved.log")
        (self.folder / "moved.log").rmdir()


class Sqlite(Destination):
    exactly_once = True

    def settings(self):
        return "type = sqlite\npath = out.db"

    def read(self):
        return messages(read_rows(self.folder / "out.db"))

    def go_down(self):
        self.locker = self.enter_context(closing(sqlite3.connect(self.folder / "out.db", TIMEOUT)))
        self.locker.execute("BEGIN IMMEDIATE")

    def come_up(self):
        self.locker.close()

    hang, resume = go_down, come_up


class Store(Destination):
    exactly_once = True

    def settings(self):
        return "type = store\npath = out"

    def read(self):
        return read_store(self.folder / "out")

    def go_down(self):
        """The folder is swapped for a link that leads nowhere, with no moment between."""
        (self.folder / "moved").symlink_to("out")
        exchange(self.folder / "out", self.folder / "moved")

    def come_up(self):
        exchange(self.folder / "out", self.folder / "moved")
        (self.folder / "moved").unlink()


class Postgresql(Destination):
    exactly_once = True
    most_causes = 4  # it also says when it is starting up

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.peer = request.getfixturevalue("postgres")
        self.read = self.peer.messages
        self.go_down, self.come_up = self.peer.stop, self.peer.start
        self.hang, self.resume = self.peer.freeze, self.peer.thaw

    def settings(self):
        return f"type = postgresql\nurl = {self.peer.url()}"


class Reader(Destination):
    """Has a thread that calls serve(source) for as long as it is up."""

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.taken = []
        self.awake = threading.Event()
        self.awake.set()
        self.thread = None
        self.callback(self.go_down)

    def read(self):
        return list(self.taken)

    def come_up(self):
        self.up = True
        self.thread = threading.Thread(target=self._run, args=[self.open()], daemon=True)
        self.thread.start()

    def go_down(self):
        self.up = False
        self.awake.set()
        if self.thread:
            self.thread.join()

    def hang(self):
        self.awake.clear()

    def resume(self):
        self.awake.set()

    def is_ready(self, source):
        self.awake.wait()
        return select.select([source], [], [], 0.02)[0]

    def _run(self, source):
        with source:
            while self.up:
                if self.is_ready(source):
                    self.serve(source)


class Fifo(Reader):
    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.path = folder / "out.fifo"
        os.mkfifo(self.path)
        self.come_up()

    def settings(self):
        return "type = file\npath = out.fifo\nformat = {message}"

    def open(self):
        self.unended = b""
        return open(self.path, "r+b", buffering=0)  # as a writer too, it meets no end of file

    def serve(self, source):
        *lines, self.unended = (self.unended + source.read(1 << 16)).split(b"\n")
        self.taken += [line.decode() for line in lines]


class Terminal(Fifo):
    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.stdout = self.enter_context(open(self.path, "wb"))

    def settings(self):
        return "type = terminal\nformat = {message}"


class SyslogUnix(Reader):
    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.path = folder / "out.socket"
        self.come_up()

    def settings(self):
        return "type = syslog\nto = unix://out.socket\nformat = {message}"

    def open(self):
        self.path.unlink(missing_ok=True)
        source = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        source.bind(str(self.path))
        return source

    def serve(self, source):
        self.taken.append(source.recv(1 << 16).decode())


class SyslogTcp(Reader):
    """Reads one connection at a time, so that the order is the sender's."""

    scheme = "tcp"

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.port = request.getfixturevalue("held_port")
        self.connection = self.tls = None
        if "tls" in self.scheme:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(*make_certificate(folder, "far", make_ca(folder, "ca")))
        self.come_up()

    def settings(self):
        return (f"type = syslog\nto = {self.scheme}://127.0.0.1:{self.port}\nformat = {{message}}"
                + "\nca = ca.pem" * bool(self.tls))

    def open(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # a hang soon fills it
        return listener

    def go_down(self):
        self.up = False
        if self.connection:
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        super().go_down()

    def serve(self, listener):
        with listener.accept()[0] as accepted, accepted.dup() as self.connection, suppress(OSError):
            if self.up:
                with self.tls.wrap_socket(accepted, True) if self.tls else accepted as connection:
                    self.converse(connection)

    def converse(self, connection):
        with connection.makefile("rb") as stream:
            for line in stream:
                self.awake.wait()
                if line.endswith(b"\n"):
                    self.taken.append(line[:-1].decode())


class SyslogTls(SyslogTcp):
    scheme = "tls"


class SyslogRelp(SyslogTcp):
    scheme = "relp"

    def converse(self, connection):
        with RelpSession(connection) as session, suppress(ValueError):  # a frame that is cut short
            while True:
                number, command, text = session.read()
                self.awake.wait()
                if command == "syslog":
                    self.taken.append(text)
                session.answer(number, text="200 OK" + f"\n{text}" * (command == "open"))


class SyslogRelpTls(SyslogRelp):
    scheme = "relp+tls"


class Program(Destination):
    SCRIPT = "test ! -e down || exit 1; test ! -e hung || sleep 600; cat >>out.log"

    def settings(self):
        return f"type = program\ncommand = sh -c '{self.SCRIPT}'\nformat = {{message}}\nwait = 20ms"

    def read(self):
        return read_lines(self.folder / "out.log")

    def go_down(self):
        (self.folder / "down").touch()

    def come_up(self):
        (self.folder / "down").unlink()

    def hang(self):
        (self.folder / "hung").touch()

    def resume(self):
        (self.folder / "hung").unlink()


class Kafka(Destination):
    """The records have one host, and so one partition."""

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.cluster = self.enter_context(KafkaCluster())
        self.go_down, self.come_up = self.cluster.go_down, self.cluster.come_up
        self.hang, self.resume = self.cluster.hang, self.cluster.resume

    def settings(self):
        return f"{self.cluster.settings()}\nformat = {{message}}"

    def read(self):
        return self.cluster.values()


class HttpLines(Destination):
    protocol = "lines"

    def __init__(self, folder, request):
        super().__init__(folder, request)
        self.peer = self.enter_context(
            HttpReceiver(self.protocol, request.getfixturevalue("held_port")))
        self.read = self.peer.messages
        self.go_down, self.come_up = self.peer.stop, self.peer.start
        self.hang, self.resume = self.peer.awake.clear, self.peer.awake.set

    def settings(self):
        return f"type = http\nprotocol = {self.protocol}\nurl = {self.peer.url}\nbatch-size = 200K"


class HttpOtlp(HttpLines):
    protocol = "otlp"


class HttpBulk(HttpLines):
    protocol = "elasticsearch"
    exactly_once = True
