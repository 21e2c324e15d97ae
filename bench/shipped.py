"""The configuration that the package installs, against peers that only write a file per host."""

import json
import os
import time
from contextlib import ExitStack
from itertools import cycle, pairwise
from pathlib import Path

from comparison import Bench
from rig import Failure, Rig, Running, wait_until
from servers import SERVERS, Site, logpond
from workloads import Workload

SHIPPED = Path(__file__).resolve().parent.parent / "conf/logpond.ini"
WORK = Workload(0, per_host=True)
WRITE_SIZE = 64 << 10


def as_shipped(work: Workload, site: Site) -> list[str]:
    """Only the paths and the port are changed."""
    command = logpond(work, site)
    (site.home / "conf").write_text(
        SHIPPED.read_text().replace("/var/lib/logpond", f"{site.home}/state")
        .replace("/var/log/logpond", str(site.out)).replace(":10000", f":{site.port}"))
    return command


def send(server: Running, log: Path) -> float:
    """Deals whole lines out to the connections, and gives the time of the first byte."""
    with log.open("rb") as lines, ExitStack() as stack:
        cuts, size = [0], log.stat().st_size
        while lines.seek(cuts[-1] + WRITE_SIZE) < size:
            cuts.append(lines.tell() + len(lines.readline()))
        clients = [stack.enter_context(server.connect()) for _ in range(WORK.connections)]
        start = time.time()
        for client, (at, end) in zip(cycle(clients), pairwise([*cuts, size])):
            while at < end:
                at += os.sendfile(client.fileno(), lines.fileno(), at, end - at)
    return start


def await_searchable(server: Running, records: int) -> float:
    """Gives the time at which the store had synced the last record."""
    wait_until(lambda: any(sink["type"] == "store" and sink["delivered"] >= records for sink in
                           json.loads(server.command("status", "--json"))["sinks"]), 0.02)
    end = time.time()
    row = server.command("search", "--format", "json", "| stats count")
    if (found := json.loads(row)["count"]) != records:
        raise Failure(f"{found} found of {records} records")
    return end


def measure(rig: Rig, name: str, log: Path, records: int) -> dict[str, float]:
    """The clock stops once the files have every record, and for logpond the store too."""
    with rig.serve(as_shipped if name == "logpond" else SERVERS[name], WORK) as server:
        start = send(server, log)
        searchable = await_searchable(server, records) if name == "logpond" else 0
        if (lines := server.settled_lines(records, patience=10)) != records:
            raise Failure(f"{lines} lines written for {records} records")
        end = max(searchable, server.last_write())
        return {"records/s": records / (end - start),
                "CPU ns/record": server.cpu_seconds() / records * 1e9,
                "peak MiB": server.peak_mib()}


def compare(bench: Bench) -> None:
    bench.compare("shipped", ("logpond", "rsyslog", "syslog-ng"),
                  lambda name: measure(bench.rig, name, *bench.traffic()))
