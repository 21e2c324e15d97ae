"""[input] files: each line arrives once, whatever happens to its file or to the server."""

import gzip
import json
import os
import random
import shutil
import signal
import socket
import struct

import pytest

from fake_clock import crc32c
from harness import (JSON_SINK, UNPRIVILEGED, as_lines, logpond, messages, noise, numbered, pick,
                     run, wait_until)

ID = "0123456789abcdef" * 4


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    return tmp_path / "logs"


def follow(server, pattern="logs/*.log", *parts, name="files", sink=JSON_SINK, **options):
    server.launch(f"[input {name}]\nfiles = {pattern}", *parts, sink, **options)
    server.wait_to_say("is following")


def append(path, data):
    with path.open("ab") as file:
        file.write(data if isinstance(data, bytes) else as_lines(data))


def arrived(server, count):
    return messages(server.records(count))


def warnings(server):
    return "\n".join(json.dumps(warning) for warning in server.status()["warnings"])


def pack(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


def rotate(live, copies=False, packs=False):
    for number in range(40, 0, -1):
        for suffix in "", ".gz":
            if (old := live.with_name(f"{live.name}.{number}{suffix}")).exists():
                old.rename(live.with_name(f"{live.name}.{number + 1}{suffix}"))
    first = live.with_name(f"{live.name}.1")
    (shutil.copyfile if copies else os.rename)(live, first)
    live.write_bytes(b"")
    if packs:
        pack(first)


def await_scan(server, logs):
    """A new file's line shows that all that came before it has been looked at."""
    mark = f"mark {len(list(logs.glob('mark-*')))}"
    append(logs / f"{mark.replace(' ', '-')}x.log", [mark])
    wait_until(lambda: mark in arrived(server, 0))


def all_but_marks(server, logs):
    await_scan(server, logs)
    wait_until(lambda: server.status()["inputs"][0]["bytes_behind"] == 0)
    server.stop()
    return [line for line in arrived(server, 0) if not line.startswith("mark")]


def test_lines_are_cut_named_and_masked(server, logs):
    append(logs / "shop.log", b"one\r\n\n\0\0\0two caf\xe9\n" + b"x" * 3_000_000
           + b"\npassword=hunter2\n2026-03-04 05:06:07 host-a cron[7]: named\nhal")
    follow(server, "logs/*.log", "encoding = ISO-8859-1\nmax-record = 1K\ntimezone = Asia/Tokyo",
           "[mask secrets]\nfind = password")
    assert f"{logs}/*.log\n" in logpond("check", "-c", server.config).stdout
    records = server.records(5)
    assert messages(records)[:3] == ["one", "two café", "x" * 1024]
    assert "hunter2" not in json.dumps(records)
    assert pick(records[0], "host", "app", "fields") == (
        socket.gethostname(), "shop", {"file": str(logs / "shop.log")})
    assert pick(records[4], "host", "app") == ("host-a", "cron")
    assert records[4]["time"].startswith("2026-03-03T20:06:07")
    wait_until(lambda: pick(server.status()["inputs"][0], "files", "bytes_behind") == (1, 3))
    server.kill()
    append(logs / "shop.log", b"f\n")
    follow(server)
    assert arrived(server, 6)[5:] == ["half"]


@pytest.mark.parametrize("start", ["beginning", "end"])
def test_a_byte_order_mark_overrules_the_encoding(server, logs, start):
    early = ["thé", *numbered(900)]
    append(logs / "app.log", b"\xef\xbb\xbf" + as_lines(early))
    follow(server, "logs/*.log", settings := f"encoding = windows-1252\nstart = {start}")
    expected = early * (start == "beginning")
    server.records(len(expected))
    server.stop()
    append(logs / "app.log", ["café"])
    follow(server, "logs/*.log", settings)
    assert arrived(server, len(expected) + 1) == [*expected, "café"]


def test_a_trace_stays_whole_across_reads_and_restarts(server, logs):
    traces = [f"2026-03-04 05:06:07 ERROR failed {number}\njava.io.IOException: gone"
              + "\n\tat org.shop.Cart.pay(Cart.java:7)" * 30 for number in range(600)]
    text = as_lines(traces)
    append(logs / "shop.log", text[:-100])
    follow(server)
    server.records(599)
    server.kill()
    append(logs / "shop.log", text[-100:])
    follow(server)
    # A kill that comes late finds the start of the last trace sent already.
    wait_until(lambda: "".join(arrived(server, 600)[599:]).count("Cart.java:7)") == 30)
    assert [message.split("failed ")[1] for message in arrived(server, 600)[:599]] == [
        trace.split("failed ")[1] for trace in traces[:599]]


@pytest.mark.parametrize("pattern", ["logs/*.log", "logs/*"])
@pytest.mark.parametrize("copies", [False, True], ids=["rename", "copytruncate"])
def test_rotations_while_the_server_is_down(server, logs, pattern, copies):
    live = logs / "app.log"
    append(live, ["history"])
    rotate(live, packs=True)
    expected = ["the same banner"]
    append(live, expected)
    follow(server, pattern)
    for round in range(2):
        server.records(len(expected))
        server.kill()
        for turn in range(3):
            lines = numbered(200 * turn + 1, f"round {round} turn {turn}")
            append(live, lines)
            rotate(live, copies, packs=turn == round)
            append(live, ["the same banner"])
            expected += [*lines, "the same banner"]
        append(live, lines := numbered(900, f"past the old position {round}"))
        expected += lines
        follow(server, pattern)
    # Nothing tells which of the banners it was that had been read.
    assert sorted(arrived(server, len(expected)), key=lambda line: "banner" in line) == sorted(
        expected, key=lambda line: "banner" in line)


def test_a_renamed_or_deleted_file_is_read_to_its_end(server, logs):
    follow(server)
    with (logs / "app.log").open("ab", buffering=0) as old, \
            (logs / "gone.log").open("ab", buffering=0) as gone:
        old.write(b"old 1\n")
        gone.write(b"gone 1\n")
        server.records(2)
        (logs / "app.log").rename(logs / "elsewhere")
        (logs / "gone.log").unlink()
        gone.write(b"gone 2\ngone unended")
        append(logs / "app.log", ["new"])
        wait_until(lambda: "new" in arrived(server, 0))
        old.write(b"old 2\nold unended")
    assert sorted(arrived(server, 7)) == [
        "gone 1", "gone 2", "gone unended", "new", "old 1", "old 2", "old unended"]
    wait_until(lambda: server.status()["inputs"][0]["files"] == 2)


@pytest.mark.parametrize("copies", [False, True], ids=["compress", "copytruncate"])
def test_a_copy_that_lacks_the_last_lines_is_not_read_again(server, logs, copies):
    live = logs / "app.log"
    append(live, early := numbered(2000))
    copy = live.read_bytes() if copies else gzip.compress(live.read_bytes())
    append(live, ["late"])
    follow(server)
    server.records(2001)
    server.kill()
    (made := logs / ("app.log.1" if copies else "app.log.1.gz")).write_bytes(copy)
    shutil.copystat(live, made)
    live.write_bytes(b"") if copies else live.unlink()
    append(live, ["new"])
    follow(server)
    assert arrived(server, 2002) == [*early, "late", "new"]


ROTATE = "mv app.log app.log.1; : >app.log"
COPIES = {
    "gunzip": [ROTATE, "gzip app.log.1", "gunzip app.log.1.gz app.log.9.gz"],
    "gunzip -k": [ROTATE, "gzip app.log.1", "gunzip -k app.log.1.gz app.log.9.gz", "rm *.gz"],
    "zcat": [ROTATE, "gzip app.log.1", "zcat app.log.1.gz >app.log.1; zcat *.9.gz >app.log.9"],
    "repacked": [ROTATE, "gzip app.log.1", "zcat *.1.gz | gzip -1 >new; mv new app.log.1.gz"],
    "of a rotated file": [ROTATE, "cp app.log.1 app.log.20260304", "rm app.log.1"],
    "backups": ["cp app.log app.log.old; gzip <app.log >app.log.20260304.gz", ROTATE,
                "gzip app.log.old", "rm app.log.1"],
    "two, and a truncation": ["cp app.log app.log.1",
                              "mv app.log.1 app.log.2; cp app.log app.log.1", ": >app.log"],
    "and then copytruncate": ["cp app.log app.log.old", "cp app.log app.log.1; : >app.log"],
    "logback": ["mv app.log app.log.2026-03-04.0712.tmp; : >app.log; gzip <*.tmp >whole; "
                "head -c 10 whole >app.log.2026-03-04.0.gz",
                "head -c 900 whole >app.log.2026-03-04.0.gz", "cat whole >app.log.2026-03-04.0.gz",
                "rm *.tmp"],
}


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "restarted"])
@pytest.mark.parametrize("steps", COPIES.values(), ids=COPIES)
def test_copies_of_a_file_are_not_read(server, logs, steps, restarts):
    append(logs / "app.log.9.gz", gzip.compress(as_lines(numbered(900, "history"))))
    append(logs / "app.log", expected := numbered(900))
    follow(server)
    for step in steps:
        server.records(len(expected))
        await_scan(server, logs)
        if restarts:
            server.kill()
        run("bash", "-c", f"cd {logs}; {step}")
        if restarts:
            follow(server)
        await_scan(server, logs)
        append(logs / "app.log", [step])
        expected.append(step)
        wait_until(lambda: expected[-1] in arrived(server, 0))
    assert all_but_marks(server, logs) == expected
    assert not server.said("cut short")


def test_the_fullest_copy_gives_the_lines_that_a_truncation_took(server, logs):
    follow(server, "logs/app.log", "rate = 1/m\n[input marks]\nfiles = logs/mark-*")
    expected = []
    for turn, name in enumerate(["app.log.2", "app.log.1", "app.log.3"]):
        append(logs / "app.log", lines := numbered(20_000, f"turn {turn}"))
        expected += lines
        shutil.copyfile(logs / "app.log", logs / name)
        await_scan(server, logs)
    server.kill()
    (logs / "app.log").write_bytes(b"")
    follow(server)
    server.records(len(expected))
    assert all_but_marks(server, logs) == expected


def test_a_file_that_is_truncated_and_deleted_unseen_keeps_its_two_texts_apart(server, logs):
    append(logs / "app.log", first := numbered(40, "first"))
    follow(server)
    server.records(40)
    server.process.send_signal(signal.SIGSTOP)
    rotate(logs / "app.log", copies=True)
    append(logs / "app.log", second := numbered(400, "other"))
    rotate(logs / "app.log", packs=True)
    server.process.send_signal(signal.SIGCONT)
    server.records(440)
    assert all_but_marks(server, logs) == first + second


def test_a_missed_file_is_read_whole_although_it_is_still_being_packed(server, logs):
    append(logs / "app.log", ["first"])
    follow(server)
    server.records(1)
    whole = gzip.compress(as_lines(lines := numbered(5000)))
    append(logs / "app.log.1.gz", whole[:2000])
    server.records(2)
    append(logs / "app.log.1.gz", whole[2000:])
    wait_until(lambda: lines[-1] in arrived(server, 0))
    # A test that is slow to write the rest has one line cut in two.
    assert "".join(all_but_marks(server, logs)) == "".join(["first", *lines])


def test_a_file_is_known_by_its_content(server, logs):
    banner = numbered(500, "banner")
    for name in "ab":
        append(logs / f"{name}.log", [*banner, name])
    append(logs / "short.log", ["up"])
    append(logs / "reused.log", ["up"])
    follow(server)
    server.records(1004)
    server.stop()
    # All get other inodes, as they get another device at some boots.
    shutil.copytree(logs, logs.with_name("copy"))
    shutil.rmtree(logs)
    logs.with_name("copy").rename(logs)
    (logs / "reused.log").unlink()
    append(logs / "reused.log", ["up", "again"])
    for name in "ab":
        append(logs / f"{name}.log", [f"more {name}"])
    follow(server)
    assert sorted(arrived(server, 1008)[1004:]) == ["again", "more a", "more b", "up"]


def test_a_renamed_file_is_known_when_its_disk_has_another_number(server, logs):
    append(logs / "current", ["early"])
    follow(server, "logs/*")
    server.records(1)
    server.stop()
    table = next(server.folder.rglob("spool/bookmarks"))
    stamp, body = table.read_bytes()[:16], bytearray(table.read_bytes()[16:-4])
    # The device's number follows the key, the length of the value, and its version.
    body[body.index(b"file:1") + len("file:1") + 4 + 1] ^= 1
    table.write_bytes(stamp + body + struct.pack("<I", crc32c(body)))
    append(logs / "current", ["late"])
    (logs / "current").rename(logs / "previous")
    follow(server, "logs/*")
    assert arrived(server, 2) == ["early", "late"]


def test_a_new_edition_is_read_on_but_a_new_file_is_read_whole(server, logs):
    lines = numbered(30)
    append(logs / "app.log", lines)
    follow(server)
    server.records(30)
    append(logs / "draft", [*lines, "edited"])
    (logs / "draft").replace(logs / "app.log")
    assert arrived(server, 31) == [*lines, "edited"]
    (logs / "app.log").unlink()
    append(logs / "other.log", ["seen"])
    server.records(32)
    append(logs / "app.log", [*lines, "edited", "anew"])
    assert arrived(server, 64)[32:] == [*lines, "edited", "anew"]


def test_files_that_begin_alike_keep_their_own_copies(server, logs):
    lives = [logs / name / "app.log" for name in "abc"]
    banner = numbered(30, "banner")
    for count, live in enumerate(lives, 20):
        live.parent.mkdir()
        append(live, banner[:count])
    follow(server, "logs/*/app.log")
    server.records(63)
    server.kill()
    for count, live in enumerate(lives, 20):
        append(live, [*banner[count:], live.parent.name])
        rotate(live, copies=True)
    follow(server, "logs/*/app.log")
    records = server.records(93)
    for live in lives:
        assert messages(record for record in records if record["fields"]["file"] == str(live)) == [
            *banner, live.parent.name]


def test_many_files_of_one_name_are_replaced_moved_and_rotated(server, logs):
    def write(pod, *lines):
        (logs / pod).mkdir(exist_ok=True)
        append(logs / pod / "0.log", lines)

    pods = [f"{fate}-{number}" for fate in ("replaced", "moved", "rotated") for number in range(30)]
    for pod in pods:
        write(pod, f"{pod} first")
    follow(server, "logs/*/0.log")
    arrived(server, len(pods))
    server.stop()
    for pod in pods:
        live = logs / pod / "0.log"
        if pod.startswith("rotated"):
            write(pod, f"{pod} second")
            (logs / pod / "old").mkdir()
            shutil.copyfile(live, logs / pod / "old/0.log.1")
            live.write_bytes(b"")
            continue
        if pod.startswith("moved"):
            shutil.copytree(logs / pod, logs / f"new-{pod}")
        write(f"other-{pod}", f"{pod} second")
    for pod in pods[:60]:
        shutil.rmtree(logs / pod)
    follow(server, "logs/*/0.log")
    assert sorted(arrived(server, 2 * len(pods))) == sorted(
        f"{pod} {which}" for pod in pods for which in ("first", "second"))


def test_runs_that_write_the_same_are_all_read(server, logs):
    live = logs / "app.log"
    for path in live, logs / "second":
        append(path, lines := numbered(50))
    follow(server)
    server.records(50)
    server.kill()
    rotate(live)
    (logs / "second").replace(live)
    rotate(live)
    append(live, lines)
    follow(server)
    assert arrived(server, 150) == lines * 3


@pytest.mark.parametrize("copies", [False, True], ids=["olddir", "copytruncate"])
def test_packed_runs_that_write_the_same_are_all_read(server, logs, copies):
    def rotate_run(number):
        home = logs if copies else logs / "old"
        home.mkdir(exist_ok=True)
        rotated = home / f"app.log-2026030{number}"
        (shutil.copyfile if copies else os.rename)(logs / "app.log", rotated)
        (logs / "app.log").write_bytes(b"")
        run("gzip", rotated)

    append(logs / "app.log", lines := numbered(50))
    follow(server)
    server.records(50)
    rotate_run(1)
    await_scan(server, logs)
    server.stop()
    for number in 2, 3:
        append(logs / "app.log", lines)
        rotate_run(number)
    follow(server)
    server.records(151)
    assert all_but_marks(server, logs) == lines * 3


def test_files_that_a_pattern_names_are_no_copies_of_each_other(server, logs):
    append(logs / "job.log", ["other"])
    follow(server)
    server.records(1)
    for number in range(1, 4):
        append(logs / f"job-2026030{number}.log", ["failed"])
        assert arrived(server, 1 + number)[-1] == "failed"


def test_a_dated_file_goes_on_after_it_is_unpacked_and_begins_like_a_deleted_one(server, logs):
    append(first := logs / "app-2026-03-04.log", banner := numbered(30))
    follow(server)
    server.records(30)
    for command in ["gzip", first], ["gunzip", f"{first}.gz"]:
        run(*command)
        await_scan(server, logs)
    append(first, ["more"])
    wait_until(lambda: "more" in arrived(server, 0))
    run("gzip", first)
    await_scan(server, logs)
    os.unlink(f"{first}.gz")
    append(logs / "app-2026-03-05.log", [*banner, "more"])
    wait_until(lambda: arrived(server, 0).count("more") == 2)
    assert all_but_marks(server, logs) == [*banner, "more"] * 2


def test_numbered_files_may_all_have_writers(server, logs):
    for name in "worker.1.log", "worker.2.log":
        append(logs / name, b"hal")
    append(logs / "z.log", b"first\nunended")
    follow(server)
    server.records(1)
    (logs / "z.log").unlink()
    server.records(2)
    for name in "worker.1.log", "worker.2.log":
        append(logs / name, b"f\n")
    assert arrived(server, 4) == ["first", "unended", "half", "half"]


def test_other_names_inputs_and_patterns_read_nothing_again(server, logs):
    append(logs / "a.log", ["one"])
    os.link(logs / "a.log", logs / "b.log")
    (logs / "c.log").symlink_to("a.log")
    follow(server, "logs/*.log", "[input second]\nfiles = logs/a*")
    server.records(1)
    server.reload(JSON_SINK)
    server.restart(JSON_SINK)
    append(logs / "a.log", ["two"])
    server.reload("[input renamed]\nfiles = logs/**/c.* logs/**/deep.log\nstart = end", JSON_SINK)
    server.records(2)
    (logs / "x/y").mkdir(parents=True)
    append(logs / "x/y/deep.log", ["three"])
    assert arrived(server, 3) == ["one", "two", "three"]


def test_start_at_the_end_holds_only_for_the_first_look(server, logs):
    append(logs / "a.log", b"before\nhal")
    follow(server, "logs/*.log", "start = end")
    server.kill()
    append(logs / "a.log", b"f\n")
    append(logs / "b.log", ["new"])
    follow(server, "logs/*.log", "start = end")
    assert sorted(arrived(server, 2)) == ["half", "new"]


def test_container_logs_are_unwrapped(server, logs):
    pieces = [("stdout", "P", "a long "), ("stderr", "F", "ERROR failed"), ("stdout", "P", 'and "'),
              ("stderr", "F", "\tat org.shop.Cart.pay(Cart.java:7)"), ("stdout", "F", "split\\"),
              ("stdout", "F", "last")]
    time = "2026-03-04T05:06:07.123456789Z"
    (pod := logs / "pods/shop_web-1_77/nginx").mkdir(parents=True)
    (logs / f"web-1_shop_nginx-{ID}.log").symlink_to(pod / "0.log")
    append(pod / "0.log", [" ".join([time, *piece]) for piece in pieces])
    follow(server)
    server.records(3)
    append(logs / f"{ID}-json.log", [
        json.dumps({"log": text + "\n" * (tag == "F"), "stream": stream, "time": time})
        for stream, tag, text in pieces])
    records = server.records(6)
    for own in records[:3], records[3:]:
        assert [record["fields"]["stream"] for record in own] == ["stdout", "stderr", "stdout"]
        assert messages(own)[::2] == ['a long and "split\\', "last"]
        assert own[1]["message"].endswith("failed\n\tat org.shop.Cart.pay(Cart.java:7)")
        assert own[0]["time"].startswith("2026-03-04T05:06:07.123456")
    assert pick(records[0]["fields"], "namespace", "pod", "container") == ("shop", "web-1", "nginx")
    assert (records[0]["app"], records[3]["app"]) == ("nginx", ID[:12])
    server.stop()
    append(pod / "0.log", [f"{time} stdout F before"])
    (pod / "0.log").rename(pod / "0.log.20260304-050607")
    pack(pod / "0.log.20260304-050607")
    append(pod / "0.log", [f"{time} stdout F after"])
    follow(server)
    assert arrived(server, 8)[6:] == ["before", "after"]


@pytest.mark.parametrize("packs", [False, True], ids=["plain", "packed"])
def test_a_line_is_joined_and_masked_across_a_rotation(server, logs, packs):
    def write(*pieces):
        append(logs / "0.log", [f"2026-03-04T05:06:07Z {piece}" for piece in pieces])

    mask = "[mask secrets]\nfind = password"
    write("stdout F first")
    follow(server, "logs/*.log", mask)
    server.records(1)
    server.kill()
    write("stdout P one pass", "stderr P two ", "stdout P word=hun")
    rotate(logs / "0.log", packs=packs)
    write("stdout F ter2 end", "stderr F halves", "stdout F last")
    follow(server, "logs/*.log", mask)
    server.records(4)
    server.kill()
    write("stdout F after")
    follow(server, "logs/*.log", mask)
    first, joined, *rest = arrived(server, 5)
    assert (first, rest) == ("first", ["two halves", "last", "after"])
    assert joined.startswith("one password=") and joined.endswith(" end") and "ter2" not in joined


@pytest.mark.parametrize("pattern", ["*.json", "out/*/*", "out/web/all.log", "link/*/*.log",
                                     "state/spool/*", "store/*", "**"])
def test_following_its_own_output_is_refused(server, tmp_path, pattern):
    (tmp_path / "link").symlink_to("out")
    server.configure(f"[input own]\nfiles = {pattern}", JSON_SINK,
                     "[sink hosts]\ntype = file\npath = out/{host}/all.log",
                     "[sink store]\ntype = store\npath = store")
    assert "own output" in logpond("check", "-c", server.config, status=2).stderr


def test_status_names_what_cannot_be_followed(server, logs):
    append(logs / "closed.log", ["opened"])
    (logs / "closed.log").chmod(0)
    os.mkfifo(logs / "pipe.log")
    append(logs / "binary.log", random.Random(0).randbytes(5000))
    append(logs / "good.log", ["good"])
    follow(server, "logs/*.log", prefix=UNPRIVILEGED)
    server.records(1)
    (logs / "link.log").symlink_to(server.folder / "records.json")
    os.link(server.folder / "records.json", logs / "hard.log")
    for text in ("closed.log: permission denied", "with mode 0000", "group adm",
                 "pipe.log is not followed", "binary.log is not followed", "logpond writes it"):
        wait_until(lambda: text in warnings(server), lambda: warnings(server))
    (logs / "closed.log").chmod(0o644)
    assert arrived(server, 2) == ["good", "opened"]
    wait_until(lambda: "closed.log" not in warnings(server))


def test_status_names_the_sandbox_and_a_folder(server, logs):
    if not logs.is_relative_to("/tmp"):
        pytest.skip("the unit does not hide this folder")
    follow(server, "logs/*.log logs", env={"INVOCATION_ID": "1"})
    assert "PrivateTmp=no" in warnings(server)
    assert "it is a folder" in warnings(server)


def test_many_files_need_few_descriptors(server, logs):
    for number in range(1500):
        append(logs / f"f{number}.log", [f"first {number}"])
    follow(server, prefix=["prlimit", "--nofile=256:256"])
    server.records(1500)
    for number in range(1500):
        append(logs / f"f{number}.log", [f"second {number}"])
    assert sorted(arrived(server, 3000)) == sorted(
        numbered(1500, "first") + numbered(1500, "second"))


def test_a_huge_file_shares_its_rate_with_a_quiet_one(server, logs):
    append(logs / "huge.log", numbered(500_000))
    follow(server, "logs/*.log", "rate = 100/s")
    server.records(1)
    append(logs / "quiet.log", ["quiet"])
    wait_until(lambda: "quiet" in arrived(server, 0))
    assert server.status()["inputs"][0]["bytes_behind"] > 5_000_000


def test_rotations_while_the_spool_is_full(server, logs):
    server.configure("[input files]\nfiles = logs/app.log", JSON_SINK,
                     "[sink stuck]\ntype = program\ncommand = sh -c 'exit 75'")
    append(server.config, ["spool-size = 1M"])
    server.launch()
    server.wait_to_say("is following")
    expected = [f"line {number} {noise(900, number)}" for number in range(4000)]
    append(logs / "app.log", expected[:3700])
    wait_until(lambda: server.status()["held"])
    for turn in range(3):
        rotate(logs / "app.log", copies=turn != 1, packs=turn == 0)
        append(logs / "app.log", expected[3700 + 100 * turn:][:100])
    server.config.write_text(server.config.read_text().replace("= 1M", "= 64M"))
    server.reload()
    assert arrived(server, 4000) == expected
    server.kill()


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOGPOND_FILE_ORDEALS", 2))))
def test_an_ordeal_of_writes_rotations_and_kills(server, logs, seed):
    chance = random.Random(seed)
    pattern = "logs/*" if seed % 2 else "logs/*.log"
    written = {logs / f"{name}.log": [] for name in "ab"}
    follow(server, pattern)
    for step in range(120):
        live = chance.choice(list(written))
        lines = numbered(chance.choice([1, 1, 3, 40, 400]), f"{live.stem} step {step}")
        written[live] += lines
        text = as_lines(lines)
        middle = chance.randrange(len(text))
        append(live, text[:middle])
        if chance.random() < 0.12:
            server.kill() if server.process else follow(server, pattern)
        append(live, text[middle:])
        if chance.random() < 0.3:
            rotate(live, copies=chance.random() < 0.5, packs=chance.random() < 0.3)
        if server.process and chance.random() < 0.5:
            server.status()
    if not server.process:
        follow(server, pattern)
    server.records(sum(map(len, written.values())))
    wait_until(lambda: server.status()["inputs"][0]["bytes_behind"] == 0)
    server.stop()
    for live, lines in written.items():
        assert sorted(line for line in arrived(server, 0) if line[0] == live.stem) == sorted(lines)


@pytest.mark.peers
@pytest.mark.parametrize("how", ["create\ncompress\ndelaycompress", "copytruncate\ncompress",
                                 "nocreate\ndateext",
                                 "create\nolddir old\ncreateolddir\ncompress"])
def test_with_logrotate(server, logs, how):
    rules = server.folder / "logrotate.conf"
    rules.write_text(f"{logs}/app.log {{\nrotate 9\n{how}\n}}\n")
    rules.chmod(0o644)
    expected = []
    follow(server)
    for turn in range(1 if "dateext" in how else 5):
        append(logs / "app.log", lines := numbered(300, f"turn {turn}"))
        expected += lines
        if server.process:
            server.records(len(expected))
        if turn == 2 or "dateext" in how:
            server.kill()
        run(shutil.which("logrotate", path=f"{os.environ['PATH']}:/usr/sbin"), "--force",
            "--state", server.folder / "logrotate.state", rules)
    append(logs / "app.log", ["last"])
    follow(server)
    assert arrived(server, len(expected) + 1) == [*expected, "last"]
