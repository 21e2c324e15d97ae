"""A search says so if the sink has yet to store records of its range."""

import json
import os
import sqlite3
from contextlib import closing, contextmanager

from harness import TIMEOUT, frozen, logpond, messages, wait_until
from test_web import SQLITE, WEB, Client, pytestmark  # noqa: F401

BEHIND = 'sink "db" has not yet stored the records received since '
OTHER = "[sink other]\ntype = store\npath = other\n"


@contextmanager
def locked(server):
    with closing(sqlite3.connect(server.folder / "records.db", TIMEOUT)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def fall_behind(server, text):
    server.send_lines(text)
    wait_until(lambda: server.status()["sinks"][0]["oldest_waiting_seconds"] > 2.1)
    wait_until(lambda: not any(sink["backlog"] for sink in server.status()["sinks"][1:]))


def start(server):
    server.start(SQLITE, OTHER, WEB)
    server.send_lines("early")
    server.catch_up()


def test_the_api_notes_a_lag_only_where_the_range_reaches_it(server):
    start(server)
    client = Client(server)

    def notes(name, **parameters):
        return [note["text"] for note in client.api(name, **parameters).get("notes", [])
                if note["kind"] == "behind"]

    with locked(server):
        fall_behind(server, "late")
        late, early = client.api("records", sink="other")["records"]
        for name in "range", "records", "summary", "fields", "rows":
            [note] = notes(name, filter="| top host" if name == "rows" else "")
            assert note.startswith(BEHIND) and late["received"][11:19] in note
        last = client.fetch("/api/download").text.splitlines()[-1]
        assert json.loads(last) == {"incomplete": note}
        assert not notes("records", until=late["received"])
        assert not notes("records", sink="other")
    server.catch_up()
    assert messages(client.api("records")["records"]) == ["late", "early"]
    assert not notes("records")


def test_search_warns_of_a_lag_but_never_depends_on_the_server(server):
    def warnings(*arguments):
        result = logpond("search", "-c", server.config, "--format", "{message}", *arguments)
        assert "early" in result.stdout
        return result.stderr

    start(server)
    assert not warnings()
    with locked(server):
        between = server.status()["now"]
        fall_behind(server, "late")
        wait_until(lambda: BEHIND in warnings())  # A busy server may answer too late.
        assert not warnings("--until", between)
        assert not warnings("--sink", "other")
        with frozen(server.process):
            assert not warnings("--sink", "other")
        if os.geteuid() != 0:
            [control] = [path for path in (server.folder / "state").iterdir() if path.is_socket()]
            control.chmod(0)
            assert not warnings()
