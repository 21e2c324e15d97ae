"""A file sink whose files or state-dir have been copied, restored or written by others."""

import shutil

import pytest
from harness import numbered, read_lines, run, wait_for, wait_until
from test_file_owners import second  # noqa: F401
from test_file_retention import deliver, forget_marks, named
from test_rotation import files, from_host


def copy_back(folder):
    copy = folder.with_name("copy")
    run("cp", "-a", folder, copy)
    shutil.rmtree(folder)
    copy.rename(folder)


def test_logs_that_are_copied_after_a_crash_repeat_no_line(server):
    log = server.folder / "logs/web1.log"
    server.start(named("out"))
    deliver(server, "web1", "confirmed")
    server.stop()
    shutil.copytree(server.folder / "state/sinks", server.folder / "ledgers")
    cursor = server.folder / "state/spool/out.cursor"
    unconfirmed = cursor.read_bytes()
    server.start(named("out"), "[sink slow]\ntype = program\ncommand = false")
    server.send_lines(*from_host("web1", *numbered(100)))
    wait_for(101, read_lines, log)
    server.kill()
    # Whether or not a checkpoint came before the kill, the state is now that of none.
    shutil.copytree(server.folder / "ledgers", server.folder / "state/sinks", dirs_exist_ok=True)
    cursor.write_bytes(unconfirmed)
    copy_back(log.parent)
    server.start()
    server.send_lines(*from_host("web1", "later"))
    wait_until(lambda: read_lines(log)[-1] == "later")
    assert read_lines(log) == ["confirmed", *numbered(100), "later"]


def test_a_new_file_that_is_copied_after_a_crash_repeats_no_line(server):
    log = server.folder / "logs/web1.log"
    server.start(named("out"))
    server.send_lines(*from_host("web1", *numbered(100)))
    wait_for(100, read_lines, log)
    server.kill()
    copy_back(log.parent)
    server.start()
    deliver(server, "web1", "later")
    assert read_lines(log) == [*numbered(100), "later"]


@pytest.mark.parametrize("has_marks", [True, False])
def test_keep_reaches_a_quiet_hosts_file_that_was_copied_back(server, has_marks):
    server.start(named("out", "keep = 1d"))
    deliver(server, "web1", "old")
    deliver(server, "web2", "old")
    server.stop()
    (server.folder / "stranger").write_text("a stranger's\n")
    copy_back(server.folder / "logs")
    if not has_marks:
        forget_marks(server)
    (server.folder / "stranger").rename(server.folder / "logs/web2.log")
    server.start(named("out", "keep = 1s"))
    wait_until(lambda: files(server) == ["web2.log"], lambda: files(server))


def test_keep_spares_what_another_server_added_during_a_stop(server, second):  # noqa: F811
    for each, section in ((server, named("out", "keep = 1d")), (second, named("out"))):
        each.start(section)
        deliver(each, "web1", "a line")
        each.stop()
    server.start(named("out", "keep = 1s"))
    deliver(server, "web2", "for a second")
    wait_until(lambda: not any(name.startswith("web2") for name in files(server)))
    assert read_lines(server.folder / "logs/web1.log") == ["a line", "a line"]


def test_a_restored_state_takes_no_earlier_line_for_a_new_one(server):
    log, state = server.folder / "logs/web1.log", server.folder / "state"
    server.start(named("out"))
    deliver(server, "web1", "first")
    server.stop()
    shutil.copytree(state, server.folder / "backup")
    server.start()
    deliver(server, "web1", "same")
    server.stop()
    shutil.rmtree(state)
    (server.folder / "backup").rename(state)
    server.start()
    deliver(server, "web2", "other")
    # The sink fails at this record, and so meets the next one only after the restart.
    (log.parent / "out.overflow.log").symlink_to("nowhere")
    (log.parent / "web3.log").mkdir()
    server.send_lines(*from_host("web3", "blocked"), *from_host("web1", "same"))
    server.wait_to_say('sink "out" is stuck')
    server.stop()
    (log.parent / "out.overflow.log").unlink()
    server.start()
    deliver(server, "web1", "last")
    assert read_lines(log) == ["first", "same", "same", "last"]
