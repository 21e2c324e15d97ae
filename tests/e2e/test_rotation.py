"""Rotation, compression and retention, and a file sink's limits on files."""

import gzip
import os
import re
import subprocess

import pytest
from harness import (UNPRIVILEGED, as_lines, logpond, messages, numbered, read_lines, read_rows,
                     run, size_of, wait_for, wait_until)

STAMP = r"\.\d{8}T\d{6}\.\d{6}Z"


def sink(*lines, path="logs/all.log"):
    return "\n".join(["[sink out]", "type = file", f"path = {path}", "format = {message}", *lines])


def from_host(host, *texts):
    return [f"<13>Mar  4 05:06:07 {host} app[7]: {text}" for text in texts]


def files(server):
    logs = server.folder / "logs"
    return sorted(os.path.relpath(os.path.join(folder, name), logs)
                  for folder, _, names in os.walk(logs) for name in names)


def content(path):
    if path.suffix == ".zst":
        return run("zstd", "-dc", path).stdout.splitlines()
    return gzip.open(path, "rt").read().splitlines() if path.suffix == ".gz" else read_lines(path)


def history(server, live="all.log"):
    """A path's lines: the rotated files in name order, then the live one."""
    names = [name for name in files(server) if re.match(re.escape(live) + STAMP, name)] + [live]
    return [line for name in names for line in content(server.folder / "logs" / name)]


def total_size(server):
    return size_of(server.folder / "logs" / name for name in files(server))


def test_rotation_cuts_at_line_ends_and_names_sort_by_time(server):
    server.start(sink("rotate-size = 1K"))
    server.send_lines(*numbered(2000))
    server.catch_up()
    server.restart()
    server.send_lines("x" * 3000, "last")
    server.finish()
    assert history(server) == [*numbered(2000), "x" * 3000, "last"]
    sizes = sorted((server.folder / "logs" / name).stat().st_size for name in files(server))
    assert sizes[-1] == 3001 and 1000 < sizes[len(sizes) // 2] <= sizes[-2] <= 1024


@pytest.mark.parametrize("method, suffix", [("gzip", ".gz"), ("zstd", ".zst")])
def test_rotated_files_are_compressed_with_the_sinks_mode(server, method, suffix):
    server.start(sink("rotate-size = 200K", f"compress = {method}", "mode = 0604"))
    server.send_lines(*numbered(60_000))
    wait_until(lambda: read_lines(server.folder / "logs/all.log")[-1:] == ["record 59999"])
    wait_until(lambda: all(name.endswith(suffix) for name in files(server)[1:]))
    assert history(server) == numbered(60_000) and len(files(server)) == 4
    assert {path.stat().st_mode & 0o777 for path in (server.folder / "logs").iterdir()} == {0o604}


def test_a_silent_hosts_file_is_rotated_on_time(server):
    server.start(sink("rotate-every = 1s", path="logs/{host}.log"))
    server.send_lines(*from_host("web1", "only"))
    [name] = wait_until(lambda: [name for name in files(server) if re.search(STAMP, name)])
    assert files(server) == [name] and history(server, "web1.log") == ["only"]


def test_nothing_is_deleted_unless_asked(server):
    server.start(sink("rotate-size = 1K", "compress = gzip"))
    server.send_lines(*numbered(1000))
    server.catch_up()
    server.restart()
    wait_until(lambda: all(name.endswith(".gz") for name in files(server)[1:]))
    assert history(server) == numbered(1000)


def test_keep_deletes_the_files_of_hosts_long_gone_and_no_others(server):
    strangers = ["old/app.log.20200101T000000.000000Z", "other.log"]
    for name in strangers:
        (server.folder / "logs" / name).parent.mkdir(parents=True, exist_ok=True)
        (server.folder / "logs" / name).write_text("not the sink's\n")
        os.utime(server.folder / "logs" / name, (0, 0))
    server.start(sink(path="logs/{host}/{date}.log"))
    server.send_lines(*from_host("gone", "goodbye"))
    server.finish()
    assert len(files(server)) == 3
    server.start(sink("keep = 1s", path="logs/{host}/{date}.log"))
    wait_until(lambda: files(server) == strangers and not (server.folder / "logs/gone").exists())


def test_keep_size_takes_the_oldest_files_of_the_host_that_uses_the_most(server):
    server.start(sink("rotate-size = 4K", "keep-size = 20K", path="logs/{host}.log"))
    server.send_lines(*from_host("gone", "goodbye"))
    server.send_lines(*from_host("busy", *numbered(5000)))
    server.catch_up()
    server.wait_to_say('keep-size.*"busy" uses the most')
    server.restart()
    wait_until(lambda: total_size(server) <= 20 * 1024)
    server.stop()
    kept = history(server, "busy.log")
    assert "gone.log" in files(server)
    assert total_size(server) > 15 * 1024 and kept == numbered(5000)[-len(kept):]


def test_a_keep_size_below_rotate_size_is_refused(server):
    server.configure(sink("rotate-size = 1M", "keep-size = 100K"))
    assert "larger than rotate-size" in logpond("check", "-c", server.config, status=2).stderr


def test_tail_follows_across_rotations(server):
    """Each ten lines fill a file, since tail may miss the end of one that is renamed at once."""
    server.start(sink("rotate-size = 1K"))
    sent = [f"{number:099}" for number in range(70)]
    seen = server.folder / "seen"
    with seen.open("wb") as out, subprocess.Popen(
            ["tail", "-n", "+1", "-F", server.folder / "logs/all.log"], stdout=out) as tail:
        try:
            for start in range(0, len(sent), 10):
                server.send_lines(*sent[start:start + 10])
                wait_for(start + 10, read_lines, seen)
        finally:
            tail.kill()
    assert read_lines(seen) == sent and len(files(server)) == 7


def send_until(server, condition):
    """Gives the lines that it took."""
    sent = []

    def step():
        sent.append(f"line {len(sent)}")
        server.send_lines(sent[-1])
        return condition()
    wait_until(step)
    return sent


@pytest.mark.parametrize("change", [lambda path: path.rename(path.with_name("moved")), os.unlink,
                                    lambda path: os.truncate(path, 0)])
def test_a_change_from_outside_is_noticed_with_no_signal(server, change):
    log = server.folder / "logs/all.log"
    server.start(sink())
    server.send_lines("before")
    server.catch_up()
    change(log)
    sent = send_until(server, lambda: read_lines(log))
    server.catch_up()
    server.restart()
    server.stop()
    assert read_lines(log) == sent[-len(read_lines(log)):]
    if log.with_name("moved").exists():
        assert read_lines(log.with_name("moved")) + read_lines(log) == ["before", *sent]


@pytest.mark.peers
def test_logrotate_in_create_mode_loses_nothing(server):
    log = server.folder / "logs/all.log"
    server.start(sink())
    server.send_lines("before")
    server.catch_up()
    rules = server.folder / "logrotate.conf"
    rules.write_text(f"{log} {{\n rotate 2\n create\n}}\n")
    run("logrotate", "--force", "--state", server.folder / "logrotate.state", rules,
        env={"PATH": os.environ["PATH"] + ":/usr/sbin"})
    sent = send_until(server, lambda: read_lines(log))
    server.finish()
    assert read_lines(log.with_name("all.log.1")) + read_lines(log) == ["before", *sent]


def test_past_max_files_records_go_to_the_overflow_file(server):
    server.start(sink("max-files = 3", path="logs/{host}.log"))
    server.send(as_lines(from_host(f"h{number}", number)[0] for number in range(5)))
    server.catch_up()
    server.restart()
    server.send_lines(*from_host("h9", "new"), *from_host("h0", "known"))
    server.finish()
    assert files(server) == ["h0.log", "h1.log", "h2.log", "out.overflow.log"]
    assert read_lines(server.folder / "logs/out.overflow.log") == ["3", "4", "new"]
    assert read_lines(server.folder / "logs/h0.log") == ["0", "known"]
    assert server.said("raise max-files")


def test_a_sender_cannot_name_the_file_of_another_sink(server):
    logs = server.folder / "logs"
    others = ("[sink alerts]\ntype = file\npath = ./logs//alerts\nmatch = severity = err\n"
              "[sink rows]\ntype = sqlite\npath = ./logs//all.db\n")
    server.start(sink(path="logs/{host}"), others)
    hosts = ["alerts", "all.db", "all.db-wal", "alerts2"]
    server.send(as_lines(from_host(host, host)[0] for host in hosts))
    server.finish()
    assert read_lines(logs / "out.overflow.log") == hosts[:3]
    assert read_lines(logs / "alerts") == []
    assert read_lines(logs / "alerts2") == ["alerts2"]
    assert messages(read_rows(logs / "all.db")) == hosts
    assert server.said("logs/alerts runs into the file of another sink")


def test_a_sender_cannot_put_a_folder_in_the_way_of_a_database(server):
    server.start(sink(path="logs/{host}/m.log"), "[sink rows]\ntype = sqlite\npath = logs/all.db")
    server.send_lines(*from_host("all.db-journal", "one"))
    server.catch_up()
    server.restart()
    assert read_lines(server.folder / "logs/out.overflow.log") == ["one"]


def test_a_template_lets_go_of_a_file_that_another_sink_is_given(server):
    logs = server.folder / "logs"
    server.start(sink("match = not three", path="logs/{host}"))
    server.send_lines(*from_host("alerts", "one"))
    server.catch_up()
    server.reload(sink("match = not three", "keep = 1s", path="logs/{host}"),
                  "[sink alerts]\ntype = file\npath = logs/alerts\nformat = {message}\n"
                  "match = three")
    server.send_lines(*from_host("alerts", "two", "three"), *from_host("witness", "four"))
    wait_until(lambda: server.said("runs into"))
    wait_until(server.is_caught_up)
    wait_until(lambda: not list(logs.glob("witness*")))
    assert read_lines(logs / "alerts") == ["one", "three"]


def test_a_file_that_a_template_let_go_of_is_no_part_of_its_size(server):
    logs = server.folder / "logs"
    server.start(sink(path="logs/{host}"))
    server.send_lines(*from_host("alerts", "x" * 9000))
    server.catch_up()
    server.restart(sink("keep-size = 8K", path="logs/{host}"),
                   "[sink alerts]\ntype = file\npath = logs/alerts")
    server.send_lines(*from_host("web1", "kept"))
    wait_until(server.is_caught_up)
    server.restart()
    server.stop()
    assert read_lines(logs / "web1") == ["kept"]


def test_a_path_that_cannot_be_written_holds_up_no_other(server, tmp_path_factory):
    logs, outside = server.folder / "logs", tmp_path_factory.mktemp("outside")
    (logs / "locked").mkdir(0o500, parents=True)
    (logs / "linked").symlink_to(outside)
    (logs / "filelink").mkdir()
    (logs / "filelink/app.log").symlink_to(outside / "target")
    server.start(sink(path="logs/{host}/{app}.log"), prefix=UNPRIVILEGED)
    hosts = ["locked", "linked", "filelink", "out.overflow.log", "fine"]
    server.send(as_lines(from_host(host, host)[0] for host in hosts))
    assert wait_for(1, read_lines, logs / "fine/app.log") == ["fine"]
    assert wait_for(4, read_lines, logs / "out.overflow.log") == hosts[:4]
    assert not list(outside.iterdir()) and not server.said("stuck")

    (logs / "locked").chmod(0o700)
    wait_until(lambda: server.send_lines(*from_host("locked", "again"))
               or read_lines(logs / "locked/app.log"))
