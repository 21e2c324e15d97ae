"""status, reload and forget."""

import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from certificates import make_ca, make_certificate
from harness import (JSON_SINK, TIMEOUT, as_lines, logpond, messages, numbered, pick, read_json,
                     read_lines, run, wait_for, wait_until)
from test_transports import connect_tls, tls_input


def file_sink(name, *lines):
    return "\n".join([f"[sink {name}]", "type = file", f"path = {name}.log", "format = {message}",
                      *lines])


def relay(peer):
    return f"[sink relay]\ntype = syslog\nto = {peer.url}\nformat = {{message}}"


def test_the_figures_add_up(server, receiver):
    peer = receiver("tcp", listening=False)
    server.start(file_sink("all"), file_sink("some", "match = message = *7"), relay(peer), """
        [input main]
        listen = tcp://127.0.0.1:0 udp://127.0.0.1:0
        max-record = 100
        [input idle]
        listen = tcp://127.0.0.1:0""")
    server.send_lines(*numbered(1000), "x" * 200)
    server.send_datagram(b"by datagram")

    def settled():
        status = server.status()
        assert status["received"] == sum(one["records"] for one in status["inputs"])
        assert status["received"] == status["spool"]["records"] + status["held"]
        for sink in status["sinks"]:
            assert sink["offered"] == status["spool"]["records"] and sink["skipped"] == 0
            assert sink["offered"] == sink["delivered"] + sink["filtered"] + sink["backlog"]
        backlogs = [sink["backlog"] for sink in status["sinks"]]
        return backlogs == [0, 0, 1002] and status["sinks"][2]["state"] == "stuck" and status

    status = wait_until(settled)
    everything, some, stuck = status["sinks"]
    assert everything["delivered"] == len(read_lines(server.folder / "all.log")) == 1002
    assert some["delivered"] == len(read_lines(server.folder / "some.log")) == 100
    assert pick(stuck, "state", "delivered") == ("stuck", 0) and "refused" in stuck["last_error"]
    assert stuck["oldest_waiting_seconds"] > 0 and not status["healthy"]
    assert status["losses"]["oversize"] == 1
    assert [pick(one, "name", "last_heard") for one in status["inputs"]][1] == ("idle", None)
    assert [pick(one, "peer", "records") for one in status["senders"]] == [("127.0.0.1", 1002)]
    assert "STUCK" in logpond("status", "-c", server.config, status=1).stdout

    peer.listen()
    wait_until(lambda: server.status()["sinks"][2]["delivered"] == 1002)
    wait_until(lambda: server.status()["healthy"])
    assert "healthy" in logpond("status", "-c", server.config).stdout


def test_status_fails_when_the_server_is_down(server):
    server.start(JSON_SINK)
    assert (server.folder / "state/control.sock").stat().st_mode & 0o777 == 0o660
    server.kill()
    assert "not running" in logpond("status", "-c", server.config, status=1).stderr


def test_the_table_of_senders_is_bounded_and_shows_the_silent(server):
    server.start("[sink all]\ntype = discard")
    address = server.address("udp")
    for start in range(0, 4400, 200):
        for number in range(start, start + 200):
            with socket.socket(type=socket.SOCK_DGRAM) as client:
                client.bind((f"127.1.{number // 250}.{number % 250 + 1}", 0))
                client.sendto(b"hello", address)
        wait_until(lambda: server.status()["received"] == start + 200)
    assert len(server.status()["senders"]) == 4096
    assert "silent longest" in logpond("status", "-c", server.config).stdout


def test_a_reload_keeps_a_connection_in_the_middle_of_a_frame(server):
    server.start(file_sink("old"))
    with server.connect() as client:
        client.sendall(b"before\nhalf ")
        wait_for(1, read_lines, server.folder / "old.log")
        server.reload(file_sink("new"))
        client.sendall(b"and half\n")
        assert wait_for(1, read_lines, server.folder / "new.log") == ["half and half"]
    assert read_lines(server.folder / "old.log") == ["before"]


def test_reloads_under_load_lose_and_double_nothing(server):
    """Each reload moves every record to the other sink, so each must be in exactly one."""
    def routing(final):
        return file_sink("a", "final = yes", "" if final else "match = nothing"), file_sink("b")

    server.start(*routing(True))
    sent = []

    def more_lines():
        sent.extend(lines := [str(len(sent) + number) for number in range(50)])
        return as_lines(lines)

    with server.connect() as client, ThreadPoolExecutor() as pool:
        for turn in range(10):
            server.send(more_lines())  # so that each routing is sure to get some
            reload = pool.submit(server.reload, *routing(turn % 2))
            while not wait([reload], 0.0002).done:
                client.sendall(more_lines())
            reload.result()
    wait_until(lambda: sum(sink["delivered"] for sink in server.status()["sinks"]) >= len(sent))
    server.stop()
    a, b = (read_lines(server.folder / f"{name}.log") for name in "ab")
    assert a and b and sorted(a + b, key=int) == sent


@pytest.mark.parametrize("mistake, message, status", [
    ("colour = red", r"logpond.ini:5: unknown key", 2),
    ("[sink bad]\ntype = file\npath = logpond.ini/x", "a file is in the way", 1),
    ("[input busy]\nlisten = tcp://127.0.0.1:{busy}", "address already in use", 1),
    ("[server]\nreactors = 63", "reactors needs a restart", 1)])
def test_a_bad_file_leaves_the_server_as_it_was(server, mistake, message, status):
    server.start(JSON_SINK)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        server.configure(file_sink("new"), mistake.format(busy=busy.getsockname()[1]))
        assert message in logpond("reload", "-c", server.config, status=status).stderr
    server.send_lines("still")
    assert messages(server.records(1)) == ["still"]
    assert [sink["name"] for sink in server.status()["sinks"]] == ["json"]


def test_a_new_state_dir_is_named_as_needing_a_restart(server):
    server.start(JSON_SINK)
    server.config.write_text(server.config.read_text().replace("= state", "= elsewhere"))
    assert "state-dir needs a restart" in logpond("reload", "-c", server.config, status=1).stderr
    server.process.send_signal(signal.SIGHUP)
    server.wait_to_say(r"logpond.ini:\d+: a change of state-dir needs a restart")


def test_a_reload_moves_a_port_to_another_address(server, held_port):
    server.start(JSON_SINK, f"[input main]\nlisten = tcp://127.0.0.1:{held_port}")
    with server.connect() as old:
        wait_until(lambda: server.status()["inputs"][0]["connections"])
        server.reload(JSON_SINK, f"[input wide]\nlisten = tcp://127.0.0.2:{held_port}")
        with socket.create_connection(("127.0.0.2", held_port), TIMEOUT) as new:
            new.sendall(b"new\n")
        assert pick(server.records(1)[0], "input", "message") == ("wide", "new")
        assert old.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        server.connect()


def test_a_reload_widens_loopback_to_every_address_in_a_network_of_its_own(server):
    isolated = ["unshare", "-rn", "sh", "-c", 'exec "$@"', "-"]
    try:
        run(*isolated, "true")
    except AssertionError:
        pytest.skip("network namespaces are not allowed here")
    server.start(JSON_SINK, "[input main]\nlisten = tcp://0.0.0.0:514 udp://0.0.0.0:514",
                 prefix=isolated)
    server.reload(JSON_SINK, "[input main]\nlisten = tcp://[::]:514 udp://[::]:514")
    assert server.status()["inputs"][0]["listen"] == ["tcp://[::]:514", "udp://[::]:514"]


def test_a_reload_changes_certificates_and_keeps_tls_connections(server, ca):
    server.start(JSON_SINK, tls_input())
    with connect_tls(server, ca) as old:
        other = make_ca(server.folder, "other")
        make_certificate(server.folder, "server", other)
        server.reload()
        with connect_tls(server, other) as new:
            new.sendall(b"new\n")
        old.sendall(b"old\n")
        assert sorted(messages(server.records(2))) == ["new", "old"]


def test_a_reload_cures_a_stuck_sink_and_its_backlog_follows(server, receiver):
    server.start(relay(receiver("tcp", listening=False)))
    server.send_lines(*numbered(100))
    server.wait_to_say("is stuck")
    peer = receiver("tcp")
    server.reload(relay(peer))
    assert wait_for(100, peer.lines) == numbered(100)
    server.wait_to_say("has recovered")


@pytest.mark.parametrize("running", [True, False])
def test_a_removed_sinks_backlog_stays_until_it_is_forgotten(server, receiver, running):
    server.start(relay(receiver("tcp", listening=False)), JSON_SINK)
    server.send_lines(*numbered(100))
    server.wait_to_say("is stuck")
    assert "in use" in logpond("forget", "-c", server.config, "relay", status=1).stderr
    server.reload(JSON_SINK)
    server.wait_to_say('"relay" has left.* 100 records.*logpond forget relay')
    server.send_lines("later")
    server.records(101)
    server.restart()
    removed = server.status()["sinks"][1]
    assert pick(removed, "name", "state", "backlog") == ("relay", "removed", 100)
    if not running:
        server.stop()
    assert "100 records" in logpond("forget", "-c", server.config, "relay").stdout
    assert "no removed sink" in logpond("forget", "-c", server.config, "relay", status=1).stderr
    if running:
        server.stop()
    server.start()
    assert len(server.status()["sinks"]) == 1 and not server.said("has left")
    assert len(read_json(server.folder / "records.json")) == 101


@pytest.mark.parametrize("reactors", [1, 4])
def test_each_connection_keeps_its_order_on_any_number_of_reactors(server, reactors):
    server.start(JSON_SINK, f"[server]\nreactors = {reactors}")
    clients = [server.connect() for _ in range(70)]
    for turn in range(20):
        for number, client in enumerate(clients):
            client.sendall(as_lines(f"{number} {turn * 10 + step}" for step in range(10)))
    status = wait_until(lambda: (now := server.status())["received"] == 14_000 and now)
    assert pick(status, "reactors") + pick(status["inputs"][0], "connections") == (reactors, 70)
    server.finish()
    seen = {}
    for number, step in map(str.split, messages(server.records())):
        seen.setdefault(number, []).append(int(step))
    assert list(seen.values()) == [list(range(200))] * 70
    for client in clients:
        client.close()


def test_json_status_is_one_line(server):
    server.start(JSON_SINK)
    [line] = logpond("status", "--json", "-c", server.config).stdout.splitlines()
    assert json.loads(line)["pid"] == server.process.pid


def test_reactors_are_as_many_as_the_cpus_allowed(server):
    allowed = sorted(os.sched_getaffinity(0))
    for cpus in (allowed[:1], allowed[:2]):
        server.start(JSON_SINK, prefix=["taskset", "-c", ",".join(map(str, cpus))])
        assert server.status()["reactors"] == len(cpus)
        server.stop()
