"""Traffic passes to a file through a small spool, while a sink that wants 1% of it is dead."""

import socket
from functools import partial

from comparison import Bench
from rig import RUN_LIMIT_SECONDS, Failure, Rig
from servers import logpond
from workloads import Workload

WANTED_HOST = "web-05"  # which writes 1% of the traffic


def count_wanted(rig: Rig, work: Workload) -> int:
    wanted = [line.split()[3] == WANTED_HOST for line in rig.sample(work).read_text().splitlines()]
    repeats, rest = divmod(work.records, len(wanted))
    return repeats * sum(wanted) + sum(wanted[:rest])


def receive_lines(listener: socket.socket, expected: int) -> None:
    listener.listen()
    listener.settimeout(RUN_LIMIT_SECONDS)
    with listener.accept()[0] as peer:
        peer.settimeout(10)
        count = 0
        try:
            while count < expected and (block := peer.recv(1 << 20)):
                count += block.count(b"\n")
        except TimeoutError:
            pass
    if count != expected:
        raise Failure(f"the dead sink got {count} of its {expected} records")


def measure(rig: Rig, records: int) -> dict[str, float]:
    work = Workload(records)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        setup = partial(logpond, server_lines="spool-size = 256M", sinks=f"""
            [sink all]
            type = file
            path = out/all.log
            [sink dead]
            type = syslog
            to = tcp://127.0.0.1:{dead.getsockname()[1]}
            format = text
            match = host = {WANTED_HOST}
            """)
        with rig.serve(setup, work) as server:
            start = rig.flood(server, work)
            if (lines := server.settled_lines(records, patience=10)) != records:
                raise Failure(f"{lines} lines written for {records} records")
            figures = {"records/s": records / (server.last_write() - start),
                       "GB in the file": (server.site.out / "all.log").stat().st_size / 1e9,
                       "MiB in the spool": server.spool_mib(),
                       "records kept": float(wanted := count_wanted(rig, work))}
            receive_lines(dead, wanted)
            return figures


def compare(bench: Bench) -> None:
    bench.compare("outage", ("logpond",), lambda _: measure(bench.rig, bench.scaled(36_000_000)), 1)
