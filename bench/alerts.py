"""Twenty typical alerts for the mixed traffic, and how soon a page arrives."""

import statistics
import time
from pathlib import Path
from socket import socket
from typing import Callable

ALERTS = {
    "guessing": ('app = sshd "failed password" | extract "from {ip} port"',
                 "count >= 20 in 5m by ip"),
    "unknown-users": ('app = sshd "invalid user"', "count >= 50 in 10m by host"),
    "root-login": ('app = sshd "accepted password for root"', ""),
    "sudo": ('app = sudo "authentication failure"', "count >= 3 in 5m by host"),
    "errors": ("severity >= err", "count >= 100 in 1m by host, app"),
    "critical": ("severity >= crit", ""),
    "gone": ("", "silent 10m by host"),
    "no-cron": ("app = CRON", "silent 2h by host"),
    "no-mail": ("app = postfix*", "silent 30m"),
    "memory": ('app = kernel "out of memory"', ""),
    "segfault": ("app = kernel segfault", "count >= 1 in 10m by host"),
    "disk": ('"no space left on device"', "count >= 1 in 10m by host"),
    "scan": ('app = kernel drop | extract "SRC={ip} "', "count >= 500 in 1m by ip"),
    "api-failures": ("app = api fields.status >= 500", "count >= 50 in 5m by host"),
    "api-slow": ("app = api", "p95(ms) > 500 in 5m by host"),
    "billing-errors": ("app = billing severity >= warning", "count >= 100 in 5m"),
    "bounces": ('app = postfix* "status=bounced"', "count >= 100 in 1h"),
    "backend-down": ('app = haproxy "is DOWN"', ""),
    "exceptions": ("app = shop exception", "count >= 20 in 5m by host"),
    "stuck": ("input = logpond", "count >= 1 in 1m by kind, subject"),
}


def configuration(home: Path) -> str:
    """The pages go outside the folder in which the records are counted."""
    return "".join(f"[alert {name}]\n" + (f"query = {query}\n" if query else "")
                   + (f"when = {when}\n" if when else "") for name, (query, when) in ALERTS.items()
                   ) + f"[sink pages]\ntype = file\npath = {home}/pages\nmatch = input = alerts\n"


def measure_delay(client: socket, pages: Path, goes_on: Callable[[], bool]) -> dict[str, float]:
    """From a host's line about a full disk to its page in a file. The traffic has no such line, and
    after eight pages an alert would sum up the rest."""
    delays: list[float] = []
    while len(delays) < 8 and (not delays or goes_on()):
        time.sleep(0.4)
        host = f"full-{len(delays)}"
        start = time.perf_counter()
        client.sendall(f"<27>Jan 12 09:00:00 {host} db[9]: No space left on device\n"
                       "<30>Jan 12 09:00:00 db-01 db[9]: so the line before is whole\n".encode())
        while not (pages.exists() and f"for host = {host}".encode() in pages.read_bytes()):
            if time.perf_counter() - start > 60:
                raise TimeoutError("no page came")
            time.sleep(0.002)
        delays.append((time.perf_counter() - start) * 1000)
    return {"median ms": statistics.median(delays), "longest ms": max(delays)}
