"""The site's traffic in other shapes. Each function is given its RFC 3164 lines."""

import json
import re
from random import Random
from typing import Iterator, NamedTuple

SAMPLE_RECORDS = 100_000

RFC3164 = re.compile(r"<(\d+)>.{6} (\S{8}) (\S+) ([^\s:\[]*)(?:\[(\w+)\])?:? ?(.*)")


class Event(NamedTuple):
    priority: str
    clock: str
    host: str
    app: str
    pid: str
    message: str


def events(lines: list[str]) -> Iterator[Event]:
    return (Event(*match.groups("")) for match in map(RFC3164.match, lines) if match)


def rfc3164(lines: list[str]) -> list[str]:
    return lines


def from_hosts(count: int, lines: list[str]) -> list[str]:
    """Spread evenly over that many hosts, which is the hardest case for a cache of open files."""
    pick = Random(count)
    return [f"{line[:match.start(3)]}node-{pick.randrange(count)}{line[match.end(3):]}"
            for line in lines if (match := RFC3164.match(line))]


def rfc5424(lines: list[str]) -> list[str]:
    return [f"<{one.priority}>1 2026-01-12T{one.clock}.{i * 7919 % 10**6:06}Z {one.host} "
            f'{one.app} {one.pid or "-"} - [meta sequenceId="{i}" language="en"]'
            f'[origin ip="192.0.2.{i % 255}"] {one.message}' for i, one in enumerate(events(lines))]


def json_lines(lines: list[str]) -> list[str]:
    """As a structured logger writes them, after the priority that rsyslog needs."""
    return [f"<{one.priority}>Jan 12 {one.clock} {one.host} {one.app}: " + json.dumps(
        {"level": "info", "time": f"2026-01-12T{one.clock}Z", "msg": one.message,
         "status": 200 + i % 5, "request": {"id": f"{i * 2654435761:x}", "ms": i % 900}},
        ensure_ascii=False, separators=(",", ":")) for i, one in enumerate(events(lines))]
