"""The fastest rate without loss, the shortest delay, and what ten times the work costs."""

import os
import socket
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import alerts
import samples
from comparison import Bench, Figures
from rig import wait_until
from servers import BUILD, SERVERS, logpond
from workloads import WITH_RSYSLOG, WORKLOADS, Workload


def udp(bench: Bench) -> None:
    """Raises the rate by a quarter at a time, for three seconds each, until one is lost or the
    sender, which shares the machine, can go no faster."""
    def measure(name: str) -> Figures:
        best, rate = 0.0, 80_000
        while True:
            work = Workload(3 * rate, connections=1, amount=rate, transport="udp")
            with bench.rig.serve(SERVERS[name], work) as server:
                start = bench.rig.flood(server, work)
                reached = work.records / (time.time() - start)
                lost = work.records - server.settled_lines(work.records, patience=1)
            if not lost:
                best = max(best, reached)
            if lost or reached < 0.9 * rate:
                return {"records/s": best, "lost at the next": lost}
            rate += rate // 4
    bench.compare("udp", WITH_RSYSLOG, measure, rounds=1)


def delay(bench: Bench) -> None:
    def measure(name: str) -> Figures:
        delays = []
        with bench.rig.serve(SERVERS[name], Workload(0)) as server, server.connect() as client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            line = b"<13>Jan 12 09:00:00 node-001 app: one record\n"
            client.sendall(line)
            wait_until(lambda: server.settled_lines(1, patience=1))
            with (server.site.out / "0.log").open("rb", buffering=0) as log:
                log.read()
                for _ in range(2000):
                    start = time.perf_counter()
                    client.sendall(line)
                    while not log.read(4096):
                        os.sched_yield()
                    delays.append((time.perf_counter() - start) * 1e6)
                    time.sleep(0.002)
        cuts = statistics.quantiles(delays, n=100)
        return {"median µs": cuts[49], "99th centile µs": cuts[98]}
    bench.compare("delay", WITH_RSYSLOG, measure)


def paging(bench: Bench) -> None:
    work = replace(WORKLOADS["alerts"], records=bench.scaled(15_000_000))

    def measure(name: str) -> Figures:
        with bench.rig.serve(logpond, work) as server, server.connect() as client, \
                ThreadPoolExecutor() as pool:
            flood = pool.submit(bench.rig.flood, server, work) if name == "in a flood" else None
            return alerts.measure_delay(client, server.site.home / "pages",
                                        lambda: not (flood and flood.done()))
    bench.compare_variants("paging", ("idle", "in a flood"), measure)


def long(bench: Bench) -> None:
    bench.throughput("long", Workload(60_000_000, servers=WITH_RSYSLOG), rounds=1)


def scaling(bench: Bench) -> None:
    """Each pair differs tenfold in one thing."""
    records = bench.scaled(2_000_000)
    works = {
        "records": Workload(records),
        "10 x records": Workload(10 * records),
        "1,000 connections": Workload(records, connections=1000, amount=40),
        "10,000 connections": Workload(records, connections=10_000, amount=40),
        "500 hosts": Workload(records, per_host=True, lines=partial(samples.from_hosts, 500)),
        "5,000 hosts": Workload(records, per_host=True, lines=partial(samples.from_hosts, 5000)),
    }

    def measure(name: str) -> Figures:
        figures = bench.rig.run(logpond, works[name])
        return {"ms": works[name].records / figures["records/s"] * 1000,
                "peak MiB": figures["peak MiB"]}
    bench.compare_variants("scaling", tuple(works), measure)


def sharing(bench: Bench) -> None:
    """What ten sinks that part JSON records among them cost, beside one that takes all."""
    one = replace(WORKLOADS["json-in"], records=bench.scaled(2_000_000))
    works = {"one sink": one, "ten sinks": replace(one, sinks=10)}

    def measure(name: str) -> Figures:
        figures = bench.rig.run(logpond, works[name])
        return {key: figures[key] for key in ("CPU ns/record", "peak MiB")}
    bench.compare_variants("sharing", tuple(works), measure)


def append(bench: Bench) -> None:
    def measure(_: str) -> Figures:
        with tempfile.TemporaryDirectory(dir=bench.rig.folder) as folder:
            return {"serial ns/record": float(subprocess.check_output(
                [BUILD / "bench/append", folder, bench.rig.sample(Workload(0)), "4000"]))}
    bench.compare("append", ("logpond",), measure)
