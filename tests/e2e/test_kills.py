"""After any number of kills, files and databases hold each spooled record exactly once."""

import os
import shutil
import time
from collections import Counter
from random import Random

import pytest

from harness import read_rows
from ordeal import (DATABASE, FILE_SINKS, FORMATS, SEED, Traffic, audit, configuration, drain,
                    log_files)

KILLS = int(os.environ.get("KILLS") or 20)

# Each series starts with an empty folder, which bounds the disk space that a long run takes.
SERIES = [min(50, KILLS - done) for done in range(0, KILLS, 50)]


def assert_no_file_shrank(server, sizes):
    """A file is known by its first line, since rotation changes names and inodes are reused."""
    for sink in FILE_SINKS:
        for path in log_files(server, sink):
            with path.open("rb") as file:
                first = file.readline()
            if first.endswith(b";\n"):
                size = path.stat().st_size
                assert size >= sizes.get((sink, first), 0), f"{path} shrank"
                sizes[sink, first] = size


@pytest.mark.parametrize("series", range(len(SERIES)))
def test_kills_with_a_backlog_lose_double_and_tear_nothing(server, series, figures):
    random = Random(f"{SEED} {series}")
    traffic = Traffic(server, random)
    sizes = {}
    delivered = []  # at each kill: the connections so far, and the rows in the database
    for _ in range(SERIES[series]):
        server.start(configuration("1M", random.choice(FORMATS)))
        traffic.exchange(random.randint(1, 4), most=150)
        traffic.burst(most=300)
        time.sleep(random.uniform(0, 0.004))  # picks the moment, and waits for nothing
        server.kill()
        traffic.hang_up()
        assert_no_file_shrank(server, sizes)
        rows = read_rows(server.folder / DATABASE, "SELECT count(*) AS count FROM records")
        delivered.append((traffic.connections, rows[0]["count"]))

    drain(server)
    assert_no_file_shrank(server, sizes)
    stored = audit(server, traffic.acknowledged)
    spooled = Counter(sender for sender, _ in stored)
    with_backlog = sum(rows < sum(spooled[sender] for sender in range(1, connections + 1))
                       for connections, rows in delivered)
    assert with_backlog >= len(delivered) // 2
    assert traffic.acknowledged
    assert any(server.folder.glob("logs/overflowing/overflowing.overflow.log.*.gz"))
    figures(kills=len(delivered), kills_with_a_backlog=with_backlog, records_in_kills=len(stored),
            acknowledged_in_kills=len(traffic.acknowledged))
    shutil.rmtree(server.folder / "logs")
