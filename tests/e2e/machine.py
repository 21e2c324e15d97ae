"""A server under the traffic of ordeal.py, on a disk that fails calls and loses power."""

import os
import shutil
import signal
from contextlib import contextmanager
from random import Random

import pytest

from disk import Disk
from harness import SANITIZED, Server, wait_until
from ordeal import FORMATS, SEED, Traffic, audit, configuration, drain

CUTS = int(os.environ.get("CUTS") or 24)
CUTS_IN_A_SERIES = 4

KINDS = ["write", "sync", "rename", "link", "unlink"]
IO_ERROR = "input/output error|I/O error"

needs_ordinary_build = pytest.mark.skipif(
    SANITIZED, reason="a sanitizer must be the first to see the program's calls")


class Machine:
    """A server on a disk that can fail."""

    def __init__(self, folder, seed):
        (folder / "server").mkdir(parents=True)
        self.random = Random(f"{SEED} {seed}")
        self.server = Server(folder / "server")
        self.disk = Disk(self.server.folder, folder / "notes")
        self.traffic = Traffic(self.server, self.random)
        self.logs_get_holes = self.random.random() < 0.3
        self.extra_sink = ""

    def fate(self, path, unsynced):
        """Holes in both a log and the spool leave nothing to tell which lines the log has."""
        random = self.random
        if any(fault.suffix == ".seg" for fault in self.disk.faults):
            self.logs_get_holes = False
        if self.logs_get_holes and "spool" in path.parts:
            return unsynced
        fates = [[], unsynced, unsynced[:random.randint(0, len(unsynced))]]
        if self.logs_get_holes or not (".log" in path.name or path.suffix == ".json"):
            fates.append([piece for piece in unsynced if random.random() < 0.7])
        return random.choice(fates)

    def configure(self, format):
        self.server.configure(configuration("256K", format), self.extra_sink)

    def work(self, rounds):
        self.traffic.exchange(rounds, most=60)

    def run(self, rounds, stop=False, format=None, **faults):
        """One life of the server, ended by a stop, a kill, or one of the faults."""
        server = self.server
        self.configure(format or self.random.choice(FORMATS))
        server.launch(env=self.disk.environment(**faults))
        wait_until(lambda: server.said("is listening on") or server.process.poll() is not None)
        if server.said("is listening on"):
            self.work(rounds)
        if stop:
            self.traffic.hang_up()
            server.process.terminate()
            status = server.wait()
        else:
            with self.disk.between_calls():
                server.process.kill()
                status = server.wait()
        self.traffic.hang_up()
        refused = status == 1 and "fail" in faults and server.said(IO_ERROR)
        assert refused or status in (0, -signal.SIGKILL)

    def audit(self):
        drain(self.server, env=self.disk.environment())
        return audit(self.server, self.traffic.acknowledged, power_was_cut=True)


@contextmanager
def machine_in(folder, seed, kind=Machine):
    """Leaves the folder behind only if something went wrong in it."""
    machine = kind(folder, seed)
    try:
        yield machine
    except AssertionError as failure:
        failure.add_note(f"in {folder}, after faults in {machine.disk.faults}")
        raise
    finally:
        if machine.server.process:
            machine.server.process.kill()
            machine.server.wait()
    shutil.rmtree(folder)


def fail_in_turn(survives_failure):
    """Calls it with 1, 2 and so on, while it meets a call of that number. Gives how many it met."""
    # Threads make the number of calls vary, so one run that falls short is not yet the end.
    failed = misses = 0
    while misses < 5:
        failed, misses = (failed + 1, 0) if survives_failure(failed + 1) else (failed, misses + 1)
    assert failed
    return failed
