"""`keep` under a clock that is wrong, and after a server was really off. SQLite is the example."""

import shutil
import struct

import pytest

from fake_clock import NEVER, FakeClock, crc32c
from harness import messages, read_rows, wait_until


def start(server, clock, keep="90d"):
    server.start(f"[sink rows]\ntype = sqlite\npath = all.db\nkeep = {keep}", env=clock.environment)


def rows(server):
    return messages(read_rows(server.folder / "all.db"))


def store(server, line):
    """Retention has its turn after each commit, so it has had one once a second line is stored."""
    for text in line, "filler":
        server.send_lines(text)
        wait_until(server.is_caught_up)


def kept(server):
    return [message for message in rows(server) if message != "filler"]


def warnings(server):
    return [one["text"] for one in server.status()["warnings"] if one["kind"] == "clock"]


def end_probation(server):
    """Edits the timeline of a stopped server as if it had run for another hour."""
    path = server.folder / "state/timeline"
    stamp, eras = path.read_bytes()[:16], path.read_bytes()[16:-4]
    eras = b"".join(struct.pack("<6q", *era, due if due == NEVER else 0)
                    for *era, due in struct.iter_unpack("<6q", eras))
    path.write_bytes(stamp + eras + struct.pack("<I", crc32c(eras)))


def lose_state(server):
    server.stop()
    shutil.rmtree(server.folder / "state")


def damage_timeline(server):
    server.stop()
    (server.folder / "state/timeline").write_bytes(bytes(100))


INTERRUPTIONS = {"running": None, "stop": lambda server: server.stop(),
                 "kill": lambda server: server.kill(), "lost_state": lose_state,
                 "damaged_timeline": damage_timeline}


@pytest.mark.parametrize("offset", ["+365d", "-365d"])
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_a_wrong_clock_deletes_nothing_fresh(server, interruption, offset):
    clock, interrupt = FakeClock(server.folder), INTERRUPTIONS[interruption]
    start(server, clock)
    store(server, "before")
    for line, setting in ("wrong", offset), ("right", "+0"):
        if interrupt:
            interrupt(server)
        clock.set(setting)
        if interrupt:
            start(server, clock)
        store(server, line)
    assert kept(server) == ["before", "wrong", "right"]


@pytest.mark.parametrize("offset", ["+365d", "-365d"])
def test_what_a_wrong_clock_stamped_still_expires(server, offset):
    clock = FakeClock(server.folder)
    start(server, clock, keep="1s")
    clock.set(offset)
    store(server, "wrong")
    server.wait_to_say(r"the clock jumped \w+ by (1y|365d)")
    clock.set("+0")
    wait_until(lambda: not rows(server))


def test_a_server_that_was_off_for_months_says_so_and_then_catches_up(server):
    clock = FakeClock(server.folder, "-200d")
    start(server, clock)
    store(server, "old")
    server.stop()
    end_probation(server)
    clock.set("+0")
    start(server, clock)
    store(server, "new")
    assert kept(server) == ["old", "new"]
    [warning] = warnings(server)
    assert "200d passed while logpond was not running" in warning and "up in 1h" in warning

    server.stop()
    end_probation(server)
    start(server, clock)
    store(server, "newer")
    assert kept(server) == ["new", "newer"]
    assert not warnings(server)


def test_records_from_before_a_new_state_dir_wait_for_the_clock_to_be_believed(server):
    clock = FakeClock(server.folder, "-200d")
    start(server, clock)
    store(server, "old")
    lose_state(server)
    clock.set("+0")
    start(server, clock)
    store(server, "new")
    assert kept(server) == ["old", "new"]
    assert "no earlier time to check the clock against" in warnings(server)[0]

    server.stop()
    end_probation(server)
    start(server, clock)
    store(server, "newer")
    assert kept(server) == ["new", "newer"]


def test_the_warning_ends_when_the_clock_is_set_right(server):
    clock = FakeClock(server.folder)
    start(server, clock)
    store(server, "one")
    assert not warnings(server)
    server.stop()
    clock.set("+365d")
    start(server, clock)
    wait_until(lambda: warnings(server))
    clock.set("+0")
    wait_until(lambda: not warnings(server))


def test_a_timeline_that_cannot_be_saved_stops_nothing(server):
    (server.folder / "state/timeline.new").mkdir(parents=True)
    server.start("[sink rows]\ntype = sqlite\npath = all.db\nkeep = 1s")
    store(server, "one")
    wait_until(lambda: not rows(server))
    assert len(server.said("cannot write .*timeline")) == 1


def test_a_sink_with_no_keep_gives_no_warning_about_it(server):
    clock = FakeClock(server.folder, "-200d")
    server.start("[sink days]\ntype = file\npath = {date}.log", env=clock.environment)
    store(server, "old")
    server.stop()
    clock.set("+0")
    server.start(env=clock.environment)
    store(server, "new")
    assert not warnings(server)
