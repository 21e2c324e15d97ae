"""The far end of a syslog sink."""

import socket
import threading
from contextlib import suppress


class Receiver:
    """Keeps what arrives at `url`. With listening=False, TCP is refused until listen()."""

    def __init__(self, scheme, folder, listening=True):
        self.chunks = []  # a datagram each, or pieces of the stream
        self._connection = None
        self._closing = False
        self._socket = socket.socket(socket.AF_UNIX if scheme == "unix" else socket.AF_INET,
                                     socket.SOCK_STREAM if scheme == "tcp" else socket.SOCK_DGRAM)
        if scheme == "unix":
            self._socket.bind(str(folder / "log"))
            self.url = f"unix://{folder}/log"
        else:
            self._socket.bind(("127.0.0.1", 0))
            self.url = f"{scheme}://127.0.0.1:{self._socket.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)
        if listening:
            self.listen()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing = True
        for open_socket in filter(None, (self._socket, self._connection)):
            with suppress(OSError):
                open_socket.shutdown(socket.SHUT_RDWR)  # wakes the thread
        if self._thread.is_alive():
            self._thread.join()
        self._socket.close()

    def listen(self):
        if self._socket.type == socket.SOCK_STREAM:
            self._socket.listen()
        self._thread.start()

    def hang_up(self):
        """Closes the present connection, and awaits the next."""
        self._connection.shutdown(socket.SHUT_RDWR)

    def data(self):
        return b"".join(self.chunks)

    def lines(self):
        return self.data().decode().split("\n")[:-1]

    def datagrams(self):
        return [chunk.decode() for chunk in self.chunks]

    def _read(self, source):
        with suppress(ConnectionError):
            while not self._closing and (chunk := source.recv(1 << 18)):
                self.chunks.append(chunk)

    def _serve(self):
        if self._socket.type == socket.SOCK_DGRAM:
            self._read(self._socket)
            return
        with suppress(OSError):
            while True:
                self._connection, _ = self._socket.accept()
                with self._connection:
                    self._read(self._connection)
