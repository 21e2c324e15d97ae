"""What is sent, and what a server is to do with it."""

from dataclasses import dataclass, field
from typing import Callable, Optional

import samples


@dataclass(frozen=True)
class Workload:
    records: int
    connections: int = 8
    amount: int = 400  # records a write; for RELP, the window; for UDP, records a second
    transport: str = "tcp"
    lines: Callable[[list[str]], list[str]] = field(default=samples.rfc3164)  # from the traffic
    request: Optional[Callable[[list[str]], bytes]] = None  # for HTTP, of `amount` lines
    json_out: bool = False
    json_in: bool = False
    per_host: bool = False
    rules: bool = False
    masks: bool = False
    alerts: bool = False
    sinks: int = 1  # more than one part the records among them by facility
    servers: tuple[str, ...] = ("logpond", "rsyslog", "syslog-ng", "bare copy", "synced copy")


WITH_RSYSLOG = ("logpond", "rsyslog")
SYNCED = ("logpond", "rsyslog, synced", "rsyslog")
BY_RULES = ("logpond", "logpond, no rules", "rsyslog")

WORKLOADS = {
    "bulk": Workload(4_000_000),
    "json": Workload(3_000_000, json_out=True),
    "hosts": Workload(3_000_000, per_host=True),
    "chatty": Workload(600_000, connections=1000, amount=1),
    "tls": Workload(2_000_000, transport="tls", servers=WITH_RSYSLOG),
    "tls-singly": Workload(2_000_000, amount=1, transport="tls", servers=WITH_RSYSLOG),
    "relp-1": Workload(100_000, connections=1, amount=128, transport="relp", servers=SYNCED),
    "relp-50": Workload(1_000_000, connections=50, amount=128, transport="relp", servers=SYNCED),
    "json-in": Workload(500_000, lines=samples.json_lines, json_in=True, json_out=True,
                        servers=WITH_RSYSLOG),
    "rfc5424": Workload(2_000_000, lines=samples.rfc5424, servers=WITH_RSYSLOG),
    "masks": Workload(2_000_000, masks=True, servers=("logpond", "logpond, no masks", "rsyslog")),
    "rules": Workload(2_000_000, rules=True, servers=BY_RULES),
    "rules-json": Workload(2_000_000, rules=True, json_out=True, servers=BY_RULES),
    "alerts": Workload(4_000_000, alerts=True, servers=("logpond", "logpond, no alerts")),
    "file": Workload(4_000_000, transport="file", servers=WITH_RSYSLOG),
    "ten-sinks": Workload(2_000_000, sinks=10, servers=WITH_RSYSLOG),
}

# The traffic's ten facilities, one to a sink.
FACILITIES = (0, 2, 3, 4, 10, 16, 17, 18, 19, 23)
