"""A disk that really fills, and a spool that does."""

import errno
import json
import os
import subprocess
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest

from harness import (LOGPOND, TIMEOUT, as_lines, environment, frozen, read_lines, read_rows,
                     wait_for, wait_until)
from relp_client import RelpClient
from test_http_input import HTTP, post

MIB = 1 << 20
STOPPED = "reading has stopped"


class SmallDisk:
    """An 8 MiB tmpfs on `folder`, which only commands that start with `enter` see there."""

    def __init__(self, folder, holder):
        self.path = Path(f"/proc/{holder.pid}/root{folder}")
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount",
                      "--preserve-credentials"]

    def fill(self, leaving=0):
        """Takes the free space with the file "stranger"."""
        with open(self.path / "stranger", "ab", buffering=0) as file:
            with pytest.raises(OSError) as failure:
                while True:
                    file.write(bytes(MIB))
            assert failure.value.errno == errno.ENOSPC
            file.truncate(file.tell() - leaving)

    def free(self):
        (self.path / "stranger").unlink()


@pytest.fixture
def disk(server):
    """Holds the server's state folder, and so the logs of sink() too."""
    folder = server.folder / "state"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=8m tmpfs "$0" && echo mounted && exec cat'
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, folder], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this machine allows no private mounts")
        yield SmallDisk(folder, holder)


@pytest.fixture
def in_background(server):
    """Starts a call, and gives its future. A sender that still waits ends with the server."""
    with ThreadPoolExecutor() as pool:
        yield pool.submit
        if server.process:
            server.stop()


def sink(*lines):
    return "\n".join(["[sink out]", "type = file", "path = state/logs/all.log",
                      "format = {message}", *lines])


def relay(name, peer, *lines):
    return "\n".join([f"[sink {name}]", "type = syslog", f"to = {peer.url}", "format = {message}",
                      *lines])


def text(size):
    """Numbered lines that hardly compress, about `size` bytes in all."""
    random = Random(size)
    return [f"{number:010} {b64encode(random.randbytes(66)).decode()}"
            for number in range(size // 100)]


def logged(disk):
    logs = disk.path / "logs"
    return [line for path in [*sorted(logs.glob("all.log.*")), logs / "all.log"]
            for line in read_lines(path)]


def finish(server, disk):
    """Like server.finish, which cannot reach a control socket on that disk."""
    def backlog():
        result = subprocess.run([*disk.enter, LOGPOND, "status", "--json", "-c", server.config],
                                capture_output=True, timeout=TIMEOUT, env=environment())
        return json.loads(result.stdout)["sinks"][0]["backlog"]
    wait_until(lambda: not backlog())
    server.stop()


def test_a_disk_that_a_stranger_fills_stops_the_reading_until_there_is_room(server, disk,
                                                                            in_background):
    server.start(sink(), prefix=disk.enter)
    server.send_lines("before")
    wait_for(1, logged, disk)
    disk.fill()
    sent = text(2 * MIB)
    sending = in_background(server.send, as_lines(sent))
    server.wait_to_say(f"{STOPPED}.*free some space")
    disk.free()
    sending.result()
    assert wait_for(1 + len(sent), logged, disk) == ["before", *sent]
    server.wait_to_say("reading goes on")
    assert len(server.said(STOPPED)) == len(server.said("reading goes on")) == 1


def test_a_full_disk_refuses_a_request_whole(server, disk):
    server.start(HTTP, sink(), prefix=disk.enter)
    assert post(server, "before").status == 200
    wait_for(1, logged, disk)
    disk.fill()
    sent = text(MIB // 4)
    assert post(server, as_lines(sent)).status == 503
    disk.free()
    wait_until(lambda: post(server, as_lines(sent)).status == 200)
    finish(server, disk)
    assert logged(disk) == ["before", *sent]


def test_a_disk_that_the_logs_fill_loses_and_doubles_nothing(server, disk, in_background):
    server.start(sink(), prefix=disk.enter)
    disk.fill(leaving=3 * MIB)
    sent = text(5 * MIB)
    sending = in_background(server.send, as_lines(sent))
    server.wait_to_say(STOPPED)
    assert len(logged(disk)) < len(sent)
    disk.free()
    sending.result()
    assert wait_for(len(sent), logged, disk) == sent
    assert len(server.said(STOPPED)) == 1


def test_the_spool_leaves_the_sinks_room_to_drain_it(server, disk):
    server.start(sink("rotate-size = 256K", "keep-size = 2M"), prefix=disk.enter)
    sent = text(16 * MIB)
    server.send(as_lines(sent))
    wait_until(lambda: read_lines(disk.path / "logs/all.log")[-1:] == sent[-1:])
    server.stop()
    assert logged(disk) == sent[-len(logged(disk)):]
    assert server.said(f"took {len(sent)} records") and not server.said("stuck")


def stall_on_a_full_disk(server, disk, *settings):
    """Leaves the sink with a backlog and no free byte. Gives all that was acknowledged."""
    server.start(sink(*settings).replace("{message}", "{message}" * 128), prefix=disk.enter)
    disk.fill(leaving=3 * MIB)
    sent = text(30_000)
    with RelpClient(server.connect()) as client:
        with frozen(server.process):  # so that it reads them all at once
            client.send(*sent)
        client.acknowledged(len(sent))
    server.wait_to_say("stuck.*free some space")
    return [line * 128 for line in sent]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_it_ends_and_starts_on_a_full_disk(server, disk, end):
    sent = stall_on_a_full_disk(server, disk)
    getattr(server, end)()
    disk.fill()
    server.start(prefix=disk.enter)
    server.wait_to_say("stuck")
    disk.free()
    server.wait_to_say("has recovered")
    assert wait_for(len(sent), logged, disk) == sent
    assert len(server.said("stuck")) == 1


def test_setting_keep_size_frees_a_disk_that_the_logs_have_filled(server, disk):
    sent = stall_on_a_full_disk(server, disk, "rotate-size = 128K")
    server.stop()
    disk.fill()
    server.config.write_text(server.config.read_text().replace("128K", "128K\nkeep-size = 512K"))
    server.start(prefix=disk.enter)
    wait_until(lambda: read_lines(disk.path / "logs/all.log")[-1:] == sent[-1:])
    server.stop()
    assert logged(disk) == sent[-len(logged(disk)):]


def test_what_a_stop_cannot_spool_is_counted_and_never_acknowledged(server, disk):
    # A file sink may give some space back while it opens.
    server.start("[sink out]\ntype = discard", prefix=disk.enter)
    disk.fill()
    with RelpClient(server.connect()) as client:
        client.send("one", "two")
        server.wait_to_say(STOPPED)
        disk.fill()  # a state file that was being replaced has given a page back
        server.stop()
        assert client.reply() is None
    assert server.said("could not be spooled at the stop: 2")


def test_a_database_outlasts_a_full_disk(server, disk, in_background):
    server.start("[sink db]\ntype = sqlite\npath = state/all.db", prefix=disk.enter)
    disk.fill()
    sent = text(MIB // 4)
    sending = in_background(server.send, as_lines(sent))
    server.wait_to_say(STOPPED)
    disk.free()
    sending.result()
    finish(server, disk)
    for name in filter(lambda name: name.startswith("all.db"), os.listdir(disk.path)):
        (server.folder / name).write_bytes((disk.path / name).read_bytes())
    assert [row["message"] for row in read_rows(server.folder / "all.db")] == sent


def test_warnings_at_half_and_four_fifths_name_the_sink(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start("[server]\nspool-size = 1M", sink(), relay("away", peer))
    server.send_lines("first")
    server.wait_to_say("stuck")
    server.send(as_lines(text(MIB * 4 // 10)))
    assert not server.said("spool is")
    wait_until(lambda: server.send(as_lines(text(MIB // 20))) or server.said("four fifths"))
    marks = [said[1] for said in server.said('spool is (.*) full.*"away" holds')]
    assert marks[0] == "half" and marks[-1] == "four fifths"


def test_when_full_skip_gives_up_one_sinks_oldest_records_and_counts_them(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start("[server]\nspool-size = 1M", sink(), relay("away", peer, "when-full = skip"))
    sent = text(4 * MIB)
    server.send(as_lines(sent))
    assert wait_for(len(sent), read_lines, server.folder / "state/logs/all.log") == sent
    peer.listen()
    wait_until(lambda: peer.lines()[-1:] == sent[-1:])
    server.stop()
    skipped = int(server.said(r"given up to make room in the spool: (\d+)")[0][1])
    assert skipped and peer.lines() == sent[skipped:]


def test_a_renamed_sinks_backlog_is_kept_and_named(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start("[server]\nspool-size = 1M", relay("old", peer))
    backlog = text(MIB * 8 // 10)
    server.send(as_lines(backlog))
    server.restart("[server]\nspool-size = 1M", "[sink new]\ntype = discard")
    server.wait_to_say(f'"old" has left .* {len(backlog)} records.*logpond forget old')
    server.send_lines("not for the old one")
    server.wait_to_say('half full.*removed sink "old"')
    peer.listen()
    server.restart(relay("old", peer))
    server.send_lines("back")
    wait_until(lambda: peer.lines()[-1:] == ["back"])
    assert peer.lines() == [*backlog, "back"]
