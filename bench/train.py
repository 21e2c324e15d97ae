"""Gives an instrumented logpond its usual work, for `make pgo`. Usage: train.py PROGRAM

The compiler makes code small in place of fast if it runs here only seldom, so each feature that
records flow through gets a like share. It needs no privilege, and no network.
"""

import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import alerts
import masks
import rules
import samples
from queries import queries_about
from rig import Failure, free_port, wait_until
from traffic import Traffic

RECORDS = 100_000
SEED = 1000  # not the benchmark's

TEXT = "[sink text]\ntype = file\npath = all.log\n"
JSON = "[sink json]\ntype = file\npath = all.json\nformat = json\n"
HOSTS = "[sink hosts]\ntype = file\npath = hosts/{host}.log\n"
STORE = "[sink store]\ntype = store\npath = records\n"

SEARCHES = ("| patterns", "app = nginx | extract access | stats count by status every 10s",
            "app = api fields.status >= 500 | stats distinct(user), avg(ms) by host",
            "app = kernel | extract pairs | top 10 DPT")


def loopback_port() -> int:
    """0 in a package's build that has not even a loopback interface."""
    try:
        with socket.create_server(("127.0.0.1", port := free_port())):
            socket.create_connection(("127.0.0.1", port)).close()
        return port
    except OSError:
        return 0


def train(program: str, sinks: str, lines: list[str], port: int) -> None:
    """With no port, the lines come in a followed file."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config, log = folder / "logpond.ini", folder / "sample"
        door = f"listen = tcp://127.0.0.1:{port}" if port else f"files = {folder}/*.in"
        config.write_text(f"[server]\nstate-dir = state\n[input main]\n{door}\n{sinks}")
        log.write_bytes("".join(f"{line}\n" for line in lines).encode())

        def delivered(count: int) -> bool:
            status = subprocess.run([program, "status", "--json", "-c", config],
                                    capture_output=True, check=False).stdout
            if server.poll() is not None:
                raise Failure((folder / "stderr").read_text())
            return bool(status) and json.loads(status)["sinks"][0]["delivered"] >= count

        with (folder / "stderr").open("wb") as stderr, \
                subprocess.Popen([program, "serve", "-c", config], stderr=stderr) as server:
            try:
                wait_until(lambda: delivered(0), 0.1)
                if port:
                    with socket.create_connection(("127.0.0.1", port)) as client:
                        client.sendall(log.read_bytes())
                else:
                    (folder / "sample.in").write_bytes(log.read_bytes())
                wait_until(lambda: delivered(len(lines)), 0.1)
            finally:
                server.terminate()  # It writes its profile as it exits.

        if STORE in sinks:
            for query in (*SEARCHES, *(one.text for one in queries_about(log).values())):
                subprocess.run([program, "search", "-c", config, query], check=True,
                               capture_output=True)


def main(program: str) -> None:
    traffic = b"".join(Traffic(SEED).seconds(RECORDS)).decode().splitlines()
    fewer, port = traffic[:RECORDS // 3], loopback_port()
    for sinks in (TEXT, JSON, HOSTS, HOSTS + STORE):
        train(program, sinks, traffic, port)
    train(program, TEXT, fewer, port=0)
    train(program, TEXT + JSON, samples.rfc5424(fewer) + samples.json_lines(fewer), port)
    train(program, JSON + rules.LOGPOND + masks.LOGPOND + alerts.configuration(Path()), fewer, port)


if __name__ == "__main__":
    main(sys.argv[1])
