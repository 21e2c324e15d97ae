"""The database sinks, and search."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Iterator

from comparison import Bench
from queries import RUNS
from rig import NotInstalled, Rig, Running, free_port, wait_until
from servers import logpond
from workloads import Workload


def delivery_rate(rig: Rig, server: Running, records: int) -> float:
    start = rig.flood(server, Workload(records))
    wait_until(lambda: '"backlog":0' in server.command("status", "--json"), 0.2)
    return records / (time.time() - start)


def search_milliseconds(server: Running, *arguments: str) -> float:
    milliseconds, found = server.time_search(RUNS, *arguments)
    assert found, "it found nothing"
    return milliseconds


def measure_sqlite(rig: Rig, records: int) -> dict[str, float]:
    setup = partial(logpond, sinks="[sink db]\ntype = sqlite\npath = out/records.db\n")
    with rig.serve(setup, Workload(records)) as server:
        server.command("send", "a", "xylophone", "in", "the", "haystack")
        rates = [delivery_rate(rig, server, records // 10) for _ in range(10)]
        size = (server.site.out / "records.db").stat().st_size
        return {"records/s": statistics.harmonic_mean(rates),
                "in the first tenth": rates[0],
                "in the last tenth": rates[-1],
                "bytes/record": size / records,
                "rare word, ms": search_milliseconds(server, "xylophone"),
                "host's newest, ms": search_milliseconds(server, "host = web-07")}


@contextmanager
def postgresql() -> Iterator[str]:
    """A server with its default settings, on a private port. Gives its URL."""
    if not (versions := sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))):
        raise NotInstalled("it is not installed")
    programs, port = versions[-1].parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, user=user, cwd=folder)
        run([programs / "initdb", "-A", "trust", "-U", "bench", "-E", "UTF8", "--no-locale",
             "data"])
        run([programs / "pg_ctl", "start", "-D", "data", "-l", "log", "-o",
             f"-h 127.0.0.1 -p {port} -k {folder}"])
        try:
            yield f"postgresql://bench@127.0.0.1:{port}/postgres"
        finally:
            run([programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"])


def measure_postgresql(rig: Rig, records: int) -> dict[str, float]:
    with postgresql() as url:
        setup = partial(logpond, sinks=f"[sink db]\ntype = postgresql\nurl = {url}\n")
        with rig.serve(setup, Workload(records)) as server:
            return {"records/s": delivery_rate(rig, server, records)}


def compare_sqlite(bench: Bench) -> None:
    bench.compare("sqlite", ("logpond",),
                  lambda _: measure_sqlite(bench.rig, bench.scaled(10_000_000)), 1)


def compare_postgresql(bench: Bench) -> None:
    bench.compare("postgresql", ("logpond",),
                  lambda _: measure_postgresql(bench.rig, bench.scaled(3_000_000)), 1)
