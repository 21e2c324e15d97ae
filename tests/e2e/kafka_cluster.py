"""librdkafka's mock cluster, driven through tests/kafka/mock_cluster.c and read with kcat."""

import json
import signal
import subprocess

import pytest

from harness import BUILD, LOGPOND, TIMEOUT, freeze, run
from peers import find_program

BROKERS = (1, 2, 3)


def skip_unless_usable():
    if "#define HAVE_KAFKA" not in (BUILD / "build_config.h").read_text():
        pytest.skip("built with --without-kafka")
    if b"__tsan_init" in LOGPOND.read_bytes():
        pytest.skip("ThreadSanitizer crashes in the C11 threads that librdkafka starts")


class KafkaCluster:
    """It has the topic `logs`, with one partition on each broker."""

    def __enter__(self):
        skip_unless_usable()
        self.process = subprocess.Popen([BUILD / "tests/kafka/mock_cluster"], text=True, bufsize=1,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.brokers = self.process.stdout.readline().strip()
        self.command(f"topic logs {len(BROKERS)}")
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate(timeout=TIMEOUT)

    def settings(self):
        return f"type = kafka\nbrokers = {self.brokers}\ntopic = logs"

    def command(self, line):
        print(line, file=self.process.stdin)
        assert self.process.stdout.readline() == "ok\n"

    def go_down(self):
        for broker in BROKERS:
            self.command(f"down {broker}")

    def come_up(self):
        for broker in BROKERS:
            self.command(f"up {broker}")

    def hang(self):
        freeze(self.process)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def read(self):
        """kcat's account of each message. Those of one partition are in order."""
        result = run(find_program("kcat"), "-F", "/dev/null", "-b", self.brokers, "-t", "logs",
                     "-C", "-e", "-q", "-J", "-X", "fetch.wait.max.ms=10")
        return [json.loads(line) for line in result.stdout.split("\n")[:-1]]

    def values(self):
        return [message["payload"] for message in self.read()]
