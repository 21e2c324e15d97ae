"""The package under a real systemd. This changes the whole system, so check.sh runs it in a guest.

Each test starts from the service as installed, except that stored records stay."""

import gzip
import os
import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from guest import (CONFIG, EXTRA, HEADER, LOGS, PACKAGE, connect, logged, said, send, show, status,
                   systemctl)
from harness import numbered, run, wait_until

DROP_IN = Path("/etc/systemd/system/logpond.service.d/paths.conf")
RECIPES = Path("/usr/share/doc/logpond/examples")


def reload_with(text):
    EXTRA.write_text(text)
    systemctl("reload", "logpond")


def add_drop_in(text):
    DROP_IN.parent.mkdir(exist_ok=True)
    DROP_IN.write_text(text)
    systemctl("daemon-reload")


@pytest.fixture(scope="module")
def installed_config():
    run("dpkg", "--install", PACKAGE)
    return CONFIG.read_text()


@pytest.fixture(autouse=True)
def service(installed_config):
    yield
    if not CONFIG.exists():
        return
    systemctl("stop", "logpond.socket", "logpond")
    CONFIG.write_text(installed_config)
    EXTRA.unlink(missing_ok=True)
    if DROP_IN.exists():
        DROP_IN.unlink()
        systemctl("daemon-reload")
    subprocess.run(["systemctl", "reset-failed", "logpond"])  # also the limit on starts
    systemctl("start", "logpond")


def test_the_package_starts_an_unprivileged_service_and_leaves_the_socket_unit_off():
    assert (show("ActiveState"), show("UnitFileState")) == ("active", "enabled")
    assert show("UnitFileState", "logpond.socket") == "disabled"
    assert show("ActiveState", "logpond.socket") == "inactive"
    process = Path("/proc", show("MainPID"))
    assert (process.owner(), process.group()) == ("logpond", "adm")
    assert "CapEff:\t0000000000000400" in (process / "status").read_text()
    assert os.listdir("/var/log/journal") and not os.listdir(process / "root/var/log/journal")
    assert said("is listening on tcp://127.0.0.1:10000")["PRIORITY"] == "6"
    print(wait_until(lambda: show("StatusText")))
    print(run("systemd-analyze", "security", "--threshold=17", "logpond").stdout.splitlines()[-1])


def test_a_record_reaches_each_of_the_four_basic_sinks():
    reload_with("[sink console]\ntype = terminal\nformat = on the terminal: {message}\n"
                '[sink journal]\ntype = syslog\nmatch = message ~ "^four"\n')
    send("four ways")
    assert logged("four ways") == ["four ways"]
    wait_until(lambda: "four ways" in run("logpond", "search", "four").stdout)
    said("on the terminal: four ways")
    said("host=web1 four ways", "_TRANSPORT=syslog", "SYSLOG_IDENTIFIER=test")


def test_a_program_sink_runs_in_the_sandbox():
    reload_with(f"[sink program]\ntype = program\ncommand = tee -a {LOGS}/program.out\n")
    send("by a program")
    logged("by a program", LOGS / "program.out")


def test_members_of_adm_can_read_and_others_cannot():
    run("useradd", "--groups=adm", "watcher")
    run("useradd", "stranger")
    watcher, stranger = (["runuser", "-u", name, "--"] for name in ("watcher", "stranger"))
    run(*stranger, "logpond", "send", "for admins")
    own_log = LOGS / "guest.log"
    logged("for admins", own_log)

    assert "for admins" in run(*watcher, "cat", own_log).stdout
    wait_until(lambda: "for admins" in run(*watcher, "logpond", "search", "admins").stdout)
    assert "network" in run(*watcher, "logpond", "status").stdout
    print(run(*watcher, "logpond", "reload", status=1).stderr, end="")
    for command in (["cat", own_log], ["logpond", "search"], ["logpond", "status"]):
        assert "denied" in run(*stranger, *command, status=1).stderr
    systemctl("stop", "logpond")
    assert "for admins" in run(*watcher, "logpond", "search", "admins").stdout


def test_files_are_rotated_compressed_and_given_a_group_in_the_sandbox():
    folder = LOGS / "tree"
    run("install", "-d", "-o", "logpond", "-g", "adm", "-m", "2750", folder)
    reload_with(f"[sink small]\ntype = file\npath = {folder}/{{host}}/small.log\n"
                "group = logpond\nrotate-size = 1K\ncompress = gzip\n")
    send(*numbered(30, "rotated"))
    packed = wait_until(lambda: sorted(folder.glob("web1/*.gz")))[0]
    assert b"rotated 0\n" in gzip.decompress(packed.read_bytes())
    assert (packed.group(), packed.stat().st_mode & 0o777) == ("logpond", 0o640)


def test_the_one_line_for_the_network_needs_only_a_reload_to_bind_514():
    pid = show("MainPID")
    CONFIG.write_text(CONFIG.read_text().replace("\nlisten =", "\n# =").replace("#   listen",
                                                                                "listen"))
    run("logpond", "reload")
    send("by tcp on 514", port=514)
    run("logger", "--udp", "--server=127.0.0.1", "--port=514", "by udp on 514")
    logged("by tcp on 514")
    logged("by udp on 514", LOGS / "guest.log")
    assert show("MainPID") == pid


def test_a_bad_file_fails_the_reload_and_changes_nothing():
    pid = show("MainPID")
    with connect() as client:
        client.sendall(f"{HEADER}before a bad reload".encode())
        EXTRA.write_text("[sink wrong]\ntype = flie\n")
        systemctl("reload", "logpond", status=1)
        assert said("so nothing has changed")["PRIORITY"] == "3"
        print(said(f"{EXTRA}:2:")["MESSAGE"])
        client.sendall(b" and after\n")
        assert logged("a bad reload") == ["before a bad reload and after"]
    assert (show("ActiveState"), show("MainPID")) == ("active", pid)


def test_a_bad_file_at_start_causes_no_loop_of_restarts():
    EXTRA.write_text("[sink wrong]\ntype = flie\n")
    systemctl("restart", "logpond", status=1)
    assert (show("SubState"), show("ExecMainStatus")) == ("failed", "2")


def test_a_forbidden_path_names_the_drop_in_that_allows_it():
    run("install", "-d", "-o", "logpond", "-g", "adm", "/srv/logs")
    EXTRA.write_text("[sink elsewhere]\ntype = file\npath = /srv/logs/all.log\n")
    advice = run("logpond", "reload", status=1).stderr
    print(advice)
    assert "ReadWritePaths=/srv/logs" in advice and str(DROP_IN) in advice
    add_drop_in("[Service]\nReadWritePaths=/srv/logs\n")
    systemctl("restart", "logpond")
    send("elsewhere")
    logged("elsewhere", Path("/srv/logs/all.log"))


@pytest.mark.parametrize("name, command", [("restart", ["systemctl", "restart", "logpond"]),
                                           ("upgrade", ["dpkg", "--install", PACKAGE])],
                         ids=["restart", "upgrade"])
def test_a_connection_in_the_middle_of_a_frame_outlasts(name, command):
    pid = show("MainPID")
    with connect() as client:
        client.sendall(f"{HEADER}{name} 1\n{HEADER}{name} 2, first half".encode())
        logged(f"{name} 1")
        run(*command)
        assert show("MainPID") not in (pid, "0")
        client.sendall(f" and second\n{HEADER}{name} 3\n".encode())
        assert logged(name, count=3) == [f"{name} 1", f"{name} 2, first half and second",
                                         f"{name} 3"]
    wait_until(lambda: show("NFileDescriptorStore") == "0")


def test_two_thousand_connections_outlast_a_restart():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    with ExitStack() as stack:
        clients = [stack.enter_context(connect()) for _ in range(2000)]
        for client in clients:
            client.sendall(f"{HEADER}crowd ".encode())
        wait_until(lambda: status()["inputs"][0]["connections"] == len(clients))
        systemctl("restart", "logpond")
        for number, client in enumerate(clients):
            client.sendall(b"%d\n" % number)
        assert sorted(logged("crowd", count=2000)) == sorted(numbered(2000, "crowd"))


def test_a_stop_closes_connections_and_an_unfinished_frame_becomes_a_record():
    with connect() as client:
        client.sendall(f"{HEADER}stopped 1\n{HEADER}stopped 2".encode())
        logged("stopped 1")
        systemctl("stop", "logpond")
        assert client.recv(1) == b""
    assert show("Result") == "success"
    systemctl("start", "logpond")
    assert logged("stopped", count=2) == ["stopped 1", "stopped 2 truncated=true"]


def test_the_socket_unit_starts_the_service_for_a_sender():
    systemctl("stop", "logpond")
    systemctl("start", "logpond.socket")
    assert show("ActiveState") == "inactive"
    send("activated")
    logged("activated")
    systemctl("restart", "logpond")
    run("logger", "--udp", "--server=127.0.0.1", "--port=10000", "activated by udp")
    logged("activated by udp", LOGS / "guest.log")


def test_the_watchdog_spares_an_idle_server_and_replaces_a_frozen_one():
    add_drop_in("[Service]\nWatchdogSec=5s\n")
    systemctl("restart", "logpond")
    pid, started = show("MainPID"), int(show("ActiveEnterTimestampMonotonic"))
    wait_until(lambda: int(show("WatchdogTimestampMonotonic")) > started + 10_000_000)
    assert show("MainPID") == pid
    os.kill(int(pid), signal.SIGSTOP)
    print(said("Watchdog timeout")["MESSAGE"])
    wait_until(lambda: show("MainPID") != pid and show("ActiveState") == "active")
    send("after the watchdog")
    logged("after the watchdog")


def test_as_the_local_syslog_daemon_it_does_not_feed_itself():
    add_drop_in((RECIPES / "local-syslog.conf").read_text())
    EXTRA.write_text((RECIPES / "local-syslog.ini").read_text() +
                     "[sink journal]\ntype = syslog\n[sink console]\ntype = terminal\n")
    for verb in ("stop", "reenable", "start"):
        systemctl(verb, "logpond")
    try:
        run("logger", "--priority=auth.info", "a local login")
        logged("a local login", LOGS / "local/auth.log")
        # An echo of one record would be in the socket before the next is sent.
        for message in numbered(3, "only once"):
            run("logger", message)
            said(f"host=guest {message}", "_TRANSPORT=syslog")
            said(message, "_TRANSPORT=stdout", "_SYSTEMD_UNIT=logpond.service")
        run("logger", "the last word")
        logged("the last word", LOGS / "local/syslog")
        assert logged("only once", LOGS / "local/syslog") == numbered(3, "only once")
    finally:
        systemctl("stop", "syslog.socket", "logpond")
        systemctl("disable", "logpond")
        shutil.rmtree(DROP_IN.parent)
        systemctl("enable", "logpond")


def test_purging_the_package_stops_everything_and_keeps_the_logs():
    systemctl("stop", "logpond")
    systemctl("start", "logpond.socket", "logpond")
    send("kept")
    logged("kept")
    run("dpkg", "--purge", "logpond")
    with pytest.raises(ConnectionRefusedError):
        connect()
    assert not CONFIG.exists() and logged("kept") == ["kept"]
