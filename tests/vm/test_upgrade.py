"""dpkg upgrades the released package while it has a database, a backlog and a busy sender."""

import itertools
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from guest import (CONFIG, EXTRA, HEADER, LOGS, PACKAGE, connect, logged, send, show, status,
                   systemctl)
from harness import TIMEOUT, numbered, read_rows, run, wait_until

RELEASED = Path("/mnt/released.deb")
STATE = Path("/var/lib/logpond")
RELAY_PORT = 10514
RELAY = f"[sink relay]\ntype = syslog\nto = tcp://127.0.0.1:{RELAY_PORT}\nformat = {{message}}\n"


@pytest.fixture
def released():
    if not RELEASED.exists():
        pytest.skip("the release is built from git's history")
    run("dpkg", "--purge", "logpond")
    for folder in (CONFIG.parent, STATE, LOGS):
        shutil.rmtree(folder, ignore_errors=True)
    run("dpkg", "--install", RELEASED)


def keep_sending(client, done):
    """Gives the messages. Between two writes, a record is always half sent."""
    client.sendall(f"{HEADER}record live".encode())
    for number in itertools.count():
        if done.wait(0.1):
            client.sendall(f" {number}\n".encode())
            return numbered(number + 1, "record live")
        client.sendall(f" {number}\n{HEADER}record live".encode())


def relayed(count):
    """Stays until the server has noted the delivery, since it would send the rest again."""
    with socket.create_server(("127.0.0.1", RELAY_PORT)) as listener:
        listener.settimeout(TIMEOUT)
        with listener.accept()[0] as peer, peer.makefile() as lines:
            peer.settimeout(TIMEOUT)
            texts = [line.rstrip("\n") for line in itertools.islice(lines, count)]
            wait_until(lambda: not any(sink["backlog"] for sink in status()["sinks"]))
            return texts


def searched():
    return run("runuser", "-u", "nobody", "-g", "adm", "--", "logpond", "search", "--limit", 0,
               "--format", "{message}", "record").stdout.splitlines()


@pytest.mark.parametrize("is_edited, answer", [(True, "confold"), (True, "confnew"),
                                               (False, "confold")],
                         ids=["edits are kept", "edits are given up", "as shipped"])
def test_an_upgrade_loses_and_doubles_nothing(released, is_edited, answer):
    EXTRA.write_text(RELAY)  # Nobody listens there yet, so its records stay in the spool.
    if is_edited:
        CONFIG.write_text(CONFIG.read_text().replace("keep-size = 1G", "keep-size = 2G"))
    systemctl("reload", "logpond")
    old_config, old_pid = CONFIG.read_text(), show("MainPID")
    sent = numbered(5000)
    send(*sent)
    wait_until(lambda: len(read_rows(STATE / "records.db")) == len(sent))

    done = threading.Event()
    with connect() as client, ThreadPoolExecutor() as pool:
        sending = pool.submit(keep_sending, client, done)
        try:
            logged("record live")
            upgrade = run("dpkg", f"--force-{answer}", "--install", PACKAGE)
        finally:
            done.set()
        sent += sending.result()
    print(upgrade.stdout, upgrade.stderr)

    is_kept = is_edited and answer == "confold"
    assert (CONFIG.read_text() == old_config) == is_kept
    assert ("can be deleted" in upgrade.stdout) != is_kept
    assert show("ActiveState") == "active" and show("MainPID") != old_pid
    assert logged("record", count=len(sent)) == sent
    assert relayed(len(sent)) == sent
    assert sorted(searched()) == sorted(sent)
    assert not any(status()["losses"].values())
    assert {path.owner() for path in STATE.rglob("*")} == {"logpond"}

    assert "import" not in run("dpkg", "--install", PACKAGE).stdout
    systemctl("stop", "logpond")
    assert sorted(searched()) == sorted(sent)
