"""A receiver that a test plays by hand, to misbehave in TLS or RELP at a chosen moment."""

import socket
import ssl
from contextlib import ExitStack

from harness import TIMEOUT


class StreamPeer(ExitStack):
    def __init__(self):
        super().__init__()
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.listener.settimeout(TIMEOUT)

    def url(self, scheme):
        return f"{scheme}://127.0.0.1:{self.listener.getsockname()[1]}"

    def accept(self):
        connection = self.enter_context(self.listener.accept()[0])
        connection.settimeout(TIMEOUT)
        return connection

    def accept_relp(self):
        """Gives a session whose `open` has been answered."""
        session = self.enter_context(RelpSession(self.accept()))
        number, command, offers = session.read()
        assert (number, command) == (1, "open") and "commands=syslog" in offers
        session.answer(1, text=f"200 OK\n{offers}")
        return session

    def accept_slow_tls(self, certificate, ca):
        """Sends the server's part of a TLS 1.3 handshake, and asks for a certificate. Gives the
        connection, and a function that judges the client's bytes and gives the answer to them."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(*certificate)
        context.load_verify_locations(ca.cert)
        incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        session = context.wrap_bio(incoming, outgoing, server_side=True)

        def judge(data):
            incoming.write(data)
            try:
                session.do_handshake()
            except ssl.SSLError:
                pass
            return outgoing.read()

        connection = self.accept()
        connection.sendall(judge(connection.recv(1 << 16)))
        return connection, judge


class RelpSession(ExitStack):
    def __init__(self, connection):
        super().__init__()
        self.connection = self.enter_context(connection)
        self._stream = self.enter_context(connection.makefile("rb"))

    def _word(self):
        word = b""
        while (byte := self._stream.read(1)) not in b" \n":
            word += byte
        return word.decode()

    def read(self):
        number, command, length = int(self._word()), self._word(), int(self._word())
        return number, command, self._stream.read(length + 1)[:-1].decode() if length else ""

    def take(self, count):
        """The messages of the next records, by their frames' numbers."""
        frames = [self.read() for _ in range(count)]
        assert {command for _, command, _ in frames} == {"syslog"}
        return {number: text.split(" ", 7)[7] for number, _, text in frames}

    def answer(self, *numbers, text="200 OK"):
        self.connection.sendall("".join(f"{n} rsp {len(text)} {text}\n" for n in numbers).encode())
