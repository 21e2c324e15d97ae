"""One sink works off a backlog of JSON records, on the given cores."""

import os
import signal
import time
from dataclasses import replace

from comparison import Bench
from rig import Failure, Rig
from servers import Site, logpond
from workloads import WORKLOADS, Workload


def measure(rig: Rig, records: int, cpus: list[int]) -> dict[str, float]:
    def blocked(work: Workload, site: Site) -> list[str]:
        (site.out / "0.log").mkdir()  # in the way of the sink's file
        return ["taskset", "--cpu-list", ",".join(map(str, cpus)), *logpond(work, site)]

    work = replace(WORKLOADS["json-in"], records=records)
    with rig.serve(blocked, work) as server:
        rig.flood(server, work)
        time.sleep(2)  # for the last records to be spooled and synced
        (server.site.out / "0.log").rmdir()
        cpu, start = server.cpu_seconds(), time.time()
        server.process.send_signal(signal.SIGHUP)
        if (lines := server.settled_lines(records, patience=10)) != records:
            raise Failure(f"{lines} lines written for {records} records")
        return {"records/s": records / (server.last_write() - start),
                "CPU ns/record": (server.cpu_seconds() - cpu) / records * 1e9}


def compare(bench: Bench) -> None:
    """One JSON sink works off a backlog, so that no sender takes a share of the cores."""
    allowed = sorted(os.sched_getaffinity(0))
    cpus = {"1 core": allowed[:1], "2 cores": allowed[:2]}
    bench.compare_variants(
        "cores", tuple(cpus),
        lambda name: measure(bench.rig, bench.scaled(1_500_000), cpus[name]))
