"""A filter gives the same answer as a sink's `match`, in `tail` and in `search`."""

import random

import pytest

from harness import logpond, read_lines, wait_for, wait_until

WORDS = ["disk", "Disk", "DISK", "full", "fully", "time-out", "timeout", "a_b", "a.b", "o'clock",
         "192.0.2.7", "192.0.2.70", "192.0.2.7:514", "2001:db8::1", "2001:DB8::10", "/var/log",
         "user=root", "Müller", "MÜLLER", "muller", "Mu\u0308ller", "Straße", "STRASSE", "ΟΔΟΣ",
         "οδος", "οδοσ", "Диск", "ДИСК", "İzmir", "izmir", "日本語", "日本", "50%", "x²", "NEAR"]
BETWEEN = [" ", " ", " ", ", ", ": ", "-", "_", " (", ") ", "'", "…", "\t", "\u00a0", " 🙂 ", ""]
HOSTS = ["web1", "WEB1", "web-2", "web_2", "db1", "192.0.2.7", "2001:db8::1", "köln", "KÖLN"]
APPS = ["sshd", "SSHD", "cron", "postfix/smtpd", "a%b", "-"]
SEVERITIES = ["crit", "err", "warning", "notice", "info"]
FORMAT = "{pid} {host} {app} {severity} {message}"
FILTERS = 30
RECORDS = 400


def record(chance, number):
    text = "".join(chance.choice(WORDS) + chance.choice(BETWEEN)
                   for _ in range(chance.randint(1, 8)))
    data = chance.choice(["-", '[http status="200"]', '[http status="503"]'])
    return (f"<{chance.randrange(192)}>1 - {chance.choice(HOSTS)} {chance.choice(APPS)} {number} - "
            f"{data} {text}")


def term(chance):
    pick = chance.choice
    return pick([
        f'"{pick(WORDS)}"',
        f'"{pick(WORDS).upper()}"',
        f'"{pick(WORDS).lower()}"',
        f'"{pick(WORDS)} {pick(WORDS)}"',
        pick(["disk", "müller", "диск", "192.0.2.7", "time-out"]),
        f'host {pick(["=", "!="])} "{pick(HOSTS)}"',
        f'host = "{pick(HOSTS)[:3]}*"',
        f'app in ("{pick(APPS)}", "{pick(APPS)}")',
        f"severity {pick(['>=', '<', '='])} {pick(SEVERITIES)}",
        f'message ~ "{pick(["d[i]sk", "^[0-9]", "(?i)müller"])}"',
        f"peer = {pick(['127.0.0.0/8', '192.0.2.0/24'])}",
        "fields.http.status >= 500",
    ])


def expression(chance, depth=2):
    if depth == 0 or chance.random() < 0.4:
        return term(chance)
    left, right = expression(chance, depth - 1), expression(chance, depth - 1)
    return f"({left} {chance.choice(['or', 'or', 'and', 'and not', ''])} {right})"


@pytest.mark.parametrize("seed", range(4))
def test_match_tail_and_search_agree(server, tail, seed):
    chance = random.Random(seed)
    filters = [f"({expression(chance)})" for _ in range(FILTERS)]
    server.start("[sink archive]\ntype = sqlite\npath = records.db",
                 *(f"[sink f{number}]\ntype = file\npath = f{number}\nformat = {FORMAT}\n"
                   f"match = {text}" for number, text in enumerate(filters)))
    readers = [tail(text, format=FORMAT) for text in filters]
    server.send_lines(*(record(chance, number) for number in range(RECORDS)))
    # A stop gives the sinks and the tails only a few seconds.
    wait_until(server.is_caught_up)
    for number, reader in enumerate(readers):
        reader.lines(len(read_lines(server.folder / f"f{number}")))
    server.stop()

    telling = 0
    for number, (text, reader) in enumerate(zip(filters, readers)):
        matched = read_lines(server.folder / f"f{number}")
        wait_for(1, reader.said)  # that the server has stopped
        assert reader.lines() == matched, text
        found = logpond("search", "-c", server.config, "--format", FORMAT, text).stdout
        assert found.split("\n")[:-1] == matched, text
        telling += 0 < len(matched) < RECORDS
    assert telling > FILTERS / 2
