"""What an earlier release stored is delivered whole.

state-0.1.0.tar.xz is a server's folder as make_backlog left it, run with that release's build,
and with the database checkpointed.
"""

import tarfile
from pathlib import Path

from harness import messages, read_lines, read_rows, wait_for, wait_until

TEXTS = [f"{number} {'some text ' * 5}end" for number in range(3000)]
PRIVATE, PUBLIC = TEXTS[::3], [text for number, text in enumerate(TEXTS) if number % 3]


def sinks(url):
    return f"""
        [server]
        spool-size = 256K
        [sink database]
        type = sqlite
        path = all.db
        [sink private]
        type = program
        command = sh -c 'test -e works && cat >>private.log'
        format = {{message}}
        wait = 1ms
        match = app = sudo
        final = yes
        [sink relay]
        type = syslog
        to = {url}
        format = {{message}}"""


def make_backlog(server, url):
    """Two sinks are down, for long enough that their backlog is thinned, and then it is killed."""
    server.start(sinks(url))
    for number, text in enumerate(TEXTS):
        server.send_lines(f"<14>Mar  4 05:06:07 web1 {'cron' if number % 3 else 'sudo'}: {text}")
    server.kill()


def test_the_backlog_and_the_database_of_release_0_1_0_are_whole(server, receiver):
    with tarfile.open(Path(__file__).with_name("state-0.1.0.tar.xz")) as archive:
        archive.extractall(server.folder)
    (server.folder / "works").touch()
    peer = receiver("tcp")
    server.start(sinks(peer.url))
    server.send_lines("later")
    assert wait_for(len(PUBLIC) + 1, peer.lines) == [*PUBLIC, "later"]
    wait_until(server.is_caught_up)
    assert read_lines(server.folder / "private.log") == PRIVATE
    assert messages(read_rows(server.folder / "all.db")) == [*TEXTS, "later"]
    assert not any(server.status()["losses"].values()) and not server.said("damaged|stuck")
