"""What the page asks first about a month of records, and how soon it is answered."""

import itertools
import json
import shutil
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, Callable
from urllib.parse import urlencode

from comparison import Bench, report
from queries import RUNS
from rig import Failure, Rig, free_port
from servers import logpond
from traffic import RECORDS_A_SECOND, START
from workloads import Workload

MONTH = 30 * 86400
COPIES = 20
FILTERS = {"no filter": "", "a host": "host = web-07", "a severity": "severity >= err",
           "a rare word": "zugzwang", "a common word": "password"}
TIME_FORMS = (">%b %e %H:%M:%S", '{"time":"%Y-%m-%dT%H:%M:%S')

Ask = Callable[..., Any]


def send_month(client: socket.socket, log: Path, records: int, end: int) -> None:
    """Sends the traffic again and again, with its seconds spread evenly over the month."""
    with log.open("rb") as lines:
        sizes = [sum(map(len, itertools.islice(lines, RECORDS_A_SECOND)))
                 for _ in range(0, records, RECORDS_A_SECOND)]
        for step in range(COPIES * len(sizes)):
            second = step % len(sizes)
            if second == 0:
                lines.seek(0)
            chunk = lines.read(sizes[second])
            moments = START + second, end - MONTH + step * MONTH // (COPIES * len(sizes))
            for form in TIME_FORMS:
                old, new = (time.strftime(form, time.gmtime(at)).encode() for at in moments)
                chunk = chunk.replace(old, new)
            client.sendall(chunk)


def ask_at(port: int, token: str, name: str, **parameters: object) -> Any:
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", f"/api/{name}?{urlencode({**parameters, 'token': token})}")
    answer = json.load(connection.getresponse())
    connection.close()
    if "error" in answer:
        raise Failure(answer["error"])
    return answer


def open_page(ask: Ask, text: str, end: int) -> dict[str, float]:
    """Asks as the page does: for the range, and then for the list and the counts at once."""
    start = time.perf_counter()

    def elapsed() -> float:
        return (time.perf_counter() - start) * 1000

    since = time.strftime("%FT%TZ", time.gmtime(end - MONTH))
    search = {"filter": text, **ask("range", since=since)}

    def list_first_rows() -> float:
        page = ask("records", **search, timeout="250ms")
        while not page["records"] and page["next"]:
            page = ask("records", **search, timeout="1s", before=page["next"])
        return elapsed()

    with ThreadPoolExecutor() as pool:
        rows = pool.submit(list_first_rows)
        count = partial(ask, "summary", **search, buckets=120, limit=200)
        counts = count(timeout="400ms")
        figures = {"first bars, ms": elapsed()}
        fields = pool.submit(ask, "fields", **search)
        total = counts["total"]
        while counts["partial"]:
            counts = count(timeout="1s", before=counts["next"], start=counts["since"],
                           end=counts["until"])
            total += counts["total"]
        figures["all bars, ms"] = elapsed()
        fields.result()
        return {"first rows, ms": rows.result(), **figures, "matches": total}


def measure(rig: Rig, log: Path, records: int, cache: Path) -> dict[str, dict[str, float]]:
    """Filling takes minutes, so the store is kept for a day."""
    folder = cache / f"page-{log.stem}"
    filled = folder / "filled"
    is_ready = filled.exists() and time.time() - int(filled.read_text()) < 86400
    if not is_ready:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    port = free_port()
    sinks = (f"[sink kept]\ntype = store\npath = {folder}/records\n"
             f"[web]\nlisten = 127.0.0.1:{port}\n")
    with rig.serve(partial(logpond, sinks=sinks), Workload(0)) as server:
        end = int(filled.read_text()) if is_ready else int(time.time())
        if not is_ready:
            with server.connect() as client:
                send_month(client, log, records, end)
            server.wait_for_delivery(COPIES * records)
            filled.write_text(str(end))
        ask = partial(ask_at, port, server.command("web", "--token").strip())
        results = {}
        for title, text in FILTERS.items():
            runs = [open_page(ask, text, end) for _ in range(RUNS)]
            results[title] = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
        server.stop()
    if results["no filter"]["matches"] != COPIES * records:
        raise Failure(f"the histogram counts {results['no filter']['matches']} records")
    return results


def compare(bench: Bench) -> None:
    report("page", measure(bench.rig, *bench.traffic(), bench.cache))
