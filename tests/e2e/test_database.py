"""The SQLite sink when its database is damaged, refuses rows, or is flooded."""

import os
import sqlite3
from contextlib import closing

import pytest

from harness import (JSON_SINK, TIMEOUT, logpond, messages, noise, numbered, read_rows, size_of,
                     wait_until)

DATABASE = "[sink rows]\ntype = sqlite\npath = all.db\n"


def store(server, *lines):
    server.send_lines(*lines)
    wait_until(server.is_caught_up)


def sink_status(server):
    return next(sink for sink in server.status()["sinks"] if sink["name"] == "rows")


def change(path, sql):
    with closing(sqlite3.connect(path, TIMEOUT)) as database:
        database.executescript(sql)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def replaced_by(make):
    def replace(path):
        path.unlink()
        make(path)
    return replace


DAMAGE = {
    "zeroed_header": lambda path: overwrite(path, 0, bytes(512)),
    "truncated": lambda path: os.truncate(path, 20000),
    "corrupt_pages": lambda path: overwrite(path, 16384, b"\xff" * (path.stat().st_size - 16384)),
    "dropped_table": lambda path: change(path, "DROP TABLE blocks"),
    "text": replaced_by(lambda path: path.write_text("a line of some log\n" * 10)),
    "another_program": replaced_by(lambda path: change(path, "CREATE TABLE theirs (x)")),
    "dangling_link": replaced_by(lambda path: path.symlink_to("unmounted/all.db")),
    "looping_link": replaced_by(lambda path: path.symlink_to(path.name)),
    "fifo": replaced_by(os.mkfifo),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_holds_up_only_its_sink_until_it_is_moved_away(server, damage):
    database = server.folder / "all.db"
    server.start(DATABASE, JSON_SINK)
    server.send_lines("before")
    server.finish()
    DAMAGE[damage](database)
    logpond("check", "-c", server.config)
    server.start()
    server.send_lines("meanwhile")
    assert messages(server.records(2)) == ["before", "meanwhile"]
    server.wait_to_say("all.db.*the sink starts a new database with its backlog")
    assert sink_status(server)["state"] == "stuck"
    server.reload()

    database.rename(server.folder / "damaged.db")
    server.send_lines("after")
    wait_until(lambda: server.status()["healthy"])
    server.finish()
    assert messages(read_rows(database)) == ["meanwhile", "after"]


def test_a_locked_database_stops_neither_a_start_nor_a_reload(server):
    database = server.folder / "all.db"
    server.start(DATABASE, JSON_SINK)
    server.stop()
    with closing(sqlite3.connect(database)) as locker:
        locker.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        server.start()
        server.send_lines("one")
        server.records(1)
        server.reload()
    store(server, "two")
    assert messages(read_rows(database)) == ["one", "two"]


def test_check_and_a_start_refuse_a_later_version_untouched(server):
    database = server.folder / "all.db"
    server.start(DATABASE)
    server.stop()
    change(database, "PRAGMA user_version = 99")
    before = {path: path.read_bytes() for path in server.folder.glob("all.db*")}
    for command, status in ("check", 2), ("serve", 1):
        refusal = logpond(command, "-c", server.config, status=status).stderr
        assert "has schema version 99" in refusal and "upgrade logpond" in refusal
    assert {path: path.read_bytes() for path in server.folder.glob("all.db*")} == before


def test_rows_that_a_trigger_refuses_are_set_aside_and_can_be_sent_again(server):
    database = server.folder / "all.db"
    server.start(DATABASE)
    change(database, "CREATE TRIGGER guard BEFORE INSERT ON entries WHEN new.message GLOB 'bad*' "
                     "BEGIN SELECT raise(ABORT, 'not here'); END")
    good = numbered(300)
    store(server, "bad 0", *good[:100], "bad 1", "bad 2", *good[100:])
    assert messages(read_rows(database)) == good
    assert sink_status(server)["set_aside"] == 3

    server.kill()
    change(database, "DROP TRIGGER guard")
    server.start()
    logpond("refused", "rows", "--resend", "-c", server.config)
    wait_until(lambda: len(read_rows(database)) >= 303 and server.is_caught_up())
    assert messages(read_rows(database)) == good + numbered(3, "bad")


def test_a_database_that_refuses_every_row_is_down(server):
    database = server.folder / "all.db"
    server.start(DATABASE)
    change(database, "CREATE TRIGGER guard BEFORE INSERT ON entries "
                     "BEGIN SELECT raise(ABORT, 'closed'); END")
    server.send_lines(*numbered(20))
    wait_until(lambda: sink_status(server)["state"] == "stuck")
    change(database, "DROP TRIGGER guard")
    wait_until(server.is_caught_up)
    assert messages(read_rows(database)) == numbered(20)
    assert sink_status(server)["set_aside"] == 0


def test_a_flood_spares_the_quiet_hosts_through_a_crash(server):
    server.start(DATABASE, "keep = 30d\nkeep-size = 2M")
    store(server, *(f"<14>Mar  4 05:06:07 quiet{host} app: history" for host in range(20)))
    flood = [f"<14>Mar  4 05:06:07 noisy app: {noise(500, seed)}" for seed in range(6000)]
    server.send_lines(*flood)
    server.kill()
    server.start()
    store(server, *flood)
    found = logpond("search", "-c", server.config, "history").stdout
    assert len(found.splitlines()) == 20
    [warning] = wait_until(lambda: server.status()["warnings"])
    assert "keep-size" in warning["text"] and '"noisy" uses the most' in warning["text"]
    server.stop()
    assert size_of(server.folder.glob("all.db*")) <= 2 << 20
