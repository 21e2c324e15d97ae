"""The installed service, as the tests in the virtual machine see it."""

import json
import os
import socket
import subprocess
from pathlib import Path

from harness import TIMEOUT, as_lines, read_lines, run, wait_until

assert os.environ.get("LOGPOND_GUEST") == "yes", 'run these with "make check-vm"'

PACKAGE = "/mnt/logpond.deb"
CONFIG = Path("/etc/logpond/logpond.ini")
EXTRA = Path("/etc/logpond/conf.d/extra.ini")
LOGS = Path("/var/log/logpond")
HOST_LOG = LOGS / "web1.log"
HEADER = "<14>Mar  4 05:06:07 web1 test: "


def systemctl(*arguments, **options):
    return run("systemctl", *arguments, **options).stdout.strip()


def show(name, unit="logpond"):
    return systemctl("show", "--value", "--property", name, unit)


def journal(*matches):
    output = run("journalctl", "--all", "--output=json", *matches).stdout
    return [json.loads(line) for line in output.splitlines()]


def said(text, *matches):
    """Waits for the text in the service's journal, or in what the matches select."""
    return wait_until(lambda: [entry for entry in journal(*matches or ["--unit=logpond"])
                               if text in entry["MESSAGE"]], lambda: f"nothing said {text!r}")[-1]


def status():
    """Also while a sink is stuck, when the command's exit status is 1."""
    return json.loads(subprocess.run(["logpond", "status", "--json"], capture_output=True,
                                     timeout=TIMEOUT).stdout)


def connect(port=10000):
    return socket.create_connection(("127.0.0.1", port), TIMEOUT)


def send(*messages, port=10000):
    with connect(port) as client:
        client.sendall(as_lines(HEADER + message for message in messages))


def logged(text, path=HOST_LOG, count=1):
    """The messages that hold the text, once there are enough."""
    def find():
        return [line.split(": ", 1)[-1] for line in read_lines(path) if text in line]
    wait_until(lambda: len(find()) >= count, lambda: f"{len(find())} of {text!r} in {path}")
    return find()
