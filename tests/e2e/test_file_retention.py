"""What `keep` and `keep-size` delete in a file sink, with wrong clocks, floods and renames."""

import os
import shutil
import struct

import pytest
from fake_clock import FakeClock, crc32c, trust_the_clock
from harness import as_lines, noise, numbered, read_lines, wait_for, wait_until
from test_rotation import content, files, from_host, history, sink, total_size

HOSTS = "logs/{host}.log"


def named(name, *lines, path=HOSTS):
    return sink(*lines, path=path).replace("[sink out]", f"[sink {name}]")


def deliver(server, host, *texts):
    server.send_lines(*from_host(host, *texts))
    wait_until(server.is_caught_up)


def everything(server):
    return sorted(line for name in files(server) for line in content(server.folder / "logs" / name))


def forget_marks(server):
    for name in files(server):
        os.removexattr(server.folder / "logs" / name, "user.logpond")


@pytest.mark.parametrize("path", [HOSTS, "logs/{date}/{host}.log"])
@pytest.mark.parametrize("offset", ["+365d", "-365d"])
def test_a_clock_that_is_wrong_for_a_while_deletes_nothing(server, path, offset):
    clock = FakeClock(server.folder)
    server.start(sink("rotate-size = 1M", "keep = 90d", path=path), env=clock.environment)
    deliver(server, "web1", "before")
    clock.set(offset)
    deliver(server, "web1", "during")
    server.stop()
    clock.set("+0")
    server.start(env=clock.environment)
    deliver(server, "web1", "later")
    server.stop()
    assert everything(server) == ["before", "during", "later"]


def test_keep_still_reaches_a_file_that_was_written_with_the_clock_ahead(server):
    clock = FakeClock(server.folder, "+365d")
    server.start(sink("rotate-size = 1M", "keep = 1s", path=HOSTS), env=clock.environment)
    deliver(server, "web1", "ahead")
    clock.set("+0")
    wait_until(lambda: not files(server))


def test_keep_size_goes_by_the_order_of_writing_and_not_by_the_clock(server):
    clock = FakeClock(server.folder, "+365d")
    server.start(sink("rotate-size = 1K", "keep-size = 8K"), env=clock.environment)
    deliver(server, "web1", *numbered(500, "ahead"))
    clock.set("+0")
    deliver(server, "web1", *numbered(1000))
    wait_until(lambda: total_size(server) <= 8 * 1024)
    server.stop()
    assert everything(server) == sorted(numbered(1000)[-len(everything(server)):])


def test_keep_reaches_the_old_lines_of_a_file_that_never_grows_large(server):
    log = server.folder / "logs/web1.log"
    server.start(sink("rotate-size = 1M", "keep = 1s", path=HOSTS))
    deliver(server, "web1", "first")

    def is_gone():
        server.send_lines(*from_host("web1", "more"))
        return "first" not in read_lines(log) and not any(
            "first" in read_lines(log.with_name(name)) for name in files(server))
    wait_until(is_gone)


@pytest.mark.parametrize("path", ["logs/{app}/{date}/{host}.log", "logs/{host}-{app}.log"])
def test_a_hosts_files_count_together(server, path):
    server.start(sink("keep = 90d", "keep-size = 64K", path=path))
    deliver(server, "web-1", *numbered(500, "quiet"))
    server.send(as_lines(f"<13>Mar  4 05:06:07 web-2 app{number % 100}: {'x' * 100}"
                         for number in range(2000)))
    wait_until(server.is_caught_up)
    wait_until(lambda: total_size(server) <= 64 * 1024)
    server.stop()
    assert set(numbered(500, "quiet")) <= set(everything(server))
    assert len(server.said('keep-size.*"web-2" uses the most')) == 1


@pytest.mark.parametrize("hosts", [1, 20])
def test_nothing_is_deleted_for_bytes_that_compression_will_save(server, hosts):
    server.start(sink("rotate-size = 200K", "compress = gzip", "keep-size = 1M", path=HOSTS))
    sent = [f"{number} {'x' * 200}" for number in range(30_000)]
    server.send(as_lines(from_host(f"h{number % hosts}", text)[0]
                         for number, text in enumerate(sent)))
    wait_until(server.is_caught_up)
    wait_until(lambda: total_size(server) <= 1 << 20)
    server.stop()
    assert set(everything(server)) == set(sent) and not server.said("keep-size")


def test_a_flood_that_outruns_the_compressor_does_not_fill_the_disk(server):
    server.start(sink("rotate-size = 128K", "compress = gzip", "keep-size = 1M", path=HOSTS))
    deliver(server, "quiet", "history")
    server.send_lines(*from_host("noisy", *(noise(1000, seed) for seed in range(12_000))))
    sizes = []
    wait_until(lambda: sizes.append(total_size(server)) or server.is_caught_up())
    assert max(sizes) < 1.6 * (1 << 20) and history(server, "quiet.log") == ["history"]


def rename_by_reload(server, section):
    server.reload(section)


def rename_after_a_crash(server, section):
    server.kill()
    server.start(section)


def rename_with_no_marks(server, section):
    server.stop()
    forget_marks(server)
    server.start(section)


def rename_and_respell(server, section):
    server.restart(section.replace("logs/", "logs/../logs/"))


def lose_the_state(server, section):
    server.stop()
    shutil.rmtree(server.folder / "state")
    trust_the_clock(server)
    server.start(section)


def restore_the_state(server, section):
    server.stop()
    shutil.rmtree(server.folder / "state")
    (server.folder / "backup").rename(server.folder / "state")
    server.start(section.replace("[sink new]", "[sink old]"))


@pytest.mark.parametrize("change", [rename_by_reload, rename_after_a_crash, rename_with_no_marks,
                                    rename_and_respell, lose_the_state, restore_the_state])
def test_keep_reaches_a_sinks_earlier_files_and_no_others(server, change):
    logs, rotating = server.folder / "logs", ["rotate-size = 1K", "compress = gzip"]
    server.start(named("old", *rotating), named("audit", "match = audited", path="logs/audit.log"))
    server.stop()
    shutil.copytree(server.folder / "state", server.folder / "backup")
    server.start()
    deliver(server, "web1", *numbered(300), "audited")
    deliver(server, "web2", "evidence")
    wait_until(lambda: sum(name.endswith("Z") for name in files(server)) == 0)
    (logs / "web2.log").rename(logs / "saved.log")
    if change is not rename_with_no_marks:
        (logs / "web1.log.20200101T000000.000000Z").write_text("a stranger's\n")
    kept = [name for name in files(server) if not name.startswith("web1.log") or ".2020" in name]
    change(server, named("new", *rotating, "keep = 1s"))
    wait_until(lambda: files(server) == kept, lambda: files(server))


@pytest.mark.parametrize("path", ["logs/{fields.k8s.io/name}/app.log",
                                  "logs/{fields.k8s.io/name}/on-{host}/app.log"])
def test_keep_reaches_earlier_files_below_a_field_with_a_slash_in_its_key(server, path):
    server.start(named("old", "rotate-size = 1K", path=path))
    deliver(server, "web1", *numbered(300))
    assert files(server)
    server.restart(named("new", "keep = 1s", path=path))
    wait_until(lambda: not files(server), lambda: files(server))


@pytest.mark.parametrize("path", ["logs/b-{host}.log", "logs/b.log"])
@pytest.mark.parametrize("count, is_used", [(1, True), (300, True), (300, False)])
@pytest.mark.parametrize("change", [rename_by_reload, lose_the_state])
def test_keep_reaches_the_files_of_an_earlier_path_after_a_rename(server, change, count, is_used,
                                                                  path):
    server.start(named("old", "rotate-size = 1K", path="logs/a-{host}.log"))
    deliver(server, "web1", *numbered(count))
    server.restart(named("old", "rotate-size = 1K", path=path))
    if is_used:
        deliver(server, "web1", "later")
    change(server, named("new", "keep = 1s", path=path))
    wait_until(lambda: set(files(server)) <= {"b.log"}, lambda: files(server))


def test_a_ledger_of_the_first_version_is_read(server):
    logs = server.folder / "logs"
    logs.mkdir()
    trust_the_clock(server)
    entries = b""
    for sequence, (name, kind) in enumerate([("a.log", 0), ("a.log.20200101T000000.000000Z", 2),
                                             ("adopted.log", 1)]):
        (logs / name).write_text("old\n")
        path = bytes(logs / name)
        entries += struct.pack("<I", len(path)) + path + struct.pack(
            "<5QB", sequence, (logs / name).stat().st_ino, 4, 0, 1_577_836_800 * 10**6, kind)
    stamp = b"LOGPONDL" + struct.pack("<I", 1)
    transaction = struct.pack("<I32sQI", 32, b"0" * 32, 0, len(entries)) + entries
    (server.folder / "state/sinks").mkdir()
    (server.folder / "state/sinks/out.ledger").write_bytes(
        b"".join(part + struct.pack("<I", crc32c(part)) for part in (stamp, transaction)))
    server.start(sink("keep = 90d", "rotate-every = 36500d", path=HOSTS))
    server.send_lines(*from_host("b", "new"))
    wait_for(1, read_lines, logs / "b.log")
    wait_until(lambda: files(server) == ["adopted.log", "b.log"], lambda: files(server))
