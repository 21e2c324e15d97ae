"""`logpond send` and the syslog sink, against a real rsyslog's TLS and RELP."""

import os
import shutil
import socket
import subprocess

import pytest

from certificates import make_ca, make_certificate
from harness import as_lines, logpond, numbered, read_lines, wait_for, wait_until

pytestmark = pytest.mark.peers

SCHEMES = ["tls", "relp", "relp+tls"]


class Rsyslog:
    """Over TLS it demands a certificate from its own authority."""

    def __init__(self, folder):
        self.folder = folder
        self.log = folder / "out.log"
        self.process = None
        self.ca = make_ca(folder, "ca")
        self.own = make_certificate(folder, "server", self.ca)
        self.client = make_certificate(folder, "client", self.ca, hosts=["client"])
        # imrelp cannot tell which port it was given, so a free one is held for it.
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.port = self.holder.getsockname()[1]

    def _input(self, scheme):
        where = f'address="127.0.0.1" port="{self.port}" ruleset="test"'
        if scheme == "tls":
            return f"""module(load="imtcp" streamDriver.name="ossl" streamDriver.mode="1"
                              streamDriver.authMode="x509/name" permittedPeer="client")
                       input(type="imtcp" {where})"""
        tls = f"""tls="on" tls.caCert="{self.ca.cert}" tls.myCert="{self.own.cert}"
                  tls.myPrivKey="{self.own.key}" tls.authMode="name" tls.permittedPeer="client" """
        return f'module(load="imrelp") input(type="imrelp" {where} {tls * ("tls" in scheme)})'

    def start(self, scheme):
        program = shutil.which("rsyslogd", path=os.environ["PATH"] + ":/usr/sbin:/sbin")
        assert program, "rsyslogd is missing; run `make deps-all`"
        config = self.folder / "rsyslog.conf"
        config.write_text(f"""
            global(workDirectory="{self.folder}" processInternalMessages="on"
                   defaultNetstreamDriverCAFile="{self.ca.cert}"
                   defaultNetstreamDriverCertFile="{self.own.cert}"
                   defaultNetstreamDriverKeyFile="{self.own.key}")
            {self._input(scheme)}
            template(name="brief" type="string" string="%app-name% %msg%\\n")
            ruleset(name="test") {{ action(type="omfile" file="{self.log}" template="brief") }}
            action(type="omfile" file="{self.folder}/own.log")
        """)
        self.process = subprocess.Popen([program, "-n", "-f", config, "-i", self.folder / "pid"])
        wait_until(self._accepts)
        return f"{scheme}://127.0.0.1:{self.port}"

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def options(self, certificate):
        return ["--ca", self.ca.cert, "--cert", certificate.cert, "--key", certificate.key]


@pytest.fixture
def rsyslog(tmp_path_factory):
    peer = Rsyslog(tmp_path_factory.mktemp("rsyslog"))
    yield peer
    peer.holder.close()
    if peer.process:
        peer.process.kill()
        peer.process.wait()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rsyslog_takes_what_send_sends(rsyslog, scheme):
    options = rsyslog.options(rsyslog.client) if "tls" in scheme else []
    sent = numbered(5000)
    result = logpond("send", "--to", rsyslog.start(scheme), "--app", "job", *options,
                     input=as_lines(sent).decode())
    assert not result.stderr
    assert sorted(wait_for(len(sent), read_lines, rsyslog.log)) == sorted(f"job {x}" for x in sent)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_rsyslog_takes_many_lines_from_the_sink_as_one_record(server, rsyslog, scheme):
    cert, key = rsyslog.client
    tls = [f"ca = {rsyslog.ca.cert}", f"cert = {cert}", f"key = {key}"]
    server.start(f"[sink relay]\ntype = syslog\nto = {rsyslog.start(scheme)}",
                 *(tls if "tls" in scheme else []))
    logpond("send", "--to", server.url(), "--app", "job", "two\nlines")
    assert wait_for(1, read_lines, rsyslog.log) == ["job two#012lines"]


@pytest.mark.parametrize("scheme", ["tls", "relp+tls"])
def test_send_fails_if_rsyslog_refuses_its_certificate(rsyslog, scheme):
    other_ca = make_ca(rsyslog.folder, "other")
    options = rsyslog.options(make_certificate(rsyslog.folder, "stranger", other_ca))
    result = logpond("send", "--to", rsyslog.start(scheme), *options, "refused", status=1)
    assert "1 record was not" in result.stderr
