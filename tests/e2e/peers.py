"""Other people's programs, for the tests marked `peers`."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, TIMEOUT, as_lines, environment, read_lines, wait_until

ZONE = "Asia/Tokyo"  # rsyslog's


def find_program(name):
    program = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    assert program, f"{name} is missing; run `make deps-all`"
    return program


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def has_unread_bytes(port):
    """Whether the kernel holds any for a connection that was accepted on this port."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return any(local.endswith(f":{port:04X}") and int(queues.split(":")[1], 16)
               for _, local, _, _, queues, *_ in rows)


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

    def said(self):
        return "\n".join(read_lines(self.folder / "own.log"))

    def stop(self):
        self.process.terminate()
        assert self.process.wait(TIMEOUT) == 0
        (self.folder / "port").unlink(missing_ok=True)


def unpacked(path):
    """A program that `make check-peers` takes out of its package."""
    assert (BUILD / path).exists(), f"{path} is missing; run `make check-peers`"
    return BUILD / path


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(word) for word in command], env=environment(), **options)
    with process:
        try:
            yield process
        finally:
            process.kill()


def syslog_ng(folder, config):
    """Runs it with that configuration alone, and with all its own files in the folder."""
    (folder / "ng.conf").write_text(f"@version: current\n{config}")
    return running(unpacked("syslog-ng/run"), "--foreground", "--no-caps", "--stderr",
                   "-f", folder / "ng.conf", "-R", folder / "ng.persist", "-p", folder / "ng.pid",
                   "-c", folder / "ng.control")
