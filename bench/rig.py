"""Starts a server, floods it, and reads the clock and its counters."""

import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator

from samples import SAMPLE_RECORDS
from servers import BUILD, Setup, Site
from workloads import Workload

RUN_LIMIT_SECONDS = 600


class Failure(Exception):
    pass


class NotInstalled(Failure):
    pass


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_until(condition: Callable[[], object], interval: float = 0.01) -> None:
    deadline = time.monotonic() + RUN_LIMIT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise Failure("it took too long")
        time.sleep(interval)


def cached(path: Path, content: Iterable[bytes]) -> Path:
    """Writes the file, unless an earlier run has."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".new").open("wb") as file:
            file.writelines(content)
        path.with_suffix(".new").rename(path)
    return path


def count_lines(folder: Path) -> int:
    total = 0
    for path in folder.iterdir():
        with path.open("rb") as file:
            total += sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))
    return total


@dataclass
class Running:
    site: Site
    process: "subprocess.Popen[bytes]"

    def _read(self, name: str) -> str:
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def cpu_seconds(self) -> float:
        fields = self._read("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_mib(self) -> float:
        return int(self._read("status").split("VmHWM:")[1].split()[0]) / 1024

    def bytes_to_disk(self) -> int:
        """What it made dirty, less what it deleted before that was written."""
        counters = dict(line.split(": ") for line in self._read("io").splitlines())
        return int(counters["write_bytes"]) - int(counters["cancelled_write_bytes"])

    def spool_mib(self) -> float:
        total = 0
        for segment in (self.site.home / "state/spool").glob("*.seg"):
            with suppress(FileNotFoundError):  # delivered since it was listed
                total += segment.stat().st_size
        return total / (1 << 20)

    def is_listening(self, transport: str) -> bool:
        if self.process.poll() is not None:
            raise Failure("it did not start")
        return f":{self.site.port:04X} 00000000:0000" in self._read(
            "net/udp" if transport == "udp" else "net/tcp")

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.site.port))

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(RUN_LIMIT_SECONDS)

    def command(self, name: str, *arguments: str) -> str:
        """Runs a command of logpond's. That `status` finds a sink unhealthy is no failure."""
        assert isinstance(self.process.args, list)
        done = subprocess.run([self.process.args[0], name, "-c", self.site.home / "conf",
                               *arguments], capture_output=True, encoding="utf-8", check=False)
        if done.returncode != 0 and not (name == "status" and done.stdout):
            raise Failure(done.stderr.strip())
        return done.stdout

    def wait_for_delivery(self, records: int) -> None:
        wait_until(lambda: json.loads(self.command("status", "--json"))["sinks"][0]["delivered"]
                   >= records, 0.05)

    def time_search(self, runs: int, *arguments: str) -> tuple[float, str]:
        """The median milliseconds of the whole command, as a user waits for it, and its output."""
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            found = self.command("search", *arguments)
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1000, found

    def last_write(self) -> float:
        return max((path.stat().st_mtime for path in self.site.out.iterdir()), default=0)

    def settled_lines(self, expected: int, patience: float) -> int:
        """Waits for the output to hold that many, or to stand still for `patience` seconds. Only a
        quiet output is read, so that looking costs the server nothing."""
        started = time.time()
        while True:
            time.sleep(0.25)
            quiet = time.time() - max(self.last_write(), started)
            if quiet > 0.25 and ((lines := count_lines(self.site.out)) == expected
                                 or quiet > patience):
                return lines


class Rig:
    """A scratch folder, with a certificate and the sample files."""

    def __init__(self, folder: Path, traffic: list[str]) -> None:
        self.folder = folder
        self.traffic = traffic
        self.samples: dict[Callable[[list[str]], list[str]], Path] = {}
        self.certificate = folder / "server.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj",
                        "/CN=localhost", "-keyout", self.certificate, "-out", self.certificate],
                       check=True, capture_output=True)

    def sample(self, work: Workload) -> Path:
        if work.lines not in self.samples:
            lines = work.lines(self.traffic)
            path = self.samples[work.lines] = self.folder / f"sample{len(self.samples)}"
            path.write_text("".join(lines[i % len(lines)] + "\n" for i in range(SAMPLE_RECORDS)))
        return self.samples[work.lines]

    def payload(self, work: Workload) -> Path:
        """The file that bench/flood sends."""
        sample = self.sample(work)
        if not work.request:
            return sample
        lines = sample.read_text().splitlines()
        requests = (work.request(lines[at:at + work.amount])
                    for at in range(0, len(lines) - work.amount + 1, work.amount))
        return cached(sample.with_name(f"{sample.name}-{work.request.__name__}-{work.amount}"),
                      (len(request).to_bytes(4, "little") + request for request in requests))

    @contextmanager
    def serve(self, setup: Setup, work: Workload) -> Iterator[Running]:
        with tempfile.TemporaryDirectory(dir=self.folder) as home:
            site = Site(free_port(), Path(home), Path(home, "out"), self.certificate)
            site.out.mkdir()
            (site.home / "in").mkdir()
            self.payload(work)
            if not (command := setup(work, site)):
                raise NotInstalled("it is not installed")
            server = Running(site, subprocess.Popen(command, stdout=subprocess.DEVNULL,
                                                    stderr=subprocess.DEVNULL))
            try:
                wait_until(lambda: server.is_listening(work.transport))
                yield server
            finally:
                server.process.kill()
                server.process.wait()

    def move_in(self, server: Running, work: Workload) -> float:
        """Has a whole file appear where the server follows files."""
        lines = self.sample(work).read_bytes().splitlines(keepends=True)
        rounds, rest = divmod(work.records, len(lines))
        draft = cached(server.site.home / "draft", [b"".join(lines)] * rounds + lines[:rest])
        os.sync()
        start = time.time()
        draft.rename(server.site.home / "in/app.log")
        return start

    def flood(self, server: Running, work: Workload) -> float:
        """Returns when all is sent, and gives the time of the first byte."""
        if work.transport == "file":
            return self.move_in(server, work)
        command = [BUILD / "bench/flood", work.transport, server.site.port, self.payload(work),
                   work.records, work.connections, work.amount]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as sender:
            assert sender.stdout
            sender.stdout.readline()
            start = time.time()
            try:
                status = sender.wait(RUN_LIMIT_SECONDS)
            finally:
                sender.kill()
        if status != 0:
            raise Failure("the sender failed")
        return start

    def run(self, setup: Setup, work: Workload) -> dict[str, float]:
        """The clock runs from the first byte sent to the last one written, or acknowledged."""
        with self.serve(setup, work) as server:
            cpu = server.cpu_seconds()
            start = self.flood(server, work)
            sent = time.time()
            if (lines := server.settled_lines(work.records, patience=10)) != work.records:
                raise Failure(f"{lines} lines written for {work.records} records")
            end = max(server.last_write(), sent if work.transport in ("relp", "http") else 0)
            written = sum(path.stat().st_size for path in server.site.out.iterdir())
            return {"records/s": work.records / (end - start),
                    "CPU ns/record": (server.cpu_seconds() - cpu) / work.records * 1e9,
                    "peak MiB": server.peak_mib(),
                    "disk bytes/byte": server.bytes_to_disk() / written}
