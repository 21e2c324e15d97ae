"""The same records as each protocol of HTTP in carries them."""

import json
import struct
from dataclasses import replace
from datetime import datetime
from typing import Callable

import samples
from comparison import Bench, Figures
from servers import logpond
from workloads import Workload

# The OpenTelemetry Collector sends 8,192 at a time, Filebeat 1,600, and an SDK 512.
RECORDS_A_REQUEST = 2000


def documents(traffic: list[str]) -> list[str]:
    """As an application writes them in the Elastic Common Schema."""
    lines = []
    for i, one in enumerate(samples.events(traffic)):
        lines.append(json.dumps(
            {"@timestamp": f"2026-01-12T{one.clock}.{i % 1000:03}Z", "log.level": "info",
             "host.name": one.host, "service.name": one.app, "message": one.message,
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


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def otlp_record(line: str) -> bytes:
    """The host and the app vary from record to record, so they are attributes too."""
    document = json.loads(line)
    time = datetime.fromisoformat(document.pop("@timestamp").replace("Z", "+00:00"))
    nanoseconds = struct.pack("<Q", round(time.timestamp() * 1000) * 10**6)
    head = (b"\x09" + nanoseconds + field(2, 9) + field(3, document.pop("log.level")) +
            field(5, field(1, document.pop("message"))))
    return head + b"".join(
        field(6, field(1, key) + field(2, field(3 if isinstance(value, int) else 1, value)))
        for key, value in document.items()) + b"\x59" + nanoseconds


def otlp(lines: list[str]) -> bytes:
    scope = b"".join(field(2, otlp_record(line)) for line in lines)
    return post("/v1/logs", "application/x-protobuf", field(1, field(2, scope)))


REQUESTS: dict[str, Callable[[list[str]], bytes]] = {
    "JSON lines, HTTP": json_lines,
    "Elasticsearch bulk": bulk,
    "OTLP protobuf": otlp,
}


def workloads(records: int) -> dict[str, Workload]:
    whole_requests = max(1, records // RECORDS_A_REQUEST) * RECORDS_A_REQUEST
    tcp = Workload(whole_requests, amount=RECORDS_A_REQUEST, lines=documents, json_out=True)
    return {"JSON lines, TCP": tcp} | {name: replace(tcp, transport="http", request=request)
                                       for name, request in REQUESTS.items()}


def compare(bench: Bench) -> None:
    """The same records in each protocol of HTTP, and as JSON lines over TCP."""
    works = workloads(bench.scaled(2_000_000))

    def measure(name: str) -> Figures:
        figures = bench.rig.run(logpond, works[name])
        del figures["disk bytes/byte"]
        return figures
    bench.compare_variants("http", tuple(works), measure)
