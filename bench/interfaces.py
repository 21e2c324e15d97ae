"""The same traffic through each input, each sink and `logpond send`, for the CPU time it costs.

An input writes to a JSON file. A sink is fed over TCP, and one that sends on has a second logpond
to receive, whose time is not counted. --servers chooses among the rows, as in `--servers OTLP`.
"""

import gzip
import json
import os
import pickle
import re
import resource
import socket
import struct
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from typing import Any, Callable, NamedTuple

from comparison import Bench
from http_in import field, post, varint
from rig import NotInstalled, Rig, Running
from servers import BUILD, Site, logpond
from workloads import Workload

TIME = 1_768_208_400


class Event(NamedTuple):
    line: str
    host: str
    app: str
    text: str


Events = list[Event]
Feed = Callable[[Running, Events, int], Callable[[], object]]


def compact(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def by_stream(events: Events) -> dict[tuple[str, str], list[str]]:
    streams: dict[tuple[str, str], list[str]] = {}
    for one in events:
        streams.setdefault((one.host, one.app), []).append(one.text)
    return streams


def lines(events: Events) -> bytes:
    return "".join(f"{one.line}\n" for one in events).encode()


def document(one: Event) -> bytes:
    return compact({"@timestamp": "2026-01-12T09:00:00.123Z", "host.name": one.host,
                    "service.name": one.app, "message": one.text}) + b"\n"


def gelf(one: Event) -> bytes:
    return compact({"version": "1.1", "host": one.host, "short_message": one.text,
                    "timestamp": TIME + 0.125, "level": 6, "_app": one.app})


def python_record(one: Event) -> bytes:
    data = pickle.dumps({
        "name": one.app, "msg": one.text, "args": None, "levelname": "INFO", "levelno": 20,
        "pathname": "/srv/app/main.py", "filename": "main.py", "module": "main", "exc_info": None,
        "exc_text": None, "stack_info": None, "lineno": 71, "funcName": "serve",
        "created": TIME + 0.125, "msecs": 125.0, "relativeCreated": 9.5, "thread": 1 << 46,
        "threadName": "MainThread", "processName": "MainProcess", "process": 4711}, 1)
    return struct.pack(">I", len(data)) + data


def ace_record(one: Event) -> bytes:
    text = one.text.encode() + b"\0"
    return struct.pack("<IIIIqII", 1, 24 + len(text), 8, 4711, TIME, 0, len(text)) + text


def otlp_protobuf(events: Events) -> bytes:
    stamp = b"\x09" + struct.pack("<Q", TIME * 10**9)
    return b"".join(field(1, field(1, b"".join(
        field(1, field(1, key) + field(2, field(1, value)))
        for key, value in (("host.name", host), ("service.name", app)))) + field(2, b"".join(
            field(2, stamp + field(2, 9) + field(5, field(1, text))) for text in texts)))
        for (host, app), texts in by_stream(events).items())


def otlp_json(events: Events) -> bytes:
    return compact({"resourceLogs": [
        {"resource": {"attributes": [{"key": "host.name", "value": {"stringValue": host}},
                                     {"key": "service.name", "value": {"stringValue": app}}]},
         "scopeLogs": [{"logRecords": [{"timeUnixNano": f"{TIME}000000000", "severityNumber": 9,
                                        "body": {"stringValue": text}} for text in texts]}]}
        for (host, app), texts in by_stream(events).items()]})


def loki_protobuf(events: Events) -> bytes:
    """Its snappy block is one literal."""
    data = b"".join(field(1, field(1, f'{{host="{host}", app="{app}"}}') + b"".join(
        field(2, field(1, field(1, TIME)) + field(2, text)) for text in texts))
        for (host, app), texts in by_stream(events).items())
    return varint(len(data)) + b"\xfc" + struct.pack("<I", len(data) - 1) + data


def loki_json(events: Events) -> bytes:
    return compact({"streams": [{"stream": {"host": host, "app": app},
                                 "values": [[f"{TIME}000000000", text] for text in texts]}
                                for (host, app), texts in by_stream(events).items()]})


def journal_entry(one: Event) -> bytes:
    """It has no cursor, since the sample is sent more than once and must not count as a repeat."""
    return (f"__REALTIME_TIMESTAMP={TIME}000000\n_BOOT_ID={TIME:032x}\nPRIORITY=6\n_PID=4711\n"
            f"_UID=0\n_TRANSPORT=syslog\n_SYSTEMD_UNIT={one.app}.service\n_HOSTNAME={one.host}\n"
            f"SYSLOG_IDENTIFIER={one.app}\nMESSAGE={one.text}\n\n").encode()


def each(encode: Callable[[Event], bytes]) -> Callable[[Events], bytes]:
    return lambda events: b"".join(map(encode, events))


def flood(transport: str, amount: int, payload: Callable[[Events], bytes] = lines) -> Feed:
    def prepare(server: Running, events: Events, rounds: int) -> Callable[[], object]:
        (path := server.site.home / "payload").write_bytes(payload(events))
        command = [BUILD / "bench/flood", transport, server.site.port, path, rounds * len(events),
                   8, amount]
        return partial(subprocess.check_output, list(map(str, command)))
    return prepare


def http(path: str, body: Callable[[Events], bytes], media_type: str = "json", amount: int = 2000,
         gzipped: bool = False) -> Feed:
    def request(events: Events) -> bytes:
        headers = f"application/{media_type}" + ("\r\nContent-Encoding: gzip" if gzipped else "")
        data = post(path, headers, gzip.compress(body(events), 6) if gzipped else body(events))
        return struct.pack("<I", len(data)) + data
    return flood("http", amount, lambda events: b"".join(
        request(events[at:at + amount]) for at in range(0, len(events), amount)))


def stream(encode: Callable[[Event], bytes]) -> Feed:
    def send(server: Running, data: bytes, rounds: int) -> None:
        with server.connect() as client:
            for _ in range(rounds):
                client.sendall(data)
    return lambda server, events, rounds: partial(send, server, each(encode)(events), rounds)


def datagrams(encode: Callable[[Event], bytes], is_unix: bool = False) -> Feed:
    """Over UDP, a hundred addresses send in turn."""
    def send(site: Site, messages: list[bytes]) -> None:
        with ExitStack() as stack:
            clients = [stack.enter_context(socket.socket(
                socket.AF_UNIX if is_unix else socket.AF_INET, socket.SOCK_DGRAM))
                for _ in range(1 if is_unix else 100)]
            for number, client in enumerate(clients):
                client.bind("" if is_unix else (f"127.0.1.{number + 1}", 0))
                client.connect(f"{site.home}/socket" if is_unix else ("127.0.0.1", site.port))
            for number, message in enumerate(messages):
                clients[number % len(clients)].send(message)
                if number % 200 == 0 and not is_unix:
                    time.sleep(0.001)  # so that none is lost
    return lambda server, events, rounds: partial(send, server.site,
                                                  list(map(encode, events)) * rounds)


def files(count: int, content: Callable[[Events], bytes] = lines) -> Feed:
    def prepare(server: Running, events: Events, rounds: int) -> Callable[[], object]:
        (draft := server.site.home / "draft").mkdir()
        for number in range(count):
            (draft / f"app{number}.log").write_bytes(content(events[number::count]) * rounds)
        return partial(draft.rename, server.site.home / "in/logs")
    return prepare


TCP = "listen = tcp://127.0.0.1:{port}"
UDP = TCP + " udp://127.0.0.1:{port}"
HTTP = "listen = http://127.0.0.1:{port}"
TLS = "listen = tls://127.0.0.1:{port}\ncert = {certificate}"
FILES = TCP + "\nfiles = {home}/in/*/*.log"

INPUTS: dict[str, tuple[str, Feed]] = {
    "TCP": (TCP, flood("tcp", 400)),
    "TCP, with a rate": (TCP + "\nrate = 100000000/s", flood("tcp", 400)),
    "TCP, JSON": (TCP, stream(document)),
    "TLS": (TLS, flood("tls", 400)),
    "RELP": (TCP, flood("relp", 128)),
    "UDP": (UDP, datagrams(lambda one: one.line.encode())),
    "Unix socket": (TCP + " unix://{home}/socket", datagrams(lambda one: one.line.encode(), True)),
    "GELF": (UDP, datagrams(gelf)),
    "GELF, gzip": (UDP, datagrams(lambda one: gzip.compress(gelf(one), 6))),
    "Python": (TCP, stream(python_record)),
    "ACE": (TCP, stream(ace_record)),
    "lines": (HTTP, http("/", lines)),
    "lines, 10 at once": (HTTP, http("/", lines, amount=10)),
    "lines, gzip": (HTTP, http("/", lines, gzipped=True)),
    "lines, JSON": (HTTP, http("/", each(document))),
    "bulk": (HTTP, http("/_bulk", each(lambda one: b'{"create":{"_index":"logs"}}\n' +
                                       document(one)))),
    "OTLP, protobuf": (HTTP, http("/v1/logs", otlp_protobuf, "x-protobuf")),
    "OTLP, JSON": (HTTP, http("/v1/logs", otlp_json)),
    "Loki, protobuf": (HTTP, http("/loki/api/v1/push", loki_protobuf, "x-protobuf")),
    "Loki, JSON": (HTTP, http("/loki/api/v1/push", loki_json)),
    "journal": (HTTP, http("/upload", each(journal_entry), "vnd.fdo.journal")),
    "files, 1": (FILES, files(1)),
    "files, 500": (FILES, files(500)),
    "files, 5,000": (FILES, files(5000)),
    "Docker's log": (FILES, files(1, each(lambda one: compact(
        {"log": f"{one.text}\n", "stream": "stdout", "time": "2026-01-12T09:00:00.123456789Z"}) +
        b"\n"))),
    "CRI log": (FILES, files(1, each(
        lambda one: f"2026-01-12T09:00:00.123456789Z stdout F {one.text}\n".encode()))),
}

# Each sink's settings, and the input of its receiver.
SINKS = {
    "terminal": ("type = terminal", ""),
    "program": ("type = program\ncommand = wc\nwait = 100ms", ""),
    **{f"syslog, {scheme}": (f"type = syslog\nto = {scheme}://127.0.0.1:{{port}}", UDP)
       for scheme in ("tcp", "udp", "relp")},
    "syslog, tls": ("type = syslog\nto = tls://localhost:{port}\nca = {certificate}", TLS),
    **{f"http, {protocol}": (f"type = http\nprotocol = {protocol}\nurl = http://127.0.0.1:{{port}}",
                             HTTP) for protocol in ("lines", "each", "otlp", "elasticsearch")},
    "Kafka's mock": ("type = kafka\nbrokers = {brokers}\ntopic = logs", ""),
}

SENDS = {f"send, {scheme}": scheme for scheme in ("relp", "tcp")}

NAMES = (*INPUTS, *SINKS, *SENDS)
JSON_FILE = "type = file\npath = {out}/0.log\nformat = json"

# Every request of these waits for a sync, so they get fewer records.
FEWER = {"lines, 10 at once": 10, "http, each": 200}


def read_events(rig: Rig, count: int) -> Events:
    pattern = re.compile(r"<\d+>.{15} (\S+) ([^\s:\[]*)\S* ?(.*)")
    found = map(pattern.fullmatch, rig.traffic[:2 * count])
    return [Event(one[0], *one.groups()) for one in found if one][:count]


def serve(stack: ExitStack, rig: Rig, listen: str, sink: str, **names: Any) -> Running:
    def setup(work: Workload, site: Site) -> list[str]:
        command = logpond(work, site)
        (site.home / "conf").write_text(
            f"[server]\nstate-dir = state\n[input]\n{listen.format(**vars(site))}\n"
            f"[sink out]\n{sink.format(**vars(site) | names)}\n")
        return command
    return stack.enter_context(rig.serve(setup, Workload(0)))


def start_kafka(stack: ExitStack) -> str:
    if not (program := BUILD / "tests/kafka/mock_cluster").exists():
        raise NotInstalled(f"`make {os.path.relpath(program)}` builds it")
    mock = stack.enter_context(subprocess.Popen([program], stdin=subprocess.PIPE,
                                                stdout=subprocess.PIPE, text=True))
    assert mock.stdout
    return mock.stdout.readline().strip()


def measure_send(receiver: Running, scheme: str, text: bytes) -> float:
    assert isinstance(receiver.process.args, list)
    (path := receiver.site.home / "lines").write_bytes(text)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with path.open() as stdin:
        subprocess.run([receiver.process.args[0], "send", "--to",
                        f"{scheme}://127.0.0.1:{receiver.site.port}"], stdin=stdin, check=True)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def measure(rig: Rig, name: str, records: int) -> dict[str, float]:
    records = max(2000, records // FEWER.get(name, 1) // 2000 * 2000)
    events = read_events(rig, min(records, 20_000))
    rounds = records // len(events)
    records = rounds * len(events)
    with ExitStack() as stack:
        if name in SENDS:
            receiver = serve(stack, rig, TCP, "type = discard")
            seconds = measure_send(receiver, SENDS[name], lines(events) * rounds)
        else:
            listen, feed = INPUTS.get(name, INPUTS["TCP"])
            sink, receives = SINKS.get(name, (JSON_FILE, ""))
            port = serve(stack, rig, receives, "type = discard").site.port if receives else 0
            server = serve(stack, rig, listen, sink, port=port,
                           brokers=start_kafka(stack) if "{brokers}" in sink else "")
            send = feed(server, events, rounds)
            cpu = server.cpu_seconds()
            send()
            server.wait_for_delivery(records)
            seconds = server.cpu_seconds() - cpu
    return {"CPU ns/record": seconds / records * 1e9}


def compare(bench: Bench) -> None:
    bench.compare("interfaces", NAMES,
                  lambda name: measure(bench.rig, name, bench.scaled(500_000)), rounds=1)
