"""The store as a folder: copies, sharing, versions, retention, and what status shows."""

import json
import os
import random
import shutil
import stat
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from fake_clock import FakeClock, crc32c
from harness import (SANITIZED, Server, as_lines, frozen, logpond, noise, read_store,
                     search_store, size_of, wait_until)
from test_full_disk import disk  # noqa: F401

MIB = 1 << 20


def store(*lines, name="kept", path="records"):
    return "\n".join([f"[sink {name}]", "type = store", f"path = {path}", *lines])


def from_host(host, texts):
    return as_lines(f"<14>1 - {host} app - - - {text}" for text in texts)


def chatter(count, seed=0):
    """About 100 bytes each when stored."""
    return [f"{number} {noise(120, seed * count + number)}" for number in range(count)]


def deliver(server, data):
    server.send(data)
    wait_until(server.is_caught_up)


@pytest.fixture
def records(server):
    return server.folder / "records"


def copy_slowly(source, target, chance, between):
    """Lists the names first, and reads them later, in any order."""
    names = os.listdir(source)
    target.mkdir()
    for name in chance.sample(names, len(names)):
        between()
        with suppress(FileNotFoundError):
            (target / name).write_bytes((source / name).read_bytes())


def test_a_copy_in_a_flood_is_a_backup_and_the_quiet_hosts_keep_their_history(server, records):
    settings = store("keep = 30d", "keep-size = 512K")
    server.start(settings)
    quiet, sizes = [], []

    def flood():
        quiet.append(f"history {len(quiet)}")
        server.send(from_host(f"quiet{len(quiet) % 9}", quiet[-1:])
                    + from_host("noisy", chatter(400, len(quiet))))
        sizes.append(size_of(records.iterdir()))

    for _ in range(20):
        flood()
    wait_until(server.is_caught_up)
    before = len(quiet)
    copy_slowly(records, server.folder / "backup", random.Random(1), flood)
    wait_until(server.is_caught_up)
    assert read_store(records, "host != noisy") == quiet
    assert max(sizes) < MIB
    [warning] = server.status()["warnings"]
    assert '"noisy" uses the most' in json.dumps(warning).replace("\\", "")
    server.stop()

    copied = read_store(server.folder / "backup", "host != noisy")
    assert copied[:before] == quiet[:before] and len(copied) == len(set(copied))
    shutil.rmtree(records)
    shutil.rmtree(server.folder / "state")
    (server.folder / "backup").rename(records)
    server.start(settings)
    deliver(server, from_host("quiet0", ["restored"]))
    assert read_store(records, "host != noisy") == [*copied, "restored"]
    assert not server.said("damaged|missing")


def test_a_burst_costs_the_host_that_stands_out_though_it_has_little_of_each_block(server, records):
    start = time.monotonic()
    server.start(store("keep-size = 1M"))
    texts = chatter(6000)
    deliver(server, b"".join(from_host(f"quiet{number % 40}", [text])
                             for number, text in enumerate(texts)))
    deliver(server, b"".join(from_host(f"quiet{number % 40}" if number % 5 else "noisy", [text])
                             for number, text in enumerate(chatter(9000, 1))))
    if time.monotonic() - start > 5:
        pytest.skip("a store that is so long behind may take from all hosts")
    assert len(read_store(records, "host = noisy")) < 9000 // 5 * 0.9


def test_status_shows_the_size_the_oldest_record_and_the_reach(server, records):
    server.start(store("keep = 2d"), store("keep-size = 1M", name="small", path="small"),
                 "[sink none]\ntype = discard")
    deliver(server, as_lines(chatter(1000)))
    kept, small, none = (next(sink["storage"] for sink in server.status()["sinks"]
                              if sink["name"] == name) for name in ("kept", "small", "none"))
    first = json.loads(search_store(records, "--format", "json").stdout.split("\n")[0])
    assert kept["records"] == 1000 and kept["oldest"] == first["received"]
    assert kept["reach_seconds"] <= 2 * 86400 and 60 < small["reach_seconds"] < 3600 and not none
    wait_until(lambda: size_of(records.iterdir()) in
               [sink["storage"]["bytes"] for sink in server.status()["sinks"] if sink["storage"]])
    assert "stores 1000 records in " in logpond("status", "-c", server.config).stdout


def test_the_reach_counts_what_keep_size_took_and_ignores_a_wrong_clock(server):
    def reach():
        return server.status()["sinks"][0]["storage"]["reach_seconds"]

    clock = FakeClock(server.folder)
    server.start(store("keep-size = 256K"), env=clock.environment)
    deliver(server, from_host("quiet", ["early"]))
    for offset in "-365d", "+365d", "+20h":
        clock.set(offset)
        deliver(server, from_host("quiet", ["odd"]) + from_host("noisy", chatter(5000)))
        assert 0 < reach() < 600


def test_keep_reaches_the_newest_block_and_a_wrong_clock_deletes_nothing(server, records):
    clock = FakeClock(server.folder, "-365d")
    server.start(store("keep = 90d"), store("keep = 1s", name="brief", path="brief"),
                 env=clock.environment)
    for offset in "-365d", "+0", "+365d", "+0":
        clock.set(offset)
        deliver(server, as_lines([f"at {offset}"]))
    wait_until(lambda: not read_store(server.folder / "brief"))
    assert read_store(records) == ["at -365d", "at +0", "at +365d", "at +0"]


def test_a_folder_has_one_writer_whatever_its_name(server, records):
    server.start(store())
    deliver(server, b"first\n")
    server.reload(store(name="renamed"))
    deliver(server, b"second\n")

    (server.folder / "other").mkdir()
    other = Server(server.folder / "other")
    other.configure(store(path=records), store(name="twin", path=f"{records}/."))
    assert "give each its own folder" in logpond("check", "-c", other.config, status=2).stderr
    other.start(store(path=records))
    try:
        other.send_lines("third")
        other.wait_to_say("is in use by another sink or server")
        server.stop()
        wait_until(other.is_caught_up)
    finally:
        other.stop()
    server.start()
    deliver(server, b"fourth\n")
    assert read_store(records) == ["first", "second", "third", "fourth"]
    assert not server.said("lost|lacks")


def test_a_folder_that_is_moved_or_emptied_is_begun_anew(server, records):
    server.start(store("mode = 0604"))
    deliver(server, b"first\n")
    records.rename(server.folder / "moved")
    deliver(server, b"second\n")
    assert (read_store(server.folder / "moved"), read_store(records)) == (["first"], ["second"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in records.iterdir()} == {0o604}
    with frozen(server.process):  # so that it never finds the folder half emptied
        for path in records.iterdir():
            path.unlink()
    deliver(server, b"third\n")
    assert read_store(records) == ["third"]


@pytest.mark.parametrize("name", ["catalog", "received-00000001"])
def test_a_later_version_is_refused_and_left_alone(server, records, name):
    server.start(store())
    deliver(server, b"first\n")
    server.stop()
    data = (records / name).read_bytes()
    stamp = data[:8] + struct.pack("<I", 99)
    (records / name).write_bytes(stamp + struct.pack("<I", crc32c(stamp)) + data[16:])
    before = {path: path.read_bytes() for path in records.iterdir()}
    for command, status in ("check", 2), ("serve", 1), ("search", 1):
        said = logpond(command, "-c", server.config, status=status).stderr
        assert f"{name} has format version 99" in said and "run the newer logpond" in said
    assert before == {path: path.read_bytes() for path in records.iterdir()}


@pytest.mark.parametrize("into_second", [0, 9])
def test_a_file_that_lost_its_end_is_told_and_refilled_from_the_spool(server, records, into_second):
    server.start(store())
    deliver(server, b"first\n")
    file = records / "received-00000001"
    length = file.stat().st_size
    deliver(server, b"second\n")
    server.reload("[sink kept]\ntype = program\ncommand = false")
    wait_until(lambda: (records / "catalog").read_bytes()[16:32] == bytes(16))
    os.truncate(file, length + into_second)
    assert search_store(records, status=1).stdout.count("\n") == 1
    server.reload(store())
    deliver(server, b"third\n")
    result = search_store(records, "--format", "{message}", status=1)
    assert result.stdout.split() == ["first", "second", "third"]
    assert f"{file} is damaged or cut short" in result.stderr


def test_after_a_kill_a_cut_is_told_though_a_copy_may_end_there(server, records):
    server.start(store())
    deliver(server, b"first\n")
    file = records / "received-00000001"
    length = file.stat().st_size
    deliver(server, b"second\n")
    wait_until(lambda: struct.unpack_from("<I", file.read_bytes(), 24)[0] == file.stat().st_size)
    server.kill()
    whole = file.read_bytes()
    file.write_bytes(whole[:length] + bytes(8) + whole[length + 8:])
    assert "damaged" in search_store(records, status=1).stderr
    file.write_bytes(whole[:length])
    assert "cut short" in search_store(records, status=1).stderr

    # As tar makes it, which takes a file's length before it reads the seal.
    records.rename(server.folder / "original")
    shutil.copytree(server.folder / "original", records)
    shutil.rmtree(server.folder / "state")
    assert read_store(records) == ["first"]
    for text in "third", "fourth":
        server.start()
        deliver(server, as_lines([text]))
        server.stop()
    assert read_store(records) == ["first", "third", "fourth"]


@pytest.mark.parametrize("limit", ["keep = 1s", "keep-size = 1M"])
def test_retention_that_is_set_on_a_full_disk_makes_room(server, disk, limit):  # noqa: F811
    inside = "state/records"
    server.config.with_name("spool").mkdir()

    def configure(*lines):
        server.configure(store(*lines, path=inside))
        server.config.write_text(server.config.read_text().replace("= state\n", "= spool\n"))

    configure()
    server.start(prefix=disk.enter)
    quiet = [f"history {turn}" for turn in range(20)]
    deliver(server, b"".join(from_host("quiet", [text]) + as_lines(chatter(1000, turn))
                             for turn, text in enumerate(quiet)))
    disk.fill()
    server.send_lines(*chatter(1000), "last")
    server.wait_to_say("is stuck.*free some space")
    configure(limit)
    server.reload()
    wait_until(server.is_caught_up)
    wait_until(lambda: size_of((disk.path / "records").iterdir()) <= MIB)
    if "keep-size" in limit:
        assert read_store(disk.path / "records")[-1] == "last"
        assert read_store(disk.path / "records", "host = quiet") == quiet
    assert not server.said("lost|lacks|damaged|missing")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_imports_belongs_to_the_owner_of_the_folder_above(server):
    home = server.folder / "home"
    home.mkdir()
    try:
        os.chown(home, 4321, 4322)
    except OSError:
        pytest.skip("this machine has no other users")
    (server.folder / "old.log").write_text("one\n")
    server.configure(store(path="home/deep/records"))
    logpond("import", "-c", server.config, server.folder / "old.log")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in home.rglob("*")} == {(4321, 4322)}


def test_a_running_server_counts_and_trims_what_is_imported(server, records):
    server.start(store("keep-size = 512K"))
    (server.folder / "old.log").write_bytes(as_lines(old := chatter(2000)))
    os.utime(server.folder / "old.log", (time.time() - 3600,) * 2)
    command = ["import", "-c", server.config, "--host", "web1", server.folder / "old.log"]
    logpond(*command)
    wait_until(lambda: server.status()["sinks"][0]["storage"]["records"] == len(old))
    deliver(server, from_host("web1", new := chatter(8000, 1)))
    wait_until(lambda: size_of(records.iterdir()) <= MIB // 2)
    logpond(*command)
    held = read_store(records)
    assert held == new[-len(held):]


@pytest.mark.peers
@pytest.mark.skipif(SANITIZED, reason="a sanitizer takes memory of its own")
def test_huge_records_that_do_not_compress_stay_within_the_memory(server, records):
    server.start(store("keep-size = 100M"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda host: server.send(from_host(
            f"host{host % 3}", (noise(1_000_000, host * 100 + n) for n in range(60)))), range(4)))
    wait_until(server.is_caught_up)
    assert server.memory() <= 96
    wait_until(lambda: size_of(records.iterdir()) <= 100 * MIB)
