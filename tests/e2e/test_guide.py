"""The manual's links resolve, its configurations are valid, and its examples give what it shows."""

import os
import pty
import re
from contextlib import suppress

import pytest
from harness import LOGPOND, logpond, run
from shipped import ROOT

README = ROOT / "README.md"
JOBS = sorted(ROOT.glob("docs/guide/*.md"))
SAMPLE = ROOT / "docs/examples/shop.log"
CODE = re.compile(r"(?ms)^```(\w*)\n(.*?)^```")


def blocks(page, language):
    return [text for kind, text in CODE.findall(page.read_text()) if kind == language]


def prose(page):
    return CODE.sub("", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


def broken_links(pages):
    broken = []
    for page in pages:
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page}: {link}")
    return broken


def test_every_link_and_anchor_resolves():
    assert broken_links([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]) == []


def test_every_link_resolves_in_the_installed_manual(tmp_path):
    run("make", "install-docs", f"DESTDIR={tmp_path}", "docdir=/doc", f"BUILD={tmp_path}/build",
        cwd=ROOT, env={"MAKEFLAGS": ""})
    pages = list(tmp_path.glob("doc/**/*.md"))
    assert len(pages) > len(list(ROOT.glob("docs/**/*.md")))
    assert broken_links(pages) == []
    assert "](../examples/central.ini)" in "".join(page.read_text() for page in pages)


def test_the_readme_lists_every_page():
    pages = [str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"]({page})" not in README.read_text()] == []


def configure(folder, text):
    """Moves the example's paths and ports into the test's own, and makes the secrets it names."""
    text = re.sub(r"(?<= )/(?=var|backup)", f"{folder}/", text)
    text = re.sub(r"(\[::\]|127\.0\.0\.1):\d+", "127.0.0.1:0", text)
    for name in re.findall(r"(?m)^\S+-file = (.*)", text):
        (folder / name).touch(0o600)
        (folder / name).write_text("https://chat.example.org/0123456789abcdef")
    if "[server]" not in text:
        text += "[server]\nstate-dir = state\n"
    if "[input" not in text:
        text += "[input]\nlisten = tcp://127.0.0.1:0\n"
    (folder / "logpond.ini").write_text(text)
    return folder / "logpond.ini"


@pytest.mark.parametrize("page", [README, *JOBS, ROOT / "docs/senders.md"], ids=lambda p: p.name)
def test_every_configuration_is_valid(page, tmp_path, ca):
    # Other programs' sections, such as systemd's [Service], start with a capital.
    examples = [text for text in blocks(page, "ini") if re.match(r"\[[a-z]", text)]
    assert examples
    for text in examples:
        logpond("check", "-c", configure(tmp_path, text))


def test_the_filters_for_rsyslogs_selectors_are_valid(tmp_path):
    filters = re.findall(r"`(match = .*?)`", (ROOT / "docs/guide/rsyslog.md").read_text())
    assert filters
    sinks = "".join(f"[sink s{n}]\ntype = discard\n{line}\n" for n, line in enumerate(filters))
    inputs = "[input network]\nlisten = tcp://127.0.0.1:0\n"
    logpond("check", "-c", configure(tmp_path, inputs + sinks))


def on_a_terminal(command, config):
    """What a shell command prints there, which must be short enough for the terminal's buffer."""
    screen, terminal = pty.openpty()
    run("sh", "-c", f"({command}) >{os.ttyname(terminal)}", env={
        "PATH": f"{LOGPOND.parent}:{os.environ['PATH']}", "LOGPOND_CONFIG": config, "NO_COLOR": 1})
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as stream, suppress(OSError):  # Linux ends it with EIO.
        while part := stream.read(4096):
            shown += part
    return shown.decode()


@pytest.mark.parametrize("name", ["README.md", "docs/guide/incident.md", "docs/guide/rsyslog.md"])
def test_the_commands_print_what_is_shown(name, tmp_path):
    page = ROOT / name
    # The sample is older than any `keep`.
    config = configure(tmp_path, re.sub(r"(?m)^keep = .*", "", blocks(page, "ini")[0]))
    logpond("import", "-c", config, SAMPLE)
    assert blocks(page, "console")
    for example in blocks(page, "console"):
        command, *shown = example.removeprefix("$ ").splitlines()
        assert on_a_terminal(command, config).splitlines() == shown, command
