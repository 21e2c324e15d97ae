"""The same records as each protocol of HTTP in carries them."""

import json
from dataclasses import replace
from typing import Callable

import samples
from workloads import Workload

# The OpenTelemetry Collector sends 8,192 at a time, Filebeat 1,600, and an SDK 512.
RECORDS_A_REQUEST = 2000


def documents() -> list[str]:
    """As an application writes them in the Elastic Common Schema."""
    lines = []
    for i, one in enumerate(samples.events(200)):
        tag, message = one.text.split(": ", 1)
        lines.append(json.dumps(
            {"@timestamp": f"2026-01-12T{one.clock}.{i % 1000:03}Z", "log.level": "info",
             "host.name": one.host, "service.name": tag.partition("[")[0], "message": message,
             "status": 200 + i % 5, "request_id": f"{i * 2654435761:x}"},
            ensure_ascii=False, separators=(",", ":")))
    return lines


def post(path: str, media_type: str, body: bytes) -> bytes:
    return (f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {media_type}\r\n"
            f"Content-Length: {len(body)}\r\n\r\n").encode() + body


def json_lines(lines: list[str]) -> bytes:
    return post("/", "application/x-ndjson", "".join(f"{line}\n" for line in lines).encode())


def bulk(lines: list[str]) -> bytes:
    return post("/_bulk", "application/x-ndjson",
                "".join(f'{{"create":{{"_index":"logs"}}}}\n{line}\n' for line in lines).encode())


REQUESTS: dict[str, Callable[[list[str]], bytes]] = {
    "JSON lines, HTTP": json_lines,
    "Elasticsearch bulk": bulk,
}


def workloads(records: int) -> dict[str, Workload]:
    whole_requests = max(1, records // RECORDS_A_REQUEST) * RECORDS_A_REQUEST
    tcp = Workload(whole_requests, amount=RECORDS_A_REQUEST, lines=documents, json_out=True)
    return {"JSON lines, TCP": tcp} | {name: replace(tcp, transport="http", request=request)
                                       for name, request in REQUESTS.items()}
