"""No power cut or I/O error loses an acknowledged record, or stores one twice."""

import itertools
import sqlite3
from contextlib import closing, contextmanager, suppress
from random import Random

import pytest

from harness import JSON_SINK, messages, numbered, run, wait_until
from machine import (CUTS, CUTS_IN_A_SERIES, IO_ERROR, KINDS, Machine, fail_in_turn, machine_in,
                     needs_ordinary_build)
from ordeal import (DATABASE, FILE_SINKS, FORMATS, HOSTS, SEED, Sender, audit_sink, configuration,
                    drain, spool, store_sink)

pytestmark = needs_ordinary_build


@pytest.mark.parametrize("series", range(CUTS // CUTS_IN_A_SERIES))
def test_power_cuts_at_random_calls_lose_and_double_nothing(tmp_path, series, figures):
    with machine_in(tmp_path / "machine", series) as machine:
        random = machine.random
        machine.run(rounds=1)
        for _ in range(CUTS_IN_A_SERIES):
            # What a killed server left unsynced must not pass for safe with the next one.
            for _ in range(random.randint(1, 2)):
                machine.run(random.randint(1, 12), stop=random.random() < 0.3,
                            kill=random.randint(1, 600))
            machine.disk.lose_power(machine.fate)
        assert machine.traffic.acknowledged
        figures(power_cuts=CUTS_IN_A_SERIES, records_in_power_cuts=len(machine.audit()))


@pytest.mark.parametrize("series", range(CUTS // CUTS_IN_A_SERIES // 3))
def test_power_cuts_while_thinning_lose_and_double_nothing(tmp_path, receiver, series):
    late = "[sink late]\nmatch = host = host0\nformat = {message}\n"
    with machine_in(tmp_path / "machine", f"thinning {series}") as machine:
        machine.extra_sink = f"{late}type = syslog\nto = {receiver('tcp', listening=False).url}"
        machine.run(rounds=25)  # more than the spool holds
        for _ in range(CUTS_IN_A_SERIES):
            machine.run(rounds=12, kill=machine.random.randint(100, 900))
            machine.disk.lose_power(machine.fate)
        machine.server.configure(configuration("256K"),
                                 f"{late}type = file\npath = logs/late/all.log")
        machine.audit()
        wanted = {record for record in machine.traffic.acknowledged if record[1] % HOSTS == 0}
        assert wanted
        audit_sink(machine.server, "late", wanted, allow_torn=False)


@pytest.mark.parametrize("series", range(CUTS // CUTS_IN_A_SERIES // 3))
def test_power_cuts_while_two_sinks_meet_in_a_file_lose_and_double_nothing(tmp_path, series):
    with machine_in(tmp_path / "machine", f"meeting {series}") as machine:
        machine.extra_sink = "".join(
            f"[sink {name}]\ntype = file\npath = logs/meeting/{path}\n{key} = host = host0\n"
            "format = {message}\nrotate-size = 4K\ncompress = gzip\n"
            for name, path, key in [("one", "{app}-.log", "match"),
                                    ("two", "app{pid}.log", "exclude")])
        for _ in range(CUTS_IN_A_SERIES):
            machine.run(machine.random.randint(4, 12), kill=machine.random.randint(100, 1200))
            machine.disk.lose_power(machine.fate)
        machine.audit()
        audit_sink(machine.server, "meeting", machine.traffic.acknowledged, allow_torn=True,
                   allow_disorder=True)
        assert any(machine.server.folder.glob("logs/meeting/*overflow*"))


class ReusingMachine(Machine):
    """Ends each run in a spool segment that is written over an older one. That takes more traffic
    in a second than the usual sinks can follow."""

    has_reused = False

    def configure(self, format):
        self.server.configure(spool("256K"), store_sink("store"),
                              f"[sink fixed]\ntype = file\nformat = {format}", FILE_SINKS["fixed"])

    def is_in_reused_file(self):
        with suppress(FileNotFoundError, ValueError, IndexError):  # segments come and go
            return max(self.server.folder.glob("state/spool/*.seg")).read_bytes()[56] & 16

    def work(self, rounds):
        for _ in range(rounds):
            self.traffic.exchange(1, most=25)
            if self.is_in_reused_file():
                self.has_reused = True
                break
        self.traffic.burst(most=25)


def test_power_cuts_in_reused_spool_files_lose_and_double_nothing(tmp_path):
    with machine_in(tmp_path / "machine", "reuse", ReusingMachine) as machine:
        for _ in range(CUTS_IN_A_SERIES):
            machine.run(rounds=300)
            machine.disk.lose_power(machine.fate)
        drain(machine.server, env=machine.disk.environment())
        for sink in ["fixed", "store"]:
            audit_sink(machine.server, sink, machine.traffic.acknowledged, sink == "fixed")
    if not machine.has_reused:
        pytest.skip("the machine was so slow that every spare file expired")


def test_records_that_ask_for_no_acknowledgement_are_synced_all_the_same(tmp_path, receiver):
    with machine_in(tmp_path / "machine", "unasked") as machine:
        server, disk = machine.server, machine.disk
        size = "[server]\nspool-size = 1M"
        nobody = receiver("tcp", listening=False).url
        server.start(size, f"[sink json]\ntype = syslog\nto = {nobody}", env=disk.environment())
        sent = numbered(6000)
        for start in range(0, len(sent), 500):
            server.send_lines(*sent[start:start + 500])
        wait_until(lambda: server.status()["sinks"][0]["backlog"] == len(sent))
        assert len(list(server.folder.glob("state/spool/*.seg"))) > 1
        wait_until(lambda: disk.is_synced("*.seg") and disk.is_synced("spool"))
        with disk.between_calls():
            server.kill()
        disk.lose_power()
        server.start(size, JSON_SINK)
        assert messages(server.records(len(sent))) == sent


@pytest.mark.parametrize("fail", ["", "write 1"], ids=["at_once", "after_reopening"])
def test_a_torn_line_that_no_record_completes_is_not_joined_to_the_next(tmp_path, fail):
    with machine_in(tmp_path / "machine", "torn") as machine:
        server, disk = machine.server, machine.disk
        log = server.folder / "logs/all.log"

        def store(name, **faults):
            server.start(env=disk.environment(**faults))
            with closing(Sender(server.address(), name, relp=True)) as sender:
                sender.send(1)
                sender.await_replies()
            wait_until(lambda: log.exists() and log.read_text().endswith(f"{name}.0 ;\n"))

        server.configure("[sink all]\ntype = file\npath = logs/all.log\nformat = {message}")
        store(1)
        server.stop()
        # A power cut leaves this when it takes from the spool a record that the file has begun.
        disk.append(log, b"torn")
        disk.lose_power(lambda path, unsynced: unsynced)
        # The failure stops the sink when its ledger counts the torn line, which has no end yet.
        store(2, fail=fail, only="*/all.log")
        with disk.between_calls():
            server.kill()
        disk.lose_power(lambda path, unsynced: unsynced[1:] if path.name == log.name else unsynced)
        drain(server)
        assert log.read_text() == "1.0 ;\ntorn\n2.0 ;\n"
        assert bool(disk.faults) == bool(fail)


def survives_failure(folder, kind, number, after_kill, stop):
    """Fails one call, and cuts the power later on. Gives whether the server made that many."""
    with machine_in(folder / str(number), f"{kind} {number}") as machine:
        if after_kill:
            machine.run(rounds=3)
        # The only link ends a compression, which comes well after a rotation.
        machine.run(rounds=25 if kind == "link" else 5, stop=stop, fail=f"{kind} {number}")
        machine.disk.lose_power(machine.fate)
        machine.audit()
        return bool(machine.disk.faults)


@pytest.mark.parametrize("kind, among", [("write", 150), ("sync", 80), ("rename", 15),
                                         ("link", 3), ("unlink", 5)])
def test_a_failed_call_loses_and_doubles_nothing(tmp_path, kind, among):
    numbers = Random(SEED).sample(range(1, among + 1), 3)
    assert sum(survives_failure(tmp_path, kind, number, after_kill=index & 1, stop=index & 2)
               for index, number in enumerate(numbers))


def test_a_failure_in_a_replay_does_not_end_the_earlier_format(tmp_path):
    with machine_in(tmp_path / "machine", "replay") as machine:
        machine.run(rounds=3, format=FORMATS[0])
        machine.run(rounds=1, format=FORMATS[1], stop=True, fail="rename 1", only="*/fixed.ledger")
        machine.disk.lose_power()
        machine.audit()
        assert machine.disk.faults


@pytest.mark.parametrize("number", [1, 2, 3, 4])
@pytest.mark.parametrize("next_server", [False, True], ids=["by_the_sink", "by_the_next_server"])
def test_a_commit_whose_sync_failed_is_saved_when_found_again(tmp_path, next_server, number):
    """The database's log still shows that commit, and nothing follows that would write it anew."""
    with machine_in(tmp_path / "machine", number) as machine:
        server, disk = machine.server, machine.disk
        machine.run(rounds=0, stop=True)
        server.start(env=disk.environment(fail=f"sync {number}", only="*/all.db-wal"))
        sender = Sender(server.address(), 1, relp=True)
        while not server.said(IO_ERROR):
            sender.send(20)
            sender.await_replies()
            wait_until(lambda: server.said(IO_ERROR) or server.is_caught_up())
        sender.close()
        machine.traffic.acknowledged = sender.acknowledged
        if next_server:
            with disk.between_calls():
                server.kill()
            server.start(env=disk.environment())
        wait_until(server.is_caught_up)
        server.stop()
        disk.lose_power()
        machine.audit()


@contextmanager
def database_that_survives(folder, settings="", **faults):
    """Gives a server with that sink alone, and a way to store records. Then cuts the power."""
    with machine_in(folder, "database") as machine:
        server, disk = machine.server, machine.disk
        server.start("[server]\nspool-size = 256K\n[sink database]\ntype = sqlite\n"
                     f"path = {DATABASE}\n{settings}", env=disk.environment())
        server.stop()
        for side_file in ("-wal", "-shm"):  # as any other client's close leaves it
            run("unlink", server.folder / f"{DATABASE}{side_file}", env=disk.environment())
        run("sync", (server.folder / DATABASE).parent, env=disk.environment())
        server.start(env=disk.environment(**faults))
        sender = Sender(server.address(), 1, relp=True)

        def store(count):
            for _ in range(count // 200):
                sender.send(200)
                sender.await_replies()
            wait_until(server.is_caught_up)

        yield server, store
        sender.close()
        with disk.between_calls():
            server.kill()
        disk.lose_power()
        assert disk.faults
        drain(server)
        audit_sink(server, "database", sender.acknowledged, allow_torn=False)


def test_pages_that_a_checkpoint_copied_past_a_reader_outlast_a_failed_sync(tmp_path):
    with database_that_survives(tmp_path / "machine", "keep-size = 16M", fail="sync 1",
                                only="*/all.db") as (server, store):
        store(2000)
        uri = f"{(server.folder / DATABASE).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as reader:
            reader.execute("BEGIN").execute("SELECT count(*) FROM records").fetchall()
            store(6000)
            reader.execute("COMMIT")
            for _ in range(3):
                store(200)


@pytest.mark.parametrize("number", [1, 2])
def test_a_new_database_log_outlasts_a_failed_sync_of_its_name(tmp_path, number):
    with database_that_survives(tmp_path / "machine", fail=f"sync {number}",
                                only="*/logs/database") as (_, store):
        store(4000)


@pytest.mark.exhaustive
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_rotation_does_not_cover_up_the_failed_sync_of_a_checkpoint(tmp_path, number):
    for attempt in range(10):  # the two threads must meet
        with machine_in(tmp_path / str(attempt), attempt) as machine:
            machine.run(rounds=12, stop=True, fail=f"sync {number}", only="*/rotating/all.log")
            machine.disk.lose_power()
            machine.audit()
            assert machine.disk.faults


@pytest.mark.exhaustive
@pytest.mark.parametrize("after_kill, stop", [(False, False), (True, True)],
                         ids=["from_first_start", "from_recovery_to_stop"])
@pytest.mark.parametrize("kind", KINDS)
def test_each_call_may_fail_in_turn(tmp_path, kind, after_kill, stop, figures):
    failed = fail_in_turn(lambda number: survives_failure(tmp_path, kind, number, after_kill, stop))
    figures(**{f"failed_{kind}s": failed}, power_cuts_after_failures=failed)


@pytest.mark.exhaustive
def test_what_a_first_start_made_before_it_was_killed_is_synced_by_the_next(tmp_path):
    for number in itertools.count(1):
        with machine_in(tmp_path / str(number), number) as machine:
            machine.run(rounds=0, kill=number)
            started = machine.server.said("is listening on")
            machine.run(rounds=2, stop=True)
            machine.disk.lose_power()
            machine.audit()
        if started:
            break


@pytest.mark.parametrize("pattern, stop, harm", [
    ("*.seg", False, "lost"),
    ("*/state/spool", False, "lost"),
    ("*/logs/fixed/all.log", True, "fixed lost"),
    ("*/logs/fixed", True, "fixed lost"),
    ("*/fixed.ledger*", False, "fixed doubled"),
    ("*/all.db*", True, "database lost"),
    ("*/logs/store/*", True, "store lost|store/.* damaged"),
], ids=["spool_data", "spool_folder", "log_file", "log_folder", "ledger", "database", "store"])
def test_the_audit_notices_a_sync_that_is_left_out(tmp_path, pattern, stop, harm):
    def cut_power(attempt, **faults):
        with machine_in(tmp_path / str(attempt), attempt) as machine:
            machine.run(rounds=12, stop=stop, **faults)
            machine.disk.lose_power()
            machine.audit()

    cut_power("with every sync")
    # A cut does no harm at a moment when all the sinks have just caught up.
    with pytest.raises(AssertionError, match=harm):
        for attempt in range(20):
            cut_power(attempt, no_sync=pattern)
