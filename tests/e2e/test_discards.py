"""Records that the admin has discarded do not come back after a power cut."""

from harness import logpond, wait_until
from machine import machine_in, needs_ordinary_build
from test_refusals import SLOW_PATTERN, UNDECIDABLE, held, refused

pytestmark = needs_ordinary_build

STUCK = "[sink api]\ntype = program\ncommand = sh -c 'exit 75'\nwait = 1ms\n"


def cut_power(machine):
    with machine.disk.between_calls():
        machine.server.kill()
    machine.disk.lose_power()


def test_records_that_were_set_aside(tmp_path):
    with machine_in(tmp_path / "machine", "discard") as machine:
        server = machine.server
        server.start(f"[sink api]\ntype = discard\nexclude = {SLOW_PATTERN}",
                     env=machine.disk.environment())
        server.send_lines(UNDECIDABLE)
        wait_until(lambda: server.status()["sinks"][0]["held_aside"])
        refused(server, "--discard")
        cut_power(machine)
        assert held(server) == []


def test_the_backlog_of_a_removed_sink(tmp_path):
    with machine_in(tmp_path / "machine", "forget") as machine:
        server, other = machine.server, "[sink other]\ntype = discard"
        server.start(STUCK, other, env=machine.disk.environment())
        server.send_lines("waiting")
        server.stop()
        server.start(other, env=machine.disk.environment())
        assert "1 record" in logpond("forget", "-c", server.config, "api").stdout
        cut_power(machine)
        server.start()
        assert [sink["name"] for sink in server.status()["sinks"]] == ["other"]
