"""The program sink. test_contract.py has what it shares with the others."""

import json
import os
import sys
from pathlib import Path

import pytest

from harness import JSON_SINK, logpond, numbered, read_json, read_lines, wait_for, wait_until

# Notes each run's arguments and input.
RECORDER = """
import json, sys
run = {"arguments": sys.argv[1:], "lines": sys.stdin.read().splitlines()}
with open("runs.json", "a") as runs:
    print(json.dumps(run), file=runs)
"""


def program(command, wait="10ms", *settings):
    return "\n".join(["[sink run]", "type = program", f"command = {command}", f"wait = {wait}",
                      "format = {message}", *settings])


def script(server, text, first_line="#!/bin/sh\n"):
    path = server.folder / "script"
    path.write_text(first_line + text)
    path.chmod(0o755)
    return "./script"


def recorder(server):
    return script(server, RECORDER, f"#!{sys.executable} -IS\n")


def runs(server, count):
    return wait_for(count, read_json, server.folder / "runs.json")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children(server):
    return "".join(server.read_threads("children")).split()


def test_words_are_quoted_as_in_a_shell_and_records_stay_out_of_them(server):
    words = r"""-s "two words" 'a "b" \n' "\"\$\n" a\ b '' x"|"y {message} * ~"""
    server.start(program(f"{recorder(server)} {words}"))
    server.send_lines(text := "$(touch made); 'quoted'")
    assert runs(server, 1) == [{"lines": [text], "arguments": [
        "-s", "two words", r'a "b" \n', r'"$\n', "a b", "", "x|y", "{message}", "*", "~"]}]


@pytest.mark.parametrize("command, advice", [
    ("sort | uniq", "write sh -c"), ("cat >>out", "write sh -c"), ("true && true", "write sh -c"),
    ("true; true", "write sh -c"), ("echo $HOME", "write sh -c"), ("echo 'open", "never closed"),
    ("'' x", "names no program"), ('" "', "names no program")])
def test_check_refuses_a_command_that_would_not_do_what_it_says(server, command, advice):
    server.configure(program(command))
    assert advice in logpond("check", "-c", server.config, status=2).stderr


@pytest.mark.parametrize("name, cause", [("no-such-pager", "cannot find the program"),
                                         ("./no-such-pager", "no such file"),
                                         ("./logpond.ini", "chmod +x")])
def test_a_program_that_cannot_run_is_named_at_start_without_its_arguments(server, name, cause):
    server.configure(program(f"{name} --token hunter2"))
    said = logpond("serve", "-c", server.config, status=1).stderr
    assert name in said and cause in said and "hunter2" not in said


@pytest.mark.parametrize("first_line", ["", "#!/bin/sh\r\n"])
def test_a_script_that_the_kernel_refuses_is_explained(server, first_line):
    server.start(program(script(server, "true\n", first_line)))
    server.send_lines("one")
    server.wait_to_say("is stuck.*status 127.*#!/bin/sh, and have LF line ends")


def test_records_share_a_run_until_the_batch_is_full_or_the_server_stops(server):
    server.start(program(recorder(server), "1h"), JSON_SINK)
    sent = [f"{number:01023}" for number in range(1024)] + numbered(3)
    for part in (sent[:1], sent[1:-2], sent[-2:]):
        server.send_lines(*part)
    assert [run["lines"] for run in runs(server, 1)] == [sent[:1024]]
    server.stop()
    assert [run["lines"] for run in runs(server, 2)] == [sent[:1024], sent[1024:]]


def test_a_command_may_ignore_its_input_and_write_any_amount(server):
    server.start(program(script(server, "seq 200000; seq 200000 >&2; echo done >>runs")))
    server.send_lines("x" * 500_000)
    wait_for(1, read_lines, server.folder / "runs")
    server.finish()
    assert not server.said("stuck|behind|^[0-9]") and server.stdout.read_bytes() == b""


def test_a_failure_shows_the_end_of_standard_error_escaped(server):
    server.start(program(script(server, r"seq 9999 >&2; printf 'no\033[2J paper\n' >&2; exit 3")))
    server.send_lines("one")
    error = server.wait_to_say(r"is stuck.*: (./script exited with status 3; it said: .*)")[1]
    assert error.endswith(r"9999\nno\x1b[2J paper") and len(error) < 600
    assert json.dumps(error) in json.dumps(server.status())
    assert error in logpond("status", "-c", server.config, status=1).stdout


@pytest.mark.parametrize("cause", ["timeout", pytest.param("stop", marks=pytest.mark.peers)])
def test_the_whole_group_of_a_hung_command_is_ended(server, cause):
    command = script(server, """
        test -e pids && exec cat >>out
        trap '' TERM
        sleep 600 &
        echo $$ $! >pids
        wait""")
    server.start(program(command, "10ms", "timeout = 1s" * (cause == "timeout")))
    server.send_lines("one")
    pids = wait_for(1, read_lines, server.folder / "pids")[0].split()
    if cause == "stop":
        server.restart()
    else:
        server.wait_to_say("is stuck.*took too long.*raise timeout")
    wait_until(lambda: not any(map(is_running, pids)))
    assert wait_for(1, read_lines, server.folder / "out")[0] == "one"
    wait_until(lambda: not children(server))


def test_what_a_successful_command_leaves_in_the_background_runs_on(server):
    os.mkfifo(server.folder / "gate")
    server.start(program(script(server, "cat gate >out &\ntouch started")))
    server.send_lines("one")
    wait_until((server.folder / "started").exists)
    server.finish()
    assert not server.said("behind")
    gate = server.folder / "gate"
    with open(gate, "r+b", buffering=0) as opened:
        opened.write(b"alive\n")
        assert wait_for(1, read_lines, server.folder / "out") == ["alive"]


def test_a_child_inherits_nothing_of_the_servers(server):
    probes = {
        "descriptors": "sh -c 'exec ls /proc/self/fd >descriptors'",
        "signals": "sed -n '/^Sig[BI]/w signals' /proc/self/status",
        "limit": "sh -c 'ulimit -Sn >limit'",
        "variables": "sh -c 'env >variables'"}
    own = {"NOTIFY_SOCKET": server.folder / "notify", "LISTEN_FDNAMES": "x", "WATCHDOG_PID": 1}
    with open(os.devnull) as stray:
        server.start(*(f"[sink {name}]\ntype = program\ncommand = {command}\nwait = 1ms"
                       for name, command in probes.items()),
                     env={**own, "KEPT": "yes"}, pass_fds=[stray.fileno()],
                     prefix=["prlimit", "--nofile=512:", "env", "--ignore-signal=CHLD,USR1"])
    server.send_lines("one")
    server.finish()
    assert not server.said("stuck|behind")
    seen = {name: read_lines(server.folder / name) for name in probes}
    assert seen["descriptors"] == ["0", "1", "2", "3"]  # the last is the folder that ls reads
    # The C library keeps the two signals after 31 to itself.
    assert [int(line.split()[1], 16) & ~(3 << 31) for line in seen["signals"]] == [0, 0]
    assert seen["limit"] == ["512"]
    assert {line.split("=")[0] for line in seen["variables"]} & {*own, "KEPT"} == {"KEPT"}
