"""A running `logpond tail`."""

import re
import subprocess

from harness import LOGPOND, environment, read_lines, wait_for, wait_until


def tail_threads(server):
    """How many tails the server is serving."""
    return server.read_threads("comm").count("tail\n")


class Tail:
    def __init__(self, server, folder, *arguments, format="{message}", stdout=None, env=None):
        self.stdout = folder / "stdout"
        self.stderr = folder / "stderr"
        command = [LOGPOND, "tail", "-c", server.config, *(["--format", format] if format else []),
                   *map(str, arguments)]
        with self.stdout.open("wb") as out, self.stderr.open("wb") as err:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stdout or out,
                                            stderr=err, env=environment(**env or {}))

    def wait_to_be_served(self, server, others):
        wait_until(lambda: tail_threads(server) > others or self.process.poll() is not None)
        assert self.process.poll() is None, self.said()

    def lines(self, count=0):
        return wait_for(count, read_lines, self.stdout)

    def said(self):
        return read_lines(self.stderr)

    def missed(self):
        return sum(map(int, re.findall(r"missed (\d+) record", self.stderr.read_text())))

    def close(self):
        self.process.kill()
        self.process.wait()
