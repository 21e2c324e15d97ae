"""The store: beside ClickHouse, at ten times the records, and beside gzip."""

import socket
import statistics
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Iterator

import clickhouse
import comparison
from comparison import Bench
from queries import COUNT_PHRASE, RUNS, Query, Reply, Result, queries_about
from rig import Failure, NotInstalled, Rig, Running
from servers import logpond
from traffic import RECORDS_A_SECOND, START
from workloads import Workload

HOUR = 3600
DAY = 24 * HOUR

PACKAGE_LOGS = ("dpkg.log*", "alternatives.log*", "apt/history.log*", "apt/term.log*")

with_store = partial(logpond, sinks="[sink kept]\ntype = store\npath = out/records\n")


def stored_bytes(server: Running) -> int:
    return sum(path.stat().st_size for path in server.site.out.rglob("*") if path.is_file())


def ask(server: Running, query: Query, *options: str) -> Reply:
    milliseconds, rows = server.time_search(RUNS, "--format", "json", *options, query.text)
    return Reply(milliseconds, query.answer(rows))


def measure(rig: Rig, log: Path, records: int, queries: dict[str, Query]) -> Result:
    with rig.serve(with_store, Workload(0)) as server:
        start = time.monotonic()
        with server.connect() as client, log.open("rb") as lines:
            client.sendfile(lines)
        server.wait_for_delivery(records)
        figures = {"records/s": records / (time.monotonic() - start),
                   "CPU ns/record": server.cpu_seconds() / records * 1e9,
                   "peak MiB": server.peak_mib()}
        server.stop()
        figures["bytes/record"] = stored_bytes(server) / records
        return Result(figures, {title: ask(server, query) for title, query in queries.items()})


def disagreements(results: dict[str, Result], queries: dict[str, Query]) -> Iterator[str]:
    for title, query in queries.items():
        answers = {name: result.replies[title].answer for name, result in results.items()}
        if not all(query.agrees(a, b) for a in answers.values() for b in answers.values()):
            yield f"the answers to {title!r} differ: {answers}"


def report(results: dict[str, Result]) -> None:
    """The last column is how many times better logpond is than the better peer in that row, and
    for the geometric mean, the mean of the queries' own ratios."""
    rows: dict[str, dict[str, float]] = {}
    for name, (figures, replies) in results.items():
        times = {f"{title}, ms": reply.milliseconds for title, reply in replies.items()}
        for title, figure in {**figures, **times}.items():
            rows.setdefault(title, {})[name] = figure
    times_of = [row for title, row in rows.items() if title.endswith(", ms")]
    rows["geometric mean, ms"] = {
        name: statistics.geometric_mean(row[name] for row in times_of) for name in results}

    def advantage(title: str, row: dict[str, float]) -> float:
        peers = [figure for name, figure in row.items() if name != "logpond"]
        if not peers or "logpond" not in row:
            return 0
        return row["logpond"] / max(peers) if title == "records/s" else min(peers) / row["logpond"]

    def show(title: str, cells: list[str]) -> None:
        print(f"{title:<22}" + "".join(f"{cell:>20}" for cell in cells), flush=True)

    show("store", [*results, "x best peer"])
    gains = {title: advantage(title, row) for title, row in rows.items()}
    if gains["geometric mean, ms"]:
        gains["geometric mean, ms"] = statistics.geometric_mean(
            gain for title, gain in gains.items() if rows[title] in times_of)
    for title, row in rows.items():
        show(f"  {title}", [*(f"{row[name]:,.1f}" if name in row else "" for name in results),
                            f"{gains[title]:.2f}" if gains[title] else ""])


def send_redated(client: socket.socket, log: Path, start: int) -> None:
    """Sends the traffic as if it began at `start`, which is the same time on another day."""
    changes = [(time.strftime(form, time.gmtime(START)).encode(),
                time.strftime(form, time.gmtime(start)).encode())
               for form in (">%b %e ", '{"time":"%Y-%m-%d')]
    with log.open("rb") as lines:
        while chunk := lines.read(1 << 20) + lines.readline():
            for old, new in changes:
                chunk = chunk.replace(old, new)
            client.sendall(chunk)


def measure_growth(rig: Rig, log: Path, records: int) -> dict[str, dict[str, float]]:
    """Sends the traffic once for each of the last ten days. No block sees a line twice, unless the
    traffic is shorter than a block."""
    yesterday = (int(time.time()) // DAY - 1) * DAY + START % DAY
    results, answers = {}, []
    with rig.serve(with_store, Workload(0)) as server, server.connect() as client:
        for title, days in (("records", range(1)), ("10 x records", range(1, 10))):
            began = time.monotonic()
            for day in days:
                start = yesterday - (9 - day) * DAY
                send_redated(client, log, start)
            server.wait_for_delivery(days.stop * records)
            rate = len(days) * records / (time.monotonic() - began)
            end = start + records // RECORDS_A_SECOND + 1
            since, until = (time.strftime("%FT%TZ", time.gmtime(at)) for at in (end - HOUR, end))
            reply = ask(server, COUNT_PHRASE, "--since", since, "--until", until)
            answers.append(reply.answer)
            results[title] = {"records/s": rate, "peak MiB": server.peak_mib(),
                              "bytes/record": stored_bytes(server) / (days.stop * records),
                              "last hour, ms": reply.milliseconds}
    if answers[0] != answers[1] or not any(answers[0]):
        raise SystemExit(f"the last hour is the same both times, but the answers are {answers}")
    small, large = results.values()
    return {**results, "ratio": {key: large[key] / small[key] for key in small}}


def measure_import(rig: Rig, folder: Path | None) -> dict[str, float]:
    """With no folder, it takes the logs of this machine's package manager."""
    found = folder.rglob("*") if folder else (
        path for pattern in PACKAGE_LOGS for path in Path("/var/log").glob(pattern))
    if not (files := sorted(path for path in found if path.is_file())):
        raise Failure("there are no logs to import")
    plain = gzipped = 0
    for path in files:
        text = subprocess.check_output(["zstd", "--decompress", "--force", "--stdout", path])
        plain += len(text)
        gzipped += len(subprocess.check_output(["gzip", "-6"], input=text))
    with rig.serve(with_store, Workload(0)) as server:
        start = time.monotonic()
        server.command("import", *map(str, files))
        seconds = time.monotonic() - start
        server.stop()
        stored = stored_bytes(server)
    return {"plain KiB": plain / 1024, "gzip -6 KiB": gzipped / 1024, "store KiB": stored / 1024,
            "x gzip's size": stored / gzipped, "MiB/s": plain / (1 << 20) / seconds}


def compare(bench: Bench) -> None:
    log, records = bench.traffic()
    queries = queries_about(log)
    results = {}
    for name in bench.chosen(("logpond", *clickhouse.INDEXES)):
        try:
            results[name] = (measure(bench.rig, log, records, queries) if name == "logpond"
                             else clickhouse.measure(bench.rig, name, log, records, queries))
        except NotInstalled as error:
            print(f"store: {name} is left out: {error}", flush=True)
    if results:
        report(results)
    if differences := list(disagreements(results, queries)):
        raise SystemExit("\n".join(differences))


def compare_growth(bench: Bench) -> None:
    comparison.report("growth", measure_growth(bench.rig, *bench.traffic()))


def compare_import(bench: Bench) -> None:
    bench.compare("imports", ("logpond",), lambda _: measure_import(bench.rig, bench.logs), 1)
