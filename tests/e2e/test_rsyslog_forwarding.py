"""A real rsyslog that forwards over RELP and TLS."""

import signal

import pytest

from certificates import make_certificate
from harness import JSON_SINK, freeze, messages, numbered, wait_until
from peers import has_unread_bytes

pytestmark = pytest.mark.peers

HEADER = "<36>Mar  4 05:06:07 web1 sshd[42]: "
# By default the queue holds 1,000 records, and drops those that wait two seconds for room.
QUEUE = ('queue.type="LinkedList" queue.size="10000" action.resumeRetryCount="-1" '
         'action.resumeInterval="1"')
TLS_FILES = "cert = server.pem\nkey = server.key\nca = ca.pem"


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
@pytest.mark.parametrize("how", ["kill", "stop"])
def test_omrelp_loses_nothing_across_a_restart(server, rsyslog, ca, held_port, how, scheme):
    client = make_certificate(server.folder, "client", ca)
    is_tls = scheme == "tls"
    tls = f"""tls="on" tls.authMode="name" tls.permittedPeer="localhost" tls.caCert="{ca.cert}"
              tls.myCert="{client.cert}" tls.myPrivKey="{client.key}" """
    server.start(JSON_SINK, f"[input main]\nlisten = {scheme}://127.0.0.1:{held_port}",
                 TLS_FILES * is_tls)
    rsyslog.start(f'action(type="omrelp" target="127.0.0.1" port="{held_port}" {QUEUE} '
                  f'{tls * is_tls})', modules=["omrelp"])
    sent = numbered(600)
    # These are too few to fill its window, so it sends more even if none is acknowledged yet.
    rsyslog.send_lines(*(HEADER + text for text in sent[:100]))
    server.records(100)

    # So that the end comes with records in flight, which plain TCP would lose in a kill.
    freeze(server.process)
    rsyslog.send_lines(*(HEADER + text for text in sent[100:]))
    try:
        wait_until(lambda: has_unread_bytes(held_port))
    finally:
        server.process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGTERM)
        server.process.send_signal(signal.SIGCONT)
    assert server.wait() == (-signal.SIGKILL if how == "kill" else 0)

    server.start()
    # Records that were stored but not yet acknowledged come twice.
    wait_until(lambda: set(messages(server.records())) == set(sent))
    assert not server.said("closed the connection")


@pytest.mark.parametrize("has_certificate", [True, False])
def test_omfwd_over_tls_needs_its_certificate(server, rsyslog, ca, has_certificate):
    client = make_certificate(server.folder, "client", ca)
    identity = f'streamDriver.CertFile="{client.cert}" streamDriver.KeyFile="{client.key}"'
    server.start(JSON_SINK, "[input main]\nlisten = tls://127.0.0.1:0", TLS_FILES)
    rsyslog.start(f"""
        action(type="omfwd" target="127.0.0.1" port="{server.port("tls")}" protocol="tcp" {QUEUE}
               streamDriver="ossl" streamDriverMode="1" streamDriverAuthMode="x509/name"
               streamDriverPermittedPeers="localhost" streamDriver.CAFile="{ca.cert}"
               {identity * has_certificate})""")
    sent = numbered(2000)
    rsyslog.send_lines(*(HEADER + text for text in sent))
    if has_certificate:
        assert sorted(messages(server.records(len(sent)))) == sorted(sent)
    else:
        server.wait_to_say("127.0.0.1.*handshake failed.*did not return a certificate")
        server.stop()
        assert server.records() == []
