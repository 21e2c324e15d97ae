"""Floods and bad senders cost bounded memory and descriptors, and hold up nobody else."""

import fcntl
import os
import re
import resource
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from disk import Disk
from harness import (LOGPOND, SANITIZED, as_lines, environment, numbered, read_lines, size_of,
                     wait_for, wait_until)

MIB = 1 << 20

FILE = "[sink file]\ntype = file\npath = all.log\nformat = {message}\n"
HOSTS = "[sink hosts]\ntype = file\npath = logs/{host}.log\nformat = {message}\n"
SEVERAL_SINKS = """
    [sink text]
    type = file
    path = text/{host}.log
    keep-size = 32M
    [sink json]
    type = file
    path = json/all.log
    format = json
    keep-size = 32M
    [sink database]
    type = sqlite
    path = all.db
    [sink marks]
    type = file
    path = marks.log
    format = {message}
    match = app = mark
"""

measures_memory = pytest.mark.skipif(SANITIZED, reason="a sanitizer adds memory of its own")


@pytest.fixture
def connect(server):
    """Gives that many connections, which stay open until the test ends."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    with ExitStack() as stack:
        def connect(count):
            address = server.address()
            return [stack.enter_context(socket.create_connection(address)) for _ in range(count)]
        yield connect
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def need_descriptors(count):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < count:
        pytest.skip(f"the hard limit on open files is below {count}")


def counter(server, file, name):
    text = Path(f"/proc/{server.process.pid}/{file}").read_text()
    return int(re.search(rf"{name}:\s*(\d+)", text)[1])


def cpu_seconds(server):
    stat = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(stat[11]) + int(stat[12])) / os.sysconf("SC_CLK_TCK")


def wait_for_delivery(server):
    """Returns once every sink has confirmed all that was read."""
    spool = server.folder / "state/spool"
    server.send_lines("<13>Mar  4 05:06:07 here mark: last")

    def position(path):
        data = path.read_bytes()
        return max(int.from_bytes(data[slot + 40:slot + 48], "little") for slot in (0, 4096))

    def positions():
        return [position(path) for path in sorted(spool.glob("*.cursor"))]

    def is_delivered():
        return (read_lines(server.folder / "marks.log") and len(now := set(positions())) == 1
                and now.pop() > int(max(spool.glob("*.seg")).stem, 16))

    # The sinks may have gigabytes to write, so the time limit is on each step of a cursor.
    while not is_delivered():
        before = positions()
        wait_until(lambda: positions() != before or is_delivered())


@measures_memory
def test_ten_thousand_connections_fit_in_40_mib(server, connect, figures):
    need_descriptors(13_000)
    server.start(FILE, prefix=["prlimit", "--nofile=1024:"])
    for thousands in range(1, 11):
        for client in connect(1000):
            client.sendall(b"x" * 2000 + b"\n")
        wait_until(lambda: server.descriptors() > thousands * 1000)
    wait_until(lambda: size_of([server.folder / "all.log"]) == 10_000 * 2001)
    assert server.memory() <= 40
    figures(peak_KiB_with_10000_connections=int(server.memory() * 1024))


def test_out_of_descriptors_it_waits_without_spinning_and_still_delivers(server, connect):
    server.start(HOSTS, "[server]\nspool-size = 64K", prefix=["prlimit", "--nofile=128"])
    clients = connect(200)
    server.wait_to_say("cannot accept.*raise the limit")
    began, used = time.monotonic(), cpu_seconds(server)
    sleeps = counter(server, "status", "\nvoluntary_ctxt_switches")
    # Processor time is counted in ticks, so a shorter span would measure nothing.
    wait_until(lambda: counter(server, "status", "\nvoluntary_ctxt_switches") > sleeps + 5
               and time.monotonic() - began > 0.4)
    assert cpu_seconds(server) - used < (time.monotonic() - began) / 4 + 0.02

    clients[0].sendall(as_lines(f"<13>Mar  4 05:06:07 h{n % 200} app: {n}" for n in range(8000)))
    for host in range(200):
        assert wait_for(40, read_lines, server.folder / f"logs/h{host}.log") == [
            str(n) for n in range(host, 8000, 200)]
    clients[-1].sendall(b"<13>Mar  4 05:06:07 late app: waited\n")
    for client in clients[:-1]:
        client.close()
    assert wait_for(1, read_lines, server.folder / "logs/late.log") == ["waited"]
    assert not server.said("stuck")


@pytest.mark.parametrize("spool_size", ["256K", "16M"])
def test_a_flood_does_not_starve_a_quiet_sender(server, connect, spool_size):
    server.start(FILE, "match = quiet", f"[server]\nspool-size = {spool_size}")
    *flooders, quiet = connect(4)
    heard = threading.Event()

    def flood(client):
        """Gives whether the quiet sender was heard before the flood ran out."""
        for _ in range(1000):
            client.sendall((b"x" * 63 + b"\n") * (MIB // 64))
            if heard.is_set():
                return True
        return False

    with ThreadPoolExecutor() as pool:
        floods = [pool.submit(flood, client) for client in flooders]
        try:
            wait_until(lambda: counter(server, "io", "wchar") > 4 * MIB)
            for count, line in enumerate(numbered(5, "quiet"), 1):
                quiet.sendall(as_lines([line]))
                wait_for(count, read_lines, server.folder / "all.log")
        finally:
            heard.set()
        assert all(flood.result() for flood in floods)
    assert read_lines(server.folder / "all.log") == numbered(5, "quiet")


def test_a_silent_connection_is_probed_within_two_minutes(server):
    server.start(FILE)
    with server.connect() as client:
        client.sendall(b"hello\n")
        wait_for(1, read_lines, server.folder / "all.log")
        ends = rf":{server.port():04X} \w+:{client.getsockname()[1]:04X}"
        keepalive_timer = wait_until(lambda: re.search(rf"{ends} 01 \S+ 02:(\w+)",
                                                       Path("/proc/net/tcp").read_text()))
    assert int(keepalive_timer[1], 16) <= 120 * os.sysconf("SC_CLK_TCK")


BAD_STREAMS = {
    "endless-lines": b"x" * (MIB + 4096),
    "huge-counts": b"999999999 <13>" + b"x" * (MIB + 4096),
    "deep-json": b'{"a":' * (MIB // 5 - 1) + b"\n",
    "wide-json": b'{"a":[' + b"{}," * (MIB // 3 - 4) + b"{}]}\n",
    "control-bytes": b"x" + b"\x01" * MIB,
}


def send_side_by_side(clients, data):
    for start in range(0, len(data), 128 << 10):
        for client in clients:
            client.sendall(data[start:start + (128 << 10)])
    for client in clients:
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""


@measures_memory
@pytest.mark.parametrize("kind, count, cap", [
    ("endless-lines", 60, f"--as={100 * MIB}"),
    *(pytest.param(kind, 300, cap, marks=pytest.mark.peers) for kind in BAD_STREAMS
      for cap in [f"--as={100 * MIB}", f"--data={80 * MIB}"])])
def test_bad_streams_keep_it_under_64_mib(server, connect, kind, count, cap, figures):
    server.start(SEVERAL_SINKS, prefix=["prlimit", cap])
    send_side_by_side(connect(count), BAD_STREAMS[kind])
    wait_for_delivery(server)
    figures(**{f"peak_KiB_for_{count}_{kind}_under_{cap}": int(server.memory() * 1024)})
    assert server.memory() < 64
    server.stop()
    assert server.said(f'"database" took {count + 1} records')


def test_the_longest_record_that_can_be_allowed_fits_the_budget(server):
    server.start("[input main]\nlisten = tcp://127.0.0.1:0\nmax-record = 16M", FILE)
    server.send_lines("x" * 16 * MIB)
    server.finish()
    assert (server.folder / "all.log").stat().st_size == 16 * MIB + 1


@measures_memory
def test_the_memory_for_a_huge_record_is_given_back(server):
    server.start(SEVERAL_SINKS)
    before = server.memory("RssAnon")
    server.send(BAD_STREAMS["control-bytes"])
    wait_for_delivery(server)
    wait_until(lambda: server.memory("RssAnon") < before + 5, lambda: server.memory("RssAnon"))


@pytest.mark.peers
@pytest.mark.parametrize("limit", [13_000, 1024])
def test_five_thousand_hosts_do_not_thrash(server, limit, figures):
    need_descriptors(limit)
    server.start(HOSTS, prefix=["prlimit", f"--nofile={limit}"])
    server.send(as_lines(f"<13>Mar  4 05:06:07 h{n % 5000} app: {n}" for n in range(500_000)))
    for count in range(10, 100, 10):  # a busy machine needs long for them all
        wait_for(count, read_lines, server.folder / "logs/h0.log")
    for host in range(5000):
        assert wait_for(100, read_lines, server.folder / f"logs/h{host}.log") == [
            str(n) for n in range(host, 500_000, 5000)]
    writes = counter(server, "io", "syscw")
    figures(**{f"writes_for_5000_hosts_with_{limit}_descriptors": writes,
               f"peak_KiB_for_5000_hosts_with_{limit}_descriptors": int(server.memory() * 1024)})
    assert writes < 100_000 and not server.said("warning|stuck")
    assert limit < 5000 or server.descriptors() > 5000


@pytest.mark.peers
def test_a_sink_that_syncs_many_files_on_a_slow_disk_is_not_stuck(server, tmp_path_factory):
    disk = Disk(server.folder, tmp_path_factory.mktemp("disk") / "notes")
    server.start(HOSTS, env=disk.environment(slow="*/h*.log"))
    # One checkpoint then takes 22 seconds, which is longer than a sink may show no progress.
    server.send_lines(*(f"<13>Mar  4 05:06:07 h{n} app: {n}" for n in range(110)))
    wait_until(lambda: disk.journal.read_bytes().count(b"sync ") > 60)
    server.catch_up()
    assert not server.said("stuck")


def test_a_senders_text_in_a_diagnostic_is_escaped(server):
    (server.folder / "logs").mkdir()
    (server.folder / "logs/web").touch()
    server.start(HOSTS.replace("{host}", "{host}/{message}"))
    server.send(b"<13>Mar  4 05:06:07 web app: \x1b[2J\x07\xc2\x9b\x9bend\n")
    assert server.wait_to_say("puts some records in .*2J.*end").string.isprintable()


def test_diagnostics_are_few_and_the_rest_are_counted(server):
    server.start("[input main]\nlisten = tcp://127.0.0.1:0\nprotocol = relp", FILE)
    for _ in range(50):
        with server.connect() as client, suppress(ConnectionError):
            client.sendall(b"not a frame\n")
            client.shutdown(socket.SHUT_WR)
            while client.recv(4096):
                continue
    server.stop()
    assert len(server.said("closed the connection")) == 5 and server.said("broken framing: 50")


def test_a_blocked_standard_error_stalls_nothing(server, held_port):
    server.configure(f"[input main]\nlisten = tcp://127.0.0.1:{held_port}\nmax-record = 64", FILE)
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe:
        server.process = subprocess.Popen([LOGPOND, "serve", "-c", server.config], stderr=writer,
                                          env=environment())
        assert b"is listening" in pipe.readline() and b"is ready" in pipe.readline()
        os.write(writer, bytes(room := fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
        os.close(writer)
        with socket.create_connection(("127.0.0.1", held_port)) as client:
            client.sendall(as_lines(["x" * 100, "next"]))
        assert wait_for(2, read_lines, server.folder / "all.log") == ["x" * 64, "next"]
        pipe.read(room)
        server.process.terminate()
        assert re.search(rb"standard error .* lost: 1\n", pipe.read())
    assert server.wait() == 0
