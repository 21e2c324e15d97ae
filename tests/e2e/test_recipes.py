"""The installed configuration, and the recipes in conf/recipes."""

import socket

import pytest
from harness import JSON_SINK, Server, logpond, messages, read_lines, wait_for, wait_until
from shipped import ROOT, make_local

LOGIN = "<38>Mar  4 05:06:07 web1 sshd[901]: Failed password for root from 192.0.2.7 port 22 ssh2"


def start(server, main, *drop_ins):
    (server.folder / "conf.d").mkdir()
    for name, target in [(main, server.config),
                         *((name, server.folder / "conf.d/recipe.ini") for name in drop_ins)]:
        target.write_text(make_local((ROOT / "conf" / name).read_text(), server.folder))
    server.start()
    return server.folder / "var/log/logpond"


@pytest.mark.parametrize("path", [ROOT / "conf/logpond.ini", *sorted(ROOT.glob("conf/*/*.ini"))],
                         ids=lambda path: path.name)
def test_each_is_valid_as_it_is_shipped(path):
    logpond("check", "-c", path)


@pytest.mark.parametrize("name, log", [("logpond.ini", "web1.log"),
                                       ("recipes/central.ini", "web1/syslog")])
def test_a_record_is_in_its_hosts_file_and_can_be_searched_for(server, name, log):
    logs = start(server, name)
    server.send_lines(LOGIN, input="network")
    assert "web1 sshd[901]: Failed password" in wait_for(1, read_lines, logs / log)[0]
    assert "192.0.2.7" in wait_until(lambda: logpond("search", "-c", server.config,
                                                     "password").stdout)


def test_the_relay_holds_records_until_the_central_server_is_there(server, tmp_path_factory,
                                                                   held_port):
    text = make_local((ROOT / "conf/recipes/relay.ini").read_text(), server.folder)
    server.config.write_text(text.replace("logs.example.org:514", f"127.0.0.1:{held_port}"))
    server.start()
    server.send_lines(LOGIN, input="network")
    wait_until(lambda: server.status()["sinks"][0]["last_error"])
    central = Server(tmp_path_factory.mktemp("central"))
    central.start(f"[input]\nlisten = tcp://127.0.0.1:{held_port}", JSON_SINK)
    try:
        assert messages(central.records(1)) == [LOGIN.split(": ")[1]]
        assert central.records()[0]["host"] == "web1"
    finally:
        central.stop()


def test_the_file_for_fail2ban_is_there_from_the_start_and_holds_only_logins(server):
    log = start(server, "logpond.ini", "recipes/fail2ban.ini") / "fail2ban/auth.log"
    assert log.exists()
    server.send_lines("<14>Mar  4 05:06:07 web1 app: other", LOGIN, input="network")
    [line] = wait_for(1, read_lines, log)
    assert line.endswith("-03-04T05:06:07.000000+00:00 " + LOGIN.split(" ", 4)[4])


def test_local_syslog_is_routed_as_by_debians_rsyslog(server):
    path = server.folder / "run/systemd/journal/syslog"
    path.parent.mkdir(parents=True)
    logs = start(server, "logpond.ini", "recipes/local-syslog.ini") / "local"
    server.url("unix", "local")
    server.send_lines(LOGIN, input="network")
    facilities = {"user": 1, "mail": 2, "daemon": 3, "auth": 4, "cron": 9, "authpriv": 10}
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
        for name, number in facilities.items():
            client.sendto(f"<{number * 8 + 6}>Mar  4 05:06:07 app: {name}".encode(), str(path))
    wait_until(lambda: server.status()["spool"]["records"] == 1 + len(facilities))
    server.finish()
    assert {log.name: [line.split()[-1] for line in read_lines(log)] for log in logs.iterdir()} == {
        "syslog": ["user", "mail", "daemon", "cron"], "auth.log": ["auth", "authpriv"],
        "cron.log": ["cron"], "mail.log": ["mail"], "user.log": ["user"]}
