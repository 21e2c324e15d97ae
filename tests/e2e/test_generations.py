"""A record is routed by the settings in force when it arrived, however late a sink reads it."""

import random

import pytest

from harness import logpond, noise, numbered, read_lines, wait_for, wait_until


def file_sink(name, *lines, path="local.log"):
    return "\n".join([f"[sink {name}]", "type = file", f"path = {path}", "format = {message}",
                      *lines])


def relay(peer, *lines):
    return "\n".join(["[sink relay]", "type = syslog", f"to = {peer.url}", "format = {message}",
                      *lines])


def send(server, app, texts):
    server.send_lines(*(f"<14>Mar  4 05:06:07 web1 {app}: {text}" for text in texts))
    return texts


def change(server, how, *parts):
    if how == "reload":
        server.reload(*parts)
    elif how == "restart":
        server.restart(*parts)
    else:
        server.kill()
        server.start(*parts)


def delivered(server, peer):
    """All that the relay gets. A last record makes sure that it has got all."""
    peer.listen()
    send(server, "last", ["last"])
    wait_until(lambda: "last" in peer.lines())
    return peer.lines()[:-1]


def local(server):
    return read_lines(server.folder / "local.log")


HOW = pytest.mark.parametrize("how", ["reload", "restart", "crash"])
PRIVATE = ["match = app = sudo", "final = yes"]


@HOW
@pytest.mark.parametrize("later", [
    [file_sink("renamed", *PRIVATE)], [], [file_sink("auth", PRIVATE[0])],
    [file_sink("auth", "match = app = su", "final = yes")]],
    ids=["renamed", "removed", "no longer final", "narrowed"])
def test_what_a_final_sink_kept_back_stays_back(server, receiver, how, later):
    peer = receiver("tcp", listening=False)
    server.start(file_sink("auth", *PRIVATE), relay(peer))
    send(server, "sudo", numbered(100, "secret"))
    public = send(server, "cron", numbered(100, "public"))
    wait_for(100, local, server)
    change(server, how, *later, relay(peer))
    assert delivered(server, peer) == public


@HOW
def test_widening_a_final_sink_takes_no_backlog_from_a_later_one(server, receiver, how):
    peer = receiver("tcp", listening=False)
    server.start(file_sink("auth", *PRIVATE), relay(peer))
    before = send(server, "cron", numbered(100, "before"))
    change(server, how, file_sink("auth", "match = app in (sudo, cron)", PRIVATE[1]), relay(peer))
    after = send(server, "cron", numbered(100, "after"))
    assert delivered(server, peer) == before
    assert wait_for(100, local, server) == after


def test_a_sinks_own_filter_changes_for_new_records_and_its_address_for_all(server, receiver):
    server.start(relay(receiver("tcp", listening=False), "match = app = a"))
    old = send(server, "a", ["old a"])
    send(server, "b", ["old b"])
    peer = receiver("tcp", listening=False)
    server.reload(relay(peer, "match = app in (b, last)"))
    send(server, "a", ["new a"])
    new = send(server, "b", ["new b"])
    assert delivered(server, peer) == old + new


def test_a_sink_that_returns_gets_nothing_from_while_it_was_away(server, receiver):
    peer, other = receiver("tcp", listening=False), receiver("tcp", listening=False)
    holder = relay(other).replace("relay", "holder")
    server.start(relay(peer), holder)
    before = send(server, "a", ["before"])
    server.wait_to_say('"relay" is stuck')
    server.reload(holder)
    send(server, "a", ["meanwhile"])
    server.reload(relay(peer), holder)
    assert delivered(server, peer) == before


def test_a_failed_reload_leaves_no_routing_behind(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(file_sink("auth", *PRIVATE), relay(peer))
    busy = f"[input busy]\nlisten = {receiver('tcp').url}"
    server.configure(relay(peer), busy)
    logpond("reload", "-c", server.config, status=1)
    send(server, "sudo", ["secret"])
    change(server, "crash", file_sink("auth", *PRIVATE), relay(peer))
    assert delivered(server, peer) == []


def test_every_record_reaches_one_sink_through_any_changes_and_thinning(server, receiver):
    peer = receiver("tcp", listening=False)
    pick = random.Random(1)
    apps = ["a", "b", "c"]
    expected = {True: [], False: []}
    for turn in range(12):
        kept = pick.choice(apps)
        parts = [file_sink("local", f"match = app = {kept}", "final = yes"), relay(peer),
                 "[server]\nspool-size = 1M"]
        if turn:
            change(server, pick.choice(["reload", "reload", "restart", "crash"]), *parts)
        else:
            server.start(*parts)
        for app in apps:
            expected[app == kept] += send(server, app, numbered(500, f"{turn} {app} {'x' * 50}"))
    assert delivered(server, peer) == expected[False]
    wait_until(server.is_caught_up)
    assert local(server) == expected[True]


def test_a_generation_goes_with_its_last_record(server):
    def parts(turn):
        return file_sink("local", f"exclude = app = mark{turn}x"), "[server]\nspool-size = 64K"

    server.start(*parts(0))
    for turn in range(1, 6):
        send(server, "a", [noise(1000, number) for number in range(100)])
        server.reload(*parts(turn))
    stored = (server.folder / "state/generations").read_bytes()
    assert b"mark5x" in stored and b"mark0x" not in stored


@pytest.mark.parametrize("damage", ["none were kept", "damaged"])
def test_a_backlog_with_no_generations_is_routed_by_the_settings_at_hand(server, receiver, damage):
    peer = receiver("tcp", listening=False)
    server.start(relay(peer))
    early = send(server, "sudo", ["from before the final sink"])
    server.reload(file_sink("auth", *PRIVATE), relay(peer))
    send(server, "sudo", ["secret"])
    public = send(server, "cron", ["public"])
    server.stop()
    stored = server.folder / "state/generations"
    stored.write_bytes(stored.read_bytes()[:-1]) if damage == "damaged" else stored.unlink()

    server.start(file_sink("auth", *PRIVATE))
    assert bool(server.said("generations is damaged")) == (damage == "damaged")
    server.reload(file_sink("auth", *PRIVATE), relay(peer))
    assert delivered(server, peer) == early + public


def test_a_crash_just_after_a_rename_revives_no_backlog(server):
    server.start(file_sink("old"))
    send(server, "a", ["before"])
    wait_until(server.is_caught_up)
    server.reload(file_sink("new"))
    send(server, "a", ["after"])
    change(server, "crash")
    assert [sink["name"] for sink in server.status()["sinks"]] == ["new"]
    assert not server.said("has left") and wait_for(2, local, server) == ["before", "after"]
