"""The lines that the benchmark sends. They are made up, and the same on every run."""

import json
import random
from typing import Callable, Iterator, NamedTuple

SAMPLE_RECORDS = 100_000


class Event(NamedTuple):
    priority: int
    clock: str
    host: str
    text: str  # with its tag


def events(hosts: int) -> Iterator[Event]:
    """About 150 bytes each as a line, a third with quotes to escape."""
    pick = random.Random(1)
    n = pick.randrange
    makers: list[Callable[[], str]] = [
        lambda: f"sshd[{n(99999)}]: Accepted publickey for user{n(500)} from 192.0.2.{n(255)} "
                f"port {n(65535)} ssh2",
        lambda: f'nginx: 198.51.100.{n(255)} - - "GET /api/v2/orders/{n(10**7)}?expand=items '
                f'HTTP/1.1" 200 {n(50000)} "-" "shop-client/4.{n(20)} (Linux)"',
        lambda: f"kernel: [{n(10**6)}.{n(10**6):06}] drop IN=eth0 OUT= SRC=203.0.113.{n(255)} "
                f"DST=192.0.2.{n(255)} LEN={n(1500)} TTL={n(255)} ID={n(65535)} PROTO=TCP "
                f"SPT={n(65535)} DPT={n(1024)} WINDOW=1024 SYN",
        lambda: f"CRON[{n(99999)}]: session closed for user backup",
        lambda: f'billing[{n(99999)}]: level=info msg="invoice stored" id={n(2**64):016x} '
                f"customer=Müller-{n(999)} took={n(900)}ms",
        lambda: f"postfix/smtp[{n(99999)}]: {n(2**40):010X}: to=<user{n(500)}@example.org>, "
                f"relay=mx.example.org:25, delay={n(9)}.{n(99)}, status=sent",
    ]
    for i in range(SAMPLE_RECORDS):
        yield Event(n(4, 24) * 8 + n(8), f"09:{i // 6000:02}:{i // 100 % 60:02}",
                    f"node-{n(hosts):03}", pick.choice(makers)())


def rfc3164(hosts: int = 200) -> list[str]:
    return [f"<{one.priority}>Jan 12 {one.clock} {one.host} {one.text}" for one in events(hosts)]


def rfc5424() -> list[str]:
    lines = []
    for i, one in enumerate(events(200)):
        tag, message = one.text.split(": ", 1)
        app, _, pid = tag.rstrip("]").partition("[")
        lines.append(f"<{one.priority}>1 2026-01-12T{one.clock}.{i * 7919 % 10**6:06}Z {one.host} "
                     f'{app} {pid or "-"} - [meta sequenceId="{i}" language="en"]'
                     f'[origin ip="192.0.2.{i % 255}"] {message}')
    return lines


def json_lines() -> list[str]:
    """As a structured logger writes them, after the priority that rsyslog needs."""
    return [f"<{one.priority}>Jan 12 {one.clock} {one.host} shop: " + json.dumps(
        {"level": "info", "time": f"2026-01-12T{one.clock}Z", "msg": one.text,
         "status": 200 + i % 5, "request": {"id": f"{i * 2654435761:x}", "ms": i % 900}},
        ensure_ascii=False, separators=(",", ":")) for i, one in enumerate(events(200))]
