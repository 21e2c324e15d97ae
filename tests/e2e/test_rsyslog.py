"""logpond beside a real rsyslog, over plain TCP."""

import pytest

from harness import JSON_SINK, messages, numbered, pick, read_lines, wait_for
from peers import ZONE

pytestmark = pytest.mark.peers

RECORD = "<36>1 2026-03-04T14:06:07.089000+09:00 web1 sshd 42 - - "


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
    assert ours[4] == theirs[4].replace("[42] ", "[42]: ")
    # It also drops structured data.
    assert ours[5:] == [theirs[5].replace("[42] ", '[42]: [order@1 id="7"] ')]
