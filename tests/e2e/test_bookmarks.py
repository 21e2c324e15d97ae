"""Through any crash, a followed file's position agrees with the records that the sinks get."""

import pytest

from harness import as_lines, read_lines, wait_until
from machine import machine_in, needs_ordinary_build

pytestmark = needs_ordinary_build


@pytest.mark.parametrize("series", range(3))
def test_power_cuts_and_failed_syncs_lose_and_double_no_line(tmp_path, series):
    sent = []
    (tmp_path / "in").mkdir()
    with machine_in(tmp_path / "machine", f"bookmarks {series}") as machine:
        server, disk, random = machine.server, machine.disk, machine.random
        machine.logs_get_holes = False
        server.configure(f"""
            [server]
            spool-size = 256K
            [input main]
            listen = tcp://127.0.0.1:0
            [input files]
            files = {tmp_path}/in/*.log
            [sink all]
            type = file
            path = logs/all.log
            format = raw""")
        log = server.folder / "logs/all.log"
        for _ in range(5):
            for name in range(20):
                lines = [f"line {len(sent) + i} {'x' * 200}" for i in range(random.randint(1, 40))]
                with (tmp_path / f"in/{name}.log").open("ab") as file:
                    file.write(as_lines(lines))
                sent += lines
            fault = ({"kill": random.randint(1, 40)} if series else
                     {"fail": f"sync {random.randint(1, 4)}"})
            server.launch(env=disk.environment(only="*/spool/*", **fault))
            wait_until(lambda: server.process.poll() is not None or
                       server.said("is listening on") and len(read_lines(log)) >= len(sent) - 100)
            with disk.between_calls():
                server.process.kill()
                server.wait()
            disk.lose_power(machine.fate)
        server.start(env=disk.environment())
        wait_until(lambda: len(read_lines(log)) >= len(sent) and server.is_caught_up())
        server.stop()
        assert sorted(read_lines(log)) == sorted(sent)
