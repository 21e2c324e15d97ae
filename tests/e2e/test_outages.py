"""A long outage of one sink is cheap, and does not blind the others."""

import random
import socket
import threading
import time
from contextlib import suppress

import pytest
from harness import TIMEOUT, as_lines, noise, read_lines, wait_for, wait_until

LOCAL = "[sink local]\ntype = file\npath = local.log\nformat = {message}"


def relay(peer, *lines):
    return "\n".join(["[sink relay]", "type = syslog", f"to = {peer.url}", "format = {message}",
                      *lines])


def traffic(first, count):
    """One line in a hundred is an error."""
    return [f"<{11 if number % 100 == 0 else 14}>{number} {'some text ' * 9}end"
            for number in range(first, first + count)]


def numbers(lines):
    return [int(line.split()[0]) for line in lines]


def spool_files(server):
    return list((server.folder / "state/spool").glob("*.seg"))


def test_a_dead_sink_keeps_only_what_it_wants(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(LOCAL, relay(peer, "match = severity >= err"), "[server]\nspool-size = 1M")
    server.send_lines(*traffic(0, 80_000))
    server.restart()
    server.send_lines(*traffic(80_000, 40_000))
    assert len(spool_files(server)) < 25
    peer.listen()
    assert numbers(wait_for(1200, peer.lines)) == list(range(0, 120_000, 100))
    wait_until(lambda: [sink["backlog"] for sink in server.status()["sinks"]] == [0, 0])
    assert server.status()["sinks"][1]["skipped"] == 0
    assert not any(server.status()["losses"].values())
    assert numbers(read_lines(server.folder / "local.log")) == list(range(120_000))


def test_a_thinned_backlog_shows_the_age_of_its_oldest_record(server, receiver):
    peer = receiver("tcp", listening=False)
    # It is the only sink, since thinning would keep the records of another that lags.
    server.start(relay(peer, "match = severity >= crit"), "[server]\nspool-size = 1M")
    server.send_lines(*traffic(0, 20_000))  # twice the spool, and none of it wanted
    before = time.time()
    server.send_lines("<10>wanted", *traffic(0, 20_000))
    age = server.status()["sinks"][0]["oldest_waiting_seconds"]
    assert 0 < age <= time.time() - before + 0.001


def test_a_backlog_that_is_all_wanted_is_compressed(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(relay(peer), "[server]\nspool-size = 1M")
    server.send_lines(*traffic(0, 50_000))  # five times the spool
    peer.listen()
    assert numbers(wait_for(50_000, peer.lines)) == list(range(50_000))


def test_kills_while_thinning_lose_nothing(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(LOCAL, relay(peer, "match = severity >= err"), "[server]\nspool-size = 512K")
    pick = random.Random(1)
    for turn in range(10):
        server.send_lines(*traffic(turn * 100_000, pick.randrange(2000, 20_000)))
        server.kill()
        server.start()
    peer.listen()
    wait_until(lambda: [sink["backlog"] for sink in server.status()["sinks"]] == [0, 0])
    spooled = numbers(read_lines(server.folder / "local.log"))
    wanted = [number for number in spooled if number % 100 == 0]
    assert numbers(wait_for(len(wanted), peer.lines)) == wanted and len(spooled) > 20_000


def test_datagrams_pass_a_stuck_sink_that_has_filled_the_spool(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(LOCAL, relay(peer), "[server]\nspool-size = 256K\nreactors = 1")
    bulk = [f"tcp {noise(200, number)}" for number in range(5000)]

    def send_noise():
        with suppress(OSError):
            server.send(as_lines(bulk))
    sender = threading.Thread(target=send_noise)
    sender.start()
    server.wait_to_say("reading has stopped")

    sent = [f"udp {number} {noise(400, number)}" for number in range(1000)]

    def arrived(lines):
        return [line for line in lines if line.startswith("udp")]
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        address = server.address("udp")
        for start in range(0, len(sent), 20):
            for line in sent[start:start + 20]:
                client.sendto(line.encode(), address)
            wait_for(start + 20, lambda: arrived(read_lines(server.folder / "local.log")))
    server.wait_to_say('stuck sink "relay" misses')

    peer.listen()
    sender.join(TIMEOUT)
    wait_until(lambda: [sink["backlog"] for sink in server.status()["sinks"]] == [0, 0])
    local, stuck = server.status()["sinks"]
    assert (local["delivered"], local["skipped"]) == (6000, 0)
    got = wait_for(stuck["delivered"], peer.lines)
    assert [line for line in got if line.startswith("tcp")] == bulk
    assert 0 < stuck["skipped"] == len(sent) - len(arrived(got))
    assert stuck["skipped"] == server.status()["losses"]["skipped"]


def gated_sink(name):
    """A sink that is slow but not stuck: it takes a batch only while the file `name`.go exists.
    It talks while it waits, since a program that is silent for five seconds counts as stuck."""
    return (f"[sink {name}]\ntype = program\nformat = {{message}}\nwait = 10ms\ncommand = sh -c "
            f"'until [ -e {name}.go ]; do sleep 0.05; echo >&2; done; cat >> {name}.log'")


def send_datagrams(server, count):
    sent = [f"{number} {noise(400, number)}" for number in range(count)]
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        address = server.address("udp")
        for start in range(0, count, 20):
            for line in sent[start:start + 20]:
                client.sendto(line.encode(), address)
            yield start + 20


@pytest.mark.parametrize("others", ["none", "slow", "dead"])
def test_datagrams_pass_a_slow_sink(server, receiver, others):
    other = {"none": "", "slow": gated_sink("other"),
             "dead": relay(receiver("tcp", listening=False))}[others]
    server.start(LOCAL, gated_sink("slow"), other, "[server]\nspool-size = 256K")
    for count in send_datagrams(server, 1200):
        wait_for(count, read_lines, server.folder / "local.log")
    server.wait_to_say('slow sink "slow" misses')
    for name in "slow", "other":
        (server.folder / f"{name}.go").touch()
    wait_until(lambda: not any(sink["backlog"] for sink in server.status()["sinks"][:2]))
    local, slow = server.status()["sinks"][:2]
    assert (local["delivered"], local["skipped"]) == (1200, 0)
    assert 0 < slow["skipped"] == 1200 - len(read_lines(server.folder / "slow.log"))


def test_records_that_a_slow_sink_had_in_hand_do_not_count_as_skipped(server):
    server.start(LOCAL, gated_sink("slow"), "when-full = skip", "[server]\nspool-size = 256K")
    server.send_lines(*(noise(400, number) for number in range(2000)))
    wait_for(2000, read_lines, server.folder / "local.log")
    (server.folder / "slow.go").touch()
    wait_until(lambda: server.status()["sinks"][1]["backlog"] == 0)
    missing = 2000 - len(read_lines(server.folder / "slow.log"))
    status = server.status()
    assert 0 < missing == status["sinks"][1]["skipped"] == status["losses"]["skipped"]


def test_a_late_sink_uses_new_settings_for_all_that_came_after_a_reload(server):
    gated = gated_sink("late").replace("until", "touch late.busy; until")
    server.start(gated)
    server.send_lines("first")
    wait_until((server.folder / "late.busy").exists)
    server.send_lines("before")
    server.reload(gated.replace("{message}", "new {message}"))
    server.send_lines("after")
    (server.folder / "late.go").touch()
    lines = wait_for(3, read_lines, server.folder / "late.log")
    assert [line.split()[-1] for line in lines] == ["first", "before", "after"]
    assert lines[-1] == "new after"


@pytest.mark.parametrize("healthy", [LOCAL, ""])
def test_a_sink_that_is_late_for_a_moment_misses_no_datagram(server, healthy):
    server.start(healthy, gated_sink("late"), "[server]\nspool-size = 64K")
    bursts = send_datagrams(server, 1000)
    began = time.monotonic()
    # Datagrams wait for the spool only three seconds, so little is done once it is full.
    while not server.said("reading has stopped"):
        count = next(bursts)
        wait_until(lambda: server.said("reading has stopped")
                   or server.status()["received"] >= count)
    count = next(bursts)
    (server.folder / "late.go").touch()
    status = wait_until(lambda: (now := server.status())["spool"]["records"] == count
                        and not now["sinks"][-1]["backlog"] and now)
    skipped, got = status["sinks"][-1]["skipped"], numbers(read_lines(server.folder / "late.log"))
    assert got == sorted(set(got)) and len(got) == count - skipped
    # On a slow machine the moment may have lasted longer than that.
    assert not skipped or (healthy and time.monotonic() - began > 3)


def test_a_slow_sinks_backlog_is_thinned_so_that_senders_do_not_wait(server):
    server.start(LOCAL, gated_sink("slow"), "match = severity >= err", "[server]\nspool-size = 1M")
    server.send_lines(*traffic(0, 50_000))  # five times the spool
    assert server.status()["sinks"][1]["state"] == "ok"
    (server.folder / "slow.go").touch()
    assert numbers(wait_for(500, read_lines, server.folder / "slow.log")) == list(
        range(0, 50_000, 100))
