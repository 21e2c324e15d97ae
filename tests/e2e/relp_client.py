"""A bare RELP client, for tests that must see each acknowledgement."""


def frame(number, command, data=b""):
    return b"%d %s %d%s\n" % (number, command, len(data), b" " + data if data else b"")


class RelpClient:
    def __init__(self, connection):
        self.connection = connection
        self.replies = connection.makefile("rb")
        self.number = 1
        connection.sendall(frame(1, b"open", b"relp_version=0\ncommands=syslog"))
        assert self.reply()[2].startswith(b"200 OK\n")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.connection.close()

    def send(self, *texts, command=b"syslog"):
        """Gives the frames' numbers."""
        numbers = list(range(self.number + 1, self.number + 1 + len(texts)))
        self.number += len(texts)
        self.connection.sendall(b"".join(
            frame(number, command, text.encode()) for number, text in zip(numbers, texts)))
        return numbers

    def _word(self):
        word = b""
        while (byte := self.replies.read(1)) not in b" \n":
            word += byte
        return word

    def reply(self):
        """Gives (number, command, data), or None once the server has closed."""
        number, command, length = self._word(), self._word(), self._word()
        if not length:
            return None
        return int(number), command, self.replies.read(int(length) + 1)[:-1] if int(length) else b""

    def acknowledged(self, count):
        replies = [self.reply() for _ in range(count)]
        assert {reply[1:] for reply in replies} == {(b"rsp", b"200 OK")}
        return [reply[0] for reply in replies]
