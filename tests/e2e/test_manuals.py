"""The manuals, the docs and the completion name all that the program has."""

import re

import pytest
from harness import BUILD, LOGPOND, logpond, run
from shipped import ROOT


def commands():
    return re.findall(r"(?m)^  ([a-z-]+)  ", logpond("--help").stdout)


def options(command):
    return re.findall(r"(?m)^  (?:-.,|   ) (--[a-z-]+)", logpond(command, "--help").stdout)


def complete(*words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_logpond "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    return run("bash", "-c", script, ROOT / "conf/logpond.bash", LOGPOND, *words).stdout.split()


def test_the_manual_has_every_command_and_option():
    page = (BUILD / "man/logpond.8").read_text()
    synopsis = page.split(".Sh SYNOPSIS")[1].split(".Sh")[0]
    usages = {usage.split()[0]: usage for usage in synopsis.split(".Nm\n.Cm ")[1:]}
    assert "serve" in usages and sorted(usages) == sorted(commands())
    for command, usage in usages.items():
        assert f"\n.It Cm {command}\n" in page
        listed = {f"-{option}" for option in re.findall(r"Fl (-[a-z-]+)", usage.split(".Nm")[0])}
        assert listed == set(options(command)) - {"--config", "--help"}, command


def declared_keys():
    """From the source, so that a table which man/settings.c does not reach is noticed."""
    left_out = re.search(r"LEFT_OUT =(.*)", (ROOT / "config.mak").read_text())[1].split()
    keys = {key for path in ROOT.glob("src/**/*.[ch]") if path.parent.name not in left_out
            for key in re.findall(r'\{\.key = "([^"]+)"', path.read_text())}
    assert {"listen", "keep-size"} <= keys
    return keys


def test_the_manual_has_every_setting():
    page = (BUILD / "man/logpond.ini.5").read_text()
    assert set(re.findall(r"(?m)^\.It Ic (\S+)", page)) == declared_keys()


def test_the_docs_have_every_setting():
    page = (ROOT / "docs/configuration.md").read_text() + (ROOT / "docs/sinks.md").read_text()
    assert {key for key in declared_keys() if f"`{key}`".removesuffix("*`") not in page} == set()


def test_every_command_and_option_is_completed():
    assert complete("") == commands()
    for command in commands():
        assert complete(command, "--") == options(command)


@pytest.mark.parametrize("words, expected", [
    (["rel"], ["reload"]),
    (["-c", "my.ini", "rel"], ["reload"]),
    (["--config", "=", "my.ini", "status", "--j"], ["--json"]),
    (["status", "--json", "--c"], ["--config"]),
    (["send", "--severity", "w"], ["warning"]),
    (["search", "--format", "=", "j"], ["json"]),
    (["search", "--limit", ""], []),
    (["alert", "t"], ["try", "test"]),
    (["tail", "-n", ""], []),
    (["check", "-c", f"{ROOT}/conf/sam"], [f"{ROOT}/conf/sample.ini"]),
    (["send", "--ca", f"{ROOT}/conf/sam"], [f"{ROOT}/conf/sample.ini"]),
])
def test_completion_follows_the_words_before(words, expected):
    assert complete(*words) == expected
