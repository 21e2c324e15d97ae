"""A live stream can be resumed, and tells of what it cannot give."""

import json
from contextlib import closing

from harness import numbered
from test_web import Live, start


def events(client, **parameters):
    """Gives the name, data and id of each."""
    with closing(Live(client, **parameters)) as live:
        event = {}
        for line in live.response:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            event[name] = value
            if not name:
                if "data" in event:
                    yield event.get("event"), json.loads(event["data"]), event["id"]
                event = {}


def test_resuming_after_any_event_neither_doubles_nor_hides(server):
    client = start(server, "first")
    stream = events(client, limit=5)
    assert next(stream)[1]["message"] == "first"
    name, _, place = next(stream)
    assert name == "position"
    server.send_lines(*numbered(3000))
    done = 0
    while done < 3000:
        with closing(events(client, id=place)) as resumed:
            for name, data, place in resumed:
                if name is None:
                    assert data["message"] == f"record {done}"
                done += 1 if name is None else data.get("missed", 0)
                if name == "missed" or done == 3000 or (name is None and done == 7):
                    break
    assert done == 3000
    stream.close()


def test_a_place_in_another_spool_is_a_gap_of_unknown_size(server):
    client = start(server, "first")
    with closing(events(client, id="0" * 32 + "-5")) as stream:
        gap = next(data for name, data, _ in stream if name == "missed")
    assert gap["maybe_more"] and gap["unfiltered"]
    for wrong in "5", "0" * 32, "0" * 32 + "-", "0" * 33 + "-5", "0" * 32 + "-" + "9" * 30:
        assert client.api("live", 400, id=wrong)["parameter"] == "id"
