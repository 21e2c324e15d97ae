"""`logpond send` and the syslog sink, against a real rsyslog's TLS and RELP."""

import pytest

from certificates import make_ca, make_certificate
from harness import as_lines, logpond, numbered, read_lines, wait_for, wait_until
from peers import accepts

pytestmark = pytest.mark.peers

SCHEMES = ["tls", "relp", "relp+tls"]


@pytest.fixture
def client(tmp_path, ca):
    return make_certificate(tmp_path, "client", ca, hosts=["client"])


@pytest.fixture
def listen(rsyslog, held_port, tmp_path, ca):
    """Starts rsyslog for a scheme, and gives the URL. Over TLS it lets in only `client`."""
    cert, key = tmp_path / "server.pem", tmp_path / "server.key"
    kinds = {
        "tls": f"""type="imtcp" streamDriver.name="ossl" streamDriver.mode="1"
                   streamDriver.authMode="x509/name" permittedPeer="client"
                   streamDriver.CAFile="{ca.cert}" streamDriver.CertFile="{cert}"
                   streamDriver.KeyFile="{key}" """,
        "relp": 'type="imrelp"',
        "relp+tls": f"""type="imrelp" tls="on" tls.authMode="name" tls.permittedPeer="client"
                        tls.caCert="{ca.cert}" tls.myCert="{cert}" tls.myPrivKey="{key}" """}

    def start(scheme):
        rsyslog.start(f'action(type="omfile" file="{rsyslog.log}" template="brief")',
                      modules=["imrelp"] * ("relp" in scheme), inputs=f"""
            template(name="brief" type="string" string="%app-name% %msg%\\n")
            input({kinds[scheme]} address="127.0.0.1" port="{held_port}" ruleset="test")""")
        wait_until(lambda: accepts(held_port))
        return f"{scheme}://127.0.0.1:{held_port}"
    return start


def tls_options(ca, certificate):
    return ["--ca", ca.cert, "--cert", certificate.cert, "--key", certificate.key]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rsyslog_takes_what_send_sends(rsyslog, listen, ca, client, scheme):
    options = tls_options(ca, client) if "tls" in scheme else []
    sent = numbered(5000)
    result = logpond("send", "--to", listen(scheme), "--app", "job", *options,
                     input=as_lines(sent).decode())
    assert not result.stderr
    assert sorted(wait_for(len(sent), read_lines, rsyslog.log)) == sorted(f"job {x}" for x in sent)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rsyslog_takes_many_lines_from_the_sink_as_one_record(server, rsyslog, listen, ca, client,
                                                              scheme):
    cert, key = client
    tls = [f"ca = {ca.cert}", f"cert = {cert}", f"key = {key}"]
    server.start(f"[sink relay]\ntype = syslog\nto = {listen(scheme)}",
                 *(tls if "tls" in scheme else []))
    logpond("send", "--to", server.url(), "--app", "job", "two\nlines")
    assert wait_for(1, read_lines, rsyslog.log) == ["job two#012lines"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rsyslog_takes_all_of_a_long_line_from_send(rsyslog, listen, ca, client, scheme):
    options = tls_options(ca, client) if "tls" in scheme else []
    line = "0123456789" * 30_000
    logpond("send", "--to", listen(scheme), "--app", "job", *options, input=f"{line}\nnext\n")
    wait_until(lambda: read_lines(rsyslog.log)[-1:] == ["job next"])
    assert "".join(part.split("] ")[1] for part in read_lines(rsyslog.log)[:-1]) == line


@pytest.mark.parametrize("scheme", ["tls", "relp+tls"])
def test_send_fails_if_rsyslog_refuses_its_certificate(rsyslog, listen, ca, scheme):
    other_ca = make_ca(rsyslog.folder, "other")
    options = tls_options(ca, make_certificate(rsyslog.folder, "stranger", other_ca))
    result = logpond("send", "--to", listen(scheme), *options, "refused", status=1)
    assert "1 record was not" in result.stderr
