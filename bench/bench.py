"""Measures log servers side by side on the same work, on loopback.

Servers take turns round by round, and a run counts only if every record is in the output. Compare
the ratios of one run, never figures from different runs. LOGPOND, RSYSLOGD and SYSLOG_NG name other
commands for those servers; one that is not installed is left out.
"""

import argparse
import os
import resource
import socket
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Callable

import alerts
import backlog
import clickhouse
import databases
import http_in
import http_out
import outage
import page
import samples
import shipped
import store
from queries import queries_about
from rig import Failure, NotInstalled, Rig, wait_until
from servers import BUILD, SERVERS, logpond
from workloads import WITH_RSYSLOG, WORKLOADS, Workload

Figures = dict[str, float]

# With a sync for each record, it would take hours over the whole workload.
MOST_RECORDS_SYNCED_SINGLY = 3000


@dataclass
class Bench:
    rig: Rig
    rounds: int
    scale: float
    only: list[str]
    seed: int
    cache: Path
    logs: Path | None

    def scaled(self, records: int) -> int:
        return max(1000, round(records * self.scale))

    def chosen(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if not self.only or name.split(",")[0] in self.only]

    def compare(self, title: str, names: tuple[str, ...], measure: Callable[[str], Figures],
                rounds: int = 0) -> None:
        runs: dict[str, list[Figures]] = {name: [] for name in self.chosen(names)}
        for number in range(rounds or self.rounds):
            # A run inherits the caches that the one before it left, so the order varies.
            for name in Random(number).sample(list(runs), len(runs)):
                try:
                    runs[name].append(measure(name))
                except (Failure, subprocess.SubprocessError) as error:
                    print(f"{title}: {name} is left out: {error}", flush=True)
                    del runs[name]
        report(title, {name: {key: statistics.median(run[key] for run in done) for key in done[0]}
                       for name, done in runs.items()})

    def throughput(self, title: str, work: Workload, rounds: int = 0) -> None:
        def measure(name: str) -> Figures:
            records = self.scaled(work.records)
            if name.endswith("synced"):
                records = min(records, MOST_RECORDS_SYNCED_SINGLY)
            figures = self.rig.run(SERVERS[name], replace(work, records=records))
            if title != "long":
                del figures["disk bytes/byte"]
            return figures
        self.compare(title, work.servers, measure, rounds)

    def udp(self) -> None:
        """Raises the rate by a quarter at a time, for three seconds each, until one is lost or the
        sender, which shares the machine, can go no faster."""
        def measure(name: str) -> Figures:
            best, rate = 0.0, 80_000
            while True:
                work = Workload(3 * rate, connections=1, amount=rate, transport="udp")
                with self.rig.serve(SERVERS[name], work) as server:
                    start = self.rig.flood(server, work)
                    reached = work.records / (time.time() - start)
                    lost = work.records - server.settled_lines(work.records, patience=1)
                if not lost:
                    best = max(best, reached)
                if lost or reached < 0.9 * rate:
                    return {"records/s": best, "lost at the next": lost}
                rate += rate // 4
        self.compare("udp", WITH_RSYSLOG, measure, rounds=1)

    def delay(self) -> None:
        def measure(name: str) -> Figures:
            delays = []
            with self.rig.serve(SERVERS[name], Workload(0)) as server, server.connect() as client:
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
        self.compare("delay", WITH_RSYSLOG, measure)

    def paging(self) -> None:
        def measure(_: str) -> Figures:
            with self.rig.serve(logpond, WORKLOADS["alerts"]) as server, server.connect() as client:
                return alerts.measure_delay(client, server.site.home / "pages")
        self.compare("paging", ("logpond",), measure, rounds=1)

    def long(self) -> None:
        self.throughput("long", Workload(60_000_000, servers=WITH_RSYSLOG), rounds=1)

    def scaling(self) -> None:
        """Each pair differs tenfold in one thing."""
        records = self.scaled(2_000_000)
        works = {
            "records": Workload(records),
            "10 x records": Workload(10 * records),
            "1,000 connections": Workload(records, connections=1000, amount=40),
            "10,000 connections": Workload(records, connections=10_000, amount=40),
            "500 hosts": Workload(records, per_host=True, lines=partial(samples.rfc3164, 500)),
            "5,000 hosts": Workload(records, per_host=True, lines=partial(samples.rfc3164, 5000)),
        }

        def measure(name: str) -> Figures:
            figures = self.rig.run(logpond, works[name])
            return {"ms": works[name].records / figures["records/s"] * 1000,
                    "peak MiB": figures["peak MiB"]}
        replace(self, only=[]).compare("scaling", tuple(works), measure)

    def sharing(self) -> None:
        """What ten sinks that each take a tenth of JSON records cost, beside one that takes all."""
        one = replace(WORKLOADS["json-in"], records=self.scaled(2_000_000))
        works = {"one sink": one, "ten sinks": replace(one, sinks=10)}

        def measure(name: str) -> Figures:
            figures = self.rig.run(logpond, works[name])
            return {key: figures[key] for key in ("CPU ns/record", "peak MiB")}
        replace(self, only=[]).compare("sharing", tuple(works), measure)

    def http(self) -> None:
        """The same records in each protocol of HTTP, and as JSON lines over TCP."""
        works = http_in.workloads(self.scaled(2_000_000))

        def measure(name: str) -> Figures:
            figures = self.rig.run(logpond, works[name])
            del figures["disk bytes/byte"]
            return figures
        replace(self, only=[]).compare("http", tuple(works), measure)

    def elasticsearch(self) -> None:
        work = Workload(self.scaled(2_000_000))
        self.compare("elasticsearch", WITH_RSYSLOG,
                     lambda name: http_out.measure(self.rig, name, work))

    def cores(self) -> None:
        """One JSON sink works off a backlog, so that no sender takes a share of the cores."""
        allowed = sorted(os.sched_getaffinity(0))
        cpus = {"1 core": allowed[:1], "2 cores": allowed[:2]}
        replace(self, only=[]).compare(
            "cores", tuple(cpus),
            lambda name: backlog.measure(self.rig, self.scaled(1_500_000), cpus[name]))

    def append(self) -> None:
        def measure(_: str) -> Figures:
            with tempfile.TemporaryDirectory(dir=self.rig.folder) as folder:
                return {"serial ns/record": float(subprocess.check_output(
                    [BUILD / "bench/append", folder, self.rig.sample(Workload(0)), "4000"]))}
        self.compare("append", ("logpond",), measure)

    def outage(self) -> None:
        self.compare("outage", ("logpond",),
                     lambda _: outage.measure(self.rig, self.scaled(36_000_000)), rounds=1)

    def sqlite(self) -> None:
        self.compare("sqlite", ("logpond",),
                     lambda _: databases.measure_sqlite(self.rig, self.scaled(10_000_000)), 1)

    def postgresql(self) -> None:
        self.compare("postgresql", ("logpond",),
                     lambda _: databases.measure_postgresql(self.rig, self.scaled(3_000_000)), 1)

    def traffic(self) -> tuple[Path, int]:
        records = self.scaled(5_000_000)
        return store.traffic_file(self.cache, records, self.seed), records

    def store(self) -> None:
        log, records = self.traffic()
        queries = queries_about(log)
        results = {}
        for name in self.chosen(("logpond", *clickhouse.INDEXES)):
            try:
                results[name] = (store.measure(self.rig, log, records, queries) if name == "logpond"
                                 else clickhouse.measure(self.rig, name, log, records, queries))
            except NotInstalled as error:
                print(f"store: {name} is left out: {error}", flush=True)
        if results:
            store.report(results)
        if differences := list(store.disagreements(results, queries)):
            raise SystemExit("\n".join(differences))

    def shipped(self) -> None:
        self.compare("shipped", ("logpond", "rsyslog", "syslog-ng"),
                     lambda name: shipped.measure(self.rig, name, *self.traffic()))

    def growth(self) -> None:
        report("growth", store.measure_growth(self.rig, *self.traffic()))

    def page(self) -> None:
        report("page", page.measure(self.rig, *self.traffic(), self.cache))

    def imports(self) -> None:
        self.compare("imports", ("logpond",),
                     lambda _: store.measure_import(self.rig, self.logs), rounds=1)


OTHER_MEASURES: dict[str, Callable[[Bench], None]] = {
    measure.__name__: measure for measure in (Bench.udp, Bench.delay, Bench.long, Bench.scaling,
                                              Bench.http, Bench.sharing, Bench.cores, Bench.append,
                                              Bench.outage, Bench.sqlite, Bench.postgresql,
                                              Bench.store, Bench.growth, Bench.imports,
                                              Bench.paging, Bench.shipped,
                                              Bench.page, Bench.elasticsearch)}


def report(title: str, results: dict[str, Figures]) -> None:
    best = max((figures.get("records/s", 0) for name, figures in results.items()
                if name.startswith(("rsyslog", "syslog-ng"))), default=0)
    for figures in results.values() if best else ():
        figures["x best peer"] = figures["records/s"] / best
    keys = list(next(iter(results.values()), {}))
    print(f"{title:<22}" + "".join(f"{key:>{max(len(key), 10) + 2}}" for key in keys))
    for name, figures in results.items():
        print(f"  {name:<20}" + "".join(
            f"{figures[key]:>{max(len(key), 10) + 2},.{2 if figures[key] < 100 else 0}f}"
            for key in keys), flush=True)


def main() -> None:
    known = [*WORKLOADS, *OTHER_MEASURES]
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--servers", default="", help="only these, parted by commas")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of records")
    parser.add_argument("--lines", type=Path, help="RFC 3164 lines to send in place of the sample")
    parser.add_argument("--seed", type=int, default=1, help="of the traffic for store and growth")
    parser.add_argument("--logs", type=Path, help="a folder for imports, else the package logs")
    parser.add_argument("--cache", type=Path, default=BUILD / "bench",
                        help="where the traffic and ClickHouse are kept between runs")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(known):
        parser.error(f"unknown workload {unknown.pop()}")

    os.environ["TZ"] = "UTC"  # in which the traffic is written
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder), options.lines and options.lines.read_text().splitlines())
        bench = Bench(rig, options.rounds, options.scale,
                      options.servers.split(",") if options.servers else [],
                      options.seed, options.cache.resolve(), options.logs)
        for title in options.workloads:
            if title in WORKLOADS:
                bench.throughput(title, WORKLOADS[title])
            else:
                OTHER_MEASURES[title](bench)


if __name__ == "__main__":
    main()
