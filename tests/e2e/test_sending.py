"""`logpond send` and the syslog sink, over TLS and RELP."""

import json
import os
import random
import signal
import subprocess
from types import SimpleNamespace

import pytest

from certificates import make_ca, make_certificate
from harness import (JSON_SINK, LOGPOND, TIMEOUT, Server, as_lines, environment, logpond, messages,
                     numbered, pick, read_lines, wait_until)
from stream_peer import StreamPeer

WINDOW = 1024
SCHEMES = ["tcp", "udp", "unix", "tls", "relp", "relp+tls"]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    ca = make_ca(folder, "ca")
    return SimpleNamespace(
        ca=ca, good=make_certificate(folder, "good", ca),
        misnamed=make_certificate(folder, "misnamed", ca, hosts=["other.example.org"]),
        expired=make_certificate(folder, "expired", ca, expired=True),
        stranger=make_certificate(folder, "stranger", make_ca(folder, "other")))


@pytest.fixture
def peer():
    with StreamPeer() as peer:
        yield peer


@pytest.fixture
def central(tmp_path_factory):
    """A second server, to send to."""
    central = Server(tmp_path_factory.mktemp("central"))
    yield central
    if central.process:
        central.stop()


@pytest.fixture
def shipper(tmp_path):
    """Starts `logpond send` with its standard input held open."""
    started = []

    def start(*arguments):
        stderr = tmp_path / "shipper.err"
        with stderr.open("wb") as err:
            process = subprocess.Popen([LOGPOND, "send", *map(str, arguments)], bufsize=0,
                                       stdin=subprocess.PIPE, stderr=err, env=environment())
        process.said = lambda: read_lines(stderr)
        started.append(process)
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stdin.close()


def inputs(certificate, ca=None):
    return "\n".join(["[input main]",
                      "listen = tcp://127.0.0.1:0 udp://127.0.0.1:0 tls://127.0.0.1:0 unix://log",
                      f"cert = {certificate.cert}", f"key = {certificate.key}",
                      f"ca = {ca.cert}" if ca else ""])


def url_of(server, scheme):
    listener = {"relp": "tcp", "relp+tls": "tls"}.get(scheme, scheme)
    return server.url(listener).replace(listener, scheme, 1)


def tls_options(pki, certificate=None):
    own = ["--cert", certificate.cert, "--key", certificate.key] if certificate else []
    return ["--ca", pki.ca.cert, *own]


def relay(*urls, ca=None, certificate=None):
    return "\n".join(["[sink relay]", "type = syslog", f"to = {' '.join(urls)}",
                      f"ca = {ca.cert}" if ca else "",
                      f"cert = {certificate.cert}\nkey = {certificate.key}" if certificate else ""])


def start_on_a_fixed_port(server, port):
    """Gives a RELP address that is still right after a restart."""
    server.start(f"[input main]\nlisten = tcp://127.0.0.1:{port}", JSON_SINK)
    return url_of(server, "relp")


def first_copies(server):
    return list(dict.fromkeys(messages(server.records())))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_send_speaks_every_transport(server, pki, scheme):
    server.start(inputs(pki.good, pki.ca), JSON_SINK)
    options = tls_options(pki, pki.good) if "tls" in scheme else []
    options += [] if "relp" in scheme else ["--max-record", "none"]
    sent = numbered(20 if scheme == "udp" else 5000) + ["x" * 60_000]
    logpond("send", "--to", url_of(server, scheme), *options, input=as_lines(sent).decode())
    assert messages(server.records(len(sent))) == sent
    logpond("send", "--to", url_of(server, scheme), *options, "two\nlines")
    assert messages(server.records(len(sent) + 1))[len(sent):] == ["two\nlines"]


@pytest.mark.parametrize("scheme", ["tls", "relp+tls"])
@pytest.mark.parametrize("kind, cause", [("misnamed", "mismatch"), ("expired", "expired"),
                                         ("stranger", "issuer")])
def test_send_verifies_the_server(server, pki, scheme, kind, cause):
    server.start(inputs(getattr(pki, kind)), JSON_SINK)
    result = logpond("send", "--to", url_of(server, scheme), *tls_options(pki), "secret", status=1)
    assert cause in result.stderr


@pytest.mark.parametrize("scheme", ["tls", "relp+tls"])
@pytest.mark.parametrize("kind", [None, "stranger"])
def test_send_fails_if_its_certificate_is_refused(server, pki, scheme, kind):
    server.start(inputs(pki.good, pki.ca), JSON_SINK)
    options = tls_options(pki, kind and getattr(pki, kind))
    result = logpond("send", "--to", url_of(server, scheme), *options, "refused", status=1)
    assert "cert and key that the receiver accepts" in result.stderr
    assert "1 record was not" in result.stderr


def test_a_sink_confirms_nothing_before_a_slow_verdict_on_its_certificate(server, peer, pki):
    server.start(relay(peer.url("tls"), ca=pki.ca, certificate=pki.stranger))
    server.send_lines("precious")
    connection, judge = peer.accept_slow_tls(pki.good, pki.ca)
    connection.sendall(judge(b"".join(iter(lambda: connection.recv(1 << 16), b""))))
    server.wait_to_say("is stuck.*unknown ca")
    peer.close()
    server.stop()
    assert server.said("is 1 records? behind")


def test_send_fails_if_the_server_does_not_allow_it(server):
    server.start("[input main]\nlisten = tcp://127.0.0.1:0\nallow = 192.0.2.1", JSON_SINK)
    url = url_of(server, "relp")
    assert "1 record was not acknowledged" in logpond("send", "--to", url, "no", status=1).stderr


@pytest.mark.parametrize("options, advice", [(["--ca", "ca.pem"], "not encrypted"),
                                             (["--timeout", "0s"], "no time")])
def test_send_refuses_options_that_cannot_work(peer, options, advice):
    assert advice in logpond("send", "--to", peer.url("tcp"), *options, "x", status=2).stderr


def test_send_picks_an_input_that_it_can_reach_and_prefers_relp(server, peer, shipper):
    server.configure(f"[input any]\nlisten = tcp://127.0.0.1:0 {peer.url('udp')}",
                     f"[input far]\nlisten = tcp://[::1]:{peer.listener.getsockname()[1]}",
                     "allow = 192.0.2.0/24",
                     f"[input near]\nlisten = {peer.url('tcp').replace('127.0.0.1', '0.0.0.0')}")
    shipper("-c", server.config, "found")
    assert peer.accept_relp().take(1) == {2: "found"}


def test_send_splits_a_line_into_more_parts_than_are_ever_on_their_way(server):
    server.start(JSON_SINK)
    line = "0123456789" * 100_000
    result = logpond("send", "--to", url_of(server, "relp"), "--max-record", "1K",
                     input=f"before\n{line}\nafter\n")
    assert "raise --max-record" in result.stderr
    wait_until(lambda: messages(server.records())[-1:] == ["after"])
    first, *parts, _ = messages(server.records())
    assert first == "before" and len(parts) > 1024
    assert "".join(part.split(" of record 2] ")[1] for part in parts) == line
    assert "too small" in logpond("send", "--max-record", "10", "x", status=2).stderr


def test_input_that_has_ended_is_not_held_for_a_dead_port(receiver):
    url = receiver("tcp", listening=False).url.replace("tcp", "relp")
    result = logpond("send", "--to", url, input="one\ntwo\n", status=1)
    assert "connection refused" in result.stderr
    assert "2 records were not acknowledged\n" in result.stderr


def test_send_fills_its_window_and_resends_while_its_input_is_idle(peer, shipper):
    process = shipper("--to", peer.url("relp"))
    sent = numbered(WINDOW)
    process.stdin.write(as_lines(sent))
    with peer.accept_relp() as session:
        frames = session.take(WINDOW)
        assert list(frames.values()) == sent
        session.answer(*reversed(list(frames)[:1000]))
    session = peer.accept_relp()
    frames = session.take(WINDOW - 1000)
    assert list(frames.values()) == sent[1000:]
    session.answer(*frames)
    process.stdin.close()
    assert session.read()[1] == "close"
    assert process.wait(TIMEOUT) == 0


def test_a_timeout_counts_what_was_not_acknowledged(peer, shipper):
    process = shipper("--to", peer.url("relp"), "--timeout", 5)
    process.stdin.write(b"one\ntwo\nthree\n")
    session = peer.accept_relp()
    session.answer(min(session.take(3)))
    assert process.wait(TIMEOUT) == 1
    assert "2 records were not acknowledged" in process.said()[-1]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_send_finish_the_whole_lines_that_it_has_read(peer, shipper, how):
    process = shipper("--to", peer.url("relp"))
    process.stdin.write(b"whole\nunended")
    session = peer.accept_relp()
    assert session.take(1) == {2: "whole"}
    process.send_signal(how)
    wait_until(process.said)
    session.answer(2)
    assert process.wait(TIMEOUT) == 1
    assert "1 record was acknowledged, and 1 record was not" in process.said()[-1]


def test_a_shipper_outlasts_an_outage_in_bounded_memory_and_says_so_once(server, shipper,
                                                                         held_port):
    url = start_on_a_fixed_port(server, held_port)
    server.stop()
    process = shipper("--to", url)
    wait_until(process.said)
    os.set_blocking(process.stdin.fileno(), False)
    sent = []
    while process.stdin.write(as_lines([text := f"{len(sent):0999}"])):
        sent.append(text)
        assert len(sent) < 1000
    server.start()
    process.stdin.close()
    assert process.wait(TIMEOUT) == 0
    assert messages(server.records(len(sent))) == sent
    [warning, recovery] = process.said()
    assert "connection refused" in warning and "takes records again" in recovery


def test_a_shipper_loses_nothing_to_a_server_that_is_killed(server, shipper, held_port):
    process = shipper("--to", start_on_a_fixed_port(server, held_port))
    sent = numbered(6000)
    for start in range(0, len(sent), 2000):
        process.stdin.write(as_lines(sent[start:start + 2000]))
        server.kill()
        server.start()
    process.stdin.close()
    assert process.wait(TIMEOUT) == 0
    server.finish()
    assert first_copies(server) == sent


@pytest.mark.parametrize("scheme", ["tcp", "udp", "tls", "relp", "relp+tls"])
def test_a_relay_keeps_the_record(server, central, pki, scheme):
    central.start(inputs(pki.good, pki.ca), JSON_SINK)
    tls = {"ca": pki.ca, "certificate": pki.good} if "tls" in scheme else {}
    server.start(relay(url_of(central, scheme), **tls), JSON_SINK)
    sent = ['<36>1 2026-03-04T05:06:07.089Z web1 shop 42 SALE [order id="7"] two\nlines',
            "<13>1 - web1 shop - - - " + json.dumps({
                "msg": "paid a=b", "level": "error", "n": 5, "digits": "5", "empty": "",
                "a": {"b": [1, "x y"], "c": None}, "trace": 'one\n\t"C:\\new"', "k =": "é"}),
            '<36>1 - web1 shop - - [order id="7"] {"msg": "{\\"inner\\": 1}", "ok": true}',
            json.dumps({"msg": "x", "logger": "org.example." * 6, "host": 'hü [1] ="%41\\'}),
            json.dumps({"msg": "x", "app": "my app", "pid": "-", "msgid": "m" * 40, "n": 1}),
            json.dumps({"message": json.dumps({"message": "inner"})})]
    sent = [text if text[0] == "<" else f"<13>1 - - - - - - {text}" for text in sent]
    for text in sent:
        server.send(f"{len(text.encode())} {text}".encode())
    assert server.records(len(sent))[1]["fields"]["n"] == 5
    names = "time host facility severity app pid msgid message fields".split()
    assert [pick(record, *names) for record in central.records(len(sent))] == [
        pick(record, *names) for record in server.records(len(sent))]


@pytest.mark.parametrize("length, types, body, message, fields", [
    (3, "j", "hi n=5", "hi", {"n": 5}),
    (3, "j", "n=5", "", {"n": 5}),
    (5, "j", "hi n=1,2", "hi", {"n": "1,2"}),
    (13, "j", r'hi n="1,\"x\":2"', "hi", {"n": '1,"x":2'}),
    (99, "j", "hi n=5", "hi n=5", None),
    (3, "jt", "hi n=5", "hi n=5", None),
    (4, "t", 'hi n="5', 'hi n="5', None)])
def test_a_relays_description_of_fields_is_believed_only_as_far_as_it_holds(
        server, length, types, body, message, fields):
    server.start(JSON_SINK)
    server.send_lines(f'<13>1 - web1 - - - [fields@32473 length="{length}" types="{types}"] {body}')
    assert pick(server.records(1)[0], "message", "fields") == (
        message, fields or {"fields@32473.length": str(length), "fields@32473.types": types})


def test_the_cursor_moves_only_on_acknowledgement_and_a_hung_peer_allows_a_stop(server, peer):
    server.start(relay(peer.url("relp")))
    sent = numbered(WINDOW + 10)
    server.send_lines(*sent)
    session = peer.accept_relp()
    session.answer(*list(session.take(WINDOW))[:10], 20)
    assert list(session.take(10).values()) == sent[WINDOW:]
    server.restart()
    assert list(peer.accept_relp().take(WINDOW).values()) == sent[10:]
    server.kill()


def test_a_sink_fails_over(server, central, peer):
    central.start(JSON_SINK)
    server.start(relay(peer.url("relp"), url_of(central, "relp")))
    server.send_lines("one")
    with peer.accept_relp() as session:
        assert session.take(1) == {2: "one"}
    peer.close()
    assert messages(central.records(1)) == ["one"]
    assert server.said("fails over to " + url_of(central, "relp"))


def test_a_sink_leaves_a_receiver_that_lets_it_in_and_takes_nothing(server, central, peer):
    central.start(JSON_SINK)
    server.start(relay(peer.url("relp"), url_of(central, "relp")))
    server.send_lines("one")
    for _ in range(2):
        with peer.accept_relp() as session:
            session.answer(*session.take(1), text="500 no")
    assert messages(central.records(1)) == ["one"]


def test_a_sink_tells_why_each_of_its_receivers_failed(server, central, pki, held_port):
    central.start(inputs(pki.expired), JSON_SINK)
    server.start(relay(f"tls://127.0.0.1:{held_port}", central.url("tls"), ca=pki.ca))
    server.wait_to_say("is stuck.*connection refused.*expired")


@pytest.mark.parametrize("scheme", ["tcp", "relp"])
def test_a_sink_loses_nothing_by_sending_plain_text_to_a_tls_port(server, central, pki, scheme):
    central.start(inputs(pki.good), JSON_SINK)
    server.start(relay(central.url("tls").replace("tls", scheme)), "max-record = none")
    # Over TCP, what a socket's buffer can hold counts as delivered if the hang-up is slow to come.
    server.send_lines(text := "precious" * 100_000)
    server.wait_to_say("is stuck")
    server.reload(relay(central.url("tls"), ca=pki.ca), "max-record = none")
    assert messages(central.records(1)) == [text]


@pytest.mark.parametrize("scheme, advice", [("tls", "cannot read"), ("relp", "unencrypted")])
def test_check_finds_tls_settings_that_cannot_work(server, peer, scheme, advice):
    server.configure(relay(peer.url(scheme)), "ca = missing.pem")
    assert advice in logpond("check", "-c", server.config, status=2).stderr


def test_a_relay_loses_nothing_when_both_ends_are_killed_at_random(server, central, held_port):
    server.start(relay(start_on_a_fixed_port(central, held_port)))
    chance = random.Random(6)
    sent = []
    for turn in range(12):
        batch = numbered(chance.randrange(1, 3000), f"turn {turn}")
        logpond("send", "--to", url_of(server, "relp"), input=as_lines(batch).decode())
        sent += batch
        for victim in chance.sample([server, central], chance.randint(1, 2)):
            victim.kill()
            victim.start()
    server.finish()
    central.finish()
    assert first_copies(central) == sent
