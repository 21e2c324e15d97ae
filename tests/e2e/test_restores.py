"""A state-dir, or a destination that stores its own position, goes back in time."""

import shutil
import socket
import sqlite3
import struct
from contextlib import closing, contextmanager

import pytest

from fake_clock import crc32c
from harness import frozen, numbered, read_rows, read_store, wait_until


class Sqlite:
    sink = "[sink db]\ntype = sqlite\npath = records.db\n"

    def __init__(self, folder):
        self.path = folder / "records.db"

    def messages(self):
        return [row["message"] for row in read_rows(self.path)]

    def run(self, sql):
        with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.executescript(sql.format(cursors="cursors"))

    def back_up(self):
        self.run(f"VACUUM INTO '{self.path}.backup'")

    def discard(self):
        for suffix in "", "-wal", "-shm":
            self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)

    def restore(self):
        self.discard()
        shutil.copy(f"{self.path}.backup", self.path)


class Store:
    sink = "[sink db]\ntype = store\npath = records\n"

    def __init__(self, folder):
        self.path = folder / "records"

    def messages(self):
        return read_store(self.path)

    def back_up(self):
        shutil.copytree(self.path, f"{self.path}.backup")

    def discard(self):
        shutil.rmtree(self.path)

    def restore(self):
        shutil.rmtree(self.path, ignore_errors=True)
        shutil.copytree(f"{self.path}.backup", self.path)


class Postgresql:
    def __init__(self, postgres):
        self.postgres = postgres
        self.sink = postgres.sink()
        self.messages = postgres.messages

    def run(self, sql):
        self.postgres.run(sql.format(cursors="logpond_cursors"))

    def back_up(self):
        self.run("""CREATE SCHEMA backup;
                    CREATE TABLE backup.records AS TABLE records;
                    CREATE TABLE backup.cursors AS TABLE logpond_cursors""")

    def discard(self):
        self.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def restore(self):
        self.run("""TRUNCATE records, logpond_cursors;
                    INSERT INTO records TABLE backup.records;
                    INSERT INTO logpond_cursors TABLE backup.cursors""")


@pytest.fixture(params=["store", "sqlite", pytest.param("postgresql", marks=pytest.mark.peers)])
def database(request, server):
    if request.param == "postgresql":
        return Postgresql(request.getfixturevalue("postgres"))
    return {"store": Store, "sqlite": Sqlite}[request.param](server.folder)


@pytest.fixture
def dead_sink():
    """Under the database's name, it stands for a time when that cannot be reached."""
    with socket.socket() as refuser:
        refuser.bind(("127.0.0.1", 0))
        yield f"[sink db]\ntype = syslog\nto = tcp://127.0.0.1:{refuser.getsockname()[1]}\n"


def deliver(server, *lines):
    server.send_lines(*lines)
    wait_until(server.is_caught_up)


def serve(server, database, *lines):
    server.start(database.sink)
    deliver(server, *lines)
    server.stop()


def back_up_state(server):
    shutil.copytree(server.folder / "state", server.folder / "backup",
                    ignore=lambda folder, names: [
                        name for name in names if (server.folder / folder / name).is_socket()])


def restore_state(server):
    shutil.rmtree(server.folder / "state")
    shutil.copytree(server.folder / "backup", server.folder / "state")


def make_markers_of_version_1(spool):
    def sealed(data):
        return data + struct.pack("<I", crc32c(data))

    for path in [spool / "identity", *spool.glob("*.cursor")]:
        data = path.read_bytes()
        slots = [sealed(sealed(b"LOGPONDM\1\0\0\0") + data[at + 16:at + 64] + bytes(8))
                 for at in (0, 4096)]
        path.write_bytes(b"".join(slot.ljust(4096, b"\0") for slot in slots))


@pytest.mark.parametrize("backup", ["stopped", "running", "of version 1"])
def test_a_restored_state_dir_skips_no_new_record(server, database, dead_sink, backup):
    server.start(database.sink)
    deliver(server, "before")
    if backup == "running":
        with frozen(server.process):  # or a file could be renamed while it is copied
            back_up_state(server)
    deliver(server, "meanwhile")
    server.stop()
    if backup != "running":
        back_up_state(server)
    if backup == "of version 1":
        make_markers_of_version_1(server.folder / "backup/spool")
    expected = ["before", "meanwhile"]
    for restore in range(2):
        for start in range(4):
            expected += numbered(20, f"future {restore} {start}")
            serve(server, database, *expected[-20:])
        restore_state(server)
        for end in server.kill, server.stop, server.kill:
            expected += numbered(5, f"new {len(expected)}")
            server.start(dead_sink)
            server.send_lines(*expected[-5:])
            end()
        serve(server, database)
        assert database.messages() == expected
        assert server.said("restore from a backup") and not server.said("lost|lacks")


def test_the_backlog_in_a_backup_is_not_stored_twice(server, database, dead_sink):
    server.start(database.sink)
    deliver(server, "before")
    server.reload(dead_sink)
    wait_until(lambda: not server.status()["healthy"])
    server.send_lines("waiting")
    server.stop()
    back_up_state(server)
    serve(server, database, "future")
    restore_state(server)
    serve(server, database, "new")
    assert database.messages() == ["before", "waiting", "future", "new"]


@contextmanager
def put_aside(server, database, dead_sink, *settings):
    """Has the running server let go of the database for a while."""
    server.reload(dead_sink, *settings)
    wait_until(lambda: not server.status()["healthy"])
    yield
    server.reload(database.sink, *settings)


def test_what_a_restored_database_lacks_is_sent_again_or_counted(server, database, dead_sink):
    quiet = "exclude = noise"
    server.start(database.sink, quiet)
    deliver(server, "early")
    database.back_up()
    deliver(server, *numbered(7, "gone"), *numbered(4, "noise"))
    server.restart()
    deliver(server, "held 1", "noise", "held 2")
    with put_aside(server, database, dead_sink, quiet):
        database.restore()
    deliver(server, "after")
    assert database.messages() == ["early", "held 1", "held 2", "after"]
    assert server.said("lacks 9 records") and server.said(": 7 records are lost")
    status = server.status()
    assert status["losses"]["rolled_back"] == 7
    [sink] = status["sinks"]
    assert (sink["delivered"], sink["filtered"], sink["skipped"]) == (5, 2, 0)

    server.restart()
    deliver(server, "last")
    assert not server.said("lost|lacks")


@pytest.mark.parametrize("database",
                         ["sqlite", pytest.param("postgresql", marks=pytest.mark.peers)],
                         indirect=True)
def test_a_database_from_before_there_were_serials_is_noticed_too(server, database):
    serve(server, database, "early")
    database.run("UPDATE {cursors} SET serial = NULL")
    database.back_up()
    serve(server, database, *numbered(3))
    database.restore()
    server.start()
    server.wait_to_say(": 3 records are lost")


def test_neither_a_new_database_nor_the_old_ones_return_is_a_loss(server, database, dead_sink):
    server.start(database.sink)
    deliver(server, "old")
    with put_aside(server, database, dead_sink):
        database.back_up()
        database.discard()
    deliver(server, *numbered(3))
    assert database.messages() == numbered(3)
    with put_aside(server, database, dead_sink):
        database.restore()
    deliver(server, "again")
    assert database.messages() == ["old", "again"]
    assert not server.said("lost|lacks")
