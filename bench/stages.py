"""Each stage of a query on each source, `tail`, and a search during a flood."""

import socket
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Iterator

from comparison import Bench, Figures, report
from databases import postgresql
from queries import COUNT_PHRASE
from rig import Failure, NotInstalled, Running
from servers import logpond
from store import with_store
from workloads import Workload

STAGES = {
    "all, as text": "",
    "a rare word": "zugzwang",
    "extract a pattern": '| extract "from {ip} port" | top ip',
    "extract ~": r'| extract ~ "from (?<ip>\S+)" | top ip',
    "extract pairs": "| extract pairs | top user",
    "extract json": "| extract json | top user",
    "extract access, where": "| extract access | where status >= 500 | stats count",
    "stats by app": "| stats count by app",
    "stats by message": "| stats count by message",
    "stats every": "| stats count by host every 1m",
    "patterns": "| patterns",
}
TAILS = {"no stages": "", "with stages": "| extract access | where status >= 500 or app = last"}


def command(server: Running, name: str, *arguments: str) -> list[str]:
    assert isinstance(server.process.args, list)
    return [server.process.args[0], name, "-c", f"{server.site.home}/conf", *arguments]


def search_ms(server: Running, query: str) -> float:
    start = time.perf_counter()
    subprocess.run(command(server, "search", "--limit", "0", query), check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1000


def send(server: Running, log: Path, end: bytes = b"") -> None:
    with server.connect() as client, log.open("rb") as lines:
        client.sendfile(lines)
        client.sendall(end)
        client.shutdown(socket.SHUT_WR)
        client.recv(1)


def sources() -> Iterator[tuple[str, str]]:
    yield "store", "type = store\npath = out/records"
    yield "SQLite", "type = sqlite\npath = out/records.db"
    try:
        with postgresql() as url:
            yield "PostgreSQL", f"type = postgresql\nurl = {url}"
    except NotInstalled as error:
        print(f"stages: PostgreSQL is left out: {error}", flush=True)


def compare(bench: Bench) -> None:
    log, records = bench.traffic()
    results: dict[str, Figures] = {title: {} for title in STAGES}
    for name, settings in sources():
        with bench.rig.serve(partial(logpond, sinks=f"[sink kept]\n{settings}\n"),
                             Workload(0)) as server:
            send(server, log)
            server.wait_for_delivery(records)
            server.stop()
            for title, query in STAGES.items():
                results[title][f"{name}, ms"] = statistics.median(
                    search_ms(server, query) for _ in range(bench.rounds))
    report("stages", results)


def compare_tail(bench: Bench) -> None:
    """The clock runs until the tail has printed a record that follows the traffic."""
    log, records = bench.traffic()
    marker = b"<13>Jan 12 09:00:00 bench last: marker\n"

    def measure(name: str) -> Figures:
        with bench.rig.serve(logpond, Workload(0)) as server, ThreadPoolExecutor() as pool:
            with server.connect() as client:
                client.sendall(marker)
            with subprocess.Popen(command(server, "tail", "-n", "1", TAILS[name]), bufsize=0,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tail:
                assert tail.stdout and tail.stderr
                tail.stdout.readline()
                start, end = time.monotonic(), b""
                pool.submit(send, server, log, marker)
                while not end.endswith(b"marker\n") and (text := tail.stdout.read(1 << 20)):
                    end = end[-10:] + text[-10:]
                seconds = time.monotonic() - start
                tail.terminate()
                if complaint := tail.stderr.read():
                    raise Failure(complaint.decode())
            return {"records/s": records / seconds, "peak MiB": server.peak_mib()}
    bench.compare_variants("tail", tuple(TAILS), measure)


def compare_during_flood(bench: Bench) -> None:
    """The traffic is stored, and is searched without a pause while it is sent again."""
    log, records = bench.traffic()
    queries = {"no search": "", "count a phrase": COUNT_PHRASE.text, "patterns": "| patterns"}

    def measure(name: str) -> Figures:
        with bench.rig.serve(with_store, Workload(0)) as server, ThreadPoolExecutor() as pool:
            send(server, log)
            server.wait_for_delivery(records)
            query = time.strftime("received <= %FT%TZ ", time.gmtime(time.time() + 1))
            time.sleep(1)
            search = partial(search_ms, server, query + queries[name])
            times = [search() if queries[name] else 0]

            def flood() -> float:
                start = time.monotonic()
                send(server, log)
                server.wait_for_delivery(2 * records)
                return records / (time.monotonic() - start)
            rate = pool.submit(flood)
            while queries[name] and not rate.done():
                times.append(search())
            return {"records/s": rate.result(), "search alone, ms": times[0],
                    "in the flood, ms": statistics.median(times[1:] or times)}
    bench.compare_variants("search-flood", tuple(queries), measure)
