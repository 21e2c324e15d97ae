"""What the end-to-end tests share: the program, a server to script, and readers for its output."""

import base64
import json
import os
import random
import re
import signal
import socket
import sqlite3
import subprocess
import textwrap
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

BUILD = Path(__file__).resolve().parents[2] / os.environ.get("LOGPOND_BUILD", "build")
LOGPOND = BUILD / "logpond"

# The virtual machine has no build.
SANITIZED = LOGPOND.exists() and bool(re.search(rb"__[at]san_init", LOGPOND.read_bytes()))

# Only a failing test waits this long.
TIMEOUT = float(os.environ.get("LOGPOND_TEST_TIMEOUT", 30))

# Put before a command, this makes file modes bind root as they bind any other user.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []

DEFAULT_INPUT = "[input main]\nlisten = tcp://127.0.0.1:0 udp://127.0.0.1:0\n"

READY = r"version \S+ is ready"

# The sink that Server.records reads.
JSON_SINK = "[sink json]\ntype = file\npath = records.json\nformat = json\n"


def wait_until(condition, describe=None):
    """Gives the first true value of condition(). describe() explains a failure."""
    start = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - start
        assert waited < TIMEOUT, describe() if describe else "it never came true"
        # Many conditions start a process, and a long wait should leave the cores to other tests.
        time.sleep(min(0.003 + waited / 10, 0.05))
    return value


def wait_for(count, read, *arguments):
    """Gives the list that read(*arguments) gives, once it has at least `count` items."""
    wait_until(lambda: len(read(*arguments)) >= count,
               lambda: f"only {len(read(*arguments))} of {count} arrived")
    return read(*arguments)


def read_lines(path):
    """The whole lines of a file, or none if it is not there yet."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return []
    return [line.decode() for line in data.split(b"\n")[:-1]]


def size_of(paths):
    """Their bytes in all. A running server may delete a file after it was listed."""
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def read_json(path):
    return [json.loads(line) for line in read_lines(path)]


def read_rows(path, query="SELECT * FROM records ORDER BY id"):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", TIMEOUT, uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(query)]


def search_store(path, *arguments, status=0):
    """Runs `logpond search` on the store in that folder, for all matches."""
    config = path.with_name(f"{path.name}.ini")
    config.write_text(f"{DEFAULT_INPUT}[sink store]\ntype = store\npath = {path}\n")
    return logpond("search", "-c", config, "--limit", 0, *arguments, status=status)


def read_store(path, *arguments):
    """Its messages, oldest first."""
    return search_store(path, "--format", "{message}", *arguments).stdout.split("\n")[:-1]


def messages(records):
    return [record["message"] for record in records]


def pick(record, *names):
    return tuple(record.get(name) for name in names)


def numbered(count, prefix="record"):
    return [f"{prefix} {number}" for number in range(count)]


def noise(length, seed=0):
    """Text that fills a spool, since it hardly compresses."""
    return base64.b64encode(random.Random(seed).randbytes(length)).decode()[:length]


def as_lines(texts):
    return "".join(f"{text}\n" for text in texts).encode()


def environment(**extra):
    """The tests' own, less what would lead the program to the machine's files or services."""
    unwanted = {"LOGPOND_CONFIG", "NOTIFY_SOCKET", "JOURNAL_STREAM", "STATE_DIRECTORY", "NO_COLOR"}
    kept = {name: value for name, value in os.environ.items() if name not in unwanted}
    return {**kept, "TZ": "UTC", **{name: str(value) for name, value in extra.items()}}


def run(*command, status=0, input="", env=None, **options):
    """Runs a command to its end, and asserts its exit status."""
    result = subprocess.run([str(word) for word in command], input=input, capture_output=True,
                            encoding="utf-8", timeout=TIMEOUT, env=environment(**env or {}),
                            **options)
    assert result.returncode == status, result.stderr
    return result


def logpond(*arguments, **options):
    return run(LOGPOND, *arguments, **options)


def freeze(process):
    """Sends SIGSTOP, and returns once every thread has stopped."""
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG))


@contextmanager
def frozen(process):
    freeze(process)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Server:
    """`logpond serve` in a folder of its own. Each start continues from the same state."""

    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "logpond.ini"
        self.stdout = folder / "stdout"  # of all starts
        self.stderr = folder / "stderr"  # of the latest start
        self.process = None

    def configure(self, *parts):
        """Writes the INI file, with a state-dir, and with DEFAULT_INPUT if it has no input."""
        text = "\n".join(textwrap.dedent(part) for part in parts)
        default_input = "" if "[input" in text else DEFAULT_INPUT
        self.config.write_text(f"{text}\n{default_input}[server]\nstate-dir = state\n")

    def start(self, *parts, **options):
        """Configures it if given parts, and returns once it has said all that a start says."""
        self.launch(*parts, **options)
        self.wait_to_say(READY)

    def launch(self, *parts, arguments=None, prefix=(), env=None, stdout=None, pass_fds=()):
        assert not self.process
        if parts:
            self.configure(*parts)
        command = [*prefix, LOGPOND, "serve", *(arguments or ["--config", self.config])]
        with self.stdout.open("ab") as out, self.stderr.open("wb") as err:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout or out,
                                            stderr=err, cwd=self.folder, pass_fds=pass_fds,
                                            env=environment(**env or {}))

    def wait(self):
        """Gives the exit status."""
        try:
            return self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
            self.process.wait()
            self.process = None

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        assert self.wait() == 0, self.stderr.read_text()

    def kill(self):
        self.process.kill()
        assert self.wait() == -signal.SIGKILL, self.stderr.read_text()

    def restart(self, *parts):
        self.stop()
        self.start(*parts)

    def reload(self, *parts):
        if parts:
            self.configure(*parts)
        logpond("reload", "-c", self.config)

    def status(self):
        result = subprocess.run([LOGPOND, "status", "--json", "-c", self.config], timeout=TIMEOUT,
                                capture_output=True, env=environment())
        status = json.loads(result.stdout)
        assert result.returncode == (0 if status["healthy"] else 1), result.stderr
        return status

    def is_caught_up(self):
        return not any(sink["backlog"] for sink in self.status()["sinks"])

    def catch_up(self):
        wait_until(self.is_caught_up, lambda: self.status()["sinks"])

    def finish(self):
        """Stops it once the sinks have everything. A stop alone gives them only a few seconds."""
        self.catch_up()
        self.stop()

    def said(self, pattern):
        """The matches of a regular expression in the diagnostics, one for each line."""
        return [match for line in read_lines(self.stderr) if (match := re.search(pattern, line))]

    def wait_to_say(self, pattern):
        wait_until(lambda: self.said(pattern) or self.process.poll() is not None,
                   lambda: f"it never said {pattern!r}")
        assert self.said(pattern), f"it ended before it said {pattern!r}"
        return self.said(pattern)[0]

    def url(self, scheme="tcp", input="main"):
        return self.wait_to_say(rf'input "{input}" is listening on ({scheme}://\S+)')[1]

    def address(self, scheme="tcp", input="main"):
        url = urlsplit(self.url(scheme, input))
        return url.hostname, url.port

    def port(self, scheme="tcp", input="main"):
        return self.address(scheme, input)[1]

    def connect(self, input="main"):
        client = socket.create_connection(self.address("tcp", input), TIMEOUT)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client

    def send(self, data, input="main"):
        """Sends bytes on a connection of their own, and returns once the server has read them."""
        with self.connect(input) as client:
            client.sendall(data)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(1) == b""

    def send_lines(self, *lines, input="main"):
        self.send(as_lines(lines), input)

    def send_datagram(self, data, input="main"):
        host, port = self.address("udp", input)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM) as client:
            client.sendto(data, (host, port))

    def records(self, count=0):
        """What JSON_SINK holds, once that is at least `count` records."""
        wait_for(count, read_lines, self.folder / "records.json")
        return read_json(self.folder / "records.json")

    def memory(self, name="VmHWM"):
        """A figure of /proc/PID/status, in MiB: by default the peak of resident memory."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def read_threads(self, name):
        """That file of /proc for each thread, less those that end meanwhile."""
        texts = []
        for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
            with suppress(FileNotFoundError, ProcessLookupError):
                texts.append((thread / name).read_text())
        return texts
