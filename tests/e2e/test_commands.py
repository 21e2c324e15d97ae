"""The command line, and what it says about mistakes."""

import os
import re
import select
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import (JSON_SINK, LOGPOND, TIMEOUT, UNPRIVILEGED, as_lines, environment, logpond,
                     messages, pick, read_lines, run, wait_until)

COMMANDS = ["serve", "check", "send"]


def test_help_lists_the_commands():
    assert set(COMMANDS) <= set(re.findall(r"^  (\w+) ", logpond("--help").stdout, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    result = logpond(command, "--help")
    assert result.stdout.startswith(f"Usage: logpond {command}")
    assert "--config FILE" in result.stdout and not result.stderr


def test_version_is_one_line():
    assert re.fullmatch(r"logpond \d+\.\d+\S*\n", logpond("--version").stdout)


@pytest.mark.parametrize("arguments, advice", [
    ([], "Usage: logpond"),
    (["chekc"], '"check"'),
    (["check", "--confgi=x"], "did you mean --config?"),
    (["check", "my.ini"], "named with -c"),
    (["explain", "<13>a line"], "read from standard input"),
    (["serve", "--listen", "127.0.0.1"], "tcp://"),
])
def test_wrong_usage_gets_advice_and_status_2(arguments, advice):
    result = logpond(*arguments, status=2)
    assert advice in result.stderr and not result.stdout


def test_check_binds_and_makes_nothing(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        server.configure(JSON_SINK, f"[input]\nlisten = tcp://127.0.0.1:{taken.getsockname()[1]}")
        assert "is valid" in logpond("check", "-c", server.config).stdout
    assert list(server.folder.iterdir()) == [server.config]


def test_the_environment_names_the_file_unless_the_option_does(server):
    server.configure(JSON_SINK)
    assert "sink json" in logpond("check", env={"LOGPOND_CONFIG": server.config}).stdout
    missing = {"LOGPOND_CONFIG": server.folder / "missing.ini"}
    assert "missing.ini" in logpond("check", env=missing, status=2).stderr
    assert "sink json" in logpond("check", "-c", server.config, env=missing).stdout


@pytest.mark.parametrize("text, line, words", [
    ("[sink a]\ntype = terminal\nfromat = json", 3, ['unknown key "fromat"', '"format"']),
    ("[snik a]\ntype = terminal", 1, ['unknown section "snik"', '"sink"']),
    ("[sink a]\ntype = terminal\ntype = discard", 3, ["already set on line 2"]),
    ("[sink a]\n[sink b]\ntype = terminal", 1, ['has no "type"']),
    ("[sink a]\ntype = file", 1, ['has no "path"']),
    ("[sink a]\ntype = sqllite", 2, ['"sqllite"', '"sqlite"']),
    ("[server]\nspool-size = plenty", 2, ['"plenty" is not a size']),
    ("[sink a]\ntype = terminal\nmatch = severity >= warnign", 3, ["warnign", "warning"]),
    ("[sink a]\ntype = file\npath = {hots}.log", 3, ["hots", "host"]),
    ("[sink a]\ntype = terminal\nformat = {mesage}", 3, ["mesage", "message"]),
    ("[sink a]\ntype = sqlite\npath = {host}.db", 1, ["takes no {field}"]),
], ids=["key", "section", "repeat", "empty", "missing", "type", "value", "filter", "path",
        "template", "database"])
def test_a_mistake_is_named_with_its_line_and_its_fix(server, text, line, words):
    server.configure(text)
    checked = logpond("check", "-c", server.config, status=2)
    [problem] = checked.stderr.splitlines()
    assert problem.startswith(f"{server.config}:{line}: ") and "; " in problem
    assert [word for word in words if word not in problem] == []
    assert logpond("serve", "-c", server.config, status=2).stderr == checked.stderr


def listening(*urls):
    return "".join(f"[input i{number}]\nlisten = {url}\n" for number, url in enumerate(urls))


def forwarding(url, rest=""):
    return f"[sink up]\ntype = syslog\nto = {url}\n{rest}"


def two_files(first, second, rest):
    return f"[sink a]\ntype = file\npath = {first}\n[sink b]\ntype = file\npath = {second}\n{rest}"


@pytest.mark.parametrize("text, line, words", [
    (listening("tcp://127.0.0.1:514 relp://localhost:514"), 2, "taken by tcp://127.0.0.1:514"),
    (listening("tcp://0.0.0.0:514", "tls://127.0.0.1:514"), 4, "0.0.0.0:514 in [input i0]"),
    (listening("udp://[::1]:514", "udp://[::]:514"), 4, "taken by udp://[::1]:514"),
    (listening("unix:///run/log", "unix:///run/log"), 4, "taken by unix:///run/log"),
    (listening("udp://[::]:514") + forwarding("udp://127.0.0.1:514"), 5, "own [input i0]"),
    (listening("tcp://0.0.0.0:514") + forwarding("relp://localhost:514"), 5, "own [input i0]"),
    (listening("tcp://[::]:514") + forwarding("tcp://[::1]:514", "match = app = su"), 5, "own ["),
    (two_files("m.log", "./m.log", "compress = gzip"), 6, "[sink a] can write to the same"),
    (two_files("{host}/m.log", "{Host}//m.log", "keep = 1d"), 6, "[sink a] can write"),
    (two_files("{host}.log", "{app}.log", "keep = 1d"), 6, "[sink a] can write"),
    (two_files("a//./m", "a/m", "").replace("file", "sqlite", 1), 6, "the database of [sink a]"),
])
def test_sections_that_conflict_are_refused(server, text, line, words):
    server.configure(text)
    problems = logpond("check", "-c", server.config, status=2).stderr
    assert re.search(rf"\.ini:{line}: .*{re.escape(words)}", problems), problems


@pytest.mark.parametrize("text", [
    listening("tcp://127.0.0.1:514", "udp://127.0.0.1:514", "tcp://127.0.0.2:514"),
    listening("tcp://[::]:514", "tcp://0.0.0.0:514"),
    listening("tcp://127.0.0.1:0", "tcp://127.0.0.1:0"),
    listening("tcp://[::]:514") + forwarding("tcp://192.0.2.1:514 udp://127.0.0.1:514"),
    listening("tcp://[::]:514") + forwarding("tcp://127.0.0.1:514", "exclude = peer = 127.0.0.1"),
    listening("tcp://[::]:514") + "[sink own]\ntype = discard\nmatch = su or not input = lan\n"
    "final = yes\n" + forwarding("tcp://127.0.0.1:514"),
    listening("tcp://[::]:514") + forwarding("tcp://127.0.0.1:514", "exclude = app = again\n"
                                             "format = <13>again: {message}"),
    two_files("m.log", "m.log", "compress = none"),
    two_files("{host}.log", "{app}.log", ""),
    two_files("{host}.log", "{app}.json", "keep = 1d"),
    two_files("a/{host}.log", "b/{host}.log", "keep = 1d"),
])
def test_sections_that_only_look_alike_are_valid(server, text):
    server.configure(text)
    assert "is valid" in logpond("check", "-c", server.config).stdout


def test_all_mistakes_are_reported_in_one_pass(server):
    server.configure("[sink a]\ntype = terminal\nfinal = maybe\ncolour = red\n[sink b]")
    problems = logpond("check", "-c", server.config, status=2).stderr
    assert re.findall(r"\.ini:(\d+): ", problems) == ["3", "4", "5"]


def test_a_file_works_as_people_save_it(server):
    apps = ", ".join(f"app{number}" for number in range(500))
    server.configure(f"[Sink json]\n  Type = File ; why\n    PATH = records.json\n\tformat = json\n"
                     f"  match = app in ({apps})\n[server]\nspool_size = 1M")
    server.config.write_bytes(b"\xef\xbb\xbf" + server.config.read_bytes().replace(b"\n", b"\r\n"))
    server.start()
    server.send_lines("<13>1 - h app500 - - - left", "<13>1 - h app499 - - - taken")
    assert messages(server.records(1)) == ["taken"]


def test_included_files_follow_the_main_one_in_name_order(server):
    drop_ins = server.folder / "conf.d"
    drop_ins.mkdir()
    (drop_ins / "20-rest.ini").write_text("[sink rest]\ntype = file\npath = rest.log\nformat = raw")
    (drop_ins / "10-drop.ini").write_text("[sink drop]\ntype = discard\nmatch = noise\nfinal = yes")
    (drop_ins / "30-off.ini.disabled").write_text("not read")
    server.start("[server]\ninclude = conf.d/*.ini", JSON_SINK)
    server.send_lines("noise", "signal")
    server.finish()
    assert messages(server.records()) == ["noise", "signal"]
    assert read_lines(server.folder / "rest.log") == ["signal"]

    (drop_ins / "40-bad.ini").write_text("\n[sink bad]\n")
    assert "conf.d/40-bad.ini:2: " in logpond("check", "-c", server.config, status=2).stderr


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
def test_a_busy_port_is_named_with_the_fix(server, scheme):
    server.start(JSON_SINK)
    refusal = logpond("serve", "--listen", server.url(scheme), status=1).stderr
    assert f"cannot listen on {server.url(scheme)}" in refusal
    assert "choose another port" in refusal


@pytest.mark.parametrize("folder, text", [
    ("state", JSON_SINK),
    ("logs", "[sink a]\ntype = file\npath = logs/all.log"),
    ("logs", "[sink a]\ntype = file\npath = logs/{host}.log"),
    ("data", "[sink a]\ntype = sqlite\npath = data/records.db"),
], ids=["state", "file", "template", "sqlite"])
def test_a_forbidden_folder_is_named_with_the_fix(server, folder, text):
    (server.folder / folder).mkdir(0o500)
    server.configure(text)
    refusal = run(*UNPRIVILEGED, LOGPOND, "serve", "-c", server.config, status=1).stderr
    assert f"permission denied; {server.folder / folder} belongs to" in refusal
    assert "give that user access" in refusal
    assert "listening" not in refusal


@pytest.mark.parametrize("scheme", ["tcp", "udp"])
def test_send_delivers_one_message(server, scheme):
    server.start(JSON_SINK)
    logpond("send", "--to", server.url(scheme), "--app", "backup", "--severity", "err", "a\nb", "c")
    [record] = server.records(1)
    assert pick(record, "host", "app", "severity", "message") == (
        socket.gethostname(), "backup", "err", "a\nb c")


def test_send_delivers_each_line_of_its_input(server):
    server.start(JSON_SINK)
    logpond("send", "--to", server.url(), input="\ufeffone\r\n\n<11>two\nunended")
    assert messages(server.records(3)) == ["one", "<11>two", "unended"]


def test_send_finds_the_server_in_the_configuration(server):
    server.start(JSON_SINK)
    server.configure(f"[input]\nlisten = {server.url()}")
    logpond("send", "-c", server.config, "found")
    assert messages(server.records(1)) == ["found"]


def test_send_with_no_configuration_looks_at_the_default_input():
    # That input has no TLS, so nothing is sent to a port that may be a real server's.
    installed = re.search(r"/\S*logpond\.ini", logpond("send", "--help").stdout)[0]
    if os.path.exists(installed):
        pytest.skip("a configuration is installed")
    assert "name the server with --to" in logpond("send", "--ca", "ca.pem", "x", status=2).stderr


def test_send_fails_when_nothing_listens(receiver):
    url = receiver("tcp", listening=False).url
    assert url in logpond("send", "--to", url, "lost", status=1).stderr


def start_sending_a_file(server, url, count):
    source = server.folder / "source"
    source.write_bytes(as_lines(f"line {number} to its end" for number in range(count)))
    with source.open("rb") as stdin:
        return subprocess.Popen(["env", "--default-signal", LOGPOND, "send", "--to", url],
                                stdin=stdin, text=True, stderr=subprocess.PIPE, env=environment())


def counts_in(complaint):
    return tuple(map(int, re.search(r"(\d+) records? w.*, and (\d+) record", complaint).groups()))


@pytest.mark.parametrize("scheme, how", [("relp", signal.SIGTERM), ("tcp", signal.SIGHUP)])
def test_an_interrupted_send_fails_and_counts_what_went(server, scheme, how):
    # Until the sink's pipe is read, the sender cannot come to the end of the file.
    server.start("[server]\nspool-size = 64K", "[sink f]\ntype = terminal\nformat = {message}",
                 stdout=subprocess.PIPE)
    sender = start_sending_a_file(server, server.url().replace("tcp", scheme), 1_000_000)
    with server.process.stdout as pipe, ThreadPoolExecutor() as pool:
        wait_until(lambda: select.select([pipe], [], [], 0)[0])
        sender.send_signal(how)
        stored = pool.submit(pipe.read)
        try:
            gone, left = counts_in(complaint := sender.communicate(timeout=TIMEOUT)[1])
            wait_until(lambda: server.status()["sinks"][0]["delivered"] >= gone)
        finally:
            server.stop()
    assert sender.returncode == 1 and left > 0
    # It counts the rest of the file for a short while only.
    assert gone + left == 1_000_000 or "not read to its end" in complaint
    assert stored.result() == as_lines(f"line {number} to its end" for number in range(gone))


def test_send_fails_and_counts_when_the_receiver_hangs_up(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        sender = start_sending_a_file(server, f"tcp://127.0.0.1:{listener.getsockname()[1]}", 50000)
        with listener.accept()[0] as connection:
            assert connection.recv(1)
        complaint = sender.communicate(timeout=TIMEOUT)[1]
    assert sender.returncode == 1
    assert sum(counts_in(complaint)) == 50000 or "not read to its end" in complaint


def test_send_keeps_back_the_line_that_a_read_error_ends(server):
    server.start(JSON_SINK)
    ours, theirs = socket.socketpair()
    with theirs:
        ours.sendall(b"whole\nha")
        theirs.sendall(b"unread, so that closing is a reset")
        ours.close()
        result = subprocess.run([LOGPOND, "send", "--to", server.url()], stdin=theirs, text=True,
                                capture_output=True, timeout=TIMEOUT, env=environment())
    assert result.returncode == 1 and counts_in(result.stderr) == (1, 1)
    server.finish()
    assert messages(server.records()) == ["whole"]


@pytest.mark.parametrize("command", [["check"], ["status"], ["search"], ["tail", "-n1"]])
def test_a_full_output_is_a_failure(server, command):
    server.start("[sink db]\ntype = sqlite\npath = records.db")
    server.send_lines("one")
    wait_until(server.is_caught_up)
    result = run("sh", "-c", '"$@" >/dev/full', "-", LOGPOND, *command, "-c", server.config,
                 status=1)
    assert "logpond: " in result.stderr


def test_errors_from_the_server_name_the_program(server):
    server.start(JSON_SINK)
    assert re.match("logpond: .*there is no web page",
                    logpond("web", "-c", server.config, status=1).stderr)
    server.configure("[sink a]")
    mistake, outcome = logpond("reload", "-c", server.config, status=2).stderr.splitlines()
    assert mistake.startswith(f"{server.config}:1: ")
    assert re.match("logpond: .*the reload failed", outcome)
