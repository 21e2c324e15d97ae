"""Other people's programs, for the tests marked `peers`."""

import os
import shutil
import socket
import subprocess

from harness import TIMEOUT, as_lines, environment, wait_until

ZONE = "Asia/Tokyo"  # rsyslog's


def find_program(name):
    program = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    assert program, f"{name} is missing; run `make deps-all`"
    return program


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Rsyslog:
    """It gets a folder and ports of its own, and none of the machine's inputs."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "out.log"
        self.process = None

    def start(self, rules, modules=(), inputs=""):
        """`rules` make the ruleset "test", which takes what send_lines sends."""
        config, port_file = self.folder / "rsyslog.conf", self.folder / "port"
        loads = " ".join(f'module(load="{name}")' for name in ["imtcp", *modules])
        config.write_text(f"""
            global(workDirectory="{self.folder}" processInternalMessages="on")
            {loads}
            input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="{port_file}"
                  ruleset="test")
            {inputs}
            ruleset(name="test") {{ {rules} }}
            action(type="omfile" file="{self.folder}/own.log")
        """)
        self.process = subprocess.Popen(
            [find_program("rsyslogd"), "-n", "-f", config, "-i", self.folder / "pid"],
            env=environment(TZ=ZONE))
        self.port = int(wait_until(lambda: port_file.exists() and port_file.read_text()))
        wait_until(lambda: accepts(self.port))

    def send_lines(self, *lines):
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT) as client:
            client.sendall(as_lines(lines))
