"""Records that a destination refuses, or on which a filter cannot decide, are set aside."""

import fcntl
import os
import random
import signal
import struct
import time
from contextlib import suppress

import pytest

from fake_clock import crc32c
from harness import JSON_SINK, logpond, noise, numbered, pick, read_lines, wait_for, wait_until

# Takes all of its input or none: nothing if a line is in `bad`, and with `down`, nothing ever.
# A second argument makes it ignore `down`.
TAKER = """#!/bin/sh
cat >in.$$
if test -e down$2 || grep -qf bad in.$$; then rm in.$$; echo tried >>tries; exit $1; fi
cat in.$$ >>out
rm in.$$
"""
BAD_DATA, TRY_LATER = 65, 75

# The pattern gives up on the second.
SLOW_PATTERN = r"""message ~ "(a|aa)+\1?[0-9]$" """
UNDECIDABLE = "a" * 60 + "b 1"


def taker(server, status=BAD_DATA, *lines):
    (server.folder / "take").write_text(TAKER)
    (server.folder / "take").chmod(0o755)
    (server.folder / "bad").write_text("poison\n")
    return "\n".join(["[sink api]", "type = program", f"command = ./take {status}", "wait = 1ms",
                      "format = {message}", *lines])


def file_sink(name, *lines):
    return "\n".join([f"[sink {name}]", "type = file", f"path = {name}.log", "format = {message}",
                      *lines])


def out(server, name="out"):
    return read_lines(server.folder / name)


def refused(server, *options, sink="api", **expected):
    return logpond("refused", "-c", server.config, sink, *options, **expected)


def held(server, sink="api"):
    return refused(server, "--format", "{message}", sink=sink).stdout.splitlines()


def account(server):
    """That of the first sink, once it has caught up."""
    def caught_up():
        sinks = server.status()["sinks"]
        return not any(sink["backlog"] for sink in sinks) and sinks[0]

    sink = wait_until(caught_up)
    assert sink["offered"] == sum(pick(sink, "delivered", "filtered", "set_aside", "skipped"))
    return pick(sink, "delivered", "set_aside", "held_aside", "skipped")


def test_bad_records_anywhere_are_set_aside_and_the_rest_arrive_once(server):
    chance = random.Random(1)
    sent = [f"{'poison' if chance.random() < 0.1 else 'good'} {n}" for n in range(60)]
    sent = numbered(20, "poison") + sent + ["good at last"]
    bad = [text for text in sent if "poison" in text]
    server.start(taker(server))
    server.send_lines(*sent)
    assert account(server) == (len(sent) - len(bad), len(bad), len(bad), 0)
    assert held(server) == bad
    assert sorted(out(server)) == sorted(set(sent) - set(bad))
    assert server.status()["losses"]["refused"] == len(bad)
    wait_until(lambda: server.status()["healthy"])
    assert "reason: ./take exited with status 65" in refused(server).stdout


@pytest.mark.peers
def test_a_failure_with_no_stated_cause_is_blamed_on_a_record_only_once_it_lasts(server):
    server.start(taker(server, 1))
    server.send_lines("before", "poison", "after")
    server.wait_to_say("is stuck")
    assert account(server) == (2, 1, 1, 0) and out(server) == ["before", "after"]
    wait_until(lambda: server.status()["healthy"])


@pytest.mark.parametrize("status", [BAD_DATA, TRY_LATER, pytest.param(1, marks=pytest.mark.peers)])
def test_a_destination_that_refuses_everything_is_down(server, status):
    server.start(taker(server, status))
    server.send_lines("first")
    wait_for(1, out, server)
    (server.folder / "down").touch()
    server.send_lines(*(sent := numbered(20)))
    wait_for({BAD_DATA: 20, TRY_LATER: 4, 1: 13}[status], out, server, "tries")
    assert not server.status()["healthy"] and held(server) == []
    (server.folder / "down").unlink()
    assert account(server) == (21, 0, 0, 0) and sorted(out(server)[1:]) == sorted(sent)


def test_a_lone_bad_record_waits_for_a_later_one_to_tell(server):
    server.start(taker(server))
    server.send_lines("poison")
    server.wait_to_say("is stuck.*set aside once the destination takes a later one")
    server.send_lines("later")
    server.wait_to_say("has recovered")
    assert account(server) == (1, 1, 1, 0) and out(server) == ["later"]


def test_resent_records_reach_their_sink_alone_and_may_be_refused_again(server):
    server.start(taker(server), JSON_SINK)
    server.send_lines("poison one", "poison two", "good")
    assert account(server) == (1, 2, 2, 0)
    server.restart()
    (server.folder / "bad").write_text("one\n")
    assert "2 records" in refused(server, "--resend").stdout
    assert account(server) == (1, 1, 1, 0)
    assert out(server) == ["good", "poison two"] and len(server.records()) == 3
    wait_until(lambda: held(server) == ["poison one"])

    assert "1 record that" in refused(server, "--discard").stdout
    assert held(server) == [] and server.status()["losses"]["forgotten"] == 1
    assert "0 records" in refused(server, "--resend").stdout


def is_in_use(folder):
    """Whether it is any process's working folder."""
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if folder.samefile(f"/proc/{process}/cwd"):
                return True
    return False


def test_a_resend_outlasts_an_outage_and_a_crash(server):
    server.start(taker(server))
    server.send_lines("poison", "good")
    assert account(server) == (1, 1, 1, 0)
    (server.folder / "down").touch()
    (server.folder / "bad").write_text("nothing\n")
    refused(server, "--resend")
    server.restart()
    server.kill()
    # A command can outlive the server, and would deliver its batch too once the outage ends.
    wait_until(lambda: not is_in_use(server.folder))
    (server.folder / "down").unlink()
    server.start()
    assert account(server) == (1, 0, 0, 0) and out(server) == ["good", "poison"]
    wait_until(lambda: not (server.folder / "state/sinks/api.aside").exists())


@pytest.mark.parametrize("policy", ["wait", "skip"])
def test_the_records_set_aside_have_a_bound(server, policy):
    server.start(taker(server, BAD_DATA, f"when-full = {policy}"), "[server]\nspool-size = 64K")
    server.send_lines(*(bad := numbered(6, "poison" + "x" * 1000)), "good")
    if policy == "skip":
        assert account(server) == (1, 4, 4, 2)
    else:
        server.wait_to_say("is stuck.*logpond refused api.*--resend or --discard")
    assert held(server) == bad[:4]
    assert (server.folder / "state/sinks/api.aside").stat().st_size < 6000
    if policy == "wait":
        refused(server, "--discard")
        assert account(server) == (1, 6, 2, 0) and held(server) == bad[4:]


def test_the_status_does_not_wait_for_a_record_to_be_set_aside(server):
    server.start(file_sink("api", f"exclude = {SLOW_PATTERN}"))
    server.send_lines(UNDECIDABLE)
    assert account(server) == (0, 1, 1, 0)
    # A lease holds the sink up as a slow disk would, and shows when it has come to the file.
    with (server.folder / "state/sinks/api.aside").open() as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        server.send_lines(UNDECIDABLE)
        wait_until(lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_UNLCK)
        assert pick(server.status()["sinks"][0], "backlog", "held_aside") == (1, 1)
    assert account(server) == (0, 2, 2, 0)


@pytest.mark.parametrize("stamp", ["-", "2026-03-04T05:06:07Z"])
def test_structured_data_that_cannot_be_read_does_not_pass_an_exclude(server, stamp):
    server.start(file_sink("api", "exclude = fields.auth.user = root"),
                 "[input main]\nlisten = tcp://127.0.0.1:0\nmax-record = 200")
    header, secret = f"<13>1 {stamp} web1 app - - ", '[auth user="root"] secret'
    filler = "x" * (200 - len(header + '[a b=""]'))
    starts = [f'[a b="{"x" * 300}"]', f'[flag][a b="{"x" * 300}"]', f'[a b="{filler}"]',
              f'[{"i" * 65} b="1"]', f'[a b="1"][{"i" * 65} b="1"]', f'[{"i" * 65}]']
    server.send_lines(*(header + start + secret for start in starts), header + secret,
                      header + '[auth user="ann"] plain')
    assert account(server) == (1, 6, 6, 0) and out(server, "api.log") == ["plain"]


def test_damage_costs_only_the_records_after_it(server):
    server.start(taker(server))
    server.send_lines("poison one", "poison two", "good")
    account(server)
    server.stop()
    path = server.folder / "state/sinks/api.aside"
    os.truncate(path, path.stat().st_size - 1)
    assert "damaged" in refused(server, status=1).stderr
    server.start()
    server.wait_to_say("api.aside is damaged.*kept in")
    server.send_lines("poison three", "good")
    assert account(server) == (1, 1, 2, 0) and held(server) == ["poison one", "poison three"]


def test_the_command_names_what_is_wrong(server):
    server.start(taker(server))
    assert "api" in refused(server, sink="apo", status=1).stderr.partition("apo")[2]
    assert "no sink of that name" in refused(server, "--resend", sink="apo", status=1).stderr
    assert "only one of" in refused(server, "--resend", "--discard", status=2).stderr
    server.stop()
    assert "not running" in refused(server, "--resend", status=1).stderr


@pytest.mark.parametrize("key", ["match", "exclude"])
def test_a_record_on_which_a_filter_cannot_decide_is_neither_leaked_nor_lost(server, key):
    server.start(file_sink("some", f"{key} = {SLOW_PATTERN}"))
    server.send_lines(UNDECIDABLE, "a1", "b")
    assert account(server) == (1, 1, 1, 0)
    assert out(server, "some.log") == ["a1" if key == "match" else "b"]
    assert held(server, "some") == [UNDECIDABLE] and server.status()["losses"]["undecided"] == 1
    explained = logpond("explain", "-c", server.config, input=UNDECIDABLE).stdout
    assert "sink some: sets it aside" in explained

    refused(server, "--resend", sink="some")
    assert account(server) == (1, 2, 1, 0)
    server.reload(file_sink("some"))
    refused(server, "--resend", sink="some")
    assert account(server) == (2, 2, 0, 0) and out(server, "some.log")[1:] == [UNDECIDABLE]


def test_an_undecided_final_sink_keeps_a_record_from_those_that_would_take_it(server):
    server.start(file_sink("private", f"match = {SLOW_PATTERN}", "final = yes"), file_sink("rest"),
                 file_sink("other", "match = app = other"))
    server.send_lines(UNDECIDABLE)
    wait_until(server.is_caught_up)
    assert [sink["held_aside"] for sink in server.status()["sinks"]] == [1, 1, 0]
    assert out(server, "rest.log") == []


def test_kills_set_no_record_aside_twice_and_resend_none_twice(server):
    chance = random.Random(1)
    sent = []
    server.start(file_sink("some", f"exclude = {SLOW_PATTERN}"))
    for turn in range(8):
        sent += (texts := [f"{UNDECIDABLE}{turn}{number}" for number in range(5)])
        server.send_lines(*texts)
        wait_for(len(sent) - chance.randrange(5), held, server, "some")
        server.kill()
        server.start()
    wait_until(server.is_caught_up)
    assert held(server, "some") == sent
    server.reload(file_sink("some"))
    refused(server, "--resend", sink="some")
    wait_for(1, out, server, "some.log")
    server.kill()
    server.start()
    wait_until(server.is_caught_up)
    assert out(server, "some.log") == sent


def main_thread_rests(server):
    def switches():
        with open(f"/proc/{server.process.pid}/status") as status:
            return [line for line in status if "ctxt_switches" in line]

    before = switches()
    time.sleep(3.3)  # longer than the interval at which stalled sinks are sought
    return switches() == before


@pytest.mark.peers
def test_a_sink_that_makes_no_progress_is_stuck_unless_it_means_to_wait(server):
    os.mkfifo(server.folder / "pipe.log")
    with open(server.folder / "pipe.log", "r+b", buffering=0) as pipe:
        server.start(file_sink("pipe"), "[sink patient]\ntype = program\ncommand = true\nwait = 1h")
        wait_until(lambda: main_thread_rests(server), lambda: "the timer for stalls keeps running")
        server.send_lines("unread")
        server.wait_to_say('"pipe" is stuck.*confirmed nothing')
        assert [sink["state"] for sink in server.status()["sinks"]] == ["stuck", "ok"]
        assert pipe.read(100) == b"unread\n"
        wait_until(lambda: server.status()["healthy"])


def resend_in_outage(server):
    server.send_lines("poison", "good")
    assert account(server) == (1, 1, 1, 0)
    (server.folder / "down").touch()
    (server.folder / "bad").write_text("nothing\n")
    refused(server, "--resend")
    server.wait_to_say("is stuck.*status 65")


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_a_resend_waits_again_if_its_sink_leaves_and_returns(server, how):
    api = taker(server)
    server.start(api)
    resend_in_outage(server)
    getattr(server, how)(JSON_SINK)
    server.wait_to_say('"api" has left .* set aside.*logpond refused api')
    # A run of the old command may still be under way, so for that the outage goes on.
    server.reload(api.replace(f"take {BAD_DATA}", f"take {BAD_DATA} anyway"))
    server.send_lines("later")
    assert account(server)[2:] == (1, 0) and held(server) == ["poison"]
    refused(server, "--resend")
    assert account(server)[2:] == (0, 0) and out(server) == ["good", "later", "poison"]


def test_a_resend_is_delivered_or_counted_when_its_sink_skips(server):
    server.start(taker(server, BAD_DATA, "when-full = skip"), "[server]\nspool-size = 64K")
    resend_in_outage(server)
    server.send_lines(*(noise(1000, seed) for seed in range(300)))
    (server.folder / "down").unlink()
    delivered, _, waiting, skipped = account(server)
    assert delivered + waiting + skipped == 302 and delivered == len(out(server))
    assert server.status()["losses"]["skipped"] == skipped
    assert "poison" in out(server) + held(server)


def test_a_sink_with_no_room_to_set_aside_goes_on_once_its_destination_relents(server):
    server.start(taker(server), "[server]\nspool-size = 64K")
    server.send_lines(*numbered(6, "poison" + "x" * 1000), "good")
    server.wait_to_say("is stuck.*--resend or --discard")
    (server.folder / "bad").write_text("nothing\n")
    assert account(server) == (3, 4, 4, 0)


def test_a_record_that_is_given_up_is_counted_once_through_an_outage(server):
    server.start(taker(server, TRY_LATER, "when-full = skip", f"exclude = {SLOW_PATTERN}"),
                 "[server]\nspool-size = 64K")
    (server.folder / "down").touch()
    server.send_lines("good", *[UNDECIDABLE + "1" * 1000] * 6)
    wait_for(3, out, server, "tries")
    (server.folder / "down").unlink()
    assert account(server) == (1, 4, 4, 2) and server.status()["losses"]["skipped"] == 2


def test_a_program_that_hangs_is_stuck_from_its_first_timeout(server):
    server.start("[sink api]\ntype = program\ntimeout = 500ms\nwait = 200ms",
                 "command = sh -c 'echo run >>tries; exec sleep 60'")
    server.send_lines(*numbered(1000))
    wait_for(2, out, server, "tries")
    assert server.said("is stuck.*took too long") and not server.said("has recovered")
    server.kill()


def test_a_crash_just_after_a_resend_doubles_no_line(server):
    server.start(file_sink("some", f"exclude = {SLOW_PATTERN}"))
    server.send_lines("first", UNDECIDABLE)
    account(server)
    server.reload(file_sink("some"))
    server.send_lines("second")
    refused(server, "--resend", sink="some")
    server.send_lines("third")
    wait_until(lambda: not (server.folder / "state/sinks/some.aside").exists())
    server.send_lines("fourth")
    wait_for(5, out, server, "some.log")
    server.kill()
    server.start()
    account(server)
    assert out(server, "some.log") == ["first", "second", UNDECIDABLE, "third", "fourth"]


def test_check_refuses_set_aside_records_of_a_later_version(server):
    server.configure(taker(server))
    stamp = b"LOGPONDA\x63\0\0\0"
    (server.folder / "state/sinks").mkdir(parents=True)
    (server.folder / "state/sinks/api.aside").write_bytes(stamp + struct.pack("<I", crc32c(stamp)))
    assert "api.aside has format version 99" in logpond("check", "-c", server.config,
                                                        status=2).stderr


def test_a_record_delivered_out_of_turn_is_not_counted_as_skipped(server):
    server.start(taker(server, BAD_DATA, "when-full = skip"), "[server]\nspool-size = 64K")
    # The suspect fails as in an outage once a witness has gone through, so the sink stays put.
    (server.folder / "take").write_text(TAKER.replace(
        "cat >in.$$", f"if test -e out && ! test -e up; then exit {TRY_LATER}; fi\ncat >in.$$"))
    server.send_lines("poison", "witness")
    assert wait_for(1, out, server) == ["witness"]
    server.send_lines(*(noise(1000, seed) for seed in range(300)))
    (server.folder / "up").touch()
    # The suspect is set aside or skipped, whichever comes first.
    delivered, set_aside, _, skipped = account(server)
    assert delivered == len(out(server)) and delivered + set_aside + skipped == 302
