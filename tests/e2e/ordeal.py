"""Numbered traffic for a server that is about to crash, and the audit of its sinks afterwards."""

import gzip
import os
import re
import select
import socket
from collections import Counter, defaultdict
from contextlib import suppress

from harness import TIMEOUT, logpond, messages, noise, read_rows, wait_until
from relp_client import frame

SEED = int(os.environ.get("SEED") or 1)

HOSTS = 5
REACTOR_SHARE = 16  # plain connections that one reactor takes before the next gets any
FORMATS = ["{message}", "{host} {message}"]
LINE = re.compile(rb"(?:host\d )?(\d+)\.(\d+) (x*);")

# Each has a folder of its own under logs.
FILE_SINKS = {
    "fixed": "path = logs/fixed/all.log",
    "templated": "path = logs/templated/{host}/{app}.log",
    "rotating": "path = logs/rotating/all.log\nrotate-size = 48K",
    "overflowing": "path = logs/overflowing/{host}.log\nrotate-size = 16K\n"
                   "compress = gzip\nmax-files = 2",
}
DATABASE = "logs/database/all.db"

# The first is in every configuration.
STORES = {"store": "", "trimmed": "keep-size = 256K", "expiring": "keep = 1s"}


def store_sink(name):
    return f"[sink {name}]\ntype = store\npath = logs/{name}\n{STORES[name]}"


def spool(size):
    """A small spool makes the sinks commit often, and lets go of records soon after."""
    return f"[server]\nspool-size = {size}\nreactors = 2"


def configuration(spool_size, format=FORMATS[0]):
    return "\n".join([
        spool(spool_size), f"[sink database]\ntype = sqlite\npath = {DATABASE}",
        store_sink("store"),
        *(f"[sink {name}]\ntype = file\nformat = {format}\n{settings}"
          for name, settings in FILE_SINKS.items())])


def padding(number):
    return b"x" * (number * 37 % 150)


class Sender:
    """One connection. Its records are (its name, 0), (its name, 1) and so on."""

    def __init__(self, address, name, relp, bulk=0):
        """Each record gets a field of `bulk` bytes that hardly compress."""
        self.name, self.relp, self.bulk = name, relp, bulk
        self.sent = self.answered = 0
        self.acknowledged = set()
        self.replies = b""
        self.socket = socket.create_connection(address, TIMEOUT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.unsent = frame(1, b"open", b"relp_version=0\ncommands=syslog") if relp else b""

    def send(self, count):
        parts, self.unsent = [self.unsent], b""
        for number in range(self.sent, self.sent + count):
            data = f'[a b="{noise(self.bulk, f"{self.name}.{number}")}"]' if self.bulk else "-"
            text = b"<13>1 - host%d app - - %s %d.%d %s;" % (
                number % HOSTS, data.encode(), self.name, number, padding(number))
            parts.append(frame(number + 2, b"syslog", text) if self.relp else text + b"\n")
        self.sent += count
        self.socket.sendall(b"".join(parts))

    def read_replies(self):
        if not (data := self.socket.recv(1 << 20)):
            raise ConnectionResetError
        whole, _, self.replies = (self.replies + data).rpartition(b"\n")
        for number, status in re.findall(rb"^(\d+) rsp \d+ (\d+)", whole, re.MULTILINE):
            if int(number) > 1:
                self.answered += 1
                if status == b"200":
                    self.acknowledged.add((self.name, int(number) - 2))

    def await_replies(self):
        while self.relp and self.answered < self.sent:
            self.read_replies()

    def close(self):
        with self.socket, suppress(ConnectionError):
            while self.relp and select.select([self.socket], [], [], 0)[0]:
                self.read_replies()


class Traffic:
    """All that is sent to one server, over all its starts. It never sends a record again."""

    def __init__(self, server, random):
        self.server, self.random = server, random
        self.bulk = 0
        self.connections = 0
        self.senders = []
        self.idlers = []
        self.acknowledged = set()

    def connect(self):
        """Gives each of the two reactors a RELP sender and a plain one."""
        address = self.server.address()
        for idlers in (0, REACTOR_SHARE):
            for _ in range(idlers):
                self.idlers.append(socket.create_connection(address, TIMEOUT))
            for relp in (True, False):
                self.connections += 1
                self.senders.append(Sender(address, self.connections, relp, self.bulk))

    def hang_up(self):
        while self.idlers:
            self.idlers.pop().close()
        while self.senders:
            sender = self.senders.pop()
            sender.close()
            self.acknowledged |= sender.acknowledged

    def burst(self, most):
        for sender in self.random.sample(self.senders, len(self.senders)):
            sender.send(self.random.randint(1, most))

    def exchange(self, rounds, most):
        """Sends bursts, and waits for the answers to each. New connections follow broken ones."""
        for _ in range(rounds):
            try:
                if not self.senders:
                    self.connect()
                self.burst(most)
                for sender in self.senders:
                    sender.await_replies()
            except ConnectionError:
                self.hang_up()


def drain(server, **options):
    """Runs the server until it stops with nothing left to deliver."""
    def delivers_all():
        server.start(**options)
        server.stop()
        return not server.said("records? behind")
    wait_until(delivers_all, server.stderr.read_text)


def log_files(server, sink):
    return [path for path in (server.folder / "logs" / sink).rglob("*") if path.is_file()]


def read_log(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def streams(server, sink):
    """The text of each of a sink's paths: its rotated files by name, and then the current one."""
    if sink == "database":
        rows = read_rows(server.folder / DATABASE, "SELECT message FROM records ORDER BY id")
        return ["".join(f"{text}\n" for text in messages(rows)).encode()]
    if sink in STORES:
        found = logpond("search", "-c", server.config, "--sink", sink, "--limit", 0,
                        "--format", "{message}")
        assert all("not yet stored" in line for line in found.stderr.splitlines()), \
            f"sink {sink} is damaged: {found.stderr}"
        return [found.stdout.encode()]
    texts = defaultdict(list)
    for path in sorted(log_files(server, sink), key=lambda path: (path.suffix == ".log", path)):
        if (copy := path.with_name(f"{path.name}.gz")).exists():  # its compression was cut short
            assert read_log(copy) == read_log(path)
            continue
        texts[path.parent, path.name.partition(".log")[0]].append(read_log(path))
    return [b"".join(parts) for parts in texts.values()]


def audit_sink(server, sink, acknowledged, allow_torn, allow_disorder=False):
    held = Counter()
    disordered = []
    for text in streams(server, sink):
        *lines, unfinished = text.split(b"\n")
        torn = [unfinished] if unfinished else []
        newest = {}
        for line in lines:
            match = LINE.fullmatch(line)
            if not match or match[3] != padding(int(match[2])):
                torn.append(line)
                continue
            sender, number = record = int(match[1]), int(match[2])
            held[record] += 1
            if number < newest.get(sender, 0):
                disordered.append(record)
            newest[sender] = number
        assert allow_torn or not torn, f"sink {sink} has torn lines: {torn[:3]}"
    lost = sorted(acknowledged - held.keys())
    assert not lost, f"sink {sink} lost {len(lost)} acknowledged records: {lost[:5]}"
    doubled = [record for record, count in held.items() if count > 1]
    assert not doubled, f"sink {sink} doubled {len(doubled)} records: {doubled[:5]}"
    assert allow_disorder or not disordered, f"sink {sink} is out of order at {disordered[:5]}"
    return set(held)


def audit(server, acknowledged, power_was_cut=False):
    """Asserts the promises, and gives the records in the database.

    A power cut can take from the spool a record that was never acknowledged, after some sinks have
    written it or a part of it.
    """
    stored = audit_sink(server, "database", acknowledged, allow_torn=False)
    for sink in [*FILE_SINKS, "store"]:
        held = audit_sink(server, sink, acknowledged, power_was_cut and sink in FILE_SINKS)
        assert power_was_cut or not held ^ stored, f"sink {sink} differs from the database"
    return stored
