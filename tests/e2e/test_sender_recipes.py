"""The recipes of docs/senders.md in the real programs, with a long record and through a restart."""

import re
import socket
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from urllib.request import urlopen

import pytest

from certificates import make_certificate
from harness import (BUILD, JSON_SINK, TIMEOUT, as_lines, freeze, messages, noise, numbered, pick,
                     run, wait_until)
from journal_export import journal_entry
from peers import accepts, find_program, has_unread_bytes, running, syslog_ng, unpacked
from shipped import ROOT

pytestmark = pytest.mark.peers

TAG = "systemd-networkd-wait-online"
HEADER = f"<30>Mar  4 05:06:07 web1 {TAG}[12345]: "
LONG = noise(150_000)
DURING = numbered(100, "during")
TOKEN = "0123456789abcdef0123456789abcdef"


class Site(ExitStack):
    """A server that comes back on the same port, and the recipes made to suit it."""

    def __init__(self, server, port):
        super().__init__()
        self.server, self.folder, self.port = server, server.folder, port

    def start(self, scheme="tcp", *settings):
        tls = "cert = server.pem\nkey = server.key" * (scheme in ("tls", "https"))
        self.server.start(f"[input main]\nlisten = {scheme}://127.0.0.1:{self.port}", tls,
                          *settings, JSON_SINK)

    def start_https(self, *settings):
        (self.folder / "ingest.token").touch(0o600)
        (self.folder / "ingest.token").write_text(TOKEN)
        self.start("https", "token-file = ingest.token", *settings)

    def recipes(self, sender):
        """The blocks of code under that heading."""
        section = (ROOT / "docs/senders.md").read_text().split(f"\n## {sender}\n")[1]
        text = re.sub("10000|6514|4318|19532", str(self.port), section.split("\n## ")[0])
        text = re.sub("/etc/ssl/logpond|/var/log/nginx", str(self.folder), text)
        text = text.replace("TOKEN", TOKEN)
        text = re.sub(r'(?<=[pP]eer=")logs.example.org|(?<=Peers=")logs.example.org', "localhost",
                      text)
        return re.findall(r"(?s)```\w*\n(.*?)```", text.replace("logs.example.org", "127.0.0.1"))

    def missing(self, texts):
        held = "".join(f"{message} " for message in messages(self.server.records()))
        return [text for text in texts if f"{text} " not in held]

    def expect(self, *texts):
        wait_until(lambda: not self.missing(texts),
                   lambda: f"missing: {[text[:20] for text in self.missing(texts)]}")

    def restart(self, log, during=DURING):
        """Logs those texts while the server is away."""
        self.server.stop()
        log(*during)
        self.server.start()


@pytest.fixture
def site(server, held_port, ca):
    make_certificate(server.folder, "client", ca)
    with Site(server, held_port) as site:
        yield site


def start_rsyslog(site, rsyslog, kind):
    start, relp, relp_tls, tcp, tcp_tls = site.recipes("rsyslog")
    module, _, relp = relp.partition("\n")
    action, more = {"relp": (relp, ""), "relp+tls": (relp, relp_tls),
                    "relp+tls-anonymous": (relp, re.sub("tls.myCert.*", "", relp_tls)),
                    "tcp": (tcp, ""), "tls": (tcp, tcp_tls)}[kind]
    rsyslog.start(action.rstrip().removesuffix(")") + f"\n{more})",
                  inputs=start + module * ("relp" in kind))
    return lambda *texts: rsyslog.send_lines(*(HEADER + text for text in texts))


@pytest.mark.parametrize("kind", ["relp", "relp+tls", "relp+tls-anonymous", "tcp", "tls"])
def test_rsyslog(site, rsyslog, kind):
    site.start("tls" if "tls" in kind else "tcp", "ca = ca.pem" * kind.endswith("tls"))
    log = start_rsyslog(site, rsyslog, kind)
    log(LONG)
    assert pick(site.server.records(1)[0], "host", "app", "pid", "message") == (
        "web1", TAG, "12345", LONG)
    site.restart(log)
    site.expect(*DURING)


@pytest.mark.parametrize("kind", ["relp", "tcp"])
def test_rsyslog_that_restarts_during_an_outage(site, rsyslog, kind):
    site.start()
    log = start_rsyslog(site, rsyslog, kind)
    log("before")
    site.expect("before")
    if kind == "relp":  # so that its window fills
        freeze(site.server.process)
        log(*DURING)
        try:
            wait_until(lambda: has_unread_bytes(site.port))
        finally:
            site.server.kill()
    else:
        site.server.stop()
        log(*DURING)
    wait_until(lambda: "suspended" in rsyslog.said())
    rsyslog.stop()
    site.server.start()
    start_rsyslog(site, rsyslog, kind)
    site.expect(*DURING[3 if kind == "relp" else 1:])


@pytest.mark.parametrize("scheme", ["tcp", "tls", "https"])
def test_syslog_ng(site, other_port, scheme):
    def log(*texts):
        with socket.create_connection(("127.0.0.1", other_port), TIMEOUT) as client:
            client.sendall(as_lines(HEADER + text for text in texts))

    recipe, tls = site.recipes("syslog-ng")
    if scheme == "tls":
        recipe = re.sub(r'port\(\d+\) transport\("tcp"\)', tls, recipe)
    if scheme == "https":
        [recipe] = site.recipes("syslog-ng over HTTP")
        site.start_https("rate = 20/s")
    else:
        site.start(scheme, "ca = ca.pem" * (scheme == "tls"))
    recipe = recipe.replace("reliable(yes)", f'reliable(yes) dir("{site.folder}")')
    site.enter_context(syslog_ng(site.folder, f"""
        source s_src {{ network(ip("127.0.0.1") port({other_port})); }};\n{recipe}"""))
    wait_until(lambda: accepts(other_port))
    log(LONG)
    assert pick(site.server.records(1)[0], "app", "pid", "message") == (TAG, "12345", LONG)
    site.restart(log)
    site.expect(*DURING)
    log("past the rate")
    site.expect("past the rate")


def test_logger(site):
    def log(text, status=0):
        run("sh", "-c", command.replace('"disk full"', '"$0"'), text, status=status)

    [command] = site.recipes("logger")
    site.start()
    log(LONG[:100_000])
    assert pick(site.server.records(1)[0], "app", "message") == ("backup", LONG[:100_000])
    site.restart(lambda: log("lost", status=1), [])
    log("after")
    site.expect("after")


def requester(port):
    def request(*paths):
        for path in paths:
            urlopen(f"http://127.0.0.1:{port}/{path}", timeout=TIMEOUT).close()
    wait_until(lambda: accepts(port))
    return request


def test_nginx(site, other_port):
    folders = "".join(f"{name}_temp_path {site.folder};"
                      for name in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (config := site.folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {site.folder}/nginx.pid; events {{}}
        http {{ {folders} {site.recipes("nginx")[0]}
                server {{ listen 127.0.0.1:{other_port}; return 200; }} }}""")
    site.start("udp")
    site.enter_context(running(unpacked("nginx"), "-e", "stderr", "-c", config))
    log = requester(other_port)
    log(long := "x" * 8000)
    assert pick(site.server.records(1)[0]["fields"], "message", "status") == (
        f"GET /{long} HTTP/1.1", 200)
    site.restart(log, ["during"])
    log("first", "second")
    site.expect("/second")
    assert "/during" in (site.folder / "access.log").read_text()


def test_haproxy(site, other_port):
    (config := site.folder / "haproxy.cfg").write_text(site.recipes("HAProxy")[0] + textwrap.dedent(
        f"""
        frontend web
            mode http
            log global
            option httplog
            option dontlognull
            timeout client 30s
            bind 127.0.0.1:{other_port}
            http-request return status 200
        """))
    site.start()
    site.enter_context(running(find_program("haproxy"), "-db", "-f", config))
    log = requester(other_port)
    log(long := "x" * 13_000)
    site.expect(f"GET /{long}")
    assert site.server.records()[-1]["app"] == "haproxy"
    site.restart(log, during := [f"during{number}" for number in range(100)])
    site.expect(*during)


def start_logging_program(site, *command):
    """The program logs each line of its input, and then says so."""
    def log(*texts):
        for text in texts:
            print(text, file=process.stdin, flush=True)
            assert "logged\n" in process.stdout  # log4j2 also reports its errors there

    process = site.enter_context(running(*command, text=True, stdin=subprocess.PIPE,
                                         stdout=subprocess.PIPE))
    log.process = process
    return log


def start_python(site, recipe):
    return start_logging_program(site, sys.executable, "-uc", site.recipes("Python")[recipe] + """
import sys
for line in sys.stdin:
    logging.getLogger("shop").error(line[:-1])
    print("logged")""")


def test_python(site):
    site.start()
    log = start_python(site, 0)
    log(LONG)
    assert pick(site.server.records(1)[0], "app", "message") == ("shop", LONG)
    site.restart(log)
    log.process.stdin.close()
    assert log.process.wait(TIMEOUT) == 0
    assert messages(site.server.records(1 + len(DURING)))[1:] == DURING


def test_python_over_udp(site):
    site.start("udp")
    log = start_python(site, 1)
    log(LONG[:60_000])
    assert pick(site.server.records(1)[0], "app", "message") == ("shop", LONG[:60_000])
    site.restart(log, ["lost"])
    log("after")
    site.expect("after")


def test_log4j2(site):
    (config := site.folder / "log4j2.xml").write_text(site.recipes("log4j2")[0])
    (program := site.folder / "Shop.java").write_text("""
        class Shop {
            public static void main(String[] arguments) {
                var logger = org.apache.logging.log4j.LogManager.getLogger();
                for (var lines = new java.util.Scanner(System.in); lines.hasNextLine();) {
                    logger.error(lines.nextLine(), new Exception("why"));
                    System.out.println("logged");
                }
            }
        }""")
    site.start()
    log = start_logging_program(
        site, find_program("java"), f"-Dlog4j.configurationFile={config}",
        "-cp", "/usr/share/java/log4j-api.jar:/usr/share/java/log4j-core.jar", program)
    log(LONG)
    [record] = site.server.records(1)
    assert record["app"] == "shop" and record["message"].startswith(LONG)
    assert "Shop.main" in record["message"]
    site.restart(log, [])
    log("first")
    assert site.server.records(2)[1]["message"].startswith("first")
    site.restart(log, numbered(3, "lost"))
    wait_until(lambda: log("after") or messages(site.server.records())[-1].startswith("after"))


def test_curl(site):
    site.start_https()
    (site.folder / "app.log").write_bytes(as_lines([LONG, "second"]))
    run("sh", "-c", site.recipes("curl")[0], cwd=site.folder)
    assert messages(site.server.records(2)) == [LONG, "second"]


def test_rsyslog_over_http(site, rsyslog):
    def log(*texts):
        rsyslog.send_lines(*(HEADER + text for text in texts))

    site.start_https()
    start, action = site.recipes("rsyslog over HTTP")
    rsyslog.start(action, inputs=start)
    log(LONG)
    [record] = site.server.records(1)
    assert pick(record, "host", "app", "pid", "facility", "severity", "fields") == (
        "web1", TAG, "12345", "daemon", "info", {"_index": "syslog"})
    assert record["message"].strip() == LONG
    site.restart(log)
    site.expect(*DURING)


def test_rsyslog_over_http_loses_nothing_to_a_rate(site, rsyslog):
    """It takes any answer for a success, even a 429."""
    site.start_https("rate = 100/s")
    start, action = site.recipes("rsyslog over HTTP")
    rsyslog.start(action, inputs=start)
    for name in "first", "second":
        rsyslog.send_lines(*(HEADER + text for text in numbered(250, name)))
        site.expect(*numbered(250, name))


def test_elasticsearch_clients(site):
    site.start_https()
    python, node = site.recipes("Elasticsearch's clients")
    run(sys.executable, "-c", python + """
assert client.ping()
assert client.index(index="one", id=1, document={"message": "single"})["result"] == "created"
done, [refused] = helpers.bulk(client, [{"_op_type": "delete", "_index": "shop", "_id": 1},
                                        {"_index": "two", "message": "kept"}], raise_on_error=False)
assert (done, refused["delete"]["status"]) == (1, 400)""")
    result = run(find_program("node"), "-e",
                 node.rstrip(";\n") + ".then(stats => console.log(stats.successful, stats.failed))",
                 env={"NODE_PATH": BUILD / "node/node_modules"})
    assert result.stdout == "1 0\n"
    assert [(*pick(record, "message", "severity"), record["fields"]["_index"])
            for record in site.server.records(4)] == [
        ("no stock", "err", "shop"), ("single", "notice", "one"), ("kept", "notice", "two"),
        ("no stock", "err", "shop")]


def test_journal_upload(site):
    site.start("https", "ca = ca.pem")
    texts = [f"{LONG}\nsecond line", *numbered(5000)]
    (export := site.folder / "export").write_bytes(b"".join(
        journal_entry(__CURSOR=f"s=1;i={number:x}", __REALTIME_TIMESTAMP=1772600767250000,
                      _HOSTNAME="web1", SYSLOG_IDENTIFIER=TAG, PRIORITY=4, MESSAGE=text.encode())
        for number, text in enumerate(texts)))
    settings = dict(re.findall("(.*)=(.*)", site.recipes("systemd-journal-upload")[1]))
    run(unpacked("systemd-journal-upload"), "--url", settings["URL"],
        "--key", settings["ServerKeyFile"], "--cert", settings["ServerCertificateFile"],
        "--trust", settings["TrustedCertificateFile"], export)
    records = site.server.records(len(texts))
    assert messages(records) == texts
    assert pick(records[0], "time", "host", "app", "severity") == (
        "2026-03-04T05:06:07.250000Z", "web1", TAG, "warning")
