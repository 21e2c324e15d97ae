"""What an earlier release stored is delivered whole.

state-0.1.0.tar.xz is a server's folder as make_backlog left it, run with that release's build,
and with the database checkpointed. fields-0.1.0.db.xz is the database that make_database left.
"""

import lzma
import os
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import BUILD, logpond, messages, read_lines, read_rows, run, wait_for, wait_until
from shipped import ROOT, make_local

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


DATABASE = "[sink database]\ntype = sqlite\npath = all.db\n"


def make_database(server):
    """Several blocks, each with a record from a clock that is years ahead."""
    server.start(DATABASE)
    for hour in range(10):
        server.send_lines(
            *(f"<14>1 2026-03-04T0{hour}:00:00Z web1 shop - - - {text}" for text in TEXTS[:1000]),
            f'<14>1 2040-01-01T00:00:00Z ahead shop - - [m@1 request="req{hour}"] tagged {hour}',
            f'{{"message":"alone {hour}","time":"2026-03-04T0{hour}:30:00Z","trace":"req{hour}"}}')
    server.stop()


def test_an_old_database_is_searched_by_time_and_by_fields_before_and_after_its_upgrade(server):
    database = server.folder / "all.db"
    packed = Path(__file__).with_name("fields-0.1.0.db.xz")
    database.write_bytes(lzma.decompress(packed.read_bytes()))
    server.configure(DATABASE)

    def search(*arguments):
        return logpond("search", "-c", server.config, "--format", "{message}",
                       *arguments).stdout.splitlines()

    def check():
        assert search("req3") == ["tagged 3", "alone 3"]
        assert search("req3 tagged host = ahead") == ["tagged 3"]
        assert search('"777 some text"') == [TEXTS[777]] * 10
        assert search("--since", "2026-03-04T04:00:00Z", "--until", "2026-03-04T05:00:00Z",
                      "--limit", 0) == [*TEXTS[:1000], "alone 4"]

    check()
    server.start()
    server.send_lines('{"message":"later","trace":"req10"}')
    wait_until(lambda: server.is_caught_up() and not read_rows(
        database, "SELECT first FROM blocks EXCEPT SELECT first FROM block_times"))
    server.stop()
    assert search("req10") == ["later"]
    # An index that is believed hides these, which shows that other rows are not read.
    with closing(sqlite3.connect(database)) as writer, writer:
        writer.execute("UPDATE entries SET time = (SELECT time FROM entries WHERE id = 4500)"
                       " WHERE id = 1")
        writer.execute("UPDATE entries SET message = 'req3' WHERE id = 1002")
    check()


@pytest.mark.skipif(os.geteuid() != 0, reason="a package's scripts run as root")
@pytest.mark.parametrize("is_replaced", [True, False], ids=["as shipped", "changed"])
def test_a_search_finds_earlier_records_after_an_upgrade_of_the_package(server, is_replaced):
    state = server.folder / "var/lib/logpond"
    new = make_local((ROOT / "conf/logpond.ini").read_text(), server.folder)
    old = new.replace("type = store", "type = sqlite").replace("/records\n", "/records.db\n")
    (server.folder / "conf.d").mkdir()
    server.config.write_text(old)
    server.start()
    server.send_lines("before", input="network")
    server.finish()
    server.config.write_text(new if is_replaced else old)
    server.start()
    server.send_lines("after", input="network")

    script = (ROOT / "debian/logpond.postinst").read_text().replace("/var/lib/logpond", str(state))
    for _ in range(2):
        said = run("sh", "-c", script, "-", "configure", "0.1.0", env={
            "PATH": f"{BUILD}:{os.environ['PATH']}", "LOGPOND_CONFIG": server.config}).stdout
        assert ("can be deleted" in said) == is_replaced
    server.finish()
    found = logpond("search", "-c", server.config, "--format", "{message}")
    assert found.stdout == "before\nafter\n" and (state / "records.db").exists()
