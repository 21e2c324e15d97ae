"""What the spool promises: isolation, back pressure, and stops that lose and repeat nothing."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import (JSON_SINK, as_lines, freeze, logpond, messages, noise, numbered, read_lines,
                     read_rows, size_of, wait_for, wait_until)

LOCAL_SINKS = """
    [sink file]
    type = file
    path = all.log
    format = {message}
    [sink database]
    type = sqlite
    path = all.db
    [sink terminal]
    type = terminal
    format = {message}
"""

either_signal = pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT],
                                        ids=lambda how: how.name)


def relay_to(peer):
    return f"[sink relay]\ntype = syslog\nto = {peer.url}\nformat = {{message}}"


def assert_each_sink_holds(sent, server, peer):
    assert read_lines(server.folder / "all.log") == sent
    assert messages(read_rows(server.folder / "all.db")) == sent
    assert read_lines(server.stdout) == sent
    assert wait_for(len(sent), peer.lines) == sent


def open_sinks(server):
    """So that a stop's few seconds need not cover the syncs of a first start."""
    server.send_lines("first")
    server.catch_up()


def test_a_full_spool_stops_the_reading_until_it_has_room(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start("[server]\nspool-size = 256K", relay_to(peer), JSON_SINK)
    sent = [noise(200, number) for number in range(8000)]
    server.wait_to_say('"relay" is stuck')
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(server.send_lines, *sent)
        server.wait_to_say('reading has stopped.*the spool is full; sink "relay"')
        assert not sending.done()
        assert size_of((server.folder / "state/spool").iterdir()) < 2 * 256 * 1024
        peer.listen()
        sending.result()
    server.wait_to_say("reading goes on")
    assert wait_for(len(sent), peer.lines) == sent
    assert messages(server.records(len(sent))) == sent


def test_a_second_server_is_refused_the_spool(server):
    server.start(JSON_SINK)
    refusal = logpond("serve", "-c", server.config, status=1).stderr
    assert f"another logpond is using {server.folder}/state" in refusal
    assert "its own state-dir" in refusal
    server.send_lines("unharmed")
    assert messages(server.records(1)) == ["unharmed"]


@either_signal
def test_a_stop_takes_in_what_senders_have_written(server, receiver, how):
    peer = receiver("tcp")
    server.start(LOCAL_SINKS, relay_to(peer))
    open_sinks(server)
    sent = ["first", *numbered(2000)]
    # Frozen, it meets the signal with the connection not even accepted.
    freeze(server.process)
    with server.connect() as client:
        client.sendall(as_lines(sent[1:]))
        server.process.send_signal(how)
        server.stop(signal.SIGCONT)
    assert_each_sink_holds(sent, server, peer)

    server.start()
    server.send_lines("later")
    server.finish()
    assert_each_sink_holds([*sent, "later"], server, peer)


def test_a_stop_takes_in_waiting_datagrams(server):
    server.start(JSON_SINK)
    open_sinks(server)
    freeze(server.process)
    for text in numbered(100):
        server.send_datagram(text.encode())
    server.process.terminate()
    server.stop(signal.SIGCONT)
    assert messages(server.records()) == ["first", *numbered(100)]


@either_signal
def test_stops_in_mid_delivery_lose_and_repeat_nothing(server, receiver, how):
    peer = receiver("tcp")
    sent = []
    for start in range(3):
        server.start(LOCAL_SINKS, relay_to(peer))
        with server.connect() as client:
            sent += numbered(5000, f"start {start}")
            client.sendall(as_lines(sent[-5000:]))
        server.stop(how)
    server.start()
    server.finish()
    assert_each_sink_holds(sent, server, peer)


def test_after_a_kill_files_and_databases_hold_each_record_once(server, receiver):
    peer = receiver("tcp", listening=False)
    sent = []
    for start in range(3):
        server.start(LOCAL_SINKS, relay_to(peer))
        sent += numbered(5000, f"start {start}")
        server.send_lines(*sent[-5000:])
        wait_until(lambda: sent[-1] in read_lines(server.stdout))  # so all are in the spool
        server.kill()
    peer.listen()
    server.start()
    server.finish()
    assert read_lines(server.folder / "all.log") == sent
    assert messages(read_rows(server.folder / "all.db")) == sent
    assert wait_for(len(sent), peer.lines) == sent


def test_a_new_sink_starts_at_the_newest_record(server):
    server.start(LOCAL_SINKS)
    server.send_lines("before")
    server.restart(LOCAL_SINKS, JSON_SINK)
    server.send_lines("after")
    server.finish()
    assert messages(server.records()) == ["after"]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_listen_prints_records_and_leaves_nothing_behind(server, end):
    homes = dict.fromkeys(["HOME", "TMPDIR", "XDG_STATE_HOME", "STATE_DIRECTORY"], server.folder)
    server.start(arguments=["--listen", "tcp://127.0.0.1:0", "--listen", "udp://127.0.0.1:0"],
                 env=homes)
    server.send_lines("stream")
    server.send_datagram(b"datagram")
    lines = wait_for(2, read_lines, server.stdout)
    assert [line.split()[-1] for line in lines] == ["stream", "datagram"]
    getattr(server, end)()
    assert set(server.folder.iterdir()) == {server.stdout, server.stderr}


def context_switches(server):
    return sum(int(line.split()[1]) for status in server.read_threads("status")
               for line in status.splitlines() if "ctxt_switches" in line)


def test_an_idle_server_makes_no_wake_ups(server, receiver):
    peer = receiver("tcp")
    server.start(LOCAL_SINKS, relay_to(peer), "[sink run]\ntype = program\ncommand = true",
                 "[sink device]\ntype = file\npath = /dev/null")
    if "libtsan" in Path(f"/proc/{server.process.pid}/maps").read_text():
        pytest.skip("ThreadSanitizer has a thread of its own, which wakes")

    def sleeps_on():
        before = context_switches(server)
        time.sleep(1.2)  # longer than any delay before a sync or a commit
        return context_switches(server) == before

    with server.connect() as client:
        client.sendall(b"only\n")
        wait_for(1, peer.lines)
        assert wait_until(sleeps_on, lambda: "it keeps waking")
