"""Replays what real senders put on the wire, from senders.jsonl.

A case has `transport`, `wire` (one code point a byte) and `expect`: an object for each record, with
only the values beyond debate. A key that ends in `_has` asks for a substring, which is how a time
with no year passes on any date. A `whole` case is not sent byte by byte, since a pause would
end its record. Cases whose `source` is an address imitate the shape of that public bug report in
new words, those marked `own` are made up, and the rest were captured from the client named. The
expected values are model-labelled.
"""

import os
import socket
import time
from pathlib import Path

import pytest
from harness import JSON_SINK, read_json

CASES = read_json(Path(__file__).with_name("senders.jsonl"))


def send_bytewise(server, wire):
    with server.connect() as client:
        # The server waits only three seconds for a record's end, so on a busy machine we hurry.
        hurry = time.monotonic() + 0.5
        while wire and time.monotonic() < hurry:
            client.sendall(wire[:1])
            wire = wire[1:]
            os.sched_yield()  # so that the server mostly reads each byte alone
        client.sendall(wire)
        client.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""


def seen_as(expected, record):
    """The record's values for the expected keys. A wanted part stands for the whole."""
    seen = {}
    for key, wanted in expected.items():
        value = record.get(key.removesuffix("_has"), "")
        if key == "fields":
            value = {name: record.get(key, {}).get(name) for name in wanted}
        seen[key] = wanted if key.endswith("_has") and wanted in value else value
    return seen


@pytest.mark.parametrize("transport, send", [
    ("udp", lambda server, wire: server.send_datagram(wire)),
    ("tcp", lambda server, wire: server.send(wire)),
    ("tcp", send_bytewise),
], ids=["datagrams", "whole", "bytewise"])
def test_real_senders_need_no_settings(server, transport, send):
    server.start(JSON_SINK)
    cases = [case for case in CASES if case["transport"] == transport
             and not (case.get("whole") and send is send_bytewise)]
    assert cases
    count = 0
    for case in cases:
        send(server, case["wire"].encode("latin-1"))
        records = server.records(count + len(case["expect"]))[count:]
        assert [seen_as(*pair) for pair in zip(case["expect"], records)] == case["expect"], \
            case["id"]
        count += len(case["expect"])
    server.stop()
    assert len(server.records()) == count
