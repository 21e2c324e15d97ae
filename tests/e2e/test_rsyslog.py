"""logpond beside a real rsyslog, which gets a folder and a port of its own and no other input."""

import os
import shutil
import socket
import subprocess

import pytest

from harness import (JSON_SINK, TIMEOUT, as_lines, environment, messages, numbered, pick,
                     read_lines, wait_for, wait_until)

pytestmark = pytest.mark.peers

ZONE = "Asia/Tokyo"
RECORD = "<36>1 2026-03-04T14:06:07.089000+09:00 web1 sshd 42 - - "


class Rsyslog:
    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "out.log"
        self.process = None

    def start(self, rules):
        program = shutil.which("rsyslogd", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        assert program, "rsyslogd is missing; run `make deps-all`"
        config, port_file = self.folder / "rsyslog.conf", self.folder / "port"
        config.write_text(f"""
            global(workDirectory="{self.folder}" processInternalMessages="on")
            module(load="imtcp")
            input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="{port_file}"
                  ruleset="test")
            ruleset(name="test") {{ {rules} }}
            action(type="omfile" file="{self.folder}/own.log")
        """)
        self.process = subprocess.Popen([program, "-n", "-f", config, "-i", self.folder / "pid"],
                                        env=environment(TZ=ZONE))
        self.port = int(wait_until(lambda: port_file.exists() and port_file.read_text()))
        wait_until(self._accepts)

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def send_lines(self, *lines):
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT) as client:
            client.sendall(as_lines(lines))


@pytest.fixture
def rsyslog(tmp_path_factory):
    peer = Rsyslog(tmp_path_factory.mktemp("rsyslog"))
    yield peer
    if peer.process:
        peer.process.kill()
        peer.process.wait()


@pytest.mark.parametrize("template", ["RSYSLOG_TraditionalForwardFormat", "RSYSLOG_ForwardFormat",
                                      "RSYSLOG_SyslogProtocol23Format"])
@pytest.mark.parametrize("framing", ["traditional", "octet-counted"])
def test_a_forwarding_rsyslog_is_understood(server, rsyslog, framing, template):
    server.start(JSON_SINK, env={"TZ": ZONE})
    rsyslog.start(f'action(type="omfwd" target="127.0.0.1" port="{server.port()}" protocol="tcp" '
                  f'tcp_framing="{framing}" template="{template}")')
    sent = numbered(500)
    rsyslog.send_lines(*(RECORD + text for text in sent))
    records = server.records(len(sent))
    assert sorted(messages(records)) == sorted(sent)  # rsyslog's workers may reorder them
    assert {pick(record, "facility", "severity", "host", "app", "pid") for record in records} == {
        ("auth", "warning", "web1", "sshd", "42")}
    assert "-03-04T05:06:07." in records[0]["time"]


@pytest.mark.parametrize("framing", ["newline", "octet-counted"])
def test_rsyslog_understands_the_syslog_sink(server, rsyslog, framing):
    rsyslog.start(f'action(type="omfile" file="{rsyslog.log}" '
                  'template="RSYSLOG_SyslogProtocol23Format")')
    server.start(f"[sink relay]\ntype = syslog\nto = tcp://127.0.0.1:{rsyslog.port}",
                 f"framing = {framing}")
    sent = [f'<36>1 2026-03-04T05:06:07.089000Z web1 sshd 42 LOGIN [who@1 user="ann"] {text}'
            for text in numbered(500)]
    server.send_lines(*sent)
    assert sorted(wait_for(len(sent), read_lines, rsyslog.log)) == sorted(sent)


def test_the_text_format_is_the_line_that_rsyslog_writes(server, rsyslog):
    time = "2026-03-04T14:06:07.089000+09:00"
    sent = [f"<36>{time} web1 sshd[42]: Accepted publickey for ann",
            f"<6>{time} web1 kernel: [ 1.5] eth0: link up",
            f"<22>{time} mail.example.org postfix/smtpd[7]: connect from unknown[192.0.2.1]",
            f"<13>{time} web1 app:   indented, and żółć",
            f"<36>1 {time} web1 sshd 42 - - hello",
            f'<36>1 {time} web1 shop 42 SALE [order@1 id="7"] paid']
    rsyslog.start(f'action(type="omfile" file="{rsyslog.log}")')
    server.start("[sink text]\ntype = file\npath = text.log", env={"TZ": ZONE})
    rsyslog.send_lines(*sent)
    server.send_lines(*sent)
    ours = wait_for(len(sent), read_lines, server.folder / "text.log")
    theirs = wait_for(len(sent), read_lines, rsyslog.log)
    assert ours[:4] == theirs[:4]
    # rsyslog leaves the colon out after an RFC 5424 tag. Ours is the same for every sender.
    assert ours[4:] == [line.replace("[42] ", "[42]: ") for line in theirs[4:]]
