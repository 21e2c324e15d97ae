"""The syslog sink, with records that are too long for their receiver."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import (JSON_SINK, Server, logpond, messages, noise, numbered, read_lines,
                     wait_for, wait_until)
from peers import accepts, syslog_ng

peers = pytest.mark.peers

HEADER = "<14>1 2026-03-04T05:06:07.000000Z web1 app - - "
MARK = r"\[part (\d+)/(\d+) of record (\d+)\] "

# The last is short enough for rsyslog, until that escapes its tabs and newlines.
LONG = [noise(20_000), "é" * 150_000, "trace" + "\n\tat f" * 1200]


def relay(url, *lines):
    return "\n".join(["[sink relay]", "type = syslog", f"to = {url}", *lines])


def send(server, *texts, data="-"):
    frames = [f"{HEADER}{data} {text}".encode() for text in texts]
    server.send(b"".join(b"%d %s" % (len(frame), frame) for frame in frames))


def joined(texts):
    """Those of whole records, with a record's parts joined if all of them are there."""
    whole, parts = [], defaultdict(dict)
    for text in texts:
        if not (mark := re.match(MARK, text)):
            whole.append(text)
            continue
        number, count, record = map(int, mark.groups())
        parts[record][number] = text[mark.end():]
        if len(parts[record]) == count:
            whole.append("".join(piece for _, piece in sorted(parts[record].items())))
    return whole


def assert_all_arrive(server, read):
    sent = [text for index, long in enumerate(LONG) for text in [long, *numbered(20, index)]]
    send(server, *sent)
    assert sorted(wait_for(len(sent), lambda: joined(read()))) == sorted(sent)
    server.catch_up()
    assert server.status()["losses"]["split"] == len(LONG)
    assert not server.said("stuck")


@peers
@pytest.mark.parametrize("scheme", ["tcp", "tls", "udp", "relp", "unix"])
def test_rsyslog_on_its_default_limits_gets_all_of_each_record(server, rsyslog, ca, held_port,
                                                               scheme):
    port = held_port
    address, path = f'address="127.0.0.1" port="{port}"', rsyslog.folder / "log"
    listener = {
        "tcp": f'input(type="imtcp" {address}',
        "tls": f"""input(type="imtcp" {address} streamDriver.name="ossl" streamDriver.mode="1"
                   streamDriver.authMode="anon" streamDriver.CAFile="{ca.cert}"
                   streamDriver.CertFile="{server.folder}/server.pem"
                   streamDriver.KeyFile="{server.folder}/server.key" """,
        "udp": f'module(load="imudp") input(type="imudp" {address} rcvbufSize="4m"',
        "relp": f'module(load="imrelp") input(type="imrelp" {address}',
        "unix": f'module(load="imuxsock" sysSock.use="off") input(type="imuxsock" socket="{path}"'}
    rsyslog.start(f'action(type="omfile" file="{rsyslog.log}" template="brief")', inputs=f"""
        template(name="brief" type="string" string="%programname% %msg%\\n")
        {listener[scheme]} ruleset="test")""")
    wait_until({"udp": lambda: f":{port:04X} " in Path("/proc/net/udp").read_text(),
                "unix": path.exists}.get(scheme, lambda: accepts(port)))
    url = f"unix://{path}" if scheme == "unix" else f"{scheme}://127.0.0.1:{port}"
    server.start(relay(url, "ca = ca.pem" * (scheme == "tls")))
    start = "app  host=web1 " if scheme == "unix" else "app "
    assert_all_arrive(server, lambda: [
        line.partition(start)[2].replace("#012", "\n").replace("#011", "\t")
        for line in read_lines(rsyslog.log)])


@pytest.fixture
def ng(server, ca, held_port, request):
    """Gives a sink for a syslog-ng on its default limits, and a function to read its messages."""
    folder, scheme = server.folder, request.param
    tls = f'tls(cert-file("{folder}/server.pem") key-file("{folder}/server.key") peer-verify(no))'
    with syslog_ng(folder, f"""log {{
            source {{ syslog(ip("127.0.0.1") port({held_port}) transport("{scheme}")
                             {tls * (scheme == "tls")}); }};
            destination {{ file("{folder}/ng.log" template("$MESSAGE\\n.\\n")); }}; }};"""):
        wait_until(lambda: accepts(held_port))
        yield (relay(f"{scheme}://127.0.0.1:{held_port}", "ca = ca.pem" * (scheme == "tls")),
               lambda: "\n".join([*read_lines(folder / "ng.log"), ""]).split("\n.\n")[:-1])


@peers
@pytest.mark.parametrize("ng", ["tcp", "tls"], indirect=True)
def test_syslog_ng_on_its_default_limits_gets_all_of_each_record(server, ng):
    sink, read = ng
    server.start(sink)
    assert_all_arrive(server, read)


@peers
@pytest.mark.parametrize("ng", ["tcp", "tls"], indirect=True)
def test_a_record_that_makes_syslog_ng_hang_up_is_set_aside_alone(server, ng):
    sink, read = ng
    server.start(sink, "max-record = none")
    send(server, "first")
    wait_until(server.is_caught_up)
    send(server, *numbered(20, "before"), long := "x" * 70_000, *numbered(20, "after"))
    server.wait_to_say(r"is stuck.*the longest has 700\d\d bytes, so set max-record")
    wait_until(server.is_caught_up)
    assert wait_for(41, read) == ["first", *numbered(20, "before"), *numbered(20, "after")]
    assert server.status()["losses"]["refused"] == 1
    assert not server.said("TLS")

    server.reload(sink)
    logpond("refused", "-c", server.config, "relay", "--resend")
    assert wait_for(42, lambda: joined(read()))[-1] == long


@pytest.mark.parametrize("scheme, setting", [("relp", ""), ("tcp", "max-record = none")])
def test_another_logpond_gets_long_records_whole(server, tmp_path_factory, scheme, setting):
    central = Server(tmp_path_factory.mktemp("central"))
    central.start(JSON_SINK)
    try:
        server.start(relay(central.url().replace("tcp", scheme), setting))
        send(server, *LONG)
        assert messages(central.records(len(LONG))) == LONG
    finally:
        central.stop()


@pytest.mark.parametrize("format, data, header, rest", [
    ("rfc5424", '[a@1 b="c"]', HEADER + '[a@1 b="c"] ', ""),
    ("rfc5424", f'[a@1 b="{"c" * 3000}"]', HEADER + "- ", f'[a@1 b="{"c" * 3000}"] '),
    ("rfc3164", "-", "<14>Mar  4 05:06:07 web1 app: ", ""),
    ("raw", "-", HEADER + "- ", ""),
    ("{host} {message}!", "-", "web1 ", ""),
], ids=["rfc5424", "long-data", "rfc3164", "raw", "template"])
def test_each_part_has_the_header_and_fits(server, receiver, format, data, header, rest):
    peer = receiver("tcp")
    server.start(relay(peer.url, f"format = {format}", "framing = newline", "max-record = 1K"))
    send(server, text := "word € " * 500 + "end", data=data)
    wait_until(lambda: any(line.rstrip("!").endswith("end") for line in peer.lines()))
    lines = peer.lines()
    assert all(line.startswith(header + "[part ") and len(line.encode()) <= 1024 for line in lines)
    assert joined(line[len(header):] for line in lines) == [rest + text + "!" * ("!" in format)]


def test_lines_of_json_stay_whole(server, receiver):
    peer = receiver("tcp")
    server.start(relay(peer.url, "format = json"))
    send(server, *LONG)
    assert messages(map(json.loads, wait_for(len(LONG), peer.lines))) == LONG
